/* Goes from frame to frame, chooses the rule for each, and judges where it leads. */
#include "unwind/expression.h"
#include "unwind/jit_code.h"
#include "unwind/walker.h"

static const struct rule no_rule = {.kind = RULE_NONE};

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

static const struct rule *table_rule(struct walker *walker, const struct code_region *region,
                                     enum rule_purpose purpose, uint64_t address, enum rule_use use)
{
    address -= region->bias;
    const struct rule *rule = unwind_table_known_rule(region->table, purpose, address, use);
    if (rule)
        return rule;
    if (!walker->input->only_reads)
        return unwind_table_rule_for(region->table, purpose, address, use);
    give_up(walker);
    return &no_rule;
}

static const struct rule *jit_rule(struct walker *walker)
{
    static const struct rule frame_pointer_rule = {.kind = RULE_FRAME_POINTER};
    /* A runtime's own calls may move the stack pointer, so one that a frame pointer gave is no base
     * to count from. */
    const struct rule *callee = walker->callee_rule;
    bool came_by_fp = walker->guessed && callee &&
                      (callee->kind == RULE_FRAME_POINTER || callee->layout.cfa_reg == ARCH_REG_FP);
    if (came_by_fp)
        return &frame_pointer_rule;
    if (walker->input->only_reads) {
        give_up(walker);
        return &no_rule;
    }
    if (!walker->input->jit)
        return &frame_pointer_rule;
    return jit_code_rule(walker->input->jit, walker->region, walker->regs.value[ARCH_REG_PC],
                         walker->use);
}

/* The rule for the current frame, or NULL if it lies in no code. */
static const struct rule *find_rule(struct walker *walker)
{
    uint64_t pc = walker->regs.value[ARCH_REG_PC];
    uint64_t inside = walker->use == RULE_FOR_RETURN ? pc - 1 : pc;
    if (!walker->region || inside < walker->region->start || inside >= walker->region->end)
        walker->region = walker->input->find_code(walker->input->context, inside);
    const struct code_region *region = walker->region;
    if (!region)
        return NULL;
    if (!region->table)
        return region->is_jit ? jit_rule(walker) : &no_rule;
    return table_rule(walker, region, RULE_ORDINARY, pc, walker->use);
}

