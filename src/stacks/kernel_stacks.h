/* Puts the kernel's frames in the results file. Each gets a serial number there in place of its
 * address, which would tell where the kernel is loaded. */
#pragma once

#include "stacks/stacks.h"

/* Set the first member, and zero the rest. */
struct kernel_stacks {
    struct stacks *stacks;
    unsigned passed_over;
    /* These hold for one results file. */
    uint64_t file_number;
    uint32_t module;
    struct map frame_ids; /* by address, or by the hash of a text */
};

void kernel_stacks_deinit(struct kernel_stacks *kernel);

/* The id of a stack of these frames alone; or 0. `thread` may be NULL for a trace of addresses. */
uint32_t kernel_stacks_keep(struct kernel_stacks *kernel, struct thread *thread,
                            const struct kernel_trace *trace);

/* This file's id for that of the thread's last wait. */
uint32_t kernel_stacks_carry_over(struct kernel_stacks *kernel, struct thread *thread);
