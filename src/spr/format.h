/* The records of a .spr file. sprof-spr(5) is the specification; numbers here never change. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SPR_MAGIC "\x89SPROF\r\n"
#define SPR_CHUNK_RECORDS 0x53434552U /* "RECS" */

#define SPR_MAX_WEIGHT_NS (UINT64_C(30) * 24 * 3600 * 1000000000)

enum {
    SPR_VERSION_OF_TIME = 1,
    SPR_VERSION_OF_COUNTS = 2, /* it has a unit record, so its weights are no nanoseconds */
    SPR_LATEST_VERSION = SPR_VERSION_OF_COUNTS,
    SPR_MAGIC_SIZE = 8,
    SPR_HEADER_SIZE = 12,
    SPR_CHUNK_HEADER_SIZE = 16,
    SPR_MAX_CHUNK_SIZE = 4 << 20, /* both stored and unpacked */
    SPR_MAX_RATIO = 64,           /* unpacked size to stored size */
    SPR_MAX_STRING_SIZE = 64 << 10,
    SPR_MAX_STACK_DEPTH = 16384,
    SPR_MAX_INLINE_DEPTH = 256,
    SPR_MAX_FIELDS = 10,
};

/* Each record has an id: its place among the records of its type, from 1. 0 means "none". */
enum spr_type {
    SPR_STRING = 1,
    SPR_RUN = 2,
    SPR_SETTING = 3,
    SPR_MODULE = 4,
    SPR_FRAME = 5,
    SPR_STACK = 6,
    SPR_FUNCTION = 7,
    SPR_SITE = 8,
    SPR_FRAME_SITE = 9,
    SPR_PROCESS = 10,
    SPR_THREAD = 11,
    SPR_THREAD_NAME = 12,
    SPR_SAMPLE = 13,
    SPR_TOTALS = 14,
    SPR_NOTE = 15,
    SPR_END = 16,
    SPR_COUNTER = 17,
    SPR_MARKER = 18,
    SPR_GAP = 19,
    SPR_LABEL = 20,
    SPR_TRACK = 21,
    SPR_EVENTS = 22,
    SPR_GIVEN_NAME = 23,
    SPR_EVENT_TOTALS = 24,
    SPR_CALLS = 25,
    SPR_UNTRACED = 26,
    SPR_TRACING = 27,
    SPR_SOURCE = 28,
    SPR_LATE_COMMAND = 29,
    SPR_LOCK = 30,
    SPR_LOCK_NAME = 31,
    SPR_HOLD = 32,
    SPR_LOCK_WAIT = 33,
    SPR_DEADLOCK = 34,
    SPR_ENGINE = 35,
    SPR_UNIT = 36,
    SPR_WAKE = 37,
    SPR_SITE_CHANGE = 38,
    SPR_TYPE_COUNT
};

/* The address of a frame that has no module. */
enum spr_pseudo_frame {
    SPR_FRAME_UNKNOWN = 0,   /* code outside every known mapping */
    SPR_FRAME_TRUNCATED = 1, /* outermost in a stack that did not reach its root */
    SPR_FRAME_EXEC = 2,      /* the kernel, replacing the program */
    SPR_FRAME_KERNEL = 3,    /* the kernel, in a thread that has no user stack */
    /* These three stand for time that the scheduler has counted, and no sample has seen. */
    SPR_FRAME_NOT_SAMPLED = 4,
    SPR_FRAME_SHORT_THREADS = 5,
    SPR_FRAME_SHORT_CHILDREN = 6,
    SPR_FRAME_EXIT = 7, /* the kernel, ending a thread that has given up its memory */
    SPR_FRAME_IDLE = 8,
    SPR_PSEUDO_FRAME_COUNT
};

enum spr_state {
    SPR_RUNNING = 0,
    SPR_WAITING = 1,
    SPR_RUNNABLE = 2,
    SPR_CPU_IDLE = 3, /* its thread stands for a CPU that had nothing to run */
};

enum spr_function_flags {
    SPR_PART_OF_CALLER = 1 /* readers leave it out of every stack */
};

enum spr_sample_flags {
    SPR_IDLE = 1,      /* a wait for input or work */
    SPR_IN_KERNEL = 2, /* running time in the kernel: in the sample's system call, if it has one */
    SPR_IN_FAULT = 4,  /* with SPR_IN_KERNEL: in a page fault */
    SPR_UNSAMPLED = 8, /* running time that has no sample, and so is not counted as one */
};

