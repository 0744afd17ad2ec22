/* The part of sampler.bpf.c that copies the current thread's interpreted frames. It gives a
 * language what interpreters/copier.h gives it in sprof. */
#pragma once

/* By process. sprof writes these, and a child gets its parent's. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, SHARED_GUIDE_LIMIT);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct interpreter_guide));
} sprof_guides SEC(".maps");

/* A tick may interrupt a wake, so each kind of record has its own. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, RECORD_WAKE + 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct copier));
} sprof_copiers SEC(".maps");

#define COPIER_INLINE static __always_inline
#define COPIER_BOUND(index) barrier_var(index)
#define COPIER_STEP(name)                                                                          \
    COPIER_INLINE bool name##_body(struct copier *copier, __u32 index);                            \
    __noinline int name(struct copier *copier, __u32 index)                                        \
    {                                                                                              \
        barrier_var(index); /* or a caller would leave it out, which the verifier refuses */       \
        return copier && name##_body(copier, index);                                               \
    }                                                                                              \
    __attribute__((unused)) static long name##_turn(__u32 index, struct copier **copier)           \
    {                                                                                              \
        return !name(*copier, index);                                                              \
    }                                                                                              \
    COPIER_INLINE bool name##_body(struct copier *copier, __u32 index __attribute__((unused)))
#define copier_read(copier, place, room, address, size)                                            \
    ((void)(copier), read_user(place, room, address, size))
#define copier_loop(count, step, copier_)                                                          \
    bpf_loop(count, step##_turn, &(struct copier *){copier_}, 0)

COPIER_INLINE bool copier_knows_code(struct copier *copier, __u64 key)
{
    (void)copier;
    struct shared_state *state = shared_state();
    return state && *sent_code_slot(state, key) == key;
}

COPIER_INLINE bool copier_send_piece(struct copier *copier, __u64 address)
{
    const struct code_piece *piece = &copier->piece;
    struct code_record *record = bpf_ringbuf_reserve(&sprof_ring, sizeof *record, 0);
    if (!record)
        return false;
    record->head = (struct record_head){.kind = RECORD_CODE};
    record->piece = *piece;
    if (!read_user(record->bytes, sizeof record->bytes, address, piece->size)) {
        bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
        return false;
    }
    bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
    struct shared_state *state = shared_state();
    if (state && piece->is_last)
        *sent_code_slot(state, piece->code) = piece->code;
    return true;
}

#include "python/copy_frames.h"

static __always_inline bool send_copy(struct copier *copier, __u32 sample_kind)
{
    struct frames_record *record = (struct frames_record *)copier->room;
    record->head = (struct record_head){.kind = RECORD_FRAMES, .cpu = bpf_get_smp_processor_id()};
    record->sample_kind = sample_kind;
    __u64 count = copier->head.count;
    barrier_var(count);
    return count <= MOST_INTERPRETED_FRAMES &&
           bpf_ringbuf_output(&sprof_ring, record, sizeof *record + count * sizeof *record->frames,
                              BPF_RB_NO_WAKEUP) == 0;
}

/* Says whether it has sent a record of frames. The stack is that of a followed thread, or empty. */
__noinline int send_interpreted_frames(__u32 record_kind, __u32 pid, __u32 tid, __u64 stack_start,
                                       __u64 stack_end)
{
    struct shared_state *state = shared_state();
    if (!stack_start || !state || !state->has_guides)
        return false;
    const struct interpreter_guide *guide = bpf_map_lookup_elem(&sprof_guides, &pid);
    struct copier *copier = bpf_map_lookup_elem(&sprof_copiers, &record_kind);
    if (!guide || !copier || guide->language != LANGUAGE_PYTHON)
        return false;
    struct thread_hint *hint = &state->hints[tid % SHARED_TOP_SLOTS];
    copier->guide = *guide;
    copier->stack_start = stack_start;
    copier->stack_end = stack_end;
    copier->tid = inner_tid(bpf_get_current_task_btf());
    copier->hint = *hint;
    copier->head = (struct interpreted_head){0};
    python_copy_frames(copier);
    *hint = copier->hint;
    return send_copy(copier, record_kind);
}

static __always_inline void forget_guide(const struct shared_state *state, __u32 pid)
{
    if (state->has_guides)
        bpf_map_delete_elem(&sprof_guides, &pid);
}

static __always_inline void inherit_guide(const struct shared_state *state, __u32 parent_pid,
                                          __u32 pid)
{
    void *guide = state->has_guides ? bpf_map_lookup_elem(&sprof_guides, &parent_pid) : 0;
    if (guide)
        bpf_map_update_elem(&sprof_guides, &pid, guide, BPF_ANY);
    else
        forget_guide(state, pid);
}
