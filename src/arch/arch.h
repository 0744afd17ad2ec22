/* All that the rest of sprof may know of a CPU. Each architecture implements this header. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#if defined(__x86_64__)
#include "arch/x86_64.h"
#elif defined(__aarch64__) && defined(__AARCH64EL__) && defined(__LP64__)
#include "arch/aarch64.h"
#else
#error "sprof runs on x86-64 and arm64 only"
#endif

/* Registers by their DWARF numbers. */
struct regs {
    uint64_t value[ARCH_REG_COUNT];
    uint64_t known; /* the regs_bit of each */
};

static inline uint64_t regs_bit(unsigned reg)
{
    return UINT64_C(1) << reg;
}

static inline bool regs_has(const struct regs *regs, unsigned reg)
{
    return regs->known & regs_bit(reg);
}

static inline void regs_set(struct regs *regs, unsigned reg, uint64_t value)
{
    regs->value[reg] = value;
    regs->known |= regs_bit(reg);
}

/* The registers that a call preserves. The frame pointer is first. */
extern const uint8_t arch_saved_regs[ARCH_SAVED_COUNT];

/* How a frame is laid out at one instruction, around its canonical frame address (CFA). */
struct frame_layout {
    int32_t cfa_offset;                 /* the CFA is cfa_reg plus this */
    int32_t return_at;                  /* the return address is at the CFA plus this */
    int32_t saved_at[ARCH_SAVED_COUNT]; /* likewise; 0 while the register holds its own value */
    uint8_t cfa_reg;
    bool return_in_reg; /* the return address is in return_reg, and not at return_at */
    uint8_t return_reg;
    /* Only a layout from machine code has these. */
    bool cfa_is_indirect; /* the word at cfa_reg plus pointer_at takes the place of cfa_reg */
    int32_t pointer_at;
    uint32_t lost_regs; /* the regs_bit of each whose value in the caller cannot be found */
};

/* The layout that frame pointers give every function. */
extern const struct frame_layout arch_frame_pointer_layout;

/* Sampled registers ---------------------------------------------------------------------- */

/* The perf_event_attr.sample_regs_user to ask for, and the registers from such a sample. */
extern const uint64_t arch_perf_reg_mask;
void arch_regs_from_perf(struct regs *regs, const uint64_t values[ARCH_PERF_REG_COUNT]);

/* Whether a thread that is in the kernel, with these registers, has come there by a fault. */
bool arch_perf_shows_fault(const uint64_t values[ARCH_PERF_REG_COUNT]);

/* What procfs tells of a blocked thread. `arguments` is NULL outside a system call. */
void arch_regs_from_procfs(struct regs *regs, const uint64_t *arguments, uint64_t sp, uint64_t pc);

/* A thread in a ptrace stop, or anywhere else in the kernel. */
struct stopped_thread {
    struct regs regs;
    bool native;  /* false in a 32-bit program */
    long syscall; /* the call that it is returning from, or -1 */
    long result;
    bool may_be_in_fault; /* its instruction has begun, and will run again or go on */
    uint64_t arguments[6];
    bool lacks_arguments; /* the first one is lost, so the call cannot be made again */
};

/* The kernel's own result for a call that is to go on as restart_syscall. */
enum {
    ERESTART_RESTARTBLOCK = 516
};

/* From the registers that the kernel saved as the thread entered it. */
void arch_read_saved(const uint64_t words[ARCH_KERNEL_REG_COUNT], struct stopped_thread *thread);

bool arch_read_stopped(pid_t tid, struct stopped_thread *thread);

enum restart {
    RESTART_ALWAYS,
    RESTART_UNLESS_HANDLED, /* the call keeps its EINTR if a signal handler is about to run */
};

/* Has a stopped thread make the call that it is returning from again. That holds even if sprof
 * dies. `signal` is one that it will be given as it goes on, or 0. */
void arch_restart_call(pid_t tid, const struct stopped_thread *thread, int signal,
                       enum restart when);

/* Where a register lies in a signal frame, counted from the trampoline's stack pointer. */
uint64_t arch_signal_frame_offset(unsigned reg);

/* Machine code --------------------------------------------------------------------------- */

/* Bytes of code, and the address of the first. */
struct code {
    const uint8_t *bytes;
    uint64_t start, end;
};

