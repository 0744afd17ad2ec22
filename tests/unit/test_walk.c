/* Walks over registers and stacks that are written down here, in the code of x86_64_frames.S. */
#include "scene.h"

enum {
    RAX = 0,
    RBX = 3,
    RDI = 5,
    R11 = 11,
};

/* Rules from CFI ------------------------------------------------------------------------- */

TEST(either_section_of_cfi_leads_to_the_root)
{
    static const char *const images[] = {"eh_frame", "debug_frame"};
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        load(images[i]);
        stop_at(at("leaf"), WORDS(at("middle_return"), JUNK, at("root_return")));
        assert_walk(WALK_ROOT, call_before("middle_return"), call_before("root_return"));
        assert_int_equal(scene.walk.last_sp, SLOT(3));
        assert_int_equal(rule_at("middle_return", RULE_FOR_RETURN)->kind, RULE_LAYOUT);
    }
}

TEST(a_row_has_one_rule_in_whatever_order_it_is_asked_for)
{
    const struct rule *rule = rule_at("middle_return", RULE_FOR_PC);
    assert_ptr_equal(rule_at("middle_no_call", RULE_FOR_PC), rule);
    assert_ptr_equal(rule_at("middle_body", RULE_FOR_PC), rule);
    assert_ptr_equal(rule_at("middle_return", RULE_FOR_RETURN), rule);
    assert_int_equal(rule->layout.cfa_offset, 16);
    assert_int_equal(rule_at("middle", RULE_FOR_PC)->layout.cfa_offset, 8);
    assert_int_equal(rule_at("middle_popped", RULE_FOR_PC)->layout.cfa_offset, 8);
}

TEST(a_restored_row_does_not_cover_the_epilogue_before_it)
{
    assert_int_equal(rule_at("second_exit", RULE_FOR_PC)->layout.cfa_offset, 16);
    assert_int_equal(rule_at("first_exit", RULE_FOR_PC)->layout.cfa_offset, 8);
    assert_ptr_equal(rule_at("first_exit_skipped", RULE_FOR_PC),
                     rule_at("second_exit", RULE_FOR_PC));
}

TEST(what_depends_on_the_address_is_not_shared_with_its_row)
{
    assert_false(rule_at("middle_return", RULE_FOR_RETURN)->planted);
    assert_true(rule_at("middle_no_call", RULE_FOR_RETURN)->planted);
    assert_false(rule_at("middle_return", RULE_FOR_RETURN)->planted);
    assert_int_equal(rule_at("before_trampoline", RULE_FOR_PC)->kind, RULE_LAYOUT);
    assert_int_equal(rule_at("trampoline", RULE_FOR_PC)->kind, RULE_SIGNAL);
}

TEST(a_return_address_belongs_to_its_call)
{
    stop_at(at("neighbour"), WORDS(at("neighbour"), JUNK, at("root_return")));
    assert_walk(WALK_ROOT, call_before("neighbour"), call_before("root_return"));
}

TEST(a_saved_register_is_restored_for_the_caller)
{
    stop_at(at("middle_body"),
            WORDS(SLOT(3), at("from_rbx_return"), JUNK, JUNK, at("root_return")));
    regs_set(&scene.regs, RBX, JUNK);
    assert_walk(WALK_ROOT, call_before("from_rbx_return"), call_before("root_return"));
}

TEST(a_popped_register_keeps_its_value)
{
    stop_at(at("middle_popped"), WORDS(at("from_rbx_return"), JUNK, JUNK, at("root_return")));
    assert_walk(WALK_NO_RULE, call_before("from_rbx_return"));
    regs_set(&scene.regs, RBX, SLOT(2));
    assert_walk(WALK_ROOT, call_before("from_rbx_return"), call_before("root_return"));
}

