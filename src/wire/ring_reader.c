#include "wire/ring_reader.h"

#include <string.h>

#include "chrome/categories.h"

size_t ring_read(struct ring_reader *reader, uint64_t *words)
{
    struct ring *ring = reader->ring;
    /* A writer leaves a block only to write in the next, so a second step finds words. */
    for (int step = 0; step < 2 && !reader->damaged; step++) {
        uint64_t head = atomic_load_explicit(&ring->head, memory_order_acquire);
        bool is_last = head / RING_BLOCK_WORDS == reader->block;
        uint64_t end = is_last ? head % RING_BLOCK_WORDS : ring->exits[reader->block].used;
        uint32_t next = is_last ? reader->block : ring->exits[reader->block].next;
        reader->damaged = end < reader->offset || end >= RING_BLOCK_WORDS || next >= RING_BLOCKS;
        if (reader->damaged)
            break;
        size_t count = end - reader->offset;
        memcpy(words, ring->words + (size_t)reader->block * RING_BLOCK_WORDS + reader->offset,
               count * sizeof *words);
        reader->offset = is_last ? (uint32_t)end : 0;
        reader->block = next;
        if (!is_last)
            atomic_store_explicit(&ring->blocks_read, ++reader->blocks_read, memory_order_release);
        if (count || is_last)
            return count;
    }
    reader->damaged = true;
    return 0;
}

bool ring_take_message(const uint64_t **at, const uint64_t *end, struct ring_message *message)
{
    struct ring_event *event = &message->event;
    size_t size = ring_word_argument(**at) * sizeof **at;
    const char *body = (const char *)(*at + 1);
    if (ring_word_form(**at) != RING_LONG || size < sizeof *event ||
        size > (size_t)((const char *)end - body))
        return false;
    memcpy(event, body, sizeof *event);
    if (event->stack_size > RING_MAX_STACK || event->name_size > RING_MAX_NAME ||
        event->detail_size > RING_MAX_DETAIL || event->content_size > RING_MAX_CONTENT ||
        sizeof *event + event->stack_size + event->name_size + event->detail_size +
                event->content_size + 3 >
            size)
        return false;
    if (event->category >= CATEGORY_COUNT)
        event->category = SPROF_CAT_FUNCTION;
    message->stack = body + sizeof *event;
    message->name = body + sizeof *event + event->stack_size;
    message->detail = message->name + event->name_size + 1;
    message->content = message->detail + event->detail_size + 1;
    *at = (const uint64_t *)(body + size);
    return !message->name[event->name_size] && !message->detail[event->detail_size] &&
           !message->content[event->content_size];
}