/* What the recorder could tell of a futex. A higher number is firmer evidence of a lock. */
enum spr_lock_kind {
    SPR_ANY_FUTEX = 0,
    SPR_SOME_LOCK = 1, /* it is waited for in the way that locks are */
    SPR_MUTEX = 2,
    SPR_RWLOCK = 3,
    SPR_LOCK_KIND_COUNT
};

enum spr_holder_state {
    SPR_HOLDER_UNKNOWN = 0,
    SPR_HOLDER_NONE = 1, /* the lock was free, and no waiter had taken it yet */
    SPR_HOLDER_RUNNING = 2,
    SPR_HOLDER_RUNNABLE = 3,
    SPR_HOLDER_WAITING = 4,
    SPR_HOLDER_STATE_COUNT
};

/* What ended a wait. */
enum spr_waker {
    SPR_WAKER_UNSEEN = 0,
    SPR_WAKER_NONE = 1,   /* the wait outlasted the file, or a span of sampling */
    SPR_WAKER_THREAD = 2, /* one that is followed */
    SPR_WAKER_OTHER_PROCESS = 3,
    SPR_WAKER_TIMER = 4,
    SPR_WAKER_DISK = 5,
    SPR_WAKER_NETWORK = 6,
    SPR_WAKER_KERNEL = 7, /* another interrupt, or a kernel thread */
    SPR_WAKER_COUNT
};

/* The phases of a label, beside those of enum sprof_phase. */
enum {
    SPR_PHASE_HEAP_SAMPLE = 14, /* creates a heap block that stands for `value` of its size */
    SPR_PHASE_CALL = 15,        /* a traced call in the timeline */
};

/* In the note on runnable time, this comes before the cause. */
#define SPR_QUEUED_BECAUSE " for a CPU; "

/* The one reason for an untraced function that is no failure. */
#define SPR_TRIVIAL "it is trivial"

/* Starts the reason of a function whose calls are counted, but not all timed. */
#define SPR_UNTIMED "counted, but not timed: "

/* Times count from the start of the recording. Fields named as text hold string ids. */
struct spr_run {
    uint64_t period_ns, unix_time_ns, pid, command, engine, host, writer;
    uint64_t merged; /* the number of recordings that were added up, or 0 */
};
struct spr_setting {
    uint64_t key, value;
};
struct spr_module {
    uint64_t path, build_id;
};
struct spr_frame {
    uint64_t module, address;
};
struct spr_stack {
    uint64_t caller, frame;
};
struct spr_function {
    uint64_t module, name, full_name, file, line, flags;
};
struct spr_site {
    uint64_t inlined_at, function, file, line, column;
};
struct spr_frame_site {
    uint64_t frame, site;
};
struct spr_site_change {
    uint64_t frame, from_ns, site;
};
struct spr_process {
    uint64_t pid, parent_pid, name, command;
    uint64_t rank;       /* in a parallel job, plus one; or 0 */
    uint64_t host;       /* in a merged file; otherwise it is the run's */
    uint64_t rank_level; /* only the ranks with a file's lowest level count */
};
struct spr_thread {
    uint64_t process, tid, name;
};
struct spr_thread_name {
    uint64_t thread, name;
};
struct spr_sample {
    uint64_t time_ns, thread, stack, weight_ns, state, syscall, flags;
    uint64_t count;        /* of the samples that were added up in it; 0 is one */
    uint64_t kernel_stack; /* the kernel's frames alone, which lie inside `stack`; or 0 */
};
struct spr_totals {
    uint64_t time_ns, discarded, lost, program_cpu_ns, covered_cpu_ns, profiler_cpu_ns,
        single_thread;
    uint64_t has_all_states; /* kernel time and runnable time were told apart from the rest */
};
struct spr_note {
    uint64_t text, module;
};
struct spr_end {
    uint64_t time_ns;
};
struct spr_counter {
    uint64_t time_ns, name, thousandths, pid;
};
struct spr_marker {
    uint64_t time_ns, text, pid, tid;
};
struct spr_gap {
    uint64_t time_ns, length_ns, reason;
};
struct spr_label {
    uint64_t phase, category, name;
};
struct spr_track {
    uint64_t thread;
};
struct spr_events {
    uint64_t track, time_ns; /* spr/events.h reads the record's bytes */
};
struct spr_given_name {
    uint64_t pid, tid, name;
};
struct spr_event_totals {
    uint64_t lost, waits, wait_ns;
    uint64_t allocations, allocated_bytes; /* of every size */
};
struct spr_calls {
    uint64_t thread, stack, count, total_ns, self_ns;
    uint64_t shortest; /* in nanoseconds, plus one; or 0 if no call has ended */
    uint64_t longest_ns;
};
struct spr_untraced {
    uint64_t module, name, reason; /* the module is its path */
};
struct spr_tracing {
    uint64_t calls, overhead_ns, untimed, lost;
};
struct spr_source {
    uint64_t file, size, checksum, is_newer;
};

