#include "arch/patch.h"
#include "arch/x86_64_decode.h"

bool arch_read_reference(const struct code *code, uint64_t address, struct reference *reference)
{
    struct instruction instruction;
    if (!x86_decode(code, address, &instruction))
        return false;
    unsigned opcode = instruction.opcode;
    bool is_from_rip =
        instruction.in_memory && instruction.base == X86_NO_REG && !instruction.indexed;
    uint64_t operand = is_from_rip ? instruction.end + (uint64_t)instruction.displacement : 0;
    *reference = (struct reference){.target = instruction.end + (uint64_t)instruction.immediate,
                                    .end = instruction.end,
                                    .is_padding = opcode == 0x90 || opcode == 0xcc ||
                                                  opcode == X86_TWO_BYTE + 0x1f};
    if (opcode == 0xe8) {
        reference->kind = CALLS;
    } else if (opcode == 0xe9 || opcode == 0xeb || (opcode & ~0xfU) == 0x70 ||
               (opcode & ~3U) == 0xe0 || (opcode & ~0xfU) == X86_TWO_BYTE + 0x80) {
        reference->kind = JUMPS_TO;
    } else if (opcode == 0xff && ((instruction.reg & 7) == 2 || (instruction.reg & 7) == 4)) {
        reference->kind = (instruction.reg & 7) == 2 ? CALLS_THROUGH : JUMPS_THROUGH;
        reference->target = operand;
    } else if (opcode == 0x8d && is_from_rip) {
        reference->kind = TAKES_ADDRESS;
        reference->target = operand;
    }
    return true;
}

uint64_t arch_patch_place(const struct code *code, uint64_t function)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    bool is_marked = code->end - function >= sizeof endbr64 &&
                     memcmp(code->bytes + (function - code->start), endbr64, sizeof endbr64) == 0;
    return function + (is_marked ? sizeof endbr64 : 0);
}
