/* Recognises the few sequences of machine code that mean something to a profiler. */
#include <string.h>

#include "arch/patch.h"
#include "arch/x86_64_decode.h"

static bool code_matches(const struct code *code, uint64_t address, const char *bytes, size_t size)
{
    return address >= code->start && address < code->end && size <= code->end - address &&
           memcmp(code->bytes + (address - code->start), bytes, size) == 0;
}

bool arch_follows_call(const struct code *code, uint64_t address)
{
    static const uint8_t lengths[] = {5, 2, 3, 6, 4, 7}; /* the commonest first */
    for (size_t i = 0; i < sizeof lengths; i++) {
        struct instruction call;
        if (x86_decode(code, address - lengths[i], &call) && call.end == address &&
            (call.flow == X86_CALL || call.flow == X86_CALL_INDIRECT))
            return true;
    }
    return false;
}

bool arch_is_syscall(const struct code *code, uint64_t address)
{
    return code_matches(code, address, "\x0f\x05", 2);
}

bool arch_is_in_call(const struct code *code, uint64_t pc, const struct regs *regs, long *syscall)
{
    (void)regs; /* the result has taken the number's place */
    uint64_t gate = pc - 2;
    struct instruction before;
    *syscall = -1;
    if (!arch_is_syscall(code, gate))
        return false;
    /* mov $N, %eax; or xor %eax, %eax. */
    if (code_matches(code, gate - 5, "\xb8", 1) && code_matches(code, gate - 2, "\0\0", 2) &&
        x86_decode(code, gate - 5, &before))
        *syscall = before.immediate;
    else if (code_matches(code, gate - 2, "\x31\xc0", 2))
        *syscall = 0;
    return true;
}

bool arch_code_shows_fault(const struct code *code, uint64_t pc)
{
    (void)code, (void)pc;
    return false;
}

/* Compilers describe each instruction here. */
bool arch_cfi_may_lag(const struct code *code, uint64_t address)
{
    (void)code, (void)address;
    return false;
}

/* Intel's CPUs set the resume flag when they interrupt a string instruction, as they do in a fault.
 * But such an instruction faults only as it reaches another page. */
bool arch_is_amid_copy(const struct code *code, uint64_t pc, const struct regs *regs)
{
    enum {
        RSI = 4,
        RDI = 5,
        CACHE_LINE_BYTES = 64,
    };
    static const char *const forms[] = {"\xf3\xa4", "\xf3\x48\xa5", "\xf3\xaa", "\xf3\x48\xab"};
    if (regs->value[RDI] % ARCH_PAGE_BYTES < CACHE_LINE_BYTES)
        return false;
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        bool has_source = i < 2;
        if (code_matches(code, pc, forms[i], strlen(forms[i])))
            return !has_source || regs->value[RSI] % ARCH_PAGE_BYTES >= CACHE_LINE_BYTES;
    }
    return false;
}

bool arch_is_newborn(const struct code *code, uint64_t pc, const struct regs *regs)
{
    const unsigned rax = 0;
    if (!regs_has(regs, rax) || regs->value[rax] != 0)
        return false;
    /* syscall; test %rax, %rax; and the branches that part the child from the parent. */
    for (uint64_t since = 0; since <= 7; since++)
        if (code_matches(code, pc - since - 2, "\x0f\x05\x48\x85\xc0", 5))
            return true;
    return false;
}

/* Whether a few instructions lead straight from `address` to a trap. */
static bool runs_into_trap(const struct code *code, uint64_t address, bool *makes_call)
{
    enum {
        MOST_INSTRUCTIONS = 12
    };
    struct instruction step;
    *makes_call = false;
    for (size_t i = 0; i < MOST_INSTRUCTIONS && x86_decode(code, address, &step); i++) {
        if (step.flow == X86_TRAP)
            return true;
        if (step.flow == X86_RETURN || step.flow == X86_JUMP || step.flow == X86_JUMP_INDIRECT)
            return false;
        *makes_call |= step.flow == X86_CALL || step.flow == X86_CALL_INDIRECT ||
                       arch_is_syscall(code, address);
        address = step.end;
    }
    return false;
}

bool arch_is_exit_stub(const struct code *code, uint64_t address)
{
    bool makes_call;
    return runs_into_trap(code, address, &makes_call) && makes_call;
}

enum launch_sign arch_launch_sign(const struct code *code, uint64_t return_address)
{
    enum {
        CALL_BYTES = 2, /* but for a prefix */
        MOST_SETUP_BYTES = 12,
    };
    uint64_t call_address = return_address - CALL_BYTES;
    struct instruction call;
    bool makes_call;
    if (!x86_decode(code, call_address, &call) || call.flow != X86_CALL_INDIRECT ||
        call.end != return_address || !runs_into_trap(code, return_address, &makes_call))
        return LAUNCH_NONE;
    for (uint64_t back = 2; back <= MOST_SETUP_BYTES; back++)
        if (code_matches(code, call_address - back, "\x31\xed", 2)) /* xor %ebp, %ebp */
            return arch_is_exit_stub(code, return_address) ? LAUNCH_CERTAIN : LAUNCH_POSSIBLE;
    return LAUNCH_POSSIBLE;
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

struct code arch_plt_stub(const struct code *section, uint64_t entry_size, uint64_t alignment,
                          uint64_t address)
{
    if (!entry_size) /* static programs may have stubs of half the usual size */
        entry_size = alignment == 8 ? 8 : 16;
    uint64_t start = address - (address - section->start) % entry_size;
    return code_part(section, start, start + entry_size);
}

uint64_t arch_plt_slot(const struct code *stub, int64_t *lazy_index)
{
    *lazy_index = -1;
    struct instruction step;
    for (uint64_t at = stub->start; x86_decode(stub, at, &step); at = step.end) {
        /* The first entry pushes a slot and goes to the loader, and so stands for no function. */
        if (step.opcode == 0xff && step.from_rip)
            return step.flow == X86_JUMP_INDIRECT ? x86_rip_operand(&step) : 0;
        if (step.opcode == 0x68) { /* push */
            *lazy_index = step.immediate;
            break;
        }
    }
    return 0;
}

uint64_t arch_thunk_target(const struct code *code, uint64_t address)
{
    struct instruction jump;
    bool jumps = x86_decode(code, arch_patch_place(code, address), &jump) && jump.flow == X86_JUMP;
    return jumps ? x86_target(&jump) : 0;
}

uint64_t arch_patch_place(const struct code *code, uint64_t function)
{
    bool has_endbr64 = code_matches(code, function, "\xf3\x0f\x1e\xfa", 4);
    return has_endbr64 ? function + 4 : function;
}
