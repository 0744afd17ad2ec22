/* Chooses which of a module's functions are traced, and how. */
#pragma once

#include "arch/patch.h"
#include "filter/filter.h"
#include "symbols/debug_file.h"
#include "target/modules.h"

struct trace_choice {
    const struct filter *filter; /* --methods, --modules and --hide-runtime */
    bool trivial;
};

struct left_out {
    char *name;
    const char *reason;
};

struct planned_patch {
    struct entry_patch entry;
    char *name;
    const char *why_untimed; /* why only its entries are counted, or NULL */
    bool has_foreign_caller; /* the collector sets this, once a program has shown it */
};

struct trace_plan {
    struct module *module;
    uint64_t text_start, text_size;
    uint8_t *bitmap; /* as in struct module_plan; NULL unless it was built with hooks */
    VEC(struct planned_patch) patches; /* by address */
    VEC(struct left_out) left_out;
    size_t traced_count;
    uint64_t matched_methods; /* a bit for each item of --methods that named a function */
};

/* False if it is plain that nothing in the module is traced. */
bool trace_plan_is_needed(const struct module *module, const struct trace_choice *choice);

/* It reads the module's debug information, which can take long. It uses `fd`, the module's file,
 * and none of the module's own handles, so any thread may call it. With -1 the plan is empty. */
struct trace_plan *trace_plan_create(struct module *module, int fd, struct debug_search search,
                                     const struct trace_choice *choice);
void trace_plan_destroy(struct trace_plan *plan);

static inline size_t trace_plan_bitmap_size(const struct trace_plan *plan)
{
    return plan->bitmap ? (plan->text_size + 63) / 64 * 8 : 0;
}
