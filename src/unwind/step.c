/* From one frame's registers to its caller's, by each kind of rule. */
#include "unwind/expression.h"
#include "unwind/walker.h"

enum {
    MAX_GUESSED_FRAME_BYTES = 8 << 20
};

__attribute__((cold)) static bool read_far_word(struct walker *walker, uint64_t address,
                                                uint64_t *word)
{
    if (stack_copy_fetch(walker->input->stack, address, word))
        return true;
    walker->walk->wanted = address;
    return finish(walker, WALK_COPY_ENDED);
}

static inline bool read_word(struct walker *walker, uint64_t address, uint64_t *word)
{
    return stack_window_read(&walker->input->stack->first, address, word) ||
           read_far_word(walker, address, word);
}

static bool is_plausible_cfa(const struct walker *walker, const struct frame_layout *layout,
                             uint64_t cfa)
{
    uint64_t sp = walker->regs.value[ARCH_REG_SP];
    if (cfa > sp)
        return !walker->guessed || cfa - sp <= MAX_GUESSED_FRAME_BYTES;
    /* A frame that has made a call is never empty, so a walk cannot go round in one place. */
    if (cfa == sp)
        return layout->return_in_reg && walker->use == RULE_FOR_PC;
    /* Only code that has switched stacks finds its caller's frame below its own. */
    return layout->cfa_reg != ARCH_REG_SP && !walker->guessed;
}

static bool return_through_register(struct walker *walker, unsigned reg)
{
    struct regs *regs = &walker->regs;
    bool survives_calls = ARCH_SAVED_BITS & regs_bit(reg);
    if (!regs_has(regs, reg) || (walker->use == RULE_FOR_RETURN && !survives_calls))
        return finish(walker, WALK_NO_RULE);
    regs->value[ARCH_REG_PC] = regs->value[reg];
    regs->known &= ~regs_bit(reg); /* the caller's own value was overwritten */
    walker->guessed = true;        /* CFI often goes on naming a register that has been reused */
    return true;
}

static void restore_saved_regs(struct walker *walker, const struct frame_layout *layout,
                               uint64_t cfa)
{
    struct regs *regs = &walker->regs;
    const struct stack_copy *stack = walker->input->stack;
    const struct stack_window first = stack->first; /* which can then stay in registers */
    uint64_t known = regs->known & ARCH_SAVED_BITS & ~(uint64_t)layout->lost_regs;
    for (size_t i = 0; i < ARCH_SAVED_COUNT; i++) {
        if (!layout->saved_at[i])
            continue;
        unsigned reg = arch_saved_regs[i];
        uint64_t slot = cfa + (uint64_t)layout->saved_at[i];
        /* Compilers leave a register's rule in force after the epilogue has popped it. */
        if (stack_window_read(&first, slot, &regs->value[reg]) ||
            stack_copy_fetch(stack, slot, &regs->value[reg]))
            known |= regs_bit(reg);
        else if (slot >= regs->value[ARCH_REG_SP])
            known &= ~regs_bit(reg);
    }
    regs->known = known | regs_bit(ARCH_REG_PC) | regs_bit(ARCH_REG_SP);
}

static bool step_layout(struct walker *walker, const struct frame_layout *layout)
{
    struct regs *regs = &walker->regs;
    if (!regs_has(regs, layout->cfa_reg))
        return finish(walker, WALK_NO_RULE);
    uint64_t base = regs->value[layout->cfa_reg];
    if (layout->cfa_is_indirect && !read_word(walker, base + (uint64_t)layout->pointer_at, &base))
        return false;
    uint64_t cfa = base + (uint64_t)layout->cfa_offset;
    if (!is_plausible_cfa(walker, layout, cfa))
        return finish(walker, WALK_BAD_FRAME);
    bool has_caller = layout->return_in_reg ? return_through_register(walker, layout->return_reg)
                                            : read_word(walker, cfa + (uint64_t)layout->return_at,
                                                        &regs->value[ARCH_REG_PC]);
    if (!has_caller)
        return false;
    regs->value[ARCH_REG_PC] = arch_strip_signature(regs->value[ARCH_REG_PC]);
    restore_saved_regs(walker, layout, cfa);
    regs->value[ARCH_REG_SP] = cfa;
    return true;
}

static bool step_frame_pointer(struct walker *walker)
{
    struct regs *regs = &walker->regs;
    if (!regs_has(regs, ARCH_REG_FP) || regs->value[ARCH_REG_FP] % sizeof(uint64_t))
        return finish(walker, WALK_NO_RULE);
    if (!step_layout(walker, &arch_frame_pointer_layout))
        return false;
    regs->known &= regs_bit(ARCH_REG_PC) | regs_bit(ARCH_REG_SP) | regs_bit(ARCH_REG_FP);
    return true;
}

static bool step_signal(struct walker *walker)
{
    uint64_t sp = walker->regs.value[ARCH_REG_SP];
    for (unsigned reg = 0; reg < ARCH_REG_COUNT; reg++) {
        uint64_t value;
        if (!read_word(walker, sp + arch_signal_frame_offset(reg), &value))
            return false;
        regs_set(&walker->regs, reg, value);
    }
    return true;
}

static bool step_expression(struct walker *walker)
{
    if (walker->input->only_reads)
        return give_up(walker);
    struct unwinder *unwinder = walker->unwinder;
    if (!unwinder->expressions)
        unwinder->expressions = expression_stepper_create();
    struct walk *walk = walker->walk;
    if (expression_step(unwinder->expressions, walker->region, walker->input->stack,
                        *vec_last(&walk->addresses), &walker->regs, &walk->wanted))
        return true;
    if (!walk->wanted)
        return finish(walker, WALK_NO_RULE);
    walk->last_sp = walk->wanted; /* an expression is how CFI leads to another stack */
    return finish(walker, WALK_COPY_ENDED);
}

bool walker_step(struct walker *walker, const struct rule *rule)
{
    walker->guessed = rule->kind == RULE_INFERRED || rule->kind == RULE_FRAME_POINTER;
    switch (rule->kind) {
    case RULE_LAYOUT:
    case RULE_INFERRED:
        if (rule->may_switch)
            walker->walk->last_sp = walker->regs.value[ARCH_REG_FP];
        return step_layout(walker, &rule->layout);
    case RULE_FRAME_POINTER:
        return step_frame_pointer(walker);
    case RULE_EXPRESSION:
        return step_expression(walker);
    case RULE_SIGNAL:
        return step_signal(walker);
    case RULE_ROOT:
        return finish(walker, WALK_ROOT);
    default:
        return finish(walker, WALK_NO_RULE);
    }
}
