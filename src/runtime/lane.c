/* The writer's side of a ring, apart from the short records that scopes.c writes itself. */
#include <sys/mman.h>
#include <sys/prctl.h>

#include "runtime/runtime.h"

#define FULL_WAIT_NS SECOND
#define RETRY_NS (100 * MILLISECOND)

static struct ring *ring_from_profiler(uint32_t epoch)
{
    AUTO_CLOSE int fd = -1;
    int status = client_ask(REQUEST_RING, ASK_TIMEOUT_NS, &fd);
    if (status == SPROF_E_INACTIVE)
        sink_close(SINK_PROFILER, epoch);
    struct ring *ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED)
        return NULL;
    madvise(ring, sizeof *ring, MADV_DONTDUMP);
    return ring;
}

void lane_close(struct lane *lane)
{
    if (lane->ring)
        munmap(lane->ring, sizeof *lane->ring);
    *lane = (struct lane){.sink = lane->sink, .names = lane->names};
}

static void enter_block(struct lane *lane, uint32_t block)
{
    lane->at = lane->ring->words + (size_t)block * RING_BLOCK_WORDS;
    lane->limit = lane->at + RING_BLOCK_WORDS - 1;
}

static void adopt_ring(struct lane *lane, struct ring *ring, uint32_t epoch)
{
    LOCKED();
    for (size_t slot = 0; lane->ring && slot < RING_NAME_SLOTS; slot++)
        if (lane->names[slot].size)
            lane->names[slot].size = 0;
    lane_close(lane);
    lane->ring = ring;
    lane->epoch = epoch;
    lane->uses_ticks = ring->uses_ticks;
    enter_block(lane, 0);
    if (lane->sink == SINK_PROFILER)
        gate_watch(ring, epoch);
}

bool lane_open(struct lane *lane, uint32_t epoch)
{
    if (lane->retry_ns && clock_now_ns() < lane->retry_ns) {
        sink_count_loss(lane->sink);
        return false;
    }
    QUIETLY();
    uint64_t asked_ns = clock_now_ns();
    struct ring *ring =
        lane->sink == SINK_PROFILER ? ring_from_profiler(epoch) : trace_add_ring(epoch);
    if (!ring) {
        /* A sprof that does not answer may take half of the thread's time, and no more. */
        if (runtime.epochs[lane->sink] == epoch) {
            lane->retry_ns = clock_now_ns() + RETRY_NS + (clock_now_ns() - asked_ns);
            sink_count_loss(lane->sink);
        }
        return false;
    }
    adopt_ring(lane, ring, epoch);
    lane_introduce(lane);
    return true;
}

static void write_name(struct lane *lane, enum ring_kind kind, const char *name)
{
    if (*name)
        lane_write(lane, &(struct ring_message){.event.kind = (uint8_t)kind, .name = name});
}

static void copy_process_name(char *name)
{
    LOCKED();
    memcpy(name, runtime.process_name, sizeof runtime.process_name);
}

void lane_introduce(struct lane *lane)
{
    char name[MAX_GIVEN_NAME] = "";
    prctl(PR_GET_NAME, name);
    lane_write(lane, &(struct ring_message){.event = {RING_THREAD, .id = (uint64_t)current_tid()},
                                            .name = name});
    write_name(lane, RING_THREAD_NAME, local.name);
    copy_process_name(name);
    write_name(lane, RING_PROCESS_NAME, name);
    lane->ring->lost += atomic_exchange(&runtime.unplaced[lane->sink], 0);
}

/* RING_BLOCKS if the reader is done with none. */
static uint32_t free_block(const struct lane *lane, uint32_t current)
{
    uint64_t read = atomic_load_explicit(&lane->ring->blocks_read, memory_order_acquire);
    /* Blocks are read in the order in which they were left. */
    if (lane->blocks_left - read >= RING_BLOCKS - 1)
        return RING_BLOCKS;
    uint32_t block = 0;
    while (block < RING_BLOCKS && (block == current || lane->left_as[block] > read))
        block++;
    return block;
}

static bool hurry_reader(const struct lane *lane, uint64_t timeout_ns)
{
    if (lane->sink == SINK_FILE)
        return trace_hurry();
    int status = client_ask(REQUEST_DRAIN, timeout_ns, NULL);
    if (status == SPROF_E_INACTIVE)
        sink_close(SINK_PROFILER, lane->epoch);
    else if (status != SPROF_OK)
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    return status != SPROF_E_INACTIVE;
}

static uint32_t await_block(struct lane *lane, uint32_t current)
{
    QUIETLY();
    uint64_t start_ns = clock_now_ns();
    uint32_t block = RING_BLOCKS;
    for (uint64_t left_ns = FULL_WAIT_NS;
         block == RING_BLOCKS && left_ns && hurry_reader(lane, left_ns);
         left_ns = excess(start_ns + FULL_WAIT_NS, clock_now_ns()))
        block = free_block(lane, current);
    lane->ring->waits++;
    lane->ring->wait_ns += clock_now_ns() - start_ns;
    return block;
}

bool lane_advance(struct lane *lane)
{
    struct ring *ring = lane->ring;
    size_t index = (size_t)(lane->at - ring->words);
    uint32_t current = (uint32_t)(index / RING_BLOCK_WORDS);
    uint32_t block = free_block(lane, current);
    /* After one wait in vain there is no other, until the reader moves again. */
    if (block == RING_BLOCKS && !lane->overflowed)
        block = await_block(lane, current);
    if (block == RING_BLOCKS) {
        lane->overflowed = true;
        lane->limit = lane->at;
        ring->lost++;
        return false;
    }
    SET_RELAXED(ring->exits[current].used, (uint32_t)(index % RING_BLOCK_WORDS));
    SET_RELAXED(ring->exits[current].next, block);
    lane->left_as[current] = ++lane->blocks_left;
    enter_block(lane, block);
    if (lane->overflowed) {
        lane->overflowed = false;
        lane_write(lane, &(struct ring_message){.event = {RING_ABANDON, .id = lane->depth}});
        QUIETLY();
        lane_introduce(lane);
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

bool lane_write(struct lane *lane, struct ring_message *message)
{
    struct ring_event *event = &message->event;
    event->name_size = text_size(message->name, RING_MAX_NAME);
    event->detail_size = text_size(message->detail, RING_MAX_DETAIL);
    event->content_size = text_size(message->content, RING_MAX_CONTENT);
    size_t size = sizeof *event + event->stack_size + event->name_size + event->detail_size +
                  event->content_size + 3;
    uint32_t words = (uint32_t)((size + 7) / 8);
    if ((size_t)(lane->limit - lane->at) <= words && !lane_advance(lane))
        return false;
    char *at = put_bytes((char *)(lane->at + 1), event, sizeof *event);
    at = put_bytes(at, message->stack, event->stack_size);
    at = put_text(at, message->name, event->name_size);
    at = put_text(at, message->detail, event->detail_size);
    put_text(at, message->content, event->content_size);
    *lane->at = ring_word(RING_LONG, words, lane_time(lane));
    lane_publish(lane, lane->at + 1 + words);
    return true;
}
