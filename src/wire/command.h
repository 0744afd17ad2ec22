/* The text of control messages. <sprof/sprof.h> has the envelope that carries it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include <sprof/sprof.h>

#include "wire/request.h"

enum command_kind {
    COMMAND_MARKER,
    COMMAND_ON,
    COMMAND_OFF,
    COMMAND_THREAD,
    COMMAND_AFFINITY,
    COMMAND_PROFILER_AFFINITY,
    COMMAND_SAVE,
    COMMAND_STATUS,
    COMMAND_KIND_COUNT
};

/* A command is "SAMPLING", its word, and its argument if it takes one; in any letter case. */
extern const struct command_form {
    const char *word;
    const char *argument; /* its name, or NULL */
} command_forms[COMMAND_KIND_COUNT];

struct command {
    enum command_kind kind;
    char text[SPROF_MAX_TEXT_ + 1]; /* a marker's text, or a command's argument */
    pid_t thread;                   /* with COMMAND_THREAD; 0 is the main one */
    uint64_t time_ns;
    pid_t sender_pid, sender_tid; /* 0 if not known */
    bool wants_reply;
    struct request request; /* if its kind is not 0, this is no command but a request */
};

/* Sets the kind, text and thread. Anything that is not a well-formed command is a marker. */
void command_parse(struct command *command, const char *text, size_t size);

/* The same for a message in its envelope, with the time, tid and flags. False if it is none. */
bool command_unpack(struct command *command, const void *message, size_t size);

/* A reply is one of these letters, and then text for the user. */
enum {
    REPLY_DONE = '+',
    REPLY_FAILED = '-',
};
