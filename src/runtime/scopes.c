/* Plain scopes, which are two words in a ring. The usual case takes the express path, which calls
 * nothing and so saves no registers; all else falls back on the general one. */
#include "runtime/spans.h"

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
    if (size < 4)
        return slot->text[0] == name[0] && slot->text[length / 2] == name[length / 2];
    if (size < 8)
        return !memcmp(slot->text, name, 4) && !memcmp(slot->text + size - 4, name + size - 4, 4);
    for (size_t at = 0; at + 8 < size; at += 8)
        if (memcmp(slot->text + at, name + at, 8) != 0)
            return false;
    return !memcmp(slot->text + size - 8, name + size - 8, 8);
}

static bool define_slot(struct lane *lane, uint32_t number, const char *name, size_t length)
{
    struct name_slot *slot = &lane->names[number];
    if (!lane_write(lane, &(struct ring_message){.event = {RING_SLOT, .id = number}, .name = name}))
        return false;
    slot->size = length < SLOT_TEXT_SIZE ? length + 1 : 0;
    memcpy(slot->text, name, slot->size);
    return true;
}

static uint64_t lane_begin(struct lane *lane, const char *name, size_t length)
{
    uint32_t slot = slot_number(name);
    if (lane_state(lane, lane->sink) != RING_RECORDING ||
        (!slot_holds(&lane->names[slot], name, length) && !define_slot(lane, slot, name, length)) ||
        (lane->at == lane->limit && !lane_advance(lane)))
        return 0;
    if (local.level == 1)
        local.express = lane;
    *lane->at = ring_word(RING_BEGIN, slot, lane_time(lane));
    lane_publish(lane, lane->at + 1);
    return (uint64_t)++lane->depth << 32 * lane->sink;
}

static NOINLINE uint64_t open_generally(const char *name, size_t length, const void *caller)
{
    struct pen *pen = thread_records() && gate_is_live() ? pen_pick_up() : NULL;
    if (!pen)
        return 0;
    uint64_t token = 0;
    if (RELAXED(runtime.with_stacks) || !length) {
        token = pen_emit(pen, &(struct ring_message){.event.kind = SPROF_PHASE_BEGIN, .name = name},
                         WHILE_RECORDING, caller);
    } else {
        for (enum sink sink = 0; sink < SINK_COUNT; sink++)
            token |= lane_begin(&pen->lanes[sink], name, length);
        if (token)
            pen_count(pen);
    }
    pen_put_down();
    return token;
}

static NOINLINE void close_generally(uint64_t token)
{
    struct pen *pen = pen_pick_up_to_end();
    if (!pen)
        return;
    pen_end(pen, token);
    pen_put_down();
}

/* The lane, with the first pen picked up; or NULL. */
ALWAYS_INLINE struct lane *express_enter(void)
{
    struct lane *lane = local.express;
    if (UNLIKELY(!lane || local.level))
        return NULL;
    local.frames[0] = FRAME;
    local.level = 1;
    atomic_signal_fence(memory_order_seq_cst);
    return lane;
}

ALWAYS_INLINE void express_leave(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    local.level = 0;
}

ALWAYS_INLINE bool express_is_open(const struct lane *lane)
{
    return lane->epoch == RELAXED(runtime.express_epoch) && lane->uses_ticks &&
           lane->at != lane->limit;
}

ALWAYS_INLINE void express_write(struct lane *lane, enum ring_form form, uint32_t argument)
{
    uint64_t *at = lane->at;
    /* The reader's CPU had these lines last. */
    arch_prefetch_to_write(at + PREFETCH_WORDS);
    *at = ring_word(form, argument, arch_ticks());
    lane_publish(lane, at + 1);
}

ALWAYS_INLINE uint64_t scope_open(const char *name, size_t length, const void *caller)
{
    struct lane *lane = express_enter();
    if (UNLIKELY(!lane))
        return open_generally(name, length, caller);
    uint32_t slot = slot_number(name);
    if (UNLIKELY(!express_is_open(lane) || local.suspended || !length ||
                 SPROF_LOAD_(sprof_gate_) != GATE_LIVE ||
                 RELAXED(lane->ring->state) != RING_RECORDING ||
                 !slot_holds(&lane->names[slot], name, length))) {
        express_leave();
        return open_generally(name, length, caller);
    }
    pen_count(local.pens[0]);
    express_write(lane, RING_BEGIN, slot);
    atomic_signal_fence(memory_order_seq_cst);
    uint64_t token = (uint64_t)++lane->depth << 32 * lane->sink;
    express_leave();
    return token;
}

ALWAYS_INLINE void scope_close(uint64_t token)
{
    struct lane *lane = express_enter();
    if (LIKELY(lane && express_is_open(lane) &&
               token == (uint64_t)lane->depth << 32 * lane->sink)) {
        lane->depth--;
        express_write(lane, RING_END, 1);
        express_leave();
        return;
    }
    if (lane)
        express_leave();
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

/* A signal handler leaves the marks as it found them, so it may come at any point here. */
void sprof_scope_push_(const char *name, size_t length)
{
    struct pen *pen = pen_at_hand();
    if (UNLIKELY(!pen) && !(gate_is_live() && (pen = pen_acquire())))
        return;
    struct mark *mark = marks_push(&pen->scopes);
    atomic_signal_fence(memory_order_seq_cst);
    if (mark)
        mark->token = scope_open(name, length, CALLER);
}

void sprof_scope_pop_(void)
{
    struct pen *pen = pen_at_hand();
    if (!pen)
        return;
    const struct mark *mark = marks_top(&pen->scopes);
    uint64_t token = mark ? mark->token : 0;
    atomic_signal_fence(memory_order_seq_cst);
    pen->scopes.count -= pen->scopes.count > 0;
    if (token)
        scope_close(token);
}
