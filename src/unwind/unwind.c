#include "unwind/unwind.h"

#include "unwind/expression.h"
#include "unwind/table.h"

enum {
    MAX_GUESSED_FRAME_BYTES = 8 << 20
};

struct unwinder {
    struct expression_stepper *expressions; /* made on first use */
    VEC(uint64_t) frames;                   /* the stack pointers of the last walk */
};

struct walker {
    struct unwinder *unwinder;
    const struct unwind_input *input;
    struct walk *walk;
    struct regs regs;
    const struct code_region *region;
    enum rule_use use;
    bool guessed; /* no CFI vouches for the current return address */
};

struct unwinder *unwinder_create(void)
{
    return ecalloc(1, sizeof(struct unwinder));
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (unwinder->expressions)
        expression_stepper_destroy(unwinder->expressions);
    vec_deinit(&unwinder->frames);
    free(unwinder);
}

/* Each step gives true if the walk goes on, or ends it through this. */
static bool finish(struct walker *walker, enum walk_end end)
{
    walker->walk->end = end;
    return false;
}

static bool read_word(struct walker *walker, uint64_t address, uint64_t *word)
{
    if (stack_copy_read(walker->input->stack, address, word))
        return true;
    walker->walk->wanted = address;
    return finish(walker, WALK_COPY_ENDED);
}

static bool step_layout(struct walker *walker, const struct frame_layout *layout)
{
    struct regs *regs = &walker->regs;
    if (!regs_has(regs, layout->cfa_reg))
        return finish(walker, WALK_NO_RULE);
    uint64_t sp = regs->value[ARCH_REG_SP];
    uint64_t cfa = regs->value[layout->cfa_reg] + (uint64_t)layout->cfa_offset;
    /* Only code that has switched stacks finds its caller's frame below its own. */
    bool may_switch = layout->cfa_reg != ARCH_REG_SP && !walker->guessed;
    if (cfa == sp || (cfa < sp && !may_switch) ||
        (walker->guessed && cfa - sp > MAX_GUESSED_FRAME_BYTES))
        return finish(walker, WALK_BAD_FRAME);
    if (!read_word(walker, cfa + (uint64_t)layout->return_at, &regs->value[ARCH_REG_PC]))
        return false;
    uint32_t known = 1U << ARCH_REG_PC | 1U << ARCH_REG_SP;
    for (size_t i = 0; i < ARCH_SAVED_COUNT; i++) {
        unsigned reg = arch_saved_regs[i];
        uint64_t slot = cfa + (uint64_t)layout->saved_at[i];
        /* Compilers leave a register's rule in force after the epilogue has popped it. */
        if (layout->saved_at[i] && stack_copy_read(walker->input->stack, slot, &regs->value[reg]))
            known |= 1U << reg;
        else if (!layout->saved_at[i] || slot < sp)
            known |= regs->known & 1U << reg;
    }
    regs->value[ARCH_REG_SP] = cfa;
    regs->known = known;
    return true;
}

static bool step_frame_pointer(struct walker *walker)
{
    if (!regs_has(&walker->regs, ARCH_REG_FP) || walker->regs.value[ARCH_REG_FP] % 8)
        return finish(walker, WALK_NO_RULE);
    if (!step_layout(walker, &arch_frame_pointer_layout))
        return false;
    walker->regs.known &= 1U << ARCH_REG_PC | 1U << ARCH_REG_SP | 1U << ARCH_REG_FP;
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
    walker->use = RULE_FOR_PC;
    return true;
}

static bool step_expression(struct walker *walker)
{
    struct unwinder *unwinder = walker->unwinder;
    if (!unwinder->expressions)
        unwinder->expressions = expression_stepper_create();
    struct walk *walk = walker->walk;
    return expression_step(unwinder->expressions, walker->region, walker->input->stack,
                           *vec_last(&walk->addresses), &walker->regs, &walk->wanted) ||
           finish(walker, walk->wanted ? WALK_COPY_ENDED : WALK_NO_RULE);
}

