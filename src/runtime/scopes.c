/* Plain scopes, which are two words in a ring. The usual case takes the fast path, which calls
 * nothing and so saves no registers; all else falls back on the general one. */
#include "runtime/emit.h"
#include "runtime/settings.h"
#include "runtime/thread_writer.h"

enum {
    PREFETCH_WORDS = 64
};

#define NOINLINE __attribute__((noinline))

ALWAYS_INLINE uint32_t slot_number(const char *name)
{
    return (uint32_t)((uintptr_t)name * 0x9e3779b97f4a7c15U >> 40) % RING_NAME_SLOTS;
}

/* The address of a name picks its slot. The text is compared too, since a caller may reuse a
 * buffer, and another library may be loaded where one was. */
ALWAYS_INLINE bool slot_holds(const struct name_slot *slot, const char *name, size_t length)
{
    size_t size = length + 1;
    if (slot->size != size)
        return false;
    /* Each comparison has a fixed size, and so is no call. The last may overlap the one before. */
    if (size < 4)
        return slot->text[0] == name[0] && slot->text[length / 2] == name[length / 2];
    if (size < 8)
        return !memcmp(slot->text, name, 4) && !memcmp(slot->text + size - 4, name + size - 4, 4);
    for (size_t at = 0; at + 8 < size; at += 8)
        if (memcmp(slot->text + at, name + at, 8) != 0)
            return false;
    return !memcmp(slot->text + size - 8, name + size - 8, 8);
}

static bool define_slot(struct ring_writer *writer, uint32_t number, const char *name,
                        size_t length)
{
    struct name_slot *slot = &writer->names[number];
    if (!ring_writer_write(writer, &(struct ring_message){
                                       .event = {.kind = RING_SLOT, .id = number}, .name = name}))
        return false;
    slot->size = length < SLOT_TEXT_SIZE ? length + 1 : 0;
    memcpy(slot->text, name, slot->size);
    return true;
}

static uint64_t begin_in_ring(struct ring_writer *writer, const char *name, size_t length)
{
    uint32_t slot = slot_number(name);
    if (ring_writer_prepare(writer, writer->sink) != RING_RECORDING)
        return 0;
    if (!slot_holds(&writer->names[slot], name, length) && !define_slot(writer, slot, name, length))
        return 0;
    if (!ring_writer_reserve_word(writer))
        return 0;
    if (this_thread.level == 1)
        this_thread.fast_writer = writer;
    *writer->at = ring_word(RING_BEGIN, slot, ring_writer_time(writer));
    ring_writer_publish(writer, writer->at + 1);
    return token_of(writer->sink, ++writer->depth);
}

static NOINLINE uint64_t open_generally(const char *name, size_t length, const void *caller)
{
    struct thread_writer *thread = thread_records() && gate_poll() ? thread_writer_claim() : NULL;
    if (!thread)
        return 0;
    uint64_t token = 0;
    if (RELAXED(settings.with_stacks) || !length) {
        token =
            emit_with(thread, &(struct ring_message){.event.kind = SPROF_PHASE_BEGIN, .name = name},
                      WHILE_RECORDING, caller);
    } else {
        for (enum sink sink = 0; sink < SINK_COUNT; sink++)
            token |= begin_in_ring(&thread->ring_writers[sink], name, length);
        if (token)
            thread_writer_count_event(thread);
    }
    thread_writer_release();
    return token;
}

static NOINLINE void close_generally(uint64_t token)
{
    struct thread_writer *thread = thread_writer_claim_existing();
    if (!thread)
        return;
    thread_writer_end_span(thread, token);
    thread_writer_release();
}

/* Claims the first thread writer, and gives the ring writer that it used last; or NULL. */
ALWAYS_INLINE struct ring_writer *fast_path_enter(void)
{
    struct ring_writer *writer = this_thread.fast_writer;
    if (UNLIKELY(!writer || this_thread.level))
        return NULL;
    this_thread.frames[0] = FRAME;
    this_thread.level = 1;
    atomic_signal_fence(memory_order_seq_cst);
    return writer;
}

ALWAYS_INLINE void fast_path_leave(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    this_thread.level = 0;
}

ALWAYS_INLINE bool fast_path_is_open(const struct ring_writer *writer)
{
    return writer->epoch == RELAXED(sinks.fast_epoch) && writer->uses_ticks &&
           writer->at != writer->limit;
}

ALWAYS_INLINE void fast_path_write(struct ring_writer *writer, enum ring_form form,
                                   uint32_t argument)
{
    uint64_t *at = writer->at;
    /* The reader's CPU had these lines last. */
    arch_prefetch_to_write(at + PREFETCH_WORDS);
    *at = ring_word(form, argument, arch_ticks());
    ring_writer_publish(writer, at + 1);
}

ALWAYS_INLINE uint64_t scope_open(const char *name, size_t length, const void *caller)
{
    struct ring_writer *writer = fast_path_enter();
    if (UNLIKELY(!writer))
        return open_generally(name, length, caller);
    uint32_t slot = slot_number(name);
    if (UNLIKELY(!fast_path_is_open(writer) || this_thread.suspended || !length ||
                 SPROF_LOAD_(sprof_gate_) != GATE_LIVE ||
                 RELAXED(writer->ring->state) != RING_RECORDING ||
                 !slot_holds(&writer->names[slot], name, length))) {
        fast_path_leave();
        return open_generally(name, length, caller);
    }
    thread_writer_count_event(this_thread.writers[0]);
    fast_path_write(writer, RING_BEGIN, slot);
    atomic_signal_fence(memory_order_seq_cst);
    uint64_t token = token_of(writer->sink, ++writer->depth);
    fast_path_leave();
    return token;
}

ALWAYS_INLINE void scope_close(uint64_t token)
{
    struct ring_writer *writer = fast_path_enter();
    if (LIKELY(writer && fast_path_is_open(writer) &&
               token == token_of(writer->sink, writer->depth))) {
        writer->depth--;
        fast_path_write(writer, RING_END, 1);
        fast_path_leave();
        return;
    }
    if (writer)
        fast_path_leave();
    close_generally(token);
}

uint64_t sprof_scope_open_(const char *name, size_t length)
{
    return scope_open(name, length, CALLER);
}

void sprof_scope_close_(uint64_t token)
{
    scope_close(token);
}

/* A signal handler leaves the stack of spans as it found them, so it may come at any point here. */
void sprof_scope_push_(const char *name, size_t length)
{
    struct thread_writer *thread = thread_writer_find();
    if (UNLIKELY(!thread) && gate_poll())
        thread = thread_writer_assign();
    if (UNLIKELY(!thread))
        return;
    struct open_span *span = span_stack_push(&thread->scopes);
    atomic_signal_fence(memory_order_seq_cst);
    if (span)
        span->token = scope_open(name, length, CALLER);
}

void sprof_scope_pop_(void)
{
    struct thread_writer *thread = thread_writer_find();
    if (!thread)
        return;
    const struct open_span *span = span_stack_top(&thread->scopes);
    uint64_t token = span ? span->token : 0;
    atomic_signal_fence(memory_order_seq_cst);
    span_stack_pop(&thread->scopes);
    if (token)
        scope_close(token);
}
