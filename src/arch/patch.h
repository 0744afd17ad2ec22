/* Reads machine code to find out whether a function's entry can be patched, and moves the
 * instructions that the patch covers. */
#pragma once

#include "arch/arch.h"
#include "arch/patch_order.h"

/* Why no function is patched where ARCH_CAN_PATCH is 0. */
#define PATCH_UNAVAILABLE                                                                          \
    "patching is not available on this CPU; build with the flags that `sprof cflags` prints"

struct reference {
    enum {
        REFERS_TO_NOTHING,
        JUMPS_TO,
        CALLS,
        JUMPS_THROUGH, /* the target is a slot; or 0, if it is computed */
        CALLS_THROUGH,
        TAKES_ADDRESS,
    } kind;
    uint64_t target;
    uint64_t end; /* of the instruction */
    bool is_padding;
};

/* False if the bytes at `address` are no instruction. */
bool arch_read_reference(const struct code *code, uint64_t address, struct reference *reference);

/* Where a case goes, if position-independent code has a switch's table at `table`. 0 past the end
 * of `data`. */
uint64_t arch_switch_case(const struct code *data, uint64_t table, size_t index);

/* Whether a frame is as a call leaves it. */
bool arch_is_entry_layout(const struct frame_layout *layout);

/* Where a function's patch would go: after what has to stay first. */
uint64_t arch_patch_place(const struct code *code, uint64_t function);

/* The rest needs Capstone. Addresses are as linked. */

struct moved_instruction {
    uint8_t from, to; /* its offsets from the patch, and in the trampoline */
    uint8_t size;
    uint8_t kind;
    uint8_t distance_at; /* of its 32-bit distance to `target`, once moved; or 0 */
    uint64_t target;
};

struct entry_patch {
    uint64_t function, place;
    uint8_t size; /* of the instructions that are moved */
    uint8_t count;
    struct moved_instruction moved[PATCH_SIZE + 1]; /* and the jump back */
};

/* NULL, or why the entry of the function at [start, end) cannot be moved. */
const char *arch_plan_patch(const struct code *code, uint64_t start, uint64_t end,
                            struct entry_patch *patch);

/* `trampoline` and `hook_slot` are as if linked with the code. False if one is too far. */
bool arch_write_patch(const struct code *code, const struct entry_patch *patch, uint64_t trampoline,
                      uint64_t hook_slot, uint64_t bias, struct patch_order *order);

/* The address in the function at which a thread at `offset` in the trampoline would be. It has
 * `pushed` more bytes on its stack. */
uint64_t arch_trampoline_origin(const struct entry_patch *patch, uint64_t offset, uint64_t *pushed);
