/* Walks in the code of aarch64_frames.S, where a return address may be in the link register. */
#include "scene.h"

#include <sys/auxv.h>
#include <sys/syscall.h>

#include "unwind/outer_frames.h"

enum {
    LINK = 30
};

static void stop_with_link(const char *label, uint64_t link, const uint64_t *words, size_t count)
{
    stop_at(at(label), words, count);
    regs_set(&scene.regs, LINK, link);
}

TEST(a_leaf_returns_through_the_link_register)
{
    stop_with_link("leaf", at("middle_return"), WORDS(JUNK, at("root_return")));
    assert_walk(WALK_ROOT, call_before("middle_return"), call_before("root_return"));
    assert_int_equal(scene.walk.last_sp, SLOT(4));
}

TEST(a_stale_link_register_is_no_caller)
{
    stop_with_link("middle_return", at("middle_return"), WORDS(JUNK, at("root_return")));
    assert_walk(WALK_ROOT, call_before("root_return"));
}

TEST(a_waiting_leaf_gets_the_caller_that_the_stack_names)
{
    static const char *const returns[] = {"root_return", "root_return_from_wrapper"};
    for (size_t i = 0; i < COUNT_OF(returns); i++) {
        stop_at(at("leaf_waits"), WORDS(JUNK, at(returns[i]), JUNK, JUNK));
        assert_walk(WALK_ROOT, call_before("middle_return"), call_before(returns[i]));
    }
    stop_at(at("leaf_waits"), WORDS(JUNK, JUNK, JUNK, JUNK, JUNK, at("root_return_from_roomy")));
    assert_walk(WALK_ROOT, call_before("roomy_return"), call_before("root_return_from_roomy"));
}

TEST(a_caller_with_two_calls_of_the_leaf_is_given_neither)
{
    stop_at(at("leaf_waits"), WORDS(JUNK, at("root_return_from_twice")));
    assert_walk(WALK_ROOT, at("twice"), call_before("root_return_from_twice"));
}

TEST(no_caller_is_invented_for_a_waiting_leaf)
{
    stop_at(at("leaf_waits"), WORDS(JUNK, at("root_return_from_pointer")));
    assert_walk(WALK_NO_RULE);
    stop_at(at("leaf_waits"), WORDS(JUNK, at("root_return_from_stranger")));
    assert_walk(WALK_NO_RULE);
    stop_at(at("leaf_waits"), WORDS(JUNK, JUNK, JUNK, at("root_return"))); /* in the wrong slot */
    assert_walk(WALK_NO_RULE);
    stop_at(at("leaf_waits"),
            WORDS(JUNK, at("root_return"), JUNK, JUNK, JUNK, at("root_return_from_roomy")));
    assert_walk(WALK_NO_RULE); /* one of the two is left from an earlier call */
}

TEST(the_code_overrules_cfi_that_lags)
{
    static const struct {
        const char *label;
        uint64_t cfa;
    } places[] = {
        {"roomy_has_room", SLOT(6)}, {"roomy_has_reloaded", SLOT(6)}, {"roomy_leaves", SLOT(0)}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        stop_with_link(places[i].label, at("root_return"), WORDS(JUNK));
        regs_set(&scene.regs, ARCH_REG_FP, SLOT(100)); /* the caller's */
        assert_walk(WALK_ROOT, call_before("root_return"));
        assert_int_equal(scene.walk.last_sp, places[i].cfa);
    }
}

static uint64_t sign_with(uint64_t address, uint64_t salt)
{
    register uint64_t pointer __asm__("x17") = address;
    register uint64_t modifier __asm__("x16") = salt;
    __asm__("hint #8" : "+r"(pointer) : "r"(modifier)); /* pacia1716 */
    return pointer;
}

/* A signature can be 0 by chance, so this tries until one is not. */
static uint64_t sign(uint64_t address)
{
    uint64_t salt = 0;
    while (sign_with(address, salt) == address)
        salt++;
    return sign_with(address, salt);
}

TEST(signatures_are_stripped)
{
    const unsigned long signs_addresses = 1UL << 30; /* HWCAP_PACA */
    if (!(getauxval(AT_HWCAP) & signs_addresses))
        skip();
    uint64_t link = sign(at("root_return"));
    stop_with_link("signed_in_register", link, WORDS(JUNK));
    assert_walk(WALK_ROOT, call_before("root_return"));
    stop_with_link("leaf", at("signed_return"), WORDS(JUNK, link));
    assert_walk(WALK_ROOT, call_before("signed_return"), call_before("root_return"));
}