struct spr_late_command {
    uint64_t process, command, rank, rank_level;
};

struct spr_lock {
    uint64_t process, address;
};
struct spr_lock_name {
    uint64_t lock, name;
};
struct spr_hold {
    uint64_t lock, kind;
    uint64_t state, thread, stack, syscall; /* of the holder */
    uint64_t is_estimate; /* the stack is from a sample close by, perhaps without the lock held */
};
struct spr_lock_wait {
    uint64_t time_ns, span_ns, weight_ns; /* the weight lies within the span that ends then */
    uint64_t thread, stack, hold;
};
struct spr_deadlock {
    uint64_t time_ns, cycle, thread, stack, wanted_lock, held_lock;
};

struct spr_engine {
    uint64_t name;
};
struct spr_unit {
    uint64_t name;
};
struct spr_wake {
    uint64_t time_ns, span_ns, weight_ns;   /* the weight lies within the span that ends then */
    uint64_t thread, stack, syscall, flags; /* as in the wait's samples */
    uint64_t waker;                         /* enum spr_waker */
    uint64_t waker_thread, waker_stack;     /* with SPR_WAKER_THREAD */
};

struct spr_record {
    enum spr_type type;
    const void *bytes; /* of a type whose last field is SPR_BYTES */
    size_t size;
    union {
        uint64_t fields[SPR_MAX_FIELDS];
        struct spr_run run;
        struct spr_setting setting;
        struct spr_module module;
        struct spr_frame frame;
        struct spr_stack stack;
        struct spr_function function;
        struct spr_site site;
        struct spr_frame_site frame_site;
        struct spr_process process;
        struct spr_thread thread;
        struct spr_thread_name thread_name;
        struct spr_sample sample;
        struct spr_totals totals;
        struct spr_note note;
        struct spr_end end;
        struct spr_counter counter;
        struct spr_marker marker;
        struct spr_gap gap;
        struct spr_label label;
        struct spr_track track;
        struct spr_events events;
        struct spr_given_name given_name;
        struct spr_event_totals event_totals;
        struct spr_calls calls;
        struct spr_untraced untraced;
        struct spr_tracing tracing;
        struct spr_source source;
        struct spr_late_command late_command;
        struct spr_lock lock;
        struct spr_lock_name lock_name;
        struct spr_hold hold;
        struct spr_lock_wait lock_wait;
        struct spr_deadlock deadlock;
        struct spr_engine engine;
        struct spr_unit unit;
        struct spr_wake wake;
        struct spr_site_change site_change;
    };
};

enum spr_coding {
    SPR_ABSENT,
    SPR_NUMBER,
    SPR_TIME,      /* stored as the signed step from the previous time in the file */
    SPR_OPTIONAL,  /* the id of an earlier record, or 0 */
    SPR_REQUIRED,  /* the id of an earlier record */
    SPR_BACKWARDS, /* the id of an earlier record of the same type, stored as a distance; or 0 */
    SPR_BYTES,     /* the rest of the record */
};

struct spr_field {
    enum spr_coding coding;
    enum spr_type refers_to;
};

/* For each type, its fields in order, ended by SPR_ABSENT. */
extern const struct spr_field spr_schema[SPR_TYPE_COUNT][SPR_MAX_FIELDS];

/* The checksum of a chunk, whose header's first 12 bytes are filled in. */
uint32_t spr_chunk_checksum(const uint8_t *header, const uint8_t *payload, size_t size);
