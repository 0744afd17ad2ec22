#include "arch/patch.h"

#ifdef HAVE_CAPSTONE
#include <capstone/capstone.h>

#include "base/lazy.h"
#endif

enum {
    PUSH_SIZE = 6,
};

enum moved_kind {
    MOVED_COPY,
    MOVED_JUMP,
    MOVED_BRANCH,
    /* A call becomes a push and a jump, so that it returns into the function itself, where there
     * is unwind information. */
    MOVED_CALL,
    MOVED_CALL_THROUGH,
};

static bool is_call(const struct moved_instruction *moved)
{
    return moved->kind == MOVED_CALL || moved->kind == MOVED_CALL_THROUGH;
}

static uint8_t size_once_moved(const struct moved_instruction *moved)
{
    static const uint8_t sizes[] = {[MOVED_JUMP] = 5,
                                    [MOVED_BRANCH] = 6,
                                    [MOVED_CALL] = PUSH_SIZE + 5,
                                    [MOVED_CALL_THROUGH] = PUSH_SIZE + 6};
    return moved->kind == MOVED_COPY ? moved->size : sizes[moved->kind];
}

#ifdef HAVE_CAPSTONE

/* The distance is looked for among the bytes, since Capstone 4 misplaces it after some prefixes.
 * It follows a ModRM byte that says "from rip". */
static const char *find_distance(const cs_insn *instruction, int64_t distance,
                                 struct moved_instruction *moved)
{
    int32_t bytes = (int32_t)distance;
    for (uint8_t at = 2; at + sizeof bytes <= instruction->size && !moved->distance_at; at++)
        if ((instruction->bytes[at - 1] & 0xc7) == 0x05 &&
            !memcmp(instruction->bytes + at, &bytes, sizeof bytes))
            moved->distance_at = at;
    moved->target = instruction->address + instruction->size + (uint64_t)distance;
    return moved->distance_at ? NULL : "an instruction at its entry is not understood";
}

static const char *plan_branch(const cs_insn *instruction, struct moved_instruction *moved)
{
    const uint8_t *bytes = instruction->bytes;
    moved->target = (uint64_t)instruction->detail->x86.operands[0].imm;
    if (bytes[0] == 0xe8 && moved->target != instruction->address + instruction->size)
        moved->kind = MOVED_CALL;
    else if (bytes[0] == 0xe9 || bytes[0] == 0xeb)
        moved->kind = MOVED_JUMP;
    else if (bytes[0] >> 4 == 7 || (bytes[0] == 0x0f && bytes[1] >> 4 == 8))
        moved->kind = MOVED_BRANCH;
    else
        return "a branch at its entry cannot be moved";
    moved->distance_at = (uint8_t)(size_once_moved(moved) - 4);
    return NULL;
}

static const char *plan_instruction(csh handle, const cs_insn *instruction,
                                    struct moved_instruction *moved)
{
    const cs_x86 *details = &instruction->detail->x86;
    if (CAPSTONE(cs_insn_group)(handle, instruction, CS_GRP_BRANCH_RELATIVE))
        return plan_branch(instruction, moved);
    if (CAPSTONE(cs_insn_group)(handle, instruction, CS_GRP_INT) ||
        instruction->id == X86_INS_SYSCALL)
        return "it starts with a system call or a trap";
    if (CAPSTONE(cs_insn_group)(handle, instruction, CS_GRP_CALL)) {
        if (instruction->bytes[0] != 0xff || instruction->bytes[1] != 0x15)
            return "it starts with a call through a pointer";
        moved->kind = MOVED_CALL_THROUGH;
        moved->distance_at = PUSH_SIZE + 2;
        moved->target =
            instruction->address + instruction->size + (uint64_t)details->operands[0].mem.disp;
        return NULL;
    }
    for (const cs_x86_op *operand = details->operands;
         operand < details->operands + details->op_count; operand++)
        if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
            return find_distance(instruction, operand->mem.disp, moved);
    return NULL;
}

/* Capstone and sprof's own decoder must agree on each length. */
static const char *plan_moves(csh handle, cs_insn *instruction, const struct code *code,
                              uint64_t end, struct entry_patch *patch)
{
    uint8_t to = TRAMPOLINE_BODY;
    for (uint64_t at = patch->place; at < patch->place + PATCH_SIZE;) {
        const uint8_t *bytes = code->bytes + (at - code->start);
        struct reference reference;
        if (!arch_read_reference(code, at, &reference))
            return "an instruction at its entry is not understood";
        if (at >= end && !reference.is_padding)
            return "it is shorter than a jump";
        if (at >= end) {
            at = reference.end;
            continue;
        }
        struct moved_instruction *moved = &patch->moved[patch->count++];
        *moved = (struct moved_instruction){
            .from = patch->size, .to = to, .size = (uint8_t)(reference.end - at)};
        if (!CAPSTONE(cs_disasm_iter)(handle, &bytes, &(size_t){end - at}, &at, instruction) ||
            at != reference.end)
            return "an instruction at its entry is not understood";
        const char *reason = plan_instruction(handle, instruction, moved);
        if (reason)
            return reason;
        patch->size += moved->size;
        to += size_once_moved(moved);
    }
    patch->moved[patch->count++] = (struct moved_instruction){.from = patch->size,
                                                              .to = to,
                                                              .kind = MOVED_JUMP,
                                                              .distance_at = 1,
                                                              .target = patch->place + patch->size};
    return to + PATCH_SIZE <= TRAMPOLINE_RESUME ? NULL : "its first instructions are too long";
}