static bool step(struct walker *walker, const struct rule *rule)
{
    walker->use = RULE_FOR_RETURN;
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

/* The rule for the current frame, or NULL if it lies in no code. */
static const struct rule *find_rule(struct walker *walker)
{
    static const struct rule jit_rule = {.kind = RULE_FRAME_POINTER};
    static const struct rule no_rule = {.kind = RULE_NONE};
    uint64_t pc = walker->regs.value[ARCH_REG_PC];
    uint64_t inside = pc - (walker->use == RULE_FOR_RETURN);
    const struct code_region *region = walker->region;
    if (!region || inside < region->start || inside >= region->end)
        region = walker->region = walker->input->find_code(walker->input->context, inside);
    if (!region)
        return NULL;
    if (!region->table)
        return region->is_jit ? &jit_rule : &no_rule;
    return unwind_table_rule(region->table, pc - region->bias, walker->use);
}

static bool is_newborn(const struct walker *walker)
{
    uint64_t pc = walker->regs.value[ARCH_REG_PC] - walker->region->bias;
    struct code code = elf_file_segment(unwind_table_file(walker->region->table), pc);
    return arch_is_newborn(&code, pc, &walker->regs);
}

/* Adds the current frame to the walk and moves on to its caller. */
static bool visit(struct walker *walker)
{
    struct walk *walk = walker->walk;
    const struct detour_guide *guide = &walker->input->guide;
    bool is_return = walker->use == RULE_FOR_RETURN;
    if (guide->follow && !guide->follow(guide->context, &walker->regs, &is_return))
        walker->guessed = true; /* so that a pc of 0 is no root */
    walker->use = is_return ? RULE_FOR_RETURN : RULE_FOR_PC;
    uint64_t pc = walker->regs.value[ARCH_REG_PC];
    if (is_return && pc == 0 && !walker->guessed)
        return finish(walker, WALK_ROOT);
    const struct rule *rule = find_rule(walker);
    if (!rule) {
        if (!walk->addresses.count)
            vec_push(&walk->addresses, pc);
        return finish(walker, WALK_NO_CODE);
    }
    /* Go preempts a goroutine by making it look as if it had called the scheduler. */
    bool is_odd = rule->planted && rule->kind != RULE_SIGNAL && rule->kind != RULE_ROOT;
    if (walker->guessed && is_odd && !unwind_table_file(walker->region->table)->is_go)
        return finish(walker, WALK_BAD_FRAME);
    if (walk->addresses.count == UNWIND_MAX_FRAMES)
        return finish(walker, WALK_TOO_DEEP);
    vec_push(&walk->addresses, pc - (is_return && !rule->planted));
    walk->last_sp = *vec_push(&walker->unwinder->frames, walker->regs.value[ARCH_REG_SP]);
    if (rule->kind == RULE_INFERRED && !is_return && is_newborn(walker))
        return finish(walker, WALK_ROOT);
    if (rule->kind <= RULE_INFERRED && rule->layout.cfa_reg == ARCH_REG_FP &&
        !regs_has(&walker->regs, ARCH_REG_FP))
        rule = unwind_table_rule_without_fp(walker->region->table, pc - walker->region->bias,
                                            walker->use);
    return step(walker, rule);
}

/* Another CPU wrote the copy, and each step would wait for memory in turn. The frames are mostly
 * where they were last time, so those are fetched all at once. */
static void prefetch_frames(struct unwinder *unwinder, const struct stack_window *window)
{
    vec_each(sp, &unwinder->frames)
        if (stack_window_holds(window, *sp - 8))
            __builtin_prefetch(window->bytes + (*sp - 8 - window->start));
    unwinder->frames.count = 0;
}

void unwind(struct unwinder *unwinder, const struct unwind_input *input, struct walk *walk)
{
    prefetch_frames(unwinder, &input->stack->windows[0]);
    walk->addresses.count = 0;
    walk->wanted = 0;
    walk->last_sp = input->regs->value[ARCH_REG_SP];
    struct walker walker = {.unwinder = unwinder,
                            .input = input,
                            .walk = walk,
                            .regs = *input->regs,
                            .use = RULE_FOR_PC};
    while (visit(&walker))
        continue;
}
