/* What /proc tells of a thread's descriptors. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum descriptor_kind {
    DESCRIPTOR_OTHER, /* or one that is closed */
    DESCRIPTOR_FILE,  /* or a block device */
    DESCRIPTOR_PIPE,
    DESCRIPTOR_TERMINAL,
    DESCRIPTOR_GENERATOR, /* /dev/zero, /dev/full, /dev/random or /dev/urandom */
};

enum descriptor_kind descriptor_kind(pid_t tid, uint64_t fd);

/* True unless it is known to have O_NONBLOCK. */
bool descriptor_blocks(pid_t tid, uint64_t fd);

uint64_t descriptor_position(pid_t tid, uint64_t fd);

/* UINT64_MAX for anything but a regular file. */
uint64_t descriptor_size(pid_t tid, uint64_t fd);

/* Whether it is known to be a socket of datagrams or packets. */
bool descriptor_keeps_messages_apart(pid_t tid, uint64_t fd);

/* Whether sendfile gives it only what it has room for. */
bool descriptor_takes_one_pipeful(pid_t tid, uint64_t fd);

/* Takes the error that a socket has kept for its next call. It needs Linux 5.6. */
void descriptor_clear_error(pid_t pid, uint64_t fd);

/* Finds a number in the text of an fdinfo file. `key` includes its colon. */
bool fdinfo_number(const char *text, const char *key, long *number);
