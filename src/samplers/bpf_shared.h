/* What sprof and its BPF program share. Ids are those of sprof's PID namespace. Include the header
 * of the CPU first. */
#pragma once

#include <linux/types.h>

#include "interpreters/copy.h"

enum {
    SHARED_PID_LIMIT = 1 << 22, /* no kernel has higher ids */
    SHARED_WAKE_SLOTS = 1 << 16,
    SHARED_TOP_SLOTS = 1 << 14,
    SHARED_CODE_SLOTS = 1 << 15,
    SHARED_GUIDE_LIMIT = 4096,
    SHARED_CPU_LIMIT = 1024,
    SHARED_SYMBOL_SIZE = 128,
    RECORD_KERNEL_FRAMES = 96,
    RECORD_STACK_BYTES = 64 << 10, /* a longer stack goes on in pages */
    RECORD_COMMAND_BYTES = 4096,
};

/* Only its own CPU writes this. */
struct cpu_state {
    __u32 last_tid;   /* at its last tick; 0 if that was not followed */
    __u32 tick_count; /* of those that could have been samples */
    /* A counter's events fill one span after another, and one event of each span is drawn. */
    __u32 odds;          /* the events in a span, at the pace that they had when it began */
    __u32 filled, drawn; /* places in the span, whose length is 2^32 */
    __u64 span_ns;       /* when it began */
} __attribute__((aligned(64)));

struct shared_state {
    /* sprof sets these. */
    __u64 ring_bytes, most_stack_bytes;
    __u64 pace_ns; /* unless 0, each event of a counter is a tick, and one is wanted this often */
    __u8 follows_all, follows_children, wants_kernel_frames;
    __u8 has_guides; /* it has described an interpreter */
    __u8 is_on;      /* its records are being read */

    /* The program sets these. */
    __u32 own_level;
    __u64 own_namespace;
    __u64 lost_ticks;
    struct cpu_state cpus[SHARED_CPU_LIMIT];
    char symbol[SHARED_SYMBOL_SIZE];
    __u64 stack_tops[SHARED_TOP_SLOTS]; /* by thread: the stack pointer that it was born with */
    struct thread_hint hints[SHARED_TOP_SLOTS]; /* by thread */

    /* Both change these. */
    __u64 has_changed; /* a CPU has had another thread than at its tick before */
    __u64 alert_ns;    /* once this has come and that is so, sprof is woken; or 0 */
    __u64 followed[SHARED_PID_LIMIT / 64];   /* a bit for each process */
    __u64 expected_wakes[SHARED_WAKE_SLOTS]; /* by thread: a wake_key, or 0 */
    __u64 sent_codes[SHARED_CODE_SLOTS];     /* keys; sprof clears one that it has forgotten */
};

static inline __u64 *sent_code_slot(struct shared_state *state, __u64 key)
{
    return &state->sent_codes[(key >> 1) % SHARED_CODE_SLOTS];
}

/* A thread has no time slice while it waits, so the number that it has had tells its waits apart.
 */
static inline __u64 wake_key(__u32 tid, __u64 slices)
{
    return (__u64)tid << 32 | (__u32)slices;
}

enum record_kind {
    RECORD_TICK,
    RECORD_WAKE, /* the current task is waking a thread */
    RECORD_PAGE,
    RECORD_COMMAND,
    RECORD_CODE,
    RECORD_FRAMES, /* those of an interpreter */
    RECORD_ALERT,  /* only a head, which comes with a wake-up */
};

/* What was on the CPU. */
enum task_kind {
    TASK_FOLLOWED,
    TASK_EXITING,     /* followed, and it has given up its memory */
    TASK_KERNEL_ONLY, /* followed, and it never runs user code */
    TASK_OTHER,
    TASK_OTHER_KERNEL_THREAD,
    TASK_IDLE,
};

struct record_head {
    __u32 kind, cpu;
    __u64 time_ns;
};

/* For a tick or a wake. The ids, registers and stack are there only for a followed task. */
struct task_record {
    struct record_head head;
    __u32 task_kind, pid, tid;
    __u32 odds;   /* it stands for this many ticks */
    __u64 events; /* that a counter has counted since its last tick */
    __u64 wake_key;
    __u8 is_in_kernel, waited_for_disk;
    __u8 has_frames; /* the last record of frames for its CPU and kind is its own */
    __u16 kernel_frame_count;
    __u16 page_count; /* the next pages of this CPU are the rest of the stack */
    __u32 stack_bytes;
    __u64 regs[ARCH_KERNEL_REG_COUNT];
    __u64 kernel_frames[RECORD_KERNEL_FRAMES];
    __u8 stack[];
};

struct page_record {
    struct record_head head;
    __u64 address;
    __u8 bytes[ARCH_PAGE_BYTES];
};

struct code_record {
    struct record_head head;
    struct code_piece piece;
    __u8 bytes[CODE_PIECE_BYTES];
};

struct frames_record {
    struct record_head head;
    __u64 sample_kind; /* of the task record that follows */
    struct interpreted_head interpreted;
    struct interpreted_frame frames[];
};

/* The arguments of a program that has just started. */
struct command_record {
    struct record_head head;
    __u32 pid, size; /* the size may exceed the room */
    char words[RECORD_COMMAND_BYTES];
};
