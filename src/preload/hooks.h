/* The hooks that sum a thread's calls by path. They touch no vector register.
 *
 * A call is counted when it is entered, and the program's control flow never depends on what is
 * kept here. So a frame that is left in a way that the hooks cannot follow costs only its time. */
#pragma once

#include "arch/hooks.h"
#include "runtime/macros.h"
#include "wire/calls.h"

/* What is named arch_ here is assembly, in src/arch. */

/* For calling, from a hook, what may use any register. */
HIDDEN void arch_call_saving(void (*function)(void *), void *argument);

/* Calls `caller` with the first two arguments, on the stack that ends at `top`. */
HIDDEN void arch_call_on_stack(void (*function)(void *), void *argument,
                               void (*caller)(void (*)(void *), void *), void *top);
extern HIDDEN const char arch_call_on_stack_twin[];

#if ARCH_CAN_PATCH

extern HIDDEN const char arch_hook_entry[], arch_stubs[];
extern HIDDEN _Atomic uint64_t arch_returns[STUB_COUNT];
HIDDEN void arch_patched_nothing(void);

/* Gives where to go on: `body`, or a stub that calls it. */
uint64_t hook_enter(uint64_t key, const uint64_t *return_slot, uint64_t body);
void hook_exit(const uint64_t *return_slot);

/* Compilers differ on whether they keep the registers of the arguments and the result. So the
 * callers save the first, and the second goes through memory. */
struct quick_frame {
    uint64_t result, saved[4], return_address;
};

ARCH_KEEPS_REGISTERS void hook_enter_quickly(const char *trampoline, struct quick_frame *frame);
ARCH_KEEPS_REGISTERS void hook_exit_quickly(struct quick_frame *frame);

#endif

/* Ends the calling thread's calls whose frames lie below `sp`. */
void hooks_unwind_to(uint64_t sp);

/* NULL if the table has no more room, up to `limit`. */
struct call_node *table_add(struct call_table *table, uint32_t parent, uint64_t key,
                            enum call_kind kind, uint32_t limit);

/* What -finstrument-functions calls */
__attribute__((visibility("default"))) void __cyg_profile_func_enter(void *function, void *site);
__attribute__((visibility("default"))) void __cyg_profile_func_exit(void *function, void *site);
