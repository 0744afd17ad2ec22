/* Between sprof and the library that it preloads. The two are installed together, so unlike the
 * rest of src/wire this may change. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/patch_order.h"

#define PRELOAD_VARIABLE "SPROF_PRELOAD"

/* The variable holds these, in order. */
#define PRELOAD_FORMAT "%d %u %llu %llu %d %llu %llu %u"
struct preload_settings {
    int pid; /* sprof's */
    unsigned features;
    unsigned long long min_size, min_wait_ns;
    int board_fd; /* in sprof */
    unsigned long long board_inode, socket_number;
    unsigned filter_count; /* sprof's own seccomp filters */
};

/* The first six are in the order of the words of --events. */
enum preload_feature {
    FEATURE_HEAP = 1,
    FEATURE_IO = 2,
    FEATURE_WAITS = 4,
    FEATURE_EXCEPTIONS = 8,
    FEATURE_SIGNALS = 16,
    FEATURE_THREADS = 32,
    FEATURE_STACKS = 64,
    FEATURE_CALLS = 128,
};

/* A traced function's key is its module's serial number, above its address as linked. */
enum {
    KEY_SERIAL_SHIFT = 48,
    CALL_NODES = 1 << 20,
    CALL_FIRST_NODES = 1 << 12, /* that are mapped at first */
    CALL_SPARE_SHARE = 16,      /* the last nodes, one in so many, are for calls with no path */
    CALL_BUCKETS = 1 << 16,
};

/* In the key that a trampoline holds: the function's return must not be hooked. */
#define KEY_ENTRY_ONLY (UINT64_C(1) << (KEY_SERIAL_SHIFT - 1))

enum call_kind {
    CALL_PATCHED,
    CALL_INSTRUMENTED,
    CALL_ROOT,     /* of one thread's paths; its key is the thread's id */
    CALL_PATHLESS, /* the parent of calls that are only counted; the same key */
};

/* A path. It is open at most once at a time, so it is also that call's frame. Times are in the
 * table's units, and without the hooks' cost. */
struct call_node {
    _Alignas(64) uint64_t key;
    uint32_t parent; /* always an earlier node, or 0 */
    uint32_t next_in_bucket, recent_child;
    uint8_t kind;
    bool is_counted;         /* it is open, and was entered while recording */
    bool has_foreign_caller; /* so some of its calls have no time */
    uint64_t calls;
    int64_t total, self;
    union {
        struct {
            int64_t shortest, longest;
        };
        char thread_name[16];
    };
    uint64_t sp;
    uint64_t entered, overhead_then;
    int64_t inner; /* the time of the open call's callees */
};

/* One thread writes to it at a time. sprof reads it, and resets what cannot be subtracted. */
struct call_table {
    _Atomic uint32_t state; /* enum ring_state */
    uint32_t uses_ticks;
    uint64_t long_call; /* calls this long also go to the timeline */
    _Alignas(64) _Atomic uint32_t count;
    uint32_t room;     /* the nodes that the writer has mapped */
    uint64_t overhead; /* the hooks' cost so far */
    uint64_t lost;
    uint32_t buckets[CALL_BUCKETS];
    struct call_node nodes[];
};

/* Its file has room for CALL_NODES. Each side maps only as much as it needs. */
static inline size_t call_table_size(size_t nodes)
{
    return sizeof(struct call_table) + nodes * sizeof(struct call_node);
}

/* What to do with a module. The bitmap follows, and then, once the library has said where they
 * go, the patches. */
struct module_plan {
    uint64_t serial, uses_ticks;
    uint64_t text_start, text_size; /* as linked */
    uint64_t bitmap_size;           /* a bit for each address; set where its own hooks count */
    uint64_t patch_count;
};
