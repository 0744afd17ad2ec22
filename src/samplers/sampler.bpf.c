/* Runs in the kernel. At each tick of a CPU it copies the registers of a followed thread, and the
 * part of its stack that is in use, into a ring; and it does the same for a thread that ends a wait
 * which sprof has seen. sprof does all the unwinding. */
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "arch/bpf.h"
#include "samplers/bpf_kernel.h"
#include "samplers/bpf_shared.h"
#include "samplers/thinning.h"

/* The kernel lends its helpers for reading memory only to such a licence. It is of this file. */
const char licence[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct shared_state));
} sprof_state SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF); /* sprof sets its size */
} sprof_ring SEC(".maps");

static __always_inline struct shared_state *shared_state(void)
{
    return bpf_map_lookup_elem(&sprof_state, &(__u32){0});
}

#include "samplers/bpf_stack_copy.h"

/* Which tasks are followed ---------------------------------------------------------------- */

static __always_inline struct upid *id_at_level(struct pid *pid, __u32 level)
{
    return (void *)pid + bpf_core_field_offset(pid->numbers) +
           (__u64)level * bpf_core_type_size(struct upid);
}

/* 0 if sprof's namespace has no id for it. */
static __always_inline __u32 visible_tid(const struct shared_state *state, struct task_struct *task)
{
    if (!state->own_level)
        return task->pid;
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    if (BPF_CORE_READ(pid, level) < state->own_level)
        return 0;
    struct upid *id = id_at_level(pid, state->own_level);
    return (__u64)BPF_CORE_READ(id, ns) == state->own_namespace ? BPF_CORE_READ(id, nr) : 0;
}

/* What the thread calls itself. */
static __always_inline __u32 inner_tid(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    struct upid *id = id_at_level(pid, BPF_CORE_READ(pid, level));
    return BPF_CORE_READ(id, nr);
}

static __always_inline __u32 visible_pid(const struct shared_state *state, struct task_struct *task)
{
    return state->own_level ? visible_tid(state, task->group_leader) : task->tgid;
}

static __always_inline __u64 *followed_word(struct shared_state *state, __u32 pid)
{
    return &state->followed[pid % SHARED_PID_LIMIT / 64];
}

static __always_inline bool is_followed(struct shared_state *state, __u32 pid)
{
    return pid && (state->follows_all || *followed_word(state, pid) >> pid % 64 & 1);
}

#include "samplers/bpf_copier.h"

/* sprof runs this once. */
SEC("raw_tp")
int sprof_locate(void *context)
{
    (void)context;
    struct shared_state *state = shared_state();
    if (!state)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    state->own_level = BPF_CORE_READ(pid, level);
    struct upid *id = id_at_level(pid, state->own_level);
    state->own_namespace = (__u64)BPF_CORE_READ(id, ns);
    return 0;
}

/* A new process's bit is always written, so none is left over from an earlier one with its id. */
SEC("tp_btf/sched_process_fork")
int sprof_fork(void **arguments)
{
    struct task_struct *parent = arguments[0];
    struct task_struct *child = arguments[1];
    struct shared_state *state = shared_state();
    __u32 tid = state ? visible_tid(state, child) : 0;
    if (!tid)
        return 0;
    __u32 parent_pid = visible_pid(state, parent);
    bool has_followed_parent = is_followed(state, parent_pid);
    if (child->pid == child->tgid)
        inherit_guide(state, parent_pid, tid);
    state->hints[tid % SHARED_TOP_SLOTS] = (struct thread_hint){0};
    __u64 bit = 1ULL << tid % 64;
    if (has_followed_parent && state->follows_children)
        __sync_fetch_and_or(followed_word(state, tid), bit);
    else
        __sync_fetch_and_and(followed_word(state, tid), ~bit);
    __u64 *top = &state->stack_tops[tid % SHARED_TOP_SLOTS];
    if (has_followed_parent && child->pid != child->tgid)
        bpf_probe_read_kernel(top, sizeof *top,
                              (__u64 *)bpf_task_pt_regs(child) + ARCH_KERNEL_REG_SP);
    else
        *top = 0;
    return 0;
}

/* Records --------------------------------------------------------------------------------- */

enum {
    FULL_RATE_STACK_BYTES = 256 << 10,
    MOST_EVENT_ODDS = 1 << 20,
};

static __always_inline struct cpu_state *this_cpu(struct shared_state *state)
{
    return &state->cpus[bpf_get_smp_processor_id() % SHARED_CPU_LIMIT];
}

/* What a record is to say, before it has room. */
struct draft {
    __u32 kind;
    __u32 odds; /* of a tick, before its stack is known */
    __u64 events, wake_key;
    bool is_in_kernel, waited_for_disk, wants_kernel_frames;
};