TEST(only_a_fixed_frame_is_crossed_without_its_frame_pointer)
{
    stop_at(at("leaf"), WORDS(at("fixed_frame_return"), JUNK, JUNK, JUNK, at("root_return")));
    assert_walk(WALK_ROOT, call_before("fixed_frame_return"), call_before("root_return"));
    scene.words[0] = at("varying_frame_return");
    assert_walk(WALK_NO_RULE, call_before("varying_frame_return"));
    regs_set(&scene.regs, ARCH_REG_FP, SLOT(3));
    assert_walk(WALK_ROOT, call_before("varying_frame_return"), call_before("root_return"));
}

TEST(a_caller_may_be_on_another_stack)
{
    const uint64_t lower[] = {JUNK, at("root_return")};
    stop_at(at("varying_frame_return"), WORDS(JUNK));
    regs_set(&scene.regs, ARCH_REG_FP, LOWER_STACK);
    assert_walk(WALK_COPY_ENDED);
    assert_int_equal(scene.walk.wanted, LOWER_STACK + 8);
    struct stack_window other = {
        .start = LOWER_STACK, .size = sizeof lower, .bytes = (const uint8_t *)lower};
    scene.stack.others = &other;
    scene.stack.other_count = 1;
    assert_walk(WALK_ROOT, call_before("root_return"));
}

TEST(an_expression_is_worked_out)
{
    stop_at(at("expression"), WORDS(JUNK, SLOT(3), JUNK, at("root_return")));
    assert_int_equal(rule_at("expression", RULE_FOR_PC)->kind, RULE_EXPRESSION);
    assert_walk(WALK_ROOT, call_before("root_return"));
    scene.words[1] = SLOT(9);
    assert_walk(WALK_COPY_ENDED);
    assert_int_equal(scene.walk.wanted, SLOT(9));
}

TEST(an_endless_expression_is_given_up)
{
    stop_at(at("endless_expression"), WORDS(at("root_return")));
    assert_walk(WALK_NO_RULE);
}

/* Return addresses in registers ---------------------------------------------------------- */

TEST(the_innermost_frame_returns_through_a_register)
{
    const struct {
        const char *label;
        unsigned reg;
    } cases[] = {{"return_in_rdi", RDI}, {"link_register", R11}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(rule_at(cases[i].label, RULE_FOR_PC)->kind, RULE_LAYOUT);
        stop_at(at(cases[i].label), WORDS(JUNK, at("root_return")));
        assert_walk(WALK_NO_RULE);
        regs_set(&scene.regs, cases[i].reg, at("middle_return"));
        assert_walk(WALK_ROOT, call_before("middle_return"), call_before("root_return"));
    }
}

TEST(a_reused_register_gives_no_caller_and_no_root)
{
    stop_at(at("return_in_rdi"), WORDS(JUNK, at("root_return")));
    regs_set(&scene.regs, RDI, at("middle_no_call"));
    assert_walk(WALK_BAD_FRAME);
    regs_set(&scene.regs, RDI, 0);
    assert_walk(WALK_NO_CODE);
}

TEST(a_caller_returns_only_through_a_preserved_register)
{
    stop_at(at("leaf"), WORDS(at("return_in_rbx_return"), JUNK));
    regs_set(&scene.regs, RBX, at("root_return"));
    assert_walk(WALK_ROOT, call_before("return_in_rbx_return"), call_before("root_return"));
    /* libunwind's step leaves every register looking known. */
    stop_at(at("expression"), WORDS(JUNK, SLOT(2), at("return_in_r11_return"), JUNK));
    regs_set(&scene.regs, R11, at("root_return"));
    assert_walk(WALK_NO_RULE, call_before("return_in_r11_return"));
}

TEST(a_register_does_not_lead_round_in_a_circle)
{
    stop_at(at("return_in_rbx"), WORDS(JUNK));
    regs_set(&scene.regs, RBX, at("return_in_rbx_return"));
    assert_walk(WALK_NO_RULE, call_before("return_in_rbx_return"));
    stop_at(at("leaf"), WORDS(at("empty_frame_return")));
    regs_set(&scene.regs, RBX, at("empty_frame_return"));
    assert_walk(WALK_BAD_FRAME, call_before("empty_frame_return"));
    stop_at(at("own_caller"), WORDS(at("root_return")));
    assert_walk(WALK_NO_RULE);
}

