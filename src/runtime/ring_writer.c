#include "runtime/ring_writer.h"

#include <sys/prctl.h>

#include "base/glibc.h"
#include "runtime/client.h"
#include "runtime/own_memory.h"
#include "runtime/quiet.h"
#include "runtime/settings.h"
#include "runtime/trace_file.h"
#include "runtime/uplink.h"

enum {
    NO_BLOCK = RING_BLOCKS
};
#define FULL_WAIT_NS SECOND
#define RETRY_NS (100 * MILLISECOND)

static struct ring *ring_from_profiler(uint32_t epoch)
{
    AUTO_CLOSE int fd = -1;
    int status = client_ask(REQUEST_RING, ASK_TIMEOUT_NS, &fd);
    if (status == SPROF_E_INACTIVE)
        sink_close(SINK_PROFILER, epoch);
    return own_map_file(fd, sizeof(struct ring));
}

void ring_writer_close(struct ring_writer *writer)
{
    if (writer->ring)
        own_unmap(writer->ring, sizeof *writer->ring);
    *writer = (struct ring_writer){.sink = writer->sink, .names = writer->names};
}

static void enter_block(struct ring_writer *writer, uint32_t block)
{
    writer->at = writer->ring->words + (size_t)block * RING_BLOCK_WORDS;
    writer->limit = writer->at + RING_BLOCK_WORDS - 1;
}

static void adopt_ring(struct ring_writer *writer, struct ring *ring, uint32_t epoch)
{
    LOCKED();
    for (size_t slot = 0; writer->ring && slot < RING_NAME_SLOTS; slot++)
        if (writer->names[slot].size)
            writer->names[slot].size = 0;
    ring_writer_close(writer);
    writer->ring = ring;
    writer->epoch = epoch;
    writer->uses_ticks = ring->uses_ticks;
    enter_block(writer, 0);
    if (writer->sink == SINK_PROFILER)
        gate_watch(ring, epoch);
}

bool ring_writer_open(struct ring_writer *writer, uint32_t epoch)
{
    if (writer->retry_ns && clock_now_ns() < writer->retry_ns) {
        sink_count_loss(writer->sink);
        return false;
    }
    QUIETLY();
    uint64_t asked_ns = clock_now_ns();
    struct ring *ring =
        writer->sink == SINK_PROFILER ? ring_from_profiler(epoch) : trace_add_ring(epoch);
    if (!ring) {
        /* A sprof that does not answer may take half of the thread's time, and no more. */
        if (sinks.epochs[writer->sink] == epoch) {
            writer->retry_ns = clock_now_ns() + RETRY_NS + (clock_now_ns() - asked_ns);
            sink_count_loss(writer->sink);
        }
        return false;
    }
    adopt_ring(writer, ring, epoch);
    ring_writer_name_thread(writer);
    return true;
}

static void write_name(struct ring_writer *writer, enum ring_kind kind, const char *name)
{
    if (*name)
        ring_writer_write(writer,
                          &(struct ring_message){.event.kind = (uint8_t)kind, .name = name});
}

static void copy_process_name(char *name)
{
    LOCKED();
    memcpy(name, settings.process_name, sizeof settings.process_name);
}

void ring_writer_name_thread(struct ring_writer *writer)
{
    char name[MAX_GIVEN_NAME] = "";
    prctl(PR_GET_NAME, name);
    ring_writer_write(
        writer, &(struct ring_message){
                    .event = {.kind = RING_THREAD, .id = (uint64_t)current_tid()}, .name = name});
    write_name(writer, RING_THREAD_NAME, this_thread.name);
    copy_process_name(name);
    write_name(writer, RING_PROCESS_NAME, name);
    writer->ring->lost += atomic_exchange(&sinks.pending_losses[writer->sink], 0);
}

/* NO_BLOCK if the reader is done with none. */
static uint32_t find_free_block(const struct ring_writer *writer, uint32_t current)
{
    uint64_t read = atomic_load_explicit(&writer->ring->blocks_read, memory_order_acquire);
    /* Blocks are read in the order in which they were left. */
    if (writer->blocks_left - read >= RING_BLOCKS - 1)
        return NO_BLOCK;
    uint32_t block = 0;
    while (block < RING_BLOCKS && (block == current || writer->left_as[block] > read))
        block++;
    return block;
}