const char *arch_plan_patch(const struct code *code, uint64_t start, uint64_t end,
                            struct entry_patch *patch)
{
    *patch = (struct entry_patch){.function = start, .place = arch_patch_place(code, start)};
    if (!lazy_load(CAPSTONE_LIBRARY))
        return CAPSTONE_LIBRARY " is not installed";
    csh handle;
    if (CAPSTONE(cs_open)(CS_ARCH_X86, CS_MODE_64, &handle) != CS_ERR_OK)
        return "Capstone does not know this CPU";
    CAPSTONE(cs_option)(handle, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn *instruction = CAPSTONE(cs_malloc)(handle);
    const char *reason = plan_moves(handle, instruction, code, end, patch);
    CAPSTONE(cs_free)(instruction, 1);
    CAPSTONE(cs_close)(&handle);
    return reason;
}

#else

const char *arch_plan_patch(const struct code *code, uint64_t start, uint64_t end,
                            struct entry_patch *patch)
{
    (void)code, (void)start, (void)end, (void)patch;
    return "this sprof was built without Capstone";
}

#endif

static bool put_distance(uint8_t *bytes, uint64_t from, uint64_t to)
{
    int64_t distance = (int64_t)(to - from);
    memcpy(bytes, &distance, sizeof(int32_t));
    return distance == (int32_t)distance;
}

static bool write_moved(const struct moved_instruction *moved, const uint8_t *original,
                        uint8_t *out, uint64_t trampoline)
{
    uint8_t *at = out + moved->to;
    if (is_call(moved)) {
        /* push TRAMPOLINE_RESUME(%rip); then jmp TARGET, or jmp *TARGET(%rip) */
        memcpy(at, (uint8_t[]){0xff, 0x35}, 2);
        put_distance(at + 2, moved->to + (uint64_t)PUSH_SIZE, TRAMPOLINE_RESUME);
        memcpy(at + PUSH_SIZE, (uint8_t[]){moved->kind == MOVED_CALL ? 0xe9 : 0xff, 0x25}, 2);
    } else if (moved->kind == MOVED_BRANCH) {
        uint8_t condition = (original[0] == 0x0f ? original[1] : original[0]) & 0xf;
        memcpy(at, (uint8_t[]){0x0f, 0x80 | condition}, 2);
    } else if (moved->kind == MOVED_JUMP) {
        *at = 0xe9;
    } else {
        memcpy(at, original, moved->size);
    }
    if (!moved->distance_at)
        return true;
    return put_distance(at + moved->distance_at, trampoline + moved->to + size_once_moved(moved),
                        moved->target);
}

bool arch_write_patch(const struct code *code, const struct entry_patch *patch, uint64_t trampoline,
                      uint64_t hook_slot, uint64_t bias, struct patch_order *order)
{
    /* push %rax; lea START(%rip), %rax; jmp *HOOK(%rip) */
    static const uint8_t start[TRAMPOLINE_BODY] = {0x50, 0x48, 0x8d, 0x05, 0xf8,
                                                   0xff, 0xff, 0xff, 0xff, 0x25};
    const uint8_t *original = code->bytes + (patch->place - code->start);
    uint8_t *out = order->trampoline;
    memset(out, 0xcc, TRAMPOLINE_SIZE);
    memcpy(out, start, sizeof start);
    bool reaches = put_distance(out + TRAMPOLINE_BODY - 4, trampoline + TRAMPOLINE_BODY, hook_slot);
    for (const struct moved_instruction *moved = patch->moved; moved < patch->moved + patch->count;
         moved++)
        reaches &= write_moved(moved, original + moved->from, out, trampoline);
    memcpy(out + TRAMPOLINE_RESUME, &(uint64_t){bias + patch->place + patch->size},
           sizeof(uint64_t));
    memcpy(order->original, original, PATCH_SIZE);
    order->address = bias + patch->place;
    return arch_write_jump(order->patch, patch->place, trampoline) && reaches;
}

uint64_t arch_trampoline_origin(const struct entry_patch *patch, uint64_t offset, uint64_t *pushed)
{
    const struct moved_instruction *moved = patch->moved;
    while (moved + 1 < patch->moved + patch->count && moved[1].to <= offset)
        moved++;
    bool has_pushed = offset < TRAMPOLINE_BODY ? offset > 0 : is_call(moved) && offset > moved->to;
    *pushed = has_pushed ? sizeof(uint64_t) : 0;
    return patch->place + moved->from;
}