/* Signals -------------------------------------------------------------------------------- */

static void save_in_signal_frame(unsigned reg, uint64_t value)
{
    scene.words[1 + arch_signal_frame_offset(reg) / 8] = value;
}

TEST(an_interrupted_frame_has_its_own_pc_and_every_register)
{
    const uint64_t words[64] = {[0] = at("trampoline"), [63] = at("root_return")};
    stop_at(at("leaf"), words, COUNT_OF(words));
    save_in_signal_frame(ARCH_REG_PC, at("return_in_rdi"));
    save_in_signal_frame(ARCH_REG_SP, SLOT(62));
    save_in_signal_frame(RDI, at("middle_return"));
    assert_walk(WALK_ROOT, at("trampoline"), at("return_in_rdi"), call_before("middle_return"),
                call_before("root_return"));
    scene.stack.first.size = 64;
    assert_walk(WALK_COPY_ENDED, at("trampoline"));
}

/* Code with no CFI ----------------------------------------------------------------------- */

TEST(a_frame_is_inferred_for_each_address)
{
    stop_at(at("leaf"), WORDS(at("no_cfi_return"), JUNK, JUNK, JUNK, at("root_return")));
    assert_walk(WALK_ROOT, call_before("no_cfi_return"), call_before("root_return"));
    stop_at(at("no_cfi_pushed"), WORDS(SLOT(2), at("from_rbx_return"), JUNK, at("root_return")));
    assert_walk(WALK_ROOT, call_before("from_rbx_return"), call_before("root_return"));
}

TEST(only_cfi_vouches_for_an_address_that_follows_no_call)
{
    stop_at(at("leaf"), WORDS(at("middle_no_call"), JUNK, at("root_return")));
    assert_walk(WALK_ROOT, at("middle_no_call"), call_before("root_return"));
    regs_set(&scene.regs, ARCH_REG_PC, at("no_cfi"));
    assert_walk(WALK_BAD_FRAME);
    load("go"); /* whose scheduler plants such addresses */
    stop_at(at("no_cfi"), WORDS(at("middle_no_call"), JUNK, at("root_return")));
    assert_walk(WALK_ROOT, at("middle_no_call"), call_before("root_return"));
}

TEST(the_frame_pointer_is_the_last_resort)
{
    const uint64_t places[] = {JIT_CODE, at("past_understanding")};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        stop_at(places[i], WORDS(JUNK, SLOT(3), JIT_CODE + 9, JUNK, at("root_return")));
        assert_walk(WALK_NO_RULE);
        regs_set(&scene.regs, ARCH_REG_FP, SLOT(1));
        assert_walk(WALK_ROOT, JIT_CODE + 8, call_before("root_return"));
        regs_set(&scene.regs, ARCH_REG_FP, SLOT(1) + 1);
        assert_walk(WALK_NO_RULE);
        regs_set(&scene.regs, ARCH_REG_FP, LOWER_STACK);
        assert_walk(WALK_BAD_FRAME);
        regs_set(&scene.regs, ARCH_REG_FP, STACK + (16 << 20));
        assert_walk(WALK_BAD_FRAME);
    }
}

TEST(a_realigned_frame_is_found_by_its_way_out)
{
    stop_at(at("leaf"), WORDS(at("realigned_return"), JUNK, SLOT(4), at("from_rbx_return"), JUNK,
                              at("root_return")));
    assert_walk(WALK_NO_RULE, call_before("realigned_return"));
    regs_set(&scene.regs, RBX, SLOT(2));
    assert_walk(WALK_ROOT, call_before("realigned_return"), call_before("from_rbx_return"),
                call_before("root_return"));
    stop_at(at("realigned_in_slot"), WORDS(JUNK, SLOT(3), JUNK, at("root_return")));
    assert_walk(WALK_ROOT, call_before("root_return"));
    stop_at(at("realigning"), WORDS(JUNK, JUNK, at("root_return")));
    assert_walk(WALK_ROOT, call_before("root_return"));
}

