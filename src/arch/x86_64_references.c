/* The addresses that machine code refers to. */
#include "arch/patch.h"
#include "arch/x86_64_decode.h"

bool arch_read_reference(const struct code *code, uint64_t address, struct reference *reference)
{
    struct instruction step;
    if (!x86_decode(code, address, &step))
        return false;
    *reference = (struct reference){.end = step.end, .is_padding = x86_is_padding(&step)};
    if (step.flow == X86_CALL || step.flow == X86_JUMP || step.flow == X86_BRANCH) {
        reference->kind = step.flow == X86_CALL ? CALLS : JUMPS_TO;
        reference->target = x86_target(&step);
    } else if (step.flow == X86_CALL_INDIRECT || step.flow == X86_JUMP_INDIRECT) {
        reference->kind = step.flow == X86_CALL_INDIRECT ? CALLS_THROUGH : JUMPS_THROUGH;
        reference->target = x86_rip_operand(&step);
    } else if (step.opcode == 0x8d && step.from_rip) { /* lea */
        reference->kind = TAKES_ADDRESS;
        reference->target = x86_rip_operand(&step);
    }
    return true;
}

uint64_t arch_switch_case(const struct code *data, uint64_t table, size_t index)
{
    int32_t distance; /* from the table */
    if (table < data->start || table >= data->end || index >= (data->end - table) / sizeof distance)
        return 0;
    memcpy(&distance, data->bytes + (table - data->start) + index * sizeof distance,
           sizeof distance);
    return table + (uint64_t)distance;
}
