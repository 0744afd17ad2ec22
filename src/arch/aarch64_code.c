/* Recognises the few sequences of arm64 code that mean something to a profiler. */
#include <sys/syscall.h>

#include "arch/aarch64_decode.h"
#include "arch/patch.h"

#define SVC 0xd4000001
#define SET_CALL_NUMBER(number) (0xd2800008 | (number) << 5) /* mov x8, #number */

enum {
    CALL_NUMBER_REG = 8,
    LONGEST_STUB_BYTES = 32,
};

bool arch_follows_call(const struct code *code, uint64_t address)
{
    struct a64_instruction call;
    return a64_decode(code, address - A64_BYTES, &call) &&
           (call.flow == A64_CALL || call.flow == A64_CALL_INDIRECT);
}

bool arch_is_syscall(const struct code *code, uint64_t address)
{
    return a64_word(code, address) == SVC;
}

/* The second place is that of a call which the kernel has wound back, to restart it. */
bool arch_is_in_call(const struct code *code, uint64_t pc, const struct regs *regs, long *syscall)
{
    bool is_in_call = arch_is_syscall(code, pc - A64_BYTES) || arch_is_syscall(code, pc);
    *syscall =
        is_in_call && regs_has(regs, CALL_NUMBER_REG) ? (int32_t)regs->value[CALL_NUMBER_REG] : -1;
    return is_in_call;
}

bool arch_code_shows_fault(const struct code *code, uint64_t pc)
{
    uint32_t word = a64_word(code, pc);
    bool zeroes_block = (word & 0xffffffe0) == 0xd50b7420; /* dc zva */
    bool moves_vector = (word & 0x9e000000) == 0x84000000; /* SVE's loads and stores */
    return a64_touches_memory(word) || zeroes_block || moves_vector;
}

/* No thread is taken to be in a fault unless it is known to be in the kernel. */
bool arch_is_amid_copy(const struct code *code, uint64_t pc, const struct regs *regs)
{
    (void)code, (void)pc, (void)regs;
    return false;
}

bool arch_is_newborn(const struct code *code, uint64_t pc, const struct regs *regs)
{
    const uint32_t compare_with_zero = 0xf100001f; /* cmp x0, #0 */
    const uint32_t branch_on_zero = 0xb4000000;    /* cbz x0, or cbnz x0 */
    const uint64_t clone3 = 435;
    if (!regs_has(regs, 0) || regs->value[0] != 0 || !regs_has(regs, CALL_NUMBER_REG) ||
        (regs->value[CALL_NUMBER_REG] != SYS_clone && regs->value[CALL_NUMBER_REG] != clone3))
        return false;
    /* The call, and then the test that parts the child from the parent. */
    for (uint64_t since = 0; since <= A64_BYTES; since += A64_BYTES) {
        uint32_t test = a64_word(code, pc - since);
        if (arch_is_syscall(code, pc - since - A64_BYTES))
            return test == compare_with_zero || (test & 0xfe00001f) == branch_on_zero;
    }
    return false;
}

/* Whether a few instructions lead straight to a trap, or to the end of the thread. */
static bool is_dead_end(const struct code *code, uint64_t address, bool needs_call)
{
    enum {
        MOST_INSTRUCTIONS = 8
    };
    bool has_called = false;
    struct a64_instruction step;
    for (size_t i = 0; i < MOST_INSTRUCTIONS && a64_decode(code, address, &step); i++) {
        address += A64_BYTES;
        if (step.word == SET_CALL_NUMBER(SYS_exit) && arch_is_syscall(code, address))
            return true;
        if (step.word == SVC || step.flow == A64_CALL || step.flow == A64_CALL_INDIRECT)
            has_called = true;
        else if (step.flow != A64_GOES_ON)
            return step.flow == A64_TRAP && (has_called || !needs_call);
    }
    return false;
}