TEST(the_code_past_a_call_that_never_returns_gives_no_caller)
{
    uint64_t address = at("runs_off_return") - BIAS;
    const struct rule *rule = unwind_table_rule(scene.regions[0].table, address, RULE_FOR_RETURN);
    assert_false(rule->kind == RULE_INFERRED && rule->layout.cfa_offset == 8);
    assert_int_equal(rule_at("runs_off_return", RULE_FOR_PC)->layout.cfa_offset, 8);
}

static size_t read_jit_bytes(const void *context, uint64_t address, void *bytes, size_t size)
{
    uint64_t offset = address - JIT_CODE;
    assert_true(offset < REGION_BYTES && size <= REGION_BYTES - offset);
    memcpy(bytes, (const uint8_t *)context + offset, size);
    scene.jit_pages_read |= 1U << offset / ARCH_PAGE_BYTES;
    scene.jit_pages_read |= 1U << (offset + size - 1) / ARCH_PAGE_BYTES;
    return size;
}

/* Makes "call *%rdi; add $FRAME_BYTES, %rsp; ret", and gives the return address. */
static uint64_t make_jit_code(size_t offset, uint8_t frame_bytes)
{
    const uint8_t code[] = {0xff, 0xd7, 0x48, 0x83, 0xc4, frame_bytes, 0xc3};
    memcpy(scene.jit_bytes + offset, code, sizeof code);
    scene.jit.read = read_jit_bytes;
    scene.jit.context = scene.jit_bytes;
    return JIT_CODE + offset + 2;
}

TEST(jit_code_is_followed_on_its_own_pages_alone)
{
    const struct {
        size_t offset;
        uint64_t pages;
    } cases[] = {{2 * ARCH_PAGE_BYTES - 7, 0x2}, {2 * ARCH_PAGE_BYTES - 4, 0x6}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t return_address = make_jit_code(cases[i].offset, 8);
        stop_at(at("leaf"), WORDS(return_address, JUNK, at("root_return")));
        assert_walk(WALK_ROOT, return_address - 1, call_before("root_return"));
        assert_int_equal(scene.jit_pages_read, cases[i].pages);
    }
}

TEST(jit_code_that_is_replaced_gets_a_new_rule)
{
    uint64_t return_address = make_jit_code(64, 8);
    stop_at(at("leaf"), WORDS(return_address, JUNK, JUNK, JUNK, at("root_return")));
    assert_walk(WALK_NO_CODE, return_address - 1);
    make_jit_code(64, 24);
    for (size_t i = 0; i < 100; i++)
        take_walk();
    assert_walk(WALK_ROOT, return_address - 1, call_before("root_return"));
}

TEST(a_stray_pointer_to_jit_code_is_no_frame)
{
    uint64_t no_call = make_jit_code(64, 8) + 100;
    stop_at(at("no_cfi"), WORDS(no_call, JUNK, at("root_return")));
    assert_walk(WALK_NO_RULE);
    regs_set(&scene.regs, ARCH_REG_FP, SLOT(1)); /* as an interpreter's frame would have it */
    assert_walk(WALK_ROOT, no_call, call_before("root_return"));
}

TEST(go_switches_stacks_without_saying_so)
{
    load("go");
    stop_at(at("leaf"), WORDS(at("switches_stack_return")));
    regs_set(&scene.regs, ARCH_REG_FP, LOWER_STACK);
    assert_walk(WALK_COPY_ENDED, call_before("switches_stack_return"));
    assert_int_equal(scene.walk.last_sp, LOWER_STACK);
    scene.words[0] = at("abandons_stack_return");
    assert_walk(WALK_ROOT, call_before("abandons_stack_return"));
    stop_at(at("switched_back"), WORDS(JUNK, JUNK, JUNK, at("root_return")));
    assert_walk(WALK_ROOT, call_before("root_return"));
}

