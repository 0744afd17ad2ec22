/* Rules for the code that one process has made at run time, from that code in its memory. */
#pragma once

#include "base/map.h"
#include "unwind/table.h"
#include "unwind/unwind.h"

/* Zero it, and set `read` and `context` before each walk. */
struct jit_code {
    /* Gives the number of bytes that it could read. */
    size_t (*read)(const void *context, uint64_t address, void *bytes, size_t size);
    const void *context;
    struct map rules[RULE_USE_COUNT];
    VEC(struct jit_rule *) all_rules;
    uint64_t walks;
};

void jit_code_deinit(struct jit_code *jit);

/* Rules given before this may no longer be used. */
void jit_code_begin_walk(struct jit_code *jit);

/* RULE_INFERRED, or else RULE_FRAME_POINTER. It reads only pages of `region` that the code at
 * `address` leads to. Code that is replaced gets a new rule within a few walks. */
const struct rule *jit_code_rule(struct jit_code *jit, const struct code_region *region,
                                 uint64_t address, enum rule_use use);