/* False if it is no use to wait. */
static bool hurry_reader(const struct ring_writer *writer, uint64_t timeout_ns)
{
    if (writer->sink == SINK_FILE)
        return trace_hurry();
    int status = client_ask(REQUEST_DRAIN, timeout_ns, NULL);
    if (uplink_is_cut() || uplink_peer_is_still_stopped())
        return false;
    if (status == SPROF_E_INACTIVE)
        sink_close(SINK_PROFILER, writer->epoch);
    else if (status != SPROF_OK)
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    return status != SPROF_E_INACTIVE;
}

static uint32_t await_block(struct ring_writer *writer, uint32_t current)
{
    QUIETLY();
    uint64_t start_ns = clock_now_ns();
    uint64_t left_ns = FULL_WAIT_NS;
    uint32_t block = NO_BLOCK;
    while (block == NO_BLOCK && left_ns && hurry_reader(writer, left_ns)) {
        block = find_free_block(writer, current);
        left_ns = saturating_sub(start_ns + FULL_WAIT_NS, clock_now_ns());
    }
    writer->ring->waits++;
    writer->ring->wait_ns += clock_now_ns() - start_ns;
    return block;
}

bool ring_writer_advance(struct ring_writer *writer)
{
    struct ring *ring = writer->ring;
    size_t index = (size_t)(writer->at - ring->words);
    uint32_t current = (uint32_t)(index / RING_BLOCK_WORDS);
    uint32_t block = find_free_block(writer, current);
    /* After one wait in vain there is no other, until the reader moves again. */
    if (block == NO_BLOCK && !writer->overflowed)
        block = await_block(writer, current);
    if (block == NO_BLOCK) {
        writer->overflowed = true;
        writer->limit = writer->at;
        ring->lost++;
        return false;
    }
    SET_RELAXED(ring->exits[current].used, (uint32_t)(index % RING_BLOCK_WORDS));
    SET_RELAXED(ring->exits[current].next, block);
    writer->left_as[current] = ++writer->blocks_left;
    enter_block(writer, block);
    if (writer->overflowed) {
        writer->overflowed = false;
        ring_writer_write(
            writer, &(struct ring_message){.event = {.kind = RING_ABANDON, .id = writer->depth}});
        QUIETLY();
        ring_writer_name_thread(writer);
    }
    return true;
}

static uint16_t text_size(const char *text, size_t most)
{
    return text ? (uint16_t)strnlen(text, most) : 0;
}

static char *put_bytes(char *at, const void *bytes, size_t size)
{
    return size ? mempcpy(at, bytes, size) : at;
}

static char *put_text(char *at, const char *text, size_t size)
{
    at = put_bytes(at, text, size);
    *at = '\0';
    return at + 1;
}

bool ring_writer_write(struct ring_writer *writer, struct ring_message *message)
{
    struct ring_event *event = &message->event;
    event->name_size = text_size(message->name, RING_MAX_NAME);
    event->detail_size = text_size(message->detail, RING_MAX_DETAIL);
    event->content_size = text_size(message->content, RING_MAX_CONTENT);
    size_t size = sizeof *event + event->stack_size + event->name_size + event->detail_size +
                  event->content_size + 3;
    uint32_t words = (uint32_t)((size + 7) / 8);
    if ((size_t)(writer->limit - writer->at) <= words && !ring_writer_advance(writer))
        return false;
    char *at = put_bytes((char *)(writer->at + 1), event, sizeof *event);
    at = put_bytes(at, message->stack, event->stack_size);
    at = put_text(at, message->name, event->name_size);
    at = put_text(at, message->detail, event->detail_size);
    put_text(at, message->content, event->content_size);
    *writer->at = ring_word(RING_LONG, words, ring_writer_time(writer));
    ring_writer_publish(writer, writer->at + 1 + words);
    return true;
}