bool arch_is_exit_stub(const struct code *code, uint64_t address)
{
    return is_dead_end(code, address, true);
}

/* musl's threads end with the exit call itself, just after their function's return. */
enum launch_sign arch_launch_sign(const struct code *code, uint64_t return_address)
{
    struct a64_instruction call;
    if (!a64_decode(code, return_address - A64_BYTES, &call) || call.flow != A64_CALL_INDIRECT)
        return LAUNCH_NONE;
    if (a64_word(code, return_address) == SET_CALL_NUMBER(SYS_exit))
        return LAUNCH_CERTAIN;
    return is_dead_end(code, return_address, false) ? LAUNCH_POSSIBLE : LAUNCH_NONE;
}

bool arch_in_signal_trampoline(const struct code *code, uint64_t address)
{
    for (uint64_t since = 0; since <= 2 * A64_BYTES; since += A64_BYTES)
        if (a64_word(code, address - since) == SET_CALL_NUMBER(SYS_rt_sigreturn) &&
            arch_is_syscall(code, address - since + A64_BYTES))
            return true;
    return false;
}

static bool is_indirect_jump(const struct code *code, uint64_t address)
{
    struct a64_instruction step;
    return a64_decode(code, address, &step) && step.flow == A64_JUMP_INDIRECT;
}

static bool is_filler(const struct code *code, uint64_t address)
{
    struct a64_instruction step;
    return a64_decode(code, address, &step) && (step.word == A64_NOP || step.flow == A64_TRAP);
}

/* Stubs differ in size, and the first is longer than the rest. Each ends with a jump, and filler.
 */
struct code arch_plt_stub(const struct code *section, uint64_t entry_size, uint64_t alignment,
                          uint64_t address)
{
    (void)entry_size, (void)alignment;
    uint64_t start = address - address % A64_BYTES;
    while (address - start < LONGEST_STUB_BYTES && is_filler(section, start))
        start -= A64_BYTES;
    while (address - start < LONGEST_STUB_BYTES && start > section->start &&
           !is_indirect_jump(section, start - A64_BYTES) && !is_filler(section, start - A64_BYTES))
        start -= A64_BYTES;
    uint64_t end = start + A64_BYTES;
    while (end - start < LONGEST_STUB_BYTES && !is_indirect_jump(section, end - A64_BYTES))
        end += A64_BYTES;
    while (end - start < LONGEST_STUB_BYTES && is_filler(section, end))
        end += A64_BYTES;
    return code_part(section, start, end);
}

/* Past a landing pad, if there is one. */
uint64_t arch_patch_place(const struct code *code, uint64_t function)
{
    bool has_pad = (a64_word(code, function) & 0xffffff3f) == 0xd503241f;
    return has_pad ? function + A64_BYTES : function;
}

/* Where the two instructions at `address` take the address of a page, and apply `effect` to it. */
static uint64_t place_in_page(const struct code *code, uint64_t address, enum a64_effect effect)
{
    struct a64_instruction page;
    struct a64_instruction use;
    bool matches = a64_decode(code, address, &page) && page.effect == A64_SET_ADDRESS &&
                   a64_decode(code, address + A64_BYTES, &use) && use.effect == effect &&
                   use.base == page.regs[0];
    return matches ? page.target + (uint64_t)use.immediate : 0;
}

uint64_t arch_plt_slot(const struct code *stub, int64_t *lazy_index)
{
    *lazy_index = -1;
    return place_in_page(stub, arch_patch_place(stub, stub->start), A64_LOAD);
}

/* A veneer is one too. */
uint64_t arch_thunk_target(const struct code *code, uint64_t address)
{
    struct a64_instruction jump;
    address = arch_patch_place(code, address);
    if (a64_decode(code, address, &jump) && jump.flow == A64_JUMP)
        return jump.target;
    return a64_is_stub_jump(code, address + 2 * A64_BYTES) ? place_in_page(code, address, A64_ADD)
                                                           : 0;
}
