#include "unwind/outer_frames.h"

static bool holds(const struct stack_window *window, uint64_t address, uint64_t expected)
{
    uint64_t word;
    return stack_window_read(window, address, &word) && word == expected;
}

static bool still_returns_to(const struct outer_frame *frame, const struct outer_frame *caller,
                             const struct stack_window *window)
{
    uint64_t word;
    if (!stack_window_read(window, caller->sp + (uint64_t)frame->return_at, &word) ||
        arch_strip_signature(word) != caller->pc)
        return false;
    return !frame->saved_fp_at ||
           holds(window, caller->sp + (uint64_t)frame->saved_fp_at, caller->fp);
}

size_t outer_frames_count_unchanged(const struct outer_frames *outer,
                                    const struct stack_window *window)
{
    const struct outer_frame *frames = outer->frames.items;
    for (size_t count = 1; count < outer->frames.count; count++)
        if (!still_returns_to(&frames[count], &frames[count - 1], window))
            return count;
    return outer->frames.count;
}

void outer_frames_complete(const struct outer_frames *outer, size_t count, struct walk *walk)
{
    const struct outer_frame *frames = outer->frames.items;
    vec_reserve(&walk->addresses, walk->addresses.count + count);
    uint64_t *address = walk->addresses.items + walk->addresses.count;
    for (size_t i = count - 1; i > 0; i--)
        *address++ = frames[i].pc - 1;
    *address = outer->root_address;
    walk->addresses.count += count;
    walk->last_sp = frames[0].sp;
}

static bool is_plain(const struct visited_frame *frame, uint64_t caller_sp)
{
    const struct rule *rule = frame->rule;
    if (!rule || !rule_has_layout(rule) || rule->planted || caller_sp <= frame->sp)
        return false;
    const struct frame_layout *layout = &rule->layout;
    if (layout->cfa_is_indirect || layout->return_in_reg)
        return false;
    return layout->cfa_reg == ARCH_REG_SP || layout->cfa_reg == ARCH_REG_FP;
}

/* Adds a plain frame inside the others. */
static void add_callee(struct outer_frames *outer, const struct visited_frame *visited)
{
    const struct frame_layout *layout = &visited->rule->layout;
    bool caller_needs_fp = vec_last(&outer->frames)->needs_fp;
    int32_t saved_fp_at = caller_needs_fp ? layout->saved_at[0] : 0;
    bool passes_fp_on = caller_needs_fp && !saved_fp_at;
    vec_push(&outer->frames,
             (struct outer_frame){.pc = visited->pc,
                                  .sp = visited->sp,
                                  .fp = visited->fp,
                                  .needs_fp = passes_fp_on || layout->cfa_reg == ARCH_REG_FP,
                                  .saved_fp_at = saved_fp_at,
                                  .return_at = layout->return_at});
}

void outer_frames_learn(struct outer_frames *outer, size_t reused,
                        const struct visited_frame *visited, size_t count)
{
    outer->frames.count = reused;
    if (!reused) {
        const struct visited_frame *root = &visited[--count];
        if (!root->rule || root->rule->kind != RULE_ROOT)
            return;
        outer->root_address = rule_frame_address(root->rule, root->pc, RULE_FOR_RETURN);
        vec_push(&outer->frames, (struct outer_frame){.pc = root->pc, .sp = root->sp});
    }
    while (count-- > 0 && is_plain(&visited[count], vec_last(&outer->frames)->sp))
        add_callee(outer, &visited[count]);
}
