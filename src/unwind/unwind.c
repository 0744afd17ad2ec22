#include "unwind/unwind.h"

#include "unwind/expression.h"
#include "unwind/jit_code.h"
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
    enum rule_use
        use;      /* RULE_FOR_PC in the innermost frame, and in one that a signal interrupted */
    bool guessed; /* no CFI vouches for the current return address */
    /* The frame before the current one, and the rule that led here from it. */
    const struct code_region *callee_region;
    const struct rule *callee_rule;
    enum rule_use callee_use;
    /* The frame at this depth has CFI that its code belies, and is crossed by `mended_rule`. */
    size_t mended_depth;
    const struct rule *mended_rule;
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

static bool step(struct walker *walker, const struct rule *rule)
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

static const struct rule *jit_rule(const struct walker *walker)
{
    static const struct rule frame_pointer_rule = {.kind = RULE_FRAME_POINTER};
    /* A runtime's own calls may move the stack pointer, so one that a frame pointer gave is no base
     * to count from. */
    const struct rule *callee = walker->callee_rule;
    bool came_by_fp = walker->guessed && callee &&
                      (callee->kind == RULE_FRAME_POINTER || callee->layout.cfa_reg == ARCH_REG_FP);
    if (came_by_fp || !walker->input->jit)
        return &frame_pointer_rule;
    return jit_code_rule(walker->input->jit, walker->region, walker->regs.value[ARCH_REG_PC],
                         walker->use);
}

/* The rule for the current frame, or NULL if it lies in no code. */
static const struct rule *find_rule(struct walker *walker)
{
    static const struct rule no_rule = {.kind = RULE_NONE};
    uint64_t pc = walker->regs.value[ARCH_REG_PC];
    uint64_t inside = walker->use == RULE_FOR_RETURN ? pc - 1 : pc;
    if (!walker->region || inside < walker->region->start || inside >= walker->region->end)
        walker->region = walker->input->find_code(walker->input->context, inside);
    const struct code_region *region = walker->region;
    if (!region)
        return NULL;
    if (!region->table)
        return region->is_jit ? jit_rule(walker) : &no_rule;
    return unwind_table_rule(region->table, pc - region->bias, walker->use);
}

static bool is_newborn(const struct walker *walker)
{
    if (!walker->region->table)
        return false;
    uint64_t pc = walker->regs.value[ARCH_REG_PC] - walker->region->bias;
    struct code code = elf_file_segment(unwind_table_file(walker->region->table), pc);
    return arch_is_newborn(&code, pc, &walker->regs);
}

/* What the machine code says of the CFI that has led to the current frame; NULL if none has. */
static const struct rule *check_callee(const struct walker *walker)
{
    if (walker->guessed || !walker->callee_rule || walker->callee_rule->kind != RULE_LAYOUT)
        return NULL;
    const struct code_region *region = walker->callee_region;
    uint64_t address = *vec_last(&walker->walk->addresses) - region->bias;
    if (walker->callee_use == RULE_FOR_RETURN && !walker->callee_rule->planted)
        address++;
    return unwind_table_checked_rule(region->table, address, walker->callee_use);
}

/* Asks for another walk if `checked` differs from the callee's CFI, and says whether it does. */
static bool mend_callee(struct walker *walker, const struct rule *checked)
{
    if (!checked || checked == walker->callee_rule || checked->kind == RULE_NONE)
        return false;
    if (!walker->mended_rule) {
        walker->mended_rule = checked;
        walker->mended_depth = walker->walk->addresses.count;
    }
    return true;
}

/* An address that follows no call is a fiber's root, or the work of a runtime; or else the step
 * that led to it was wrong. */
__attribute__((cold)) static bool accept_planted(struct walker *walker, const struct rule *rule)
{
    if (rule->kind == RULE_SIGNAL)
        return true;
    bool is_wrong = walker->guessed ? rule->needs_cfi : mend_callee(walker, check_callee(walker));
    return !is_wrong || finish(walker, WALK_BAD_FRAME);
}

/* Some fibers start with a return address of 0, but a wrong step often finds one too. */
__attribute__((cold)) static bool finish_outside_code(struct walker *walker)
{
    uint64_t pc = walker->regs.value[ARCH_REG_PC];
    if (!walker->walk->addresses.count)
        vec_push(&walker->walk->addresses, pc);
    const struct rule *checked = check_callee(walker);
    if (pc == 0 && checked && checked == walker->callee_rule)
        return finish(walker, WALK_ROOT);
    mend_callee(walker, checked);
    return finish(walker, WALK_NO_CODE);
}

