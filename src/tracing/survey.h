/* What a module's machine code says about patching its functions. */
#pragma once

#include "arch/patch.h"
#include "base/map.h"
#include "elf/plt.h"
#include "elf/symtab.h"

/* Set the first three members, and zero the rest. */
struct survey {
    const struct elf_file *file;
    const struct symtab *symbols;
    struct code text;

    struct plt_table plt;
    struct map slot_kinds;
    bool has_hooks;   /* it was built with -finstrument-functions */
    bool asks_caller; /* it uses dlopen or its like */
    /* A bit for each address in the text, filled on first use */
    uint8_t *jumped_to, *in_data;
    bool lists_returns; /* found with those */
};

void survey_init(struct survey *survey);
void survey_deinit(struct survey *survey);

struct function_shape {
    bool is_trivial, calls_hook;
    bool jumps_anywhere; /* to a computed address */
    const char *hazard;  /* why it cannot be patched, or NULL */
};

struct function_shape survey_function(struct survey *survey, const struct symbol *function);

/* Why nothing may be written over the start of this patch, or NULL. */
const char *survey_entry(struct survey *survey, const struct entry_patch *patch,
                         const struct function_shape *shape);

/* Whether the module has a table of its return addresses; see tracing/listed_returns.h. */
bool survey_lists_returns(struct survey *survey);

static inline bool bitmap_has(const uint8_t *bitmap, uint64_t index)
{
    return bitmap[index / 8] >> index % 8 & 1;
}

static inline void bitmap_set(uint8_t *bitmap, uint64_t index)
{
    bitmap[index / 8] |= (uint8_t)(1 << index % 8);
}
