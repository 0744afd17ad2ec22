/* What the parts of the preloaded library share. It has a private libsprof, through which its
 * events go. A function that it stands in for must behave as the real one does, whatever else
 * happens. */
#pragma once

#include <dlfcn.h>

#include "runtime/runtime.h"
#include "wire/calls.h"

#pragma GCC visibility push(hidden)

/* Defines the function that programs get under `name`. */
#define STAND_IN(type, name, ...)                                                                  \
    __attribute__((visibility("default"))) type stand_in_##name(__VA_ARGS__) __asm__(#name);       \
    type stand_in_##name(__VA_ARGS__)

/* The same, for a function that came with glibc 2.30. Only a program that was linked against the
 * real one gets it. One that probes for it must not find it where libc has none. */
#define STAND_IN_SINCE_2_30(type, name, ...)                                                       \
    __attribute__((visibility("default"))) type stand_in_##name(__VA_ARGS__);                      \
    __attribute__((visibility("default"), alias("stand_in_" #name)))                               \
    type stand_in_moved_##name(__VA_ARGS__);                                                       \
    __asm__(".symver stand_in_" #name ", " #name "@GLIBC_2.30\n"                                   \
            ".symver stand_in_moved_" #name ", " #name "@GLIBC_2.34");                             \
    type stand_in_##name(__VA_ARGS__)

/* The function that would have had the name. All are looked up at the start, since dlsym is not
 * safe wherever they are called; the loader itself allocates before then. */
#define REAL(name) REAL_OF_VERSION(name, NULL)
#define REAL_OF_VERSION(name, version) REAL_OR(name, version, real_find(&real_))
#define REAL_IF_FOUND(name) REAL_OR(name, NULL, NULL)
#define REAL_OR(name, version, otherwise)                                                          \
    ({                                                                                             \
        static struct real_function real_                                                          \
            __attribute__((section("real_functions"), used, aligned(8))) = {#name, version};       \
        (__typeof__(&stand_in_##name))(LIKELY(real_.address) ? real_.address : (otherwise));       \
    })

struct real_function {
    const char *name, *version;
    void *address;
};

void *real_find(struct real_function *function);

/* NULL if the thread is already inside real_find. */
void *real_find_unless_nested(struct real_function *function);

struct local_lookup {
    const void *module_path, *module_end;
    void *function;
};

/* A function as the module that holds `caller` would find it without this library. Unlike dlsym,
 * it does not wait for a dlopen, and leaves dlerror alone. */
void *lookup_for_caller(struct local_lookup *last, const char *name, void *caller);

extern unsigned features; /* enum preload_feature; 0 until the start, and with no sprof */

ALWAYS_INLINE bool wants(enum preload_feature feature)
{
    return UNLIKELY(features & feature) && !local.quiet && SPROF_LOAD_(sprof_gate_) != GATE_IDLE;
}

void emit_span(enum sprof_category category, const char *name, const char *detail, uint64_t size,
               uint64_t start_ns, uint64_t duration_ns, const void *caller);

void heap_start(void);
void io_start(void);

/* Tracing ---------------------------------------------------------------------------------- */

enum {
    /* A signal handler that interrupts a hook sums its calls in a table of its own. */
    TRACER_LEVELS = 4,
    MAX_HOOKED_MODULES = 1024,
};

struct tracer {
    struct call_table *table;
    struct call_node *top; /* the innermost open call, or the thread's root */
    uint32_t pathless;     /* the node */
    /* While the table is full: where the outermost call with no path began, and how many with hooks
     * of their own are open. */
    uint64_t pathless_sp, pathless_depth;
    uint64_t landed_sp; /* where the last exception or longjmp arrived */
    uint64_t hook_sp;   /* where the hook that is at work was called from */
    uint64_t retry_ns;
    pid_t tid;
    bool is_spare; /* the thread is ending, and has offered its table */
};

struct tracers {
    uint32_t level; /* the number of hooks at work */
    struct tracer levels[TRACER_LEVELS];
};

/* A module that calls the hooks itself. */
struct hooked_module {
    _Atomic uint64_t start, size;
    uint64_t key_offset;
    const uint8_t *bitmap;
};

struct hook_cost {
    uint64_t inside;  /* the part that falls between a call's two clock readings */
    uint64_t outside; /* and the rest */
};

struct tracing {
    /* In a page that any fork clears, so that a child never writes to its parent's tables. */
    volatile bool *is_on;
    struct hook_cost costs[2]; /* by enum call_kind */
    uint64_t ignored_cost;     /* of one hook, for a function that is not traced */
    _Atomic uint64_t lost;
    _Atomic size_t module_count;
    struct hooked_module modules[MAX_HOOKED_MODULES];
};

extern struct tracing tracing;
extern INITIAL_TLS struct tracers tracers;

/* arch/x86_64_hooks.S */
extern const char arch_hook_entry[], arch_stubs[];
extern _Atomic uint64_t arch_returns[STUB_COUNT];
void arch_patched_nothing(void);

/* For calling, from a hook, what may use any register. */
void arch_call_saving(void (*function)(void *), void *argument);

/* hooks.c: the calls themselves */

/* Gives where to go on: `body`, or a stub that calls it. */
uint64_t hook_enter(uint64_t key, const uint64_t *return_slot, uint64_t body);
void hook_exit(const uint64_t *return_slot);

/* Compilers differ on whether they keep the registers of the arguments and the result. So the
 * callers save the first, and the second goes through memory. */
struct quick_frame {
    uint64_t result, saved[4], return_address;
};

#if defined __clang__ || __GNUC__ >= 11
#define KEEPS_REGISTERS __attribute__((no_caller_saved_registers, target("general-regs-only")))
#else
#define KEEPS_REGISTERS __attribute__((no_caller_saved_registers))
#endif
KEEPS_REGISTERS void hook_enter_quickly(const char *trampoline, struct quick_frame *frame);
KEEPS_REGISTERS void hook_exit_quickly(struct quick_frame *frame);

/* Ends the calling thread's calls whose frames lie below `sp`. */
void hooks_unwind_to(uint64_t sp);

/* NULL if the table has no more room, up to `limit`. */
struct call_node *table_add(struct call_table *table, uint32_t parent, uint64_t key,
                            enum call_kind kind, uint32_t limit);

/* tracers.c: tables for threads. These two are for arch_call_saving. */
void tracer_open(void *tracer);
void tracer_send_long_call(void *call);
void tracers_start(void);

struct long_call {
    uint64_t key, start, end;
};

/* calibration.c */
void calibrate(enum call_kind kind, bool uses_ticks);

/* modules.c: asks sprof what to do with each module, now and as it is loaded */
void modules_start(void);
void modules_after_fork(void);

#pragma GCC visibility pop

__attribute__((visibility("default"))) void __cyg_profile_func_enter(void *function, void *site);
__attribute__((visibility("default"))) void __cyg_profile_func_exit(void *function, void *site);