static void follow_detour(struct walker *walker)
{
    const struct detour_guide *guide = &walker->input->guide;
    bool is_return = walker->use == RULE_FOR_RETURN;
    if (!guide->follow(guide->context, &walker->regs, &is_return))
        walker->guessed = true; /* so that a pc of 0 is no root */
    walker->use = is_return ? RULE_FOR_RETURN : RULE_FOR_PC;
}

/* Adds the current frame to the walk and moves on to its caller. */
static bool visit(struct walker *walker)
{
    struct walk *walk = walker->walk;
    if (walker->input->guide.follow)
        follow_detour(walker);
    uint64_t pc = walker->regs.value[ARCH_REG_PC];
    const struct rule *rule = find_rule(walker);
    if (!rule)
        return finish_outside_code(walker);
    if (rule->planted && !accept_planted(walker, rule))
        return false;
    if (walk->addresses.count == UNWIND_MAX_FRAMES)
        return finish(walker, WALK_TOO_DEEP);
    vec_push(&walk->addresses, rule_frame_address(rule, pc, walker->use));
    walk->last_sp = walker->regs.value[ARCH_REG_SP];
    vec_push(&walker->unwinder->frames, walk->last_sp);
    if (walk->addresses.count == walker->mended_depth)
        rule = walker->mended_rule;
    if (rule->kind == RULE_INFERRED && walker->use == RULE_FOR_PC && is_newborn(walker))
        return finish(walker, WALK_ROOT);
    if (rule->layout.cfa_reg == ARCH_REG_FP && rule_has_layout(rule) &&
        !regs_has(&walker->regs, ARCH_REG_FP) && walker->region->table)
        rule = unwind_table_rule_without_fp(walker->region->table, pc - walker->region->bias,
                                            walker->use);
    bool goes_on = step(walker, rule);
    walker->callee_region = walker->region;
    walker->callee_rule = rule;
    walker->callee_use = walker->use;
    walker->use = rule->kind == RULE_SIGNAL ? RULE_FOR_PC : RULE_FOR_RETURN;
    return goes_on;
}

/* Another CPU wrote the copy, and each step would wait for memory in turn. The frames are mostly
 * where they were last time, so those are fetched all at once. */
static void prefetch_frames(struct unwinder *unwinder, const struct stack_window *window)
{
    vec_each(sp, &unwinder->frames)
        if (stack_window_holds(window, *sp - 8))
            __builtin_prefetch(window->bytes + (*sp - 8 - window->start));
}

/* An interpreter's return address follows no call. Only its own caller can show that it is one. */
static bool ends_in_doubt(const struct walker *walker)
{
    enum walk_end end = walker->walk->end;
    bool is_stuck = end == WALK_NO_CODE || end == WALK_NO_RULE || end == WALK_BAD_FRAME;
    return is_stuck && walker->callee_rule && walker->callee_rule->planted &&
           walker->callee_region->is_jit;
}

static void walk_from_leaf(struct walker *walker)
{
    struct walk *walk = walker->walk;
    walker->regs = *walker->input->regs;
    walker->use = RULE_FOR_PC;
    walker->guessed = false;
    walker->callee_rule = NULL;
    walker->unwinder->frames.count = 0;
    walk->addresses.count = 0;
    walk->wanted = 0;
    walk->last_sp = walker->regs.value[ARCH_REG_SP];
    while (visit(walker))
        continue;
    if (ends_in_doubt(walker))
        walk->addresses.count--;
}

void unwind(struct unwinder *unwinder, const struct unwind_input *input, struct walk *walk)
{
    prefetch_frames(unwinder, &input->stack->first);
    if (input->jit)
        jit_code_begin_walk(input->jit);
    struct walker walker = {.unwinder = unwinder, .input = input, .walk = walk};
    walk_from_leaf(&walker);
    /* To start again is slow, but spares every other walk from keeping each frame's registers. */
    if (walker.mended_rule)
        walk_from_leaf(&walker);
}

uint64_t unwinder_return_slot(const struct unwinder *unwinder, size_t frame)
{
    return unwinder->frames.items[frame] + (uint64_t)arch_frame_pointer_layout.return_at;
}
