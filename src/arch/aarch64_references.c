/* The addresses that arm64 code refers to. No function is patched here, so nothing asks for its
 * switches, and nothing is moved. */
#include "arch/aarch64_decode.h"
#include "arch/patch.h"

enum {
    MOST_BYTES_BACK = 64 * A64_BYTES
};

/* Goes back from `address` to the nearest instruction that writes a register. */
static bool find_writer(const struct code *code, uint64_t *address, unsigned reg,
                        struct a64_instruction *step)
{
    for (uint64_t back = A64_BYTES;
         back <= MOST_BYTES_BACK && a64_decode(code, *address - back, step); back += A64_BYTES) {
        if (step->effect != A64_STORE && step->regs[0] == reg) {
            *address -= back;
            return true;
        }
    }
    return false;
}

/* The slot that a register was loaded from, as code that is built with -fno-plt does; or 0. */
static uint64_t slot_behind(const struct code *code, uint64_t address, unsigned reg)
{
    struct a64_instruction load;
    struct a64_instruction page;
    bool is_from_slot = find_writer(code, &address, reg, &load) && load.effect == A64_LOAD &&
                        find_writer(code, &address, load.base, &page) &&
                        page.effect == A64_SET_ADDRESS;
    return is_from_slot ? page.target + (uint64_t)load.immediate : 0;
}

bool arch_read_reference(const struct code *code, uint64_t address, struct reference *reference)
{
    struct a64_instruction step;
    if (!a64_decode(code, address, &step))
        return false;
    *reference = (struct reference){.end = address + A64_BYTES, .is_padding = step.word == A64_NOP};
    if (step.flow == A64_CALL || step.flow == A64_JUMP || step.flow == A64_BRANCH) {
        reference->kind = step.flow == A64_CALL ? CALLS : JUMPS_TO;
        reference->target = step.target;
    } else if (step.flow == A64_CALL_INDIRECT || step.flow == A64_JUMP_INDIRECT) {
        reference->kind = step.flow == A64_CALL_INDIRECT ? CALLS_THROUGH : JUMPS_THROUGH;
        reference->target = slot_behind(code, address, step.base);
    }
    return true;
}

uint64_t arch_switch_case(const struct code *data, uint64_t table, size_t index)
{
    (void)data, (void)table, (void)index;
    return 0;
}

const char *arch_plan_patch(const struct code *code, uint64_t start, uint64_t end,
                            struct entry_patch *patch)
{
    (void)code, (void)start, (void)end, (void)patch;
    return PATCH_UNAVAILABLE;
}

bool arch_write_patch(const struct code *code, const struct entry_patch *patch, uint64_t trampoline,
                      uint64_t hook_slot, uint64_t bias, struct patch_order *order)
{
    (void)code, (void)patch, (void)trampoline, (void)hook_slot, (void)bias, (void)order;
    return false;
}

uint64_t arch_trampoline_origin(const struct entry_patch *patch, uint64_t offset, uint64_t *pushed)
{
    (void)offset;
    *pushed = 0;
    return patch->function;
}