/* Whether the instruction that ends at `address` can be a call. */
bool arch_follows_call(const struct code *code, uint64_t address);

bool arch_is_syscall(const struct code *code, uint64_t address);

/* Whether a thread that is in the kernel, and will go on at `pc`, is in a system call. The number
 * is -1 unless the code or the registers show it. */
bool arch_is_in_call(const struct code *code, uint64_t pc, const struct regs *regs, long *syscall);

/* Whether a thread that is in the kernel, and in no call, has come there by a fault at `pc`. It is
 * for a CPU whose registers do not show that. */
bool arch_code_shows_fault(const struct code *code, uint64_t pc);

/* Whether a thread that may be in a fault is only partway through a long copy or fill. */
bool arch_is_amid_copy(const struct code *code, uint64_t pc, const struct regs *regs);

/* Whether a thread at `pc` has just been born there, from a clone system call. */
bool arch_is_newborn(const struct code *code, uint64_t pc, const struct regs *regs);

/* Whether `address` is in the code that returns from a signal handler, or just past its end. */
bool arch_in_signal_trampoline(const struct code *code, uint64_t address);

/* The part of a PLT that is the stub which holds `address`; an empty range if that is cut off. The
 * size of an entry and the alignment are as the section's header states them. */
struct code arch_plt_stub(const struct code *section, uint64_t entry_size, uint64_t alignment,
                          uint64_t address);

/* The slot that a PLT stub jumps through, or 0. A stub that only asks the loader to bind a slot
 * gives 0 and sets `lazy_index` to the number of its relocation; others set it to -1. */
uint64_t arch_plt_slot(const struct code *stub, int64_t *lazy_index);

/* Where the function at `address` goes if it does nothing but jump, or 0. */
uint64_t arch_thunk_target(const struct code *code, uint64_t address);

/* The bytes from `start` to `end`; an empty range unless `code` has them all. */
static inline struct code code_part(const struct code *code, uint64_t start, uint64_t end)
{
    if (!code->bytes || start < code->start || end < start || end > code->end)
        return (struct code){0};
    return (struct code){code->bytes + (start - code->start), start, end};
}

enum frame_finding {
    FRAME_NOT_FOUND,
    FRAME_FOUND,
    FRAME_OUTERMOST,
    FRAME_ADRIFT, /* it has moved the stack pointer, and kept no frame pointer to get back by */
};

struct frame_analysis {
    struct frame_layout layout; /* counted from the stack pointer, unless its distance varies */
    bool sp_is_moved;           /* by an amount that the code does not show */
    int32_t fp_to_cfa;          /* the CFA minus the frame pointer, or 0 if none is set up */
};

/* Works out the frame at `address` by following the code of the function that spans [start, end).
 * With `start` 0, it looks for a start from which the code keeps to the calling convention;
 * `address` must then lie in `code`. */
enum frame_finding arch_analyse_frame(const struct code *code, uint64_t start, uint64_t end,
                                      uint64_t address, struct frame_analysis *analysis);

/* Whether `address` may be inside a prologue or an epilogue for which a compiler wrote no CFI. */
bool arch_cfi_may_lag(const struct code *code, uint64_t address);

struct code_reader {
    /* Code that has the `size` bytes at `address`, or as many as there are. It lasts until the next
     * call. `size` is at most a page. */
    struct code (*read)(void *context, uint64_t address, size_t size);
    void *context;
};

/* Works out the frame at the instruction that starts at `address`, by following the code from there
 * to a return. False if it finds none. `function_end` is 0 if that is not known. */
bool arch_follow_to_return(const struct code_reader *reader, uint64_t address, bool is_after_call,
                           uint64_t function_end, struct frame_layout *layout);

/* Whether the code at `address` makes a call or a system call and then traps, as that does which
 * ends a fiber or a thread. */
bool arch_is_exit_stub(const struct code *code, uint64_t address);

enum launch_sign {
    LAUNCH_NONE,
    LAUNCH_POSSIBLE, /* a call through a register, whose return soon leads to a trap */
    LAUNCH_CERTAIN,  /* and the frame pointer is cleared for it */
};

/* How much the call before `return_address` looks like the one that starts a thread or a fiber. */
enum launch_sign arch_launch_sign(const struct code *code, uint64_t return_address);