static __always_inline enum task_kind kind_of_task(struct task_struct *task, bool follows)
{
    if (!task->pid)
        return TASK_IDLE;
    if (task->flags & (PF_KTHREAD | PF_IO_WORKER))
        return follows ? TASK_KERNEL_ONLY : TASK_OTHER_KERNEL_THREAD;
    if (!follows)
        return TASK_OTHER;
    return task->mm ? TASK_FOLLOWED : TASK_EXITING;
}

/* The verifier wants a reservation's size to be a constant. Room that is not used is not touched.
 */
static __always_inline struct task_record *reserve(__u64 stack_bytes, __u64 *room)
{
#define RESERVE(bytes)                                                                             \
    (*room = (bytes), bpf_ringbuf_reserve(&sprof_ring, sizeof(struct task_record) + (bytes), 0))
    if (stack_bytes <= ARCH_PAGE_BYTES || stack_bytes > RECORD_STACK_BYTES)
        return RESERVE(ARCH_PAGE_BYTES);
    if (stack_bytes <= RECORD_STACK_BYTES / 4)
        return RESERVE(RECORD_STACK_BYTES / 4);
    return RESERVE(RECORD_STACK_BYTES);
}

/* Describes the current task, unless its tick is one to leave out. */
static __always_inline void send_task(void *context, struct shared_state *state,
                                      const struct draft *draft)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 pid = visible_pid(state, task);
    bool follows = is_followed(state, pid);
    __u32 tid = follows ? visible_tid(state, task) : 0;
    enum task_kind kind = kind_of_task(task, follows);
    __u64 *regs = (__u64 *)bpf_task_pt_regs(task);
    __u64 sp = 0;
    __u64 top = 0;
    if (kind == TASK_FOLLOWED) {
        bpf_probe_read_kernel(&sp, sizeof sp, regs + ARCH_KERNEL_REG_SP);
        top = find_top(state, task, tid, sp);
    }
    __u32 odds = draft->odds;
    if (draft->kind == RECORD_TICK) {
        /* A copy takes the program's time, so a very large stack is copied less often. */
        odds *= top ? 1 + (top - sp) / FULL_RATE_STACK_BYTES : 1;
        if (this_cpu(state)->tick_count++ % odds)
            return;
    }
    __u8 has_frames = (__u8)send_interpreted_frames(draft->kind, pid, tid, sp,
                                                    top ? top : sp + RECORD_STACK_BYTES);
    /* It is read first, so that no record in the ring is later than the making of the next. */
    __u64 time_ns = bpf_ktime_get_ns();
    __u64 room;
    struct task_record *record = reserve(top - sp, &room);
    if (!record) {
        if (draft->kind == RECORD_TICK)
            __sync_fetch_and_add(&state->lost_ticks, odds);
        return;
    }
    record->head = (struct record_head){draft->kind, bpf_get_smp_processor_id(), time_ns};
    record->task_kind = kind;
    record->pid = follows ? pid : 0;
    record->tid = tid;
    record->odds = odds;
    record->events = draft->events;
    record->wake_key = draft->wake_key;
    record->is_in_kernel = draft->is_in_kernel;
    record->waited_for_disk = draft->waited_for_disk;
    record->has_frames = has_frames;
    record->page_count = 0;
    record->stack_bytes = 0;
    long kernel_bytes = 0;
    if (draft->wants_kernel_frames)
        kernel_bytes =
            bpf_get_stack(context, record->kernel_frames, sizeof record->kernel_frames, 0);
    record->kernel_frame_count = kernel_bytes > 0 ? (__u64)kernel_bytes / sizeof(__u64) : 0;
    if (kind == TASK_FOLLOWED) {
        bpf_probe_read_kernel(record->regs, sizeof record->regs, regs);
        copy_stack(record, room, sp, top);
    }
    /* A wake-up costs the program, so sprof reads on a timer unless the ring fills fast. */
    bool is_urgent = bpf_ringbuf_query(&sprof_ring, BPF_RB_AVAIL_DATA) > state->ring_bytes / 4;
    bpf_ringbuf_submit(record, is_urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* While each CPU keeps to one thread, sprof has nothing to poll for, and sleeps longer. */
static __always_inline void watch_for_change(struct shared_state *state, __u32 tid)
{
    struct cpu_state *cpu = this_cpu(state);
    if (cpu->last_tid != tid) {
        cpu->last_tid = tid;
        state->has_changed = true;
    }
    if (!state->has_changed || !state->alert_ns || bpf_ktime_get_ns() < state->alert_ns)
        return;
    state->alert_ns = 0;
    struct record_head alert = {.kind = RECORD_ALERT};
    bpf_ringbuf_output(&sprof_ring, &alert, sizeof alert, BPF_RB_FORCE_WAKEUP);
}

/* Draws whether to take this event of a counter, and gives how many it stands for, or 0. The odds
 * follow the pace of the events, and owe nothing to earlier draws. So bursts get their true share,
 * which the kernel's own way of keeping to a rate does not give them. */
static __always_inline __u32 draw_event(struct shared_state *state)
{
    const __u64 span = 1ULL << 32;
    struct cpu_state *cpu = this_cpu(state);
    __u64 now_ns = bpf_ktime_get_ns();
    __u64 paces = (now_ns - cpu->span_ns) / state->pace_ns;
    __u32 odds = (paces < 40 ? cpu->odds >> paces / 2 : 0) ?: 1;
    __u64 end = cpu->filled + span / odds;
    __u32 draws = cpu->filled <= cpu->drawn && cpu->drawn < end;
    cpu->filled = end;
    if (end >= span) {
        cpu->odds = !paces && odds < MOST_EVENT_ODDS ? odds + odds / 4 + 1 : odds;
        cpu->span_ns = now_ns;
        cpu->drawn = bpf_get_prandom_u32();
        draws += cpu->drawn < cpu->filled;
    }
    return draws * odds;
}

/* The kernel's struct bpf_perf_event_data. */
struct tick_context {
    __u64 regs[ARCH_TICK_REG_COUNT];
    __u64 period;
};

SEC("perf_event")
int sprof_tick(struct tick_context *context)
{
    struct shared_state *state = shared_state();
    if (!state)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 pid = visible_pid(state, task);
    bool follows = is_followed(state, pid);
    watch_for_change(state, follows ? task->pid : 0);
    if (!follows && !state->follows_all)
        return 0;
    __u64 events = state->pace_ns ? draw_event(state) : context->period;
    if (state->pace_ns && !events)
        return 0;
    __u32 odds =
        thinning_odds(bpf_ringbuf_query(&sprof_ring, BPF_RB_AVAIL_DATA), state->ring_bytes);
    bool is_in_kernel = arch_is_kernel_address(context->regs[ARCH_KERNEL_REG_PC]);
    bool is_hidden = !pid && task->pid;
    struct draft draft = {.kind = RECORD_TICK,
                          .odds = odds,
                          .events = events,
                          .is_in_kernel = is_in_kernel,
                          .wants_kernel_frames =
                              is_in_kernel && state->wants_kernel_frames && !is_hidden};
    send_task(context, state, &draft);
    return 0;
}

/* The current task is the waker here, unless an interrupt is at work. The kernel's frames tell
 * which. */
SEC("tp_btf/sched_waking")
int sprof_waking(void **arguments)
{
    struct task_struct *waiter = arguments[0];
    struct shared_state *state = shared_state();
    if (!state || !state->is_on || !bpf_core_field_exists(waiter->sched_info.pcount))
        return 0;
    __u32 tid = visible_tid(state, waiter);
    __u64 *expected = &state->expected_wakes[tid % SHARED_WAKE_SLOTS];
    if (!tid || *expected != wake_key(tid, waiter->sched_info.pcount))
        return 0;
    struct draft draft = {.kind = RECORD_WAKE,
                          .odds = 1,
                          .wake_key = *expected,
                          .is_in_kernel = true,
                          .waited_for_disk = BPF_CORE_READ_BITFIELD_PROBED(waiter, in_iowait),
                          .wants_kernel_frames = true};
    *expected = 0;
    send_task(arguments, state, &draft);
    return 0;
}

/* A short program is gone before sprof could read its arguments from /proc. */
SEC("tp_btf/sched_process_exec")
int sprof_exec(void **arguments)
{
    struct task_struct *task = arguments[0];
    struct shared_state *state = shared_state();
    __u32 pid = state ? visible_pid(state, task) : 0;
    if (!pid || !is_followed(state, pid))
        return 0;
    forget_guide(state, pid);
    if (!state->is_on)
        return 0;
    /* Samples have the better claim to the room. */
    if (bpf_ringbuf_query(&sprof_ring, BPF_RB_AVAIL_DATA) > state->ring_bytes / 2)
        return 0;
    __u64 time_ns = bpf_ktime_get_ns();
    struct command_record *record = bpf_ringbuf_reserve(&sprof_ring, sizeof *record, 0);
    if (!record)
        return 0;
    __u64 size = task->mm->arg_end - task->mm->arg_start;
    record->head = (struct record_head){RECORD_COMMAND, bpf_get_smp_processor_id(), time_ns};
    record->pid = pid;
    record->size = size;
    if (size > sizeof record->words)
        size = sizeof record->words;
    if (!read_user(record->words, sizeof record->words, task->mm->arg_start, size))
        record->size = 0;
    bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
    return 0;
}

/* sprof runs this to learn the name of one of the kernel's addresses. */
SEC("raw_tp")
int sprof_name(__u64 *arguments)
{
    static const char format[] = "%ps";
    struct shared_state *state = shared_state();
    __u64 address = arguments[0];
    if (state)
        bpf_snprintf(state->symbol, sizeof state->symbol, format, &address, sizeof address);
    return 0;
}