/* The ends of a walk --------------------------------------------------------------------- */

TEST(roots_that_cfi_does_not_mark)
{
    stop_at(at("leaf"), WORDS(at("entry_return")));
    assert_walk(WALK_ROOT, call_before("entry_return"));
    scene.words[0] = at("clears_fp_return");
    assert_walk(WALK_ROOT, call_before("clears_fp_return"));
    scene.words[0] = at("fiber_start");
    assert_walk(WALK_ROOT, at("fiber_start"));
    scene.words[0] = 0;
    assert_walk(WALK_ROOT);
    regs_set(&scene.regs, ARCH_REG_PC, at("no_cfi"));
    assert_walk(WALK_NO_CODE);
}

TEST(a_fiber_ends_at_its_stub)
{
    const uint64_t leaves[] = {at("leaf"), at("no_cfi")};
    for (size_t i = 0; i < COUNT_OF(leaves); i++) {
        stop_at(leaves[i], WORDS(at("exit_stub")));
        assert_walk(WALK_ROOT, at("exit_stub"));
        scene.words[0] = at("launch_return");
        assert_walk(WALK_ROOT, call_before("launch_return"));
    }
}

TEST(what_only_looks_like_a_root_is_none)
{
    stop_at(at("obscure_end"), WORDS(0));
    assert_walk(WALK_NO_CODE);
    stop_at(at("no_cfi"), WORDS(at("middle")));
    assert_walk(WALK_BAD_FRAME);
    stop_at(at("borrowed_fp"), WORDS(at("root_return")));
    assert_walk(WALK_ROOT, call_before("root_return"));
}

TEST(the_code_overrules_cfi_that_leads_to_no_call)
{
    const uint64_t pushed[] = {0, JUNK, at("middle"), at("middle_no_call"), at("exit_stub")};
    for (size_t i = 0; i < COUNT_OF(pushed); i++) {
        stop_at(at("wrong_cfi_pushed"), WORDS(pushed[i], at("root_return")));
        assert_walk(WALK_ROOT, call_before("root_return"));
        scene.words[1] = 0;
        assert_walk(WALK_NO_CODE);
    }
}

TEST(a_new_thread_has_no_caller)
{
    stop_at(at("after_clone"), WORDS(at("root_return")));
    regs_set(&scene.regs, RAX, 0);
    assert_walk(WALK_ROOT);
    regs_set(&scene.regs, RAX, 4321);
    assert_walk(WALK_ROOT, call_before("root_return"));
}

TEST(the_copy_ends)
{
    stop_at(at("leaf"), WORDS(at("middle_return"), JUNK));
    assert_walk(WALK_COPY_ENDED, call_before("middle_return"));
    assert_int_equal(scene.walk.wanted, SLOT(2));
    assert_int_equal(scene.walk.last_sp, SLOT(1));
}

TEST(code_is_missing_or_cannot_be_read)
{
    stop_at(NO_CODE, WORDS(at("root_return")));
    assert_walk(WALK_NO_CODE);
    stop_at(at("leaf"), WORDS(NO_CODE));
    assert_walk(WALK_NO_CODE);
    scene.words[0] = UNREADABLE_CODE + 5;
    assert_walk(WALK_NO_RULE, UNREADABLE_CODE + 4);
}

