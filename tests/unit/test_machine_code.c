/* The decoder and the frame analysis, checked against the CFI of the C library. */
#include "unit.h"

#include <dlfcn.h>
#include <fcntl.h>

#include "arch/x86_64_decode.h"
#include "unwind/table.h"

struct tally {
    size_t functions, misread, calls, agreed, wrong;
};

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
    for (struct instruction step; at < fde->end && x86_decode(&code, at, &step); at = step.end)
        if (step.opcode == 0xe8 && is_entry && fde->end - fde->start < 4096)
            check_call(table, fde, step.end, tally);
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
    assert_true(tally.functions > 1000);
    assert_true(tally.misread <= 1); /* the FDE of the signal trampoline starts a byte early */
    assert_true(tally.agreed > tally.calls * 97 / 100);
    assert_true(tally.wrong < tally.calls / 500);
    fde_index_deinit(&index);
    unwind_table_destroy(table);
}

RUN_TESTS(cmocka_unit_test(analysis_agrees_with_cfi))
