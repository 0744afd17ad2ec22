/* Any bytes as machine code: decoded, searched, followed and patched. */
#include "fuzz.h"

#include <stdlib.h>

#include "arch/patch.h"
#include "arch/x86_64_decode.h"

enum {
    MOST_BYTES = 1024,
    TRAMPOLINE = 0x100000,
};

static void read_at(const struct code *code, uint64_t address)
{
    struct reference reference;
    if (arch_read_reference(code, address, &reference) &&
        (reference.end <= address || reference.end > code->end))
        abort();
    arch_follows_call(code, address);
    arch_is_syscall(code, address);
    arch_in_signal_trampoline(code, address);
    arch_is_newborn(code, address, &(struct regs){.known = UINT64_MAX});
    arch_thunk_target(code, address);
    arch_is_exit_stub(code, address);
    arch_launch_sign(code, address);
    arch_switch_case(code, address, 1);
}

static void analyse(const struct code *code, uint64_t start, uint64_t address)
{
    struct frame_analysis analysis;
    if (arch_analyse_frame(code, start, code->end, address, &analysis) == FRAME_FOUND &&
        analysis.layout.cfa_offset <= 0)
        abort();
}

static struct code read_all(void *code, uint64_t address, size_t size)
{
    (void)address;
    (void)size;
    return *(struct code *)code;
}

static void follow(struct code code, uint64_t address)
{
    struct code_reader reader = {.read = read_all, .context = &code};
    struct frame_layout layout;
    if (arch_follow_to_return(&reader, address, address % 2, code.end, &layout) &&
        layout.cfa_reg >= ARCH_REG_PC)
        abort();
}

/* The trampoline must be whole instructions up to its jump back, and lead back into the patch. */
static void patch(const struct code *code, uint64_t end)
{
    struct entry_patch plan;
    struct patch_order order;
    if (arch_plan_patch(code, code->start, end, &plan) ||
        !arch_write_patch(code, &plan, TRAMPOLINE, TRAMPOLINE - TRAMPOLINE_SIZE, 0, &order))
        return;
    struct code moved = {
        .bytes = order.trampoline, .start = TRAMPOLINE, .end = TRAMPOLINE + TRAMPOLINE_SIZE};
    uint64_t last = TRAMPOLINE + plan.moved[plan.count - 1].to;
    struct instruction step;
    uint64_t at = TRAMPOLINE;
    for (; at < last && x86_decode(&moved, at, &step); at = step.end) {
        uint64_t pushed;
        if (arch_trampoline_origin(&plan, at - TRAMPOLINE, &pushed) - plan.place > plan.size)
            abort();
    }
    if (at != last || !x86_decode(&moved, at, &step) || x86_target(&step) != plan.place + plan.size)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0 || size > MOST_BYTES)
        return 0;
    /* Some linkers put code in the segment at address 0. */
    uint64_t start = size % 2 ? 0 : 0x1000;
    struct code code = {.bytes = data, .start = start, .end = start + size};
    for (uint64_t address = start; address <= code.end; address++)
        read_at(&code, address);
    arch_plt_slot(&code, &(int64_t){0});
    uint64_t middle = start + data[size - 1] % size;
    analyse(&code, start, middle);
    analyse(&code, 0, middle);
    follow(code, middle);
    patch(&code, middle + 1);
    return 0;
}
