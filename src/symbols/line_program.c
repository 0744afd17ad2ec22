#include "symbols/line_program.h"

#include <dwarf.h>

#include "symbols/sections.h"

static uint64_t take_number(struct bytes *rest, size_t size)
{
    uint64_t number = bytes_number(*rest, 0, size);
    *rest = bytes_slice(*rest, size, UINT64_MAX);
    return number;
}

static uint64_t take_leb128(struct bytes *rest)
{
    uint64_t number = 0;
    uint64_t byte = 0x80;
    for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
        byte = take_number(rest, 1);
        number |= (byte & 0x7f) << shift;
    }
    return number;
}

/* Gives the opcodes. `operand_counts` has a byte for each standard opcode, from 1. */
static struct bytes skip_header(struct bytes table, struct bytes *operand_counts)
{
    size_t offset_size = 4;
    uint64_t size = take_number(&table, offset_size);
    if (size == UINT32_MAX) {
        offset_size = 8;
        size = take_number(&table, offset_size);
    }
    table = bytes_slice(table, 0, size);
    uint64_t version = take_number(&table, 2);
    if (version >= 5)
        take_number(&table, 2); /* the sizes of an address and a segment */
    uint64_t header_size = take_number(&table, offset_size);
    uint64_t opcode_base_at = version >= 4 ? 5 : 4;
    *operand_counts =
        bytes_slice(table, opcode_base_at + 1, bytes_number(table, opcode_base_at, 1) - 1);
    bool is_known = version >= 2 && version <= 5;
    return is_known ? bytes_slice(table, header_size, UINT64_MAX) : (struct bytes){0};
}

void line_program_mend(Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
        return;
    Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(unit->cu));
    struct bytes operand_counts;
    struct bytes rest = skip_header(
        bytes_slice(section_bytes_named(elf, ".debug_line"), offset, UINT64_MAX), &operand_counts);
    while (rest.size) {
        struct bytes whole = rest;
        uint64_t opcode = take_number(&rest, 1);
        if (opcode == 0) {
            uint64_t length = take_leb128(&rest);
            bool is_long = whole.size - rest.size > 2;
            uint64_t extended = bytes_number(rest, 0, 1);
            bool is_standard =
                extended >= DW_LNE_end_sequence && extended <= DW_LNE_set_discriminator;
            rest = bytes_slice(rest, length, UINT64_MAX);
            if (is_long && !is_standard)
                memset((void *)whole.start, DW_LNS_set_basic_block, whole.size - rest.size);
        } else if (opcode == DW_LNS_fixed_advance_pc) {
            take_number(&rest, 2);
        } else {
            for (uint64_t left = bytes_number(operand_counts, opcode - 1, 1); left; left--)
                take_leb128(&rest);
        }
    }
}
