/* Both readings of arm64's machine code, against the CFI that gcc gave the C library. */
#include "unit.h"

#include <dlfcn.h>
#include <fcntl.h>

#include "arch/patch.h"
#include "unwind/table_state.h"

enum {
    STRIDE_BYTES = 7 * 4,
    LARGEST_FUNCTION_BYTES = 2048, /* others would take too long */
};

struct score {
    size_t agreed, wrong;
};

struct tally {
    size_t places, overruled;
    struct score from_start, onward;
};

static void judge(struct score *score, const struct frame_layout *found,
                  const struct frame_layout *stated, bool is_after_call)
{
    bool agrees = found->cfa_reg == ARCH_REG_SP && found->cfa_offset == stated->cfa_offset;
    /* Elsewhere a return address may be both in its register and on the stack. */
    if (is_after_call)
        agrees &=
            found->return_at == stated->return_at && found->saved_at[0] == stated->saved_at[0];
    ++*(agrees ? &score->agreed : &score->wrong);
}

static void check_place(struct unwind_table *table, uint64_t address, struct tally *tally)
{
    struct code code = elf_file_segment(&table->file, address);
    enum rule_use use = arch_follows_call(&code, address) ? RULE_FOR_RETURN : RULE_FOR_PC;
    uint64_t inside = inside_instruction(address, use);
    const struct rule *stated = cfi_rule(&table->eh_frame, inside);
    struct reference instruction;
    if (!stated || stated->kind != RULE_LAYOUT || stated->layout.cfa_reg != ARCH_REG_SP ||
        !arch_read_reference(&code, address, &instruction) || instruction.is_padding)
        return;
    tally->places++;
    tally->overruled += unwind_table_rule(table, address, use)->kind == RULE_INFERRED;
    struct frame_analysis analysis;
    if (table_analyse(table, inside, &analysis) == FRAME_FOUND)
        judge(&tally->from_start, &analysis.layout, &stated->layout, use == RULE_FOR_RETURN);
    if (table_follow_to_return(table, address, use, &analysis.layout))
        judge(&tally->onward, &analysis.layout, &stated->layout, use == RULE_FOR_RETURN);
}

TEST(both_readings_agree_with_cfi)
{
    Dl_info libc;
    assert_true(dladdr(stdin, &libc));
    AUTO_CLOSE int fd = open(libc.dli_fname, O_RDONLY);
    struct unwind_table *table = unwind_table_create(fd);
    assert_non_null(table);
    unwind_table_fde(table, 0);
    struct tally tally = {0};
    vec_each(fde, &table->fdes.ranges)
        for (uint64_t at = fde->start + 4;
             at < fde->end && fde->end - fde->start <= LARGEST_FUNCTION_BYTES; at += STRIDE_BYTES)
            check_place(table, at, &tally);
    print_message("%zu places, %zu overruled; from the start %zu agreed, %zu wrong; onward %zu "
                  "agreed, %zu wrong\n",
                  tally.places, tally.overruled, tally.from_start.agreed, tally.from_start.wrong,
                  tally.onward.agreed, tally.onward.wrong);
    assert_true(tally.places > 10000);
    assert_true(tally.overruled < tally.places / 2000);
    assert_true(tally.from_start.agreed > tally.places * 97 / 100);
    assert_true(tally.from_start.wrong < tally.places / 500);
    assert_true(tally.onward.agreed > tally.places * 90 / 100);
    assert_true(tally.onward.wrong < tally.places / 200);
    unwind_table_destroy(table);
}

/* A header, then stubs of 24 bytes with landing pads, as linkers write them for BTI. */
TEST(stubs_are_told_apart_by_their_code)
{
    static const uint32_t words[] = {0xd503245f, 0xa9bf7bf0, 0x90000090, 0xf9400a11, 0x91004210,
                                     0xd61f0220, 0xd503201f, 0xd503201f, 0xd503245f, 0x90000090,
                                     0xf9400e11, 0x91006210, 0xd61f0220, 0xd503201f, 0xd503245f,
                                     0x90000090, 0xf9401211, 0x91008210, 0xd503219f, 0xd61f0220};
    const struct code plt = {(const uint8_t *)words, 0x1000, 0x1000 + sizeof words};
    for (uint64_t address = plt.start; address < plt.end; address += 4) {
        struct code stub = arch_plt_stub(&plt, 0, 16, address);
        uint64_t slot = address < 0x1038 ? 0x11018 : 0x11020;
        assert_int_equal(arch_plt_slot(&stub, &(int64_t){0}), address < 0x1020 ? 0 : slot);
        assert_within(address, stub.start, stub.end - 4);
    }
}

RUN_TESTS(cmocka_unit_test(both_readings_agree_with_cfi),
          cmocka_unit_test(stubs_are_told_apart_by_their_code))