TEST(a_large_frame_with_no_cfi_is_followed)
{
    static const char *const labels[] = {"no_cfi_return", "no_cfi_never_returns"};
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        stop_with_link("leaf", at(labels[i]), WORDS(JUNK, at("root_return")));
        assert_walk(WALK_ROOT, call_before(labels[i]), call_before("root_return"));
        assert_int_equal(scene.walk.last_sp, STACK + 4112);
    }
}

TEST(stubs_keep_the_link_register)
{
    static const char *const labels[] = {"veneer", "veneer_jumps", "plt_header",
                                         "plt_header_pushed"};
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        stop_with_link(labels[i], at("root_return"), WORDS(JUNK, at("root_return")));
        assert_walk(WALK_ROOT, call_before("root_return"));
        assert_int_equal(scene.walk.last_sp, i == 3 ? SLOT(2) : SLOT(0));
    }
}

static void put_in_signal_frame(unsigned reg, uint64_t value)
{
    scene.words[arch_signal_frame_offset(reg) / sizeof value] = value;
}

TEST(a_signal_frame_holds_the_link_register_of_a_leaf)
{
    stop_with_link("leaf", at("trampoline"), (const uint64_t[102]){[101] = at("root_return")}, 102);
    put_in_signal_frame(ARCH_REG_PC, at("leaf_waits"));
    put_in_signal_frame(ARCH_REG_SP, SLOT(100));
    put_in_signal_frame(LINK, at("middle_return"));
    assert_walk(WALK_ROOT, at("trampoline"), at("leaf_waits"), call_before("middle_return"),
                call_before("root_return"));
}

/* The record of the JIT code is at the bottom of its frame, with a stale return address above it.
 */
TEST(a_frame_pointer_gives_no_stack_pointer)
{
    stop_at(JIT_CODE + 8, WORDS(SLOT(4), at("middle_return"), JUNK, at("root_return_from_twice"),
                                JUNK, at("root_return")));
    regs_set(&scene.regs, ARCH_REG_FP, SLOT(0));
    assert_walk(WALK_ROOT, call_before("middle_return"), call_before("root_return"));
}

TEST(a_new_thread_does_not_return_to_its_parents_caller)
{
    stop_with_link("clone_returns", at("middle_return"), WORDS(JUNK, at("root_return")));
    regs_set(&scene.regs, 8, SYS_clone);
    regs_set(&scene.regs, 0, 0);
    assert_walk(WALK_ROOT);
    regs_set(&scene.regs, 0, 4242);
    assert_walk(WALK_ROOT, call_before("middle_return"), call_before("root_return"));
}

TEST(outer_frames_are_reused_only_while_their_records_stay)
{
    CLEANUP(outer_frames_deinit) struct outer_frames outer = {0};
    scene.outer = &outer;
    stop_with_link("leaf", at("middle_return"),
                   WORDS(JUNK, at("root_return"), JUNK, at("root_return")));
    assert_walk(WALK_ROOT, call_before("middle_return"), call_before("root_return"));
    assert_int_equal(outer_frames_count_unchanged(&outer, &scene.stack.first), 2);
    scene.words[1] = at("root_return_from_wrapper");
    assert_walk(WALK_ROOT, call_before("middle_return"), call_before("root_return_from_wrapper"));
}

RUN_TESTS(IN_SCENE(a_leaf_returns_through_the_link_register),
          IN_SCENE(a_stale_link_register_is_no_caller),
          IN_SCENE(a_waiting_leaf_gets_the_caller_that_the_stack_names),
          IN_SCENE(a_caller_with_two_calls_of_the_leaf_is_given_neither),
          IN_SCENE(no_caller_is_invented_for_a_waiting_leaf),
          IN_SCENE(the_code_overrules_cfi_that_lags), IN_SCENE(signatures_are_stripped),
          IN_SCENE(a_large_frame_with_no_cfi_is_followed), IN_SCENE(stubs_keep_the_link_register),
          IN_SCENE(a_signal_frame_holds_the_link_register_of_a_leaf),
          IN_SCENE(a_frame_pointer_gives_no_stack_pointer),
          IN_SCENE(a_new_thread_does_not_return_to_its_parents_caller),
          IN_SCENE(outer_frames_are_reused_only_while_their_records_stay))
