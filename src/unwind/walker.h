/* The state of one walk, shared by the choice of each frame's rule and the step that it makes. */
#pragma once

#include "unwind/outer_frames.h"
#include "unwind/table.h"
#include "unwind/unwind.h"

struct unwinder {
    struct expression_stepper *expressions; /* made on first use */
    VEC(struct visited_frame) frames;       /* of the last walk, but for those that it reused */
};

struct walker {
    struct unwinder *unwinder;
    const struct unwind_input *input;
    struct walk *walk;
    struct regs regs;
    const struct code_region *region;
    enum rule_use use; /* RULE_FOR_PC in the innermost frame, and in an interrupted one */
    bool guessed;      /* no CFI vouches for the current return address */
    /* The frame before the current one, and the rule that led here from it. */
    const struct code_region *callee_region;
    const struct rule *callee_rule;
    enum rule_use callee_use;
    /* The frame at this depth has CFI that its code belies, and is crossed by `mended_rule`. */
    size_t mended_depth;
    const struct rule *mended_rule;
    /* How many of the input's outer frames may yet be reused, and how many were. */
    size_t reusable, reused;
    /* The current frame's function starts here, and it is not known which of its calls this is. */
    bool is_place_unknown;
    uint64_t caller_start;
    bool is_given_up; /* it may only read, and would have had to do more */
};

/* Each step gives true if the walk goes on, or ends it through this. */
static inline bool finish(struct walker *walker, enum walk_end end)
{
    walker->walk->end = end;
    return false;
}

static inline bool give_up(struct walker *walker)
{
    walker->is_given_up = true;
    return finish(walker, WALK_NO_RULE);
}

/* Replaces the registers with the caller's. */
bool walker_step(struct walker *walker, const struct rule *rule);

/* For a frame whose rule has the return address in a register that is not known: sets that register
 * from the stack and the code, or ends the walk. */
bool walker_find_link(struct walker *walker, const struct rule *rule);