/* CFI at the call that makes a thread is its parent's, which a link register could seem to fit. */
static bool may_be_newborn(const struct walker *walker, const struct rule *rule)
{
    return walker->use == RULE_FOR_PC &&
           (rule->kind == RULE_INFERRED || rule->layout.return_in_reg);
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
static const struct rule *check_callee(struct walker *walker)
{
    if (walker->guessed || !walker->callee_rule || walker->callee_rule->kind != RULE_LAYOUT)
        return NULL;
    uint64_t address = *vec_last(&walker->walk->addresses);
    if (walker->callee_use == RULE_FOR_RETURN && !walker->callee_rule->planted)
        address++;
    return table_rule(walker, walker->callee_region, RULE_AS_CHECK, address, walker->callee_use);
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

/* Ends the walk with the frames of an earlier one, if it has come to one of those. */
static bool join_outer_frames(struct walker *walker)
{
    const struct outer_frames *outer = walker->input->outer;
    struct walk *walk = walker->walk;
    if (!outer_frames_meet(outer, &walker->reusable, &walker->regs) ||
        walk->addresses.count + walker->reusable > UNWIND_MAX_FRAMES)
        return false;
    walker->reused = walker->reusable;
    outer_frames_complete(outer, walker->reused, walk);
    return true;
}

/* `rule`, or another that does without a register which is not known. */
static const struct rule *rule_for_known_regs(struct walker *walker, const struct rule *rule,
                                              uint64_t pc)
{
    const struct rule *callee = walker->callee_rule;
    bool lacks_sp = !ARCH_FP_GIVES_CFA && callee && callee->kind == RULE_FRAME_POINTER;
    if (lacks_sp && (rule->kind == RULE_SIGNAL || rule->kind == RULE_EXPRESSION))
        return &no_rule;
    if (!rule_has_layout(rule) || !walker->region->table)
        return rule;
    if (rule->layout.cfa_reg == ARCH_REG_FP && !regs_has(&walker->regs, ARCH_REG_FP))
        return table_rule(walker, walker->region, RULE_WITHOUT_FP, pc, walker->use);
    if (rule->layout.cfa_reg == ARCH_REG_SP && lacks_sp)
        return table_rule(walker, walker->region, RULE_WITHOUT_SP, pc, walker->use);
    return rule;
}

static bool lacks_link(const struct walker *walker, const struct rule *rule)
{
    return ARCH_HAS_LINK_REGISTER && walker->use == RULE_FOR_PC && rule->layout.return_in_reg &&
           !regs_has(&walker->regs, rule->layout.return_reg);
}

static int32_t callee_return_at(const struct walker *walker)
{
    const struct rule *callee = walker->callee_rule;
    bool is_stated = callee && rule_has_layout(callee) && !callee->layout.return_in_reg;
    return is_stated ? callee->layout.return_at : arch_frame_pointer_layout.return_at;
}

/* A step may lead down to another stack, but damage that leads back to a frame would go round. */
static bool has_come_back(const struct walker *walker, uint64_t old_sp)
{
    uint64_t sp = walker->regs.value[ARCH_REG_SP];
    if (sp >= old_sp)
        return false;
    vec_each(frame, &walker->unwinder->frames)
        if (frame->sp == sp)
            return true;
    return false;
}

/* Adds the current frame to the walk and moves on to its caller. */
static bool visit(struct walker *walker)
{
    struct walk *walk = walker->walk;
    if (walker->use == RULE_FOR_RETURN && !walker->is_place_unknown && join_outer_frames(walker))
        return finish(walker, WALK_ROOT);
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
    vec_push(&walk->addresses, walker->is_place_unknown
                                   ? walker->caller_start
                                   : rule_frame_address(rule, pc, walker->use));
    walk->last_sp = walker->regs.value[ARCH_REG_SP];
    bool has_lasting_rule = walker->use == RULE_FOR_RETURN && walker->region->table;
    struct visited_frame *frame = vec_push(
        &walker->unwinder->frames, (struct visited_frame){.pc = pc,
                                                          .sp = walk->last_sp,
                                                          .fp = walker->regs.value[ARCH_REG_FP],
                                                          .return_at = callee_return_at(walker),
                                                          .rule = has_lasting_rule ? rule : NULL});
    if (walk->addresses.count == walker->mended_depth)
        rule = walker->mended_rule;
    if (may_be_newborn(walker, rule) && is_newborn(walker))
        return finish(walker, WALK_ROOT);
    const struct rule *usable = rule_for_known_regs(walker, rule, pc);
    if (usable != rule || walker->is_place_unknown)
        frame->rule = NULL;
    rule = usable;
    walker->is_place_unknown = false;
    if (lacks_link(walker, rule) && !walker_find_link(walker, rule))
        return false;
    bool goes_on = walker_step(walker, rule);
    if (goes_on && has_come_back(walker, frame->sp))
        return finish(walker, WALK_BAD_FRAME);
    walker->callee_region = walker->region;
    walker->callee_rule = rule;
    walker->callee_use = walker->use;
    walker->use = rule->kind == RULE_SIGNAL ? RULE_FOR_PC : RULE_FOR_RETURN;
    return goes_on;
}

/* Another CPU wrote the copy, and each step would wait for memory in turn. The frames are mostly
 * where they were last time, so those are fetched all at once. */
static void prefetch_frames(const struct unwinder *unwinder, const struct unwind_input *input)
{
    const struct stack_window *window = &input->stack->first;
    if (input->outer)
        vec_each(frame, &input->outer->frames)
            stack_window_prefetch(window, frame->sp - sizeof frame->pc);
    vec_each(frame, &unwinder->frames)
        stack_window_prefetch(window, frame->sp - sizeof frame->pc);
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
    walker->is_place_unknown = false;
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

/* A guide may lead elsewhere each time, and a copy that grows must be asked for every word. */
static bool may_reuse(const struct unwind_input *input)
{
    return input->outer && !input->guide.follow && !input->stack->extend;
}

static void list_stack_pointers(const struct walker *walker)
{
    struct walk *walk = walker->walk;
    walk->stack_pointers.count = 0;
    vec_each(frame, &walker->unwinder->frames)
        vec_push(&walk->stack_pointers, frame->sp);
    for (size_t i = walker->reused; i-- > 0;)
        vec_push(&walk->stack_pointers, walker->input->outer->frames.items[i].sp);
    vec_extend(&walk->stack_pointers, walk->addresses.count);
}

bool unwind(struct unwinder *unwinder, const struct unwind_input *input, struct walk *walk)
{
    prefetch_frames(unwinder, input);
    if (input->jit)
        jit_code_begin_walk(input->jit);
    struct walker walker = {.unwinder = unwinder, .input = input, .walk = walk};
    if (may_reuse(input))
        walker.reusable = outer_frames_count_unchanged(input->outer, &input->stack->first);
    walk_from_leaf(&walker);
    if (walker.mended_rule) {
        /* To start again is slow, but spares every other walk from keeping each frame's registers.
         */
        walker.reusable = walker.reused = 0;
        walk_from_leaf(&walker);
    }
    if (input->wants_stack_pointers)
        list_stack_pointers(&walker);
    if (!walker.mended_rule && may_reuse(input) && walk->end == WALK_ROOT && !walker.is_given_up)
        outer_frames_learn(input->outer, walker.reused, unwinder->frames.items,
                           unwinder->frames.count);
    return !walker.is_given_up;
}

uint64_t unwinder_return_slot(const struct unwinder *unwinder, size_t frame)
{
    const struct visited_frame *visited = &unwinder->frames.items[frame];
    return visited->sp + (uint64_t)visited->return_at;
}