TEST(the_deepest_stack_is_whole_and_one_more_frame_is_too_many)
{
    uint64_t middle_return = at("middle_return");
    for (size_t i = 0; i < COUNT_OF(scene.words); i++)
        scene.words[i] = middle_return;
    stop_at(at("leaf"), scene.words, COUNT_OF(scene.words));
    scene.words[2 * (UNWIND_MAX_FRAMES - 1)] = at("root_return");
    take_walk();
    assert_int_equal(scene.walk.end, WALK_TOO_DEEP);
    assert_int_equal(scene.walk.addresses.count, UNWIND_MAX_FRAMES);
    scene.words[2 * (UNWIND_MAX_FRAMES - 2)] = at("root_return");
    take_walk();
    assert_int_equal(scene.walk.end, WALK_ROOT);
    assert_int_equal(scene.walk.addresses.count, UNWIND_MAX_FRAMES);
}

/* NO_CODE is a stub that stands for the return address in `context`. */
static bool follow_stub(const void *context, struct regs *regs, bool *is_return)
{
    if (regs->value[ARCH_REG_PC] != NO_CODE)
        return true;
    regs->value[ARCH_REG_PC] = *(const uint64_t *)context;
    *is_return = true;
    return regs->value[ARCH_REG_PC];
}

TEST(a_guide_leads_through_a_detour_or_cuts_the_stack)
{
    uint64_t original = at("root_return");
    scene.guide = (struct detour_guide){.follow = follow_stub, .context = &original};
    stop_at(at("leaf"), WORDS(NO_CODE));
    assert_walk(WALK_ROOT, call_before("root_return"));
    original = 0;
    assert_walk(WALK_NO_CODE);
}

RUN_TESTS(IN_SCENE(either_section_of_cfi_leads_to_the_root),
          IN_SCENE(a_row_has_one_rule_in_whatever_order_it_is_asked_for),
          IN_SCENE(a_restored_row_does_not_cover_the_epilogue_before_it),
          IN_SCENE(what_depends_on_the_address_is_not_shared_with_its_row),
          IN_SCENE(a_return_address_belongs_to_its_call),
          IN_SCENE(a_saved_register_is_restored_for_the_caller),
          IN_SCENE(a_popped_register_keeps_its_value),
          IN_SCENE(only_a_fixed_frame_is_crossed_without_its_frame_pointer),
          IN_SCENE(a_caller_may_be_on_another_stack), IN_SCENE(an_expression_is_worked_out),
          IN_SCENE(an_endless_expression_is_given_up),
          IN_SCENE(the_innermost_frame_returns_through_a_register),
          IN_SCENE(a_reused_register_gives_no_caller_and_no_root),
          IN_SCENE(a_caller_returns_only_through_a_preserved_register),
          IN_SCENE(a_register_does_not_lead_round_in_a_circle),
          IN_SCENE(an_interrupted_frame_has_its_own_pc_and_every_register),
          IN_SCENE(a_frame_is_inferred_for_each_address),
          IN_SCENE(only_cfi_vouches_for_an_address_that_follows_no_call),
          IN_SCENE(the_frame_pointer_is_the_last_resort),
          IN_SCENE(a_realigned_frame_is_found_by_its_way_out),
          IN_SCENE(the_code_past_a_call_that_never_returns_gives_no_caller),
          IN_SCENE(jit_code_is_followed_on_its_own_pages_alone),
          IN_SCENE(jit_code_that_is_replaced_gets_a_new_rule),
          IN_SCENE(a_stray_pointer_to_jit_code_is_no_frame), IN_SCENE(a_fiber_ends_at_its_stub),
          IN_SCENE(what_only_looks_like_a_root_is_none),
          IN_SCENE(the_code_overrules_cfi_that_leads_to_no_call),
          IN_SCENE(go_switches_stacks_without_saying_so), IN_SCENE(roots_that_cfi_does_not_mark),
          IN_SCENE(a_new_thread_has_no_caller), IN_SCENE(the_copy_ends),
          IN_SCENE(code_is_missing_or_cannot_be_read),
          IN_SCENE(the_deepest_stack_is_whole_and_one_more_frame_is_too_many),
          IN_SCENE(a_guide_leads_through_a_detour_or_cuts_the_stack))
