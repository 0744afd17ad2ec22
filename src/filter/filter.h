/* What a view of a profile shows. Filters act when reading, so they never cost data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The module that holds the hooks which sprof adds to a program. */
#define PRELOAD_NAME "libsprof-preload.so"

/* For a choice that has no default. */
#define NOT_CHOSEN (-1)

enum state_choice {
    STATE_CPU,
    STATE_WAIT,
    STATE_ALL,
    STATE_RUNNABLE,
    STATE_WALL,
    STATE_IDLE,
    STATE_APART, /* the default: running, waiting and runnable time, each by itself */
};

enum heap_value {
    HEAP_BYTES,
    HEAP_CALLS,
    HEAP_PEAK,
    HEAP_LEFT,
};

enum detail_level {
    LEVEL_FUNCTION,
    LEVEL_LINE,
    LEVEL_STATEMENT,
};

/* The strings are NULL when not given. */
struct filter {
    int state; /* enum state_choice */
    int heap;  /* enum heap_value, or NOT_CHOSEN; it acts as a profile is loaded, like `scope` */
    int level; /* enum detail_level */
    bool ignore_idle, hide_runtime, fold_inlines, full_names, kernel_frames;
    char *methods, *modules, *focus, *thread, *process, *rank, *scope;
    uint64_t from_ns, to_ns;
};

struct function {
    const char *name;
    const char *module; /* a path; "" for a pseudo-frame such as [truncated] */
    const char *file;   /* "" if unknown */
    unsigned line;
    bool is_interpreter; /* it is part of one whose frames are shown */
};

/* By its name, by a glob, or by a namespace around it; template arguments may be left out. */
bool function_matches(const struct function *function, const char *pattern);

/* Whether the function's time goes to its caller instead. */
bool filter_hides(const struct filter *filter, const struct function *function, bool has_source);

/* For a value of --methods, which may be NULL: whether one of its items is the function's very
 * name; which of its first 64 match, as bits; and the first without its bit, to be freed, or NULL.
 */
bool methods_name_exactly(const char *methods, const struct function *function);
uint64_t methods_matching(const char *methods, const struct function *function, bool has_source);
char *methods_unmatched(const char *methods, uint64_t matched);

/* Whether it belongs to libc, the loader or a language's runtime. */
bool function_is_runtime(const struct function *function);

/* Whether it is code of the program's, and no marker, part of the kernel or of a runtime. */
bool function_is_own(const struct function *function);

/* Whether it is one of CPython's own native functions. */
bool function_looks_like_interpreter(const struct function *function);

bool function_is_interpreted(const struct function *function);

/* Whether a path stands for the kernel, or for one of its loadable modules. */
bool module_is_kernel(const char *path);

/* Whether it is one of the kernel's functions, or a frame such as [kernel] or [kernel: read]. */
bool function_is_kernel(const struct function *function);

/* Whether a --thread or --process value picks the task: by its id, its name or a glob. */
bool task_matches(const char *choice, uint64_t id, const char *name);

/* A copy of a name with "<...>" and its contents replaced by `ellipsis`. */
char *name_without_templates(const char *name, const char *ellipsis);
