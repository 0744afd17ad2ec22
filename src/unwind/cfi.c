#include "unwind/cfi.h"

#include <dwarf.h>
#include <search.h>

#include "base/numbers.h"

struct row {
    uint64_t start, end;
    struct rule rule;
};

/* Where the caller's value of a register is. */
struct place {
    enum {
        PLACE_UNDEFINED,
        PLACE_UNCHANGED,
        PLACE_AT_CFA,
        PLACE_IS_CFA,
        PLACE_IN_REGISTER,
        PLACE_ELSEWHERE,
    } kind;
    int32_t offset;
    uint8_t reg;
};

static bool fits_int32(Dwarf_Word number)
{
    return (int32_t)number == (int64_t)number;
}

static struct place register_place(Dwarf_Frame *frame, int reg)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_register(frame, reg, room, &ops, &count) != 0)
        return (struct place){.kind = PLACE_ELSEWHERE};
    if (count == 0)
        return (struct place){.kind = ops ? PLACE_UNDEFINED : PLACE_UNCHANGED};
    if (count == 1 && ops[0].atom == DW_OP_regx && ops[0].number < ARCH_REG_COUNT)
        return (struct place){.kind = PLACE_IN_REGISTER, .reg = (uint8_t)ops[0].number};
    bool is_from_cfa = count == 2 && ops[0].atom == DW_OP_call_frame_cfa;
    if (is_from_cfa && ops[1].atom == DW_OP_plus_uconst && fits_int32(ops[1].number))
        return (struct place){.kind = PLACE_AT_CFA, .offset = (int32_t)ops[1].number};
    bool is_cfa = is_from_cfa && ops[1].atom == DW_OP_stack_value;
    return (struct place){.kind = is_cfa ? PLACE_IS_CFA : PLACE_ELSEWHERE};
}

/* False if a layout cannot express the CFA or the saved registers. */
static bool read_layout(Dwarf_Frame *frame, struct frame_layout *layout)
{
    Dwarf_Op *cfa;
    size_t count;
    if (dwarf_frame_cfa(frame, &cfa, &count) != 0 || count != 1 || cfa->atom != DW_OP_bregx ||
        cfa->number >= ARCH_REG_COUNT || !fits_int32(cfa->number2))
        return false;
    layout->cfa_reg = (uint8_t)cfa->number;
    layout->cfa_offset = (int32_t)cfa->number2;
    /* libdw calls some preserved registers undefined where CFI does not mention them. */
    for (size_t i = 0; i < ARCH_SAVED_COUNT; i++) {
        struct place saved = register_place(frame, arch_saved_regs[i]);
        if (saved.kind != PLACE_AT_CFA && saved.kind != PLACE_UNCHANGED &&
            saved.kind != PLACE_UNDEFINED)
            return false;
        layout->saved_at[i] = saved.offset;
    }
    /* Code that switches stacks gives its caller a stack pointer other than the CFA. */
    struct place sp = register_place(frame, ARCH_REG_SP);
    return sp.kind == PLACE_IS_CFA || sp.kind == PLACE_UNCHANGED || sp.kind == PLACE_UNDEFINED;
}

static struct rule read_rule(Dwarf_Frame *frame, int return_column)
{
    struct place place = register_place(frame, return_column);
    if (place.kind == PLACE_UNDEFINED)
        return (struct rule){.kind = RULE_ROOT};
    /* The column is a link register, which has not been saved yet. */
    if (place.kind == PLACE_UNCHANGED && return_column < ARCH_REG_COUNT)
        place = (struct place){.kind = PLACE_IN_REGISTER, .reg = (uint8_t)return_column};
    struct frame_layout layout = {.return_at = place.offset,
                                  .return_in_reg = place.kind == PLACE_IN_REGISTER,
                                  .return_reg = place.reg};
    if (layout.return_in_reg && layout.return_reg == ARCH_REG_PC)
        return (struct rule){.kind = RULE_NONE}; /* the frame would be its own caller */
    if ((place.kind == PLACE_AT_CFA || layout.return_in_reg) && read_layout(frame, &layout))
        return (struct rule){.kind = RULE_LAYOUT, .layout = layout};
    return (struct rule){.kind = RULE_EXPRESSION};
}

static int compare_address_to_row(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct row *row = item;
    if (address < row->start)
        return -1;
    return address < row->end ? 0 : 1;
}

static int compare_row_ends(const void *left, const void *right)
{
    return COMPARE(((const struct row *)left)->end, ((const struct row *)right)->end);
}

/* After DW_CFA_restore_state, libdw gives the start of the row that was remembered, which is too
 * early. So a row is known by its end, and starts at the lowest address that has led to it. */
const struct rule *cfi_rule(struct cfi *cfi, uint64_t address)
{
    struct row **node = tfind(&address, &cfi->rows, compare_address_to_row);
    if (node)
        return &(*node)->rule;
    AUTO_FREE Dwarf_Frame *frame = NULL;
    if (!cfi->source || dwarf_cfi_addrframe(cfi->source, address, &frame) != 0)
        return NULL;
    AUTO_FREE struct row *added = ecalloc(1, sizeof *added);
    added->start = address;
    int return_column = dwarf_frame_info(frame, NULL, &added->end, NULL);
    node = tsearch(added, &cfi->rows, compare_row_ends);
    if (!node)
        out_of_memory();
    struct row *row = *node;
    row->start = min_u64(row->start, address);
    if (row == added)
        TAKE(added)->rule = read_rule(frame, return_column);
    return &row->rule;
}

void cfi_deinit(struct cfi *cfi)
{
    tdestroy(cfi->rows, free);
}
