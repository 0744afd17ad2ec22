/* Steps over one frame with libunwind, for CFI that a layout cannot express. */
#pragma once

#include "unwind/unwind.h"

struct expression_stepper *expression_stepper_create(void);
void expression_stepper_destroy(struct expression_stepper *stepper);

/* Replaces `regs` with the caller's. `address` is inside the frame's current instruction. On
 * failure `missing` is the stack address that was not in the copy, or 0 for any other cause. */
bool expression_step(struct expression_stepper *stepper, const struct code_region *region,
                     const struct stack_copy *stack, uint64_t address, struct regs *regs,
                     uint64_t *missing);
