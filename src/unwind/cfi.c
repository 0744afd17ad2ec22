#include "unwind/cfi.h"

#include <dwarf.h>

enum place {
    PLACE_UNDEFINED,
    PLACE_UNCHANGED,
    PLACE_AT_CFA,
    PLACE_ELSEWHERE,
};

static bool narrow(Dwarf_Word wide, int32_t *value)
{
    *value = (int32_t)wide;
    return *value == (int64_t)wide;
}

static enum place register_place(Dwarf_Frame *frame, int reg, int32_t *offset)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_register(frame, reg, room, &ops, &count) != 0)
        return PLACE_ELSEWHERE;
    if (count == 0)
        return ops ? PLACE_UNDEFINED : PLACE_UNCHANGED;
    bool at_cfa = count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
                  ops[1].atom == DW_OP_plus_uconst && narrow(ops[1].number, offset);
    return at_cfa ? PLACE_AT_CFA : PLACE_ELSEWHERE;
}

/* Code that switches stacks gives its caller a stack pointer other than the CFA. */
static bool sp_is_cfa(Dwarf_Frame *frame)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops;
    size_t count;
    return dwarf_frame_register(frame, ARCH_REG_SP, room, &ops, &count) == 0 &&
           (count == 0 || (count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
                           ops[1].atom == DW_OP_stack_value));
}

static enum rule_kind read_layout(Dwarf_Frame *frame, struct frame_layout *layout)
{
    int return_reg = dwarf_frame_info(frame, NULL, NULL, NULL);
    enum place return_place = register_place(frame, return_reg, &layout->return_at);
    if (return_place == PLACE_UNDEFINED)
        return RULE_ROOT;
    Dwarf_Op *cfa;
    size_t count;
    if (return_place != PLACE_AT_CFA || dwarf_frame_cfa(frame, &cfa, &count) != 0 || count != 1 ||
        cfa->atom != DW_OP_bregx || cfa->number >= ARCH_REG_COUNT ||
        !narrow(cfa->number2, &layout->cfa_offset) || !sp_is_cfa(frame))
        return RULE_EXPRESSION;
    layout->cfa_reg = (uint8_t)cfa->number;
    /* libdw calls rbx undefined where CFI does not mention it, so undefined means unchanged. */
    for (size_t i = 0; i < ARCH_SAVED_COUNT; i++)
        if (register_place(frame, arch_saved_regs[i], &layout->saved_at[i]) == PLACE_ELSEWHERE)
            return RULE_EXPRESSION;
    return RULE_LAYOUT;
}

bool cfi_rule(Dwarf_CFI *cfi, uint64_t address, struct rule *rule)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return false;
    rule->kind = (uint8_t)read_layout(frame, &rule->layout);
    return true;
}
