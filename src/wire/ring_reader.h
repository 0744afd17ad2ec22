/* Reads a ring, trusting nothing in it. It needs only libc. */
#pragma once

#include "wire/ring.h"

/* Set `ring`, and zero the rest. */
struct ring_reader {
    struct ring *ring;
    uint32_t block, offset;
    uint64_t blocks_read;
    bool damaged; /* nothing more is read */
};

/* Copies the next run of whole records to `words`, which holds RING_BLOCK_WORDS, and gives the
 * number of words; 0 if there are none. */
size_t ring_read(struct ring_reader *reader, uint64_t *words);

/* Takes apart the long record at `*at`, and moves past it. False if it makes no sense. */
bool ring_take_message(const uint64_t **at, const uint64_t *end, struct ring_message *message);
