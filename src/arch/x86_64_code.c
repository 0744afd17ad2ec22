/* Recognises the few sequences of machine code that mean something to a profiler. */
#include <string.h>

#include "arch/x86_64_decode.h"

static bool code_matches(const struct code *code, uint64_t address, const char *bytes, size_t size)
{
    return address >= code->start && address < code->end && size <= code->end - address &&
           memcmp(code->bytes + (address - code->start), bytes, size) == 0;
}

bool arch_follows_call(const struct code *code, uint64_t address)
{
    static const uint8_t lengths[] = {5, 2, 3, 6, 4, 7};
    for (size_t i = 0; i < sizeof lengths; i++) {
        struct instruction call;
        if (!x86_decode(code, address - lengths[i], &call) || call.end != address)
            continue;
        if (call.opcode == 0xe8 || (call.opcode == 0xff && (call.reg & 7) == 2))
            return true;
    }
    return false;
}

bool arch_is_syscall(const struct code *code, uint64_t address)
{
    return code_matches(code, address, "\x0f\x05", 2);
}

bool arch_is_newborn(const struct code *code, uint64_t pc, const struct regs *regs)
{
    /* syscall; test; and the branches that part the child from the parent. */
    if (!regs_has(regs, 0) || regs->value[0] != 0)
        return false;
    for (uint64_t since = 0; since <= 7; since++)
        if (code_matches(code, pc - since - 2, "\x0f\x05\x48\x85\xc0", 5))
            return true;
    return false;
}

bool arch_in_signal_trampoline(const struct code *code, uint64_t address)
{
    /* mov $15, %rax (rt_sigreturn), or its shorter form with %eax; syscall. */
    static const struct {
        const char *bytes;
        size_t size;
    } forms[] = {{"\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9}, {"\xb8\x0f\0\0\0\x0f\x05", 7}};
    for (size_t i = 0; i < 2; i++) {
        const size_t offsets[] = {0, forms[i].size - 2, forms[i].size};
        for (size_t j = 0; j < 3; j++)
            if (code_matches(code, address - offsets[j], forms[i].bytes, forms[i].size))
                return true;
    }
    return false;
}

uint64_t arch_plt_slot(const struct code *stub, int64_t *lazy_index)
{
    *lazy_index = -1;
    struct instruction step;
    for (uint64_t at = stub->start; x86_decode(stub, at, &step); at = step.end) {
        if (step.opcode == 0xff && step.in_memory && step.base == X86_NO_REG)
            return (step.reg & 7) == 4 ? step.end + (uint64_t)step.displacement : 0;
        if (step.opcode == 0x68) {
            *lazy_index = step.immediate;
            break;
        }
    }
    return 0;
}

uint64_t arch_thunk_target(const struct code *code, uint64_t address)
{
    if (code_matches(code, address, "\xf3\x0f\x1e\xfa", 4)) /* endbr64 */
        address += 4;
    struct instruction jump;
    if (!x86_decode(code, address, &jump) || (jump.opcode != 0xe9 && jump.opcode != 0xeb))
        return 0;
    return jump.end + (uint64_t)jump.immediate;
}
