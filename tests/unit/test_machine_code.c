/* The decoder and the frame analysis, checked against the CFI of the C library. */
#include "unit.h"

#include <dlfcn.h>
#include <fcntl.h>

#include "arch/x86_64_decode.h"
#include "unwind/table.h"

struct tally {
    size_t functions, misread, calls, agreed, wrong;
    struct {
        size_t places, agreed, wrong;
    } onward;
};

static struct code read_segment(void *segment, uint64_t address, size_t size)
{
    assert_true(address && size);
    return *(struct code *)segment;
}

static void check_way_out(struct unwind_table *table, uint64_t address, enum rule_use use,
                          struct tally *tally)
{
    struct code code = elf_file_segment(unwind_table_file(table), address);
    struct code_reader reader = {.read = read_segment, .context = &code};
    const struct rule *rule = unwind_table_rule(table, address, use);
    struct frame_layout found;
    if (rule->kind != RULE_LAYOUT || rule->layout.cfa_reg != ARCH_REG_SP)
        return;
    tally->onward.places++;
    uint64_t end = unwind_table_fde(table, rule_frame_address(rule, address, use))->end;
    if (!arch_follow_to_return(&reader, address, use == RULE_FOR_RETURN, end, &found))
        return;
    bool agrees = found.cfa_reg == ARCH_REG_SP && found.cfa_offset == rule->layout.cfa_offset;
    for (size_t i = 0; use == RULE_FOR_RETURN && i < ARCH_SAVED_COUNT; i++)
        agrees &= found.saved_at[i] == rule->layout.saved_at[i];
    ++*(agrees ? &tally->onward.agreed : &tally->onward.wrong);
}

static void check_call(struct unwind_table *table, const struct fde_range *fde,
                       uint64_t return_address, struct tally *tally)
{
    struct code code = elf_file_segment(unwind_table_file(table), fde->start);
    struct rule rule = *unwind_table_rule(table, return_address, RULE_FOR_RETURN);
    struct frame_analysis analysis;
    if (rule.kind != RULE_LAYOUT || rule.layout.cfa_reg != ARCH_REG_SP)
        return;
    assert_false(rule.planted);
    tally->calls++;
    if (arch_analyse_frame(&code, fde->start, fde->end, return_address - 1, &analysis) !=
        FRAME_FOUND)
        return;
    bool agrees = analysis.layout.cfa_reg == ARCH_REG_SP &&
                  analysis.layout.cfa_offset == rule.layout.cfa_offset;
    ++*(agrees ? &tally->agreed : &tally->wrong);
}

static void check_function(struct unwind_table *table, const struct fde_range *fde,
                           struct tally *tally)
{
    struct code code = elf_file_segment(unwind_table_file(table), fde->start);
    /* The cold part of a function has an FDE of its own, which starts inside a frame. */
    bool is_entry = unwind_table_rule(table, fde->start, RULE_FOR_PC)->layout.cfa_offset == 8;
    uint64_t at = fde->start;
    enum rule_use use = RULE_FOR_PC;
    for (struct instruction step; at < fde->end && x86_decode(&code, at, &step); at = step.end) {
        bool is_picked = at % 16 == 1; /* all would take too long */
        if (use == RULE_FOR_RETURN || (is_picked && !x86_is_padding(&step)))
            check_way_out(table, at, use, tally);
        use = step.flow == X86_CALL ? RULE_FOR_RETURN : RULE_FOR_PC;
        if (step.opcode == 0xe8 && is_entry && fde->end - fde->start < 4096)
            check_call(table, fde, step.end, tally);
    }
    if (use == RULE_FOR_RETURN) /* the call never returns */
        check_way_out(table, at, use, tally);
    tally->functions++;
    tally->misread += at != fde->end;
}

TEST(analysis_agrees_with_cfi)
{
    Dl_info library;
    assert_true(dladdr((void *)stdout, &library));
    AUTO_CLOSE int fd = open(library.dli_fname, O_RDONLY);
    struct unwind_table *table = unwind_table_create(fd);
    assert_non_null(table);
    struct fde_index index = {0};
    fde_index_floor(&index, unwind_table_file(table), 0);
    struct tally tally = {0};
    vec_each(fde, &index.ranges)
        check_function(table, fde, &tally);
    print_message("%zu functions, %zu misread; %zu calls, %zu agreed, %zu wrong\n", tally.functions,
                  tally.misread, tally.calls, tally.agreed, tally.wrong);
    print_message("onward from %zu places, %zu agreed, %zu wrong\n", tally.onward.places,
                  tally.onward.agreed, tally.onward.wrong);
    assert_true(tally.onward.agreed > tally.onward.places * 85 / 100);
    assert_true(tally.onward.wrong < tally.onward.places / 200);
    assert_true(tally.functions > 1000);
    assert_true(tally.misread <= 1); /* the FDE of the signal trampoline starts a byte early */
    assert_true(tally.agreed > tally.calls * 97 / 100);
    assert_true(tally.wrong < tally.calls / 500);
    fde_index_deinit(&index);
    unwind_table_destroy(table);
}

RUN_TESTS(cmocka_unit_test(analysis_agrees_with_cfi))
