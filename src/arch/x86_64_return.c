/* Works out a frame's layout by following the code onward, to where the function returns. That
 * needs neither the function's bounds nor its prologue. */
#include <string.h>

#include "arch/x86_64_values.h"
#include "base/map.h"
#include "base/numbers.h"
#include "base/vec.h"

enum {
    MAX_INSTRUCTIONS = 8000,
    MAX_INSTRUCTION_BYTES = 15,
};

static const uint8_t dwarf_numbers[X86_NO_REG] = {0, 2, 1,  3,  7,  6,  4,  5,
                                                  8, 9, 10, 11, 12, 13, 14, 15};

struct path {
    uint64_t address;
    struct x86_values values;
    struct x86_value call_sp; /* the highest stack pointer with which it has made a call */
};

struct follower {
    const struct code_reader *reader;
    uint64_t function_end;
    /* A call may never return, and what follows it may be another function. So the paths with the
     * fewest calls come first. */
    VEC(struct path) branches, past_calls;
    struct map seen;
    bool has_tail_call; /* which does for want of a return */
    struct frame_layout tail_call;
};

/* The next page is read only for an instruction that reaches into it. */
static bool decode(const struct code_reader *reader, uint64_t address, struct instruction *step)
{
    size_t left_in_page = ARCH_PAGE_BYTES - address % ARCH_PAGE_BYTES;
    struct code code = reader->read(reader->context, address, 1);
    if (x86_decode(&code, address, step))
        return true;
    if (left_in_page >= MAX_INSTRUCTION_BYTES)
        return false;
    code = reader->read(reader->context, address, MAX_INSTRUCTION_BYTES);
    return x86_decode(&code, address, step);
}

static void note_call(struct path *path)
{
    struct x86_value sp = x86_values_address(&path->values, X86_RSP, 0);
    bool is_higher = x86_same_base(sp, path->call_sp) && sp.offset > path->call_sp.offset;
    if (path->call_sp.base == X86_NO_REG || is_higher)
        path->call_sp = sp;
}

static void find_saved_regs(const struct x86_values *values, struct x86_value cfa,
                            struct frame_layout *layout)
{
    for (size_t i = 0; i < ARCH_SAVED_COUNT; i++) {
        struct x86_value value = values->regs[x86_saved_regs[i]];
        bool is_unchanged = value.base == x86_saved_regs[i] && !value.is_loaded &&
                            !value.is_indirect && !value.offset;
        if (value.is_loaded && x86_same_base(value, cfa) && value.offset < cfa.offset)
            layout->saved_at[i] = value.offset - cfa.offset;
        else if (!is_unchanged)
            layout->lost_regs |= (uint32_t)regs_bit(arch_saved_regs[i]);
    }
}

/* False unless the path, which has come to a return, goes back to this frame's caller. */
static bool conclude(const struct path *path, struct frame_layout *layout)
{
    struct x86_value top = x86_values_address(&path->values, X86_RSP, 0);
    struct x86_value cfa = x86_values_address(&path->values, X86_RSP, 8);
    if (cfa.base >= X86_NO_REG || x86_values_wrote(&path->values, top))
        return false;
    if (top.base == X86_RSP && !top.is_indirect && top.offset < 0)
        return false;
    /* A function that was entered by running off the end of ours finds no frame to take down. */
    if (x86_same_base(top, path->call_sp) && top.offset <= path->call_sp.offset)
        return false;
    *layout = (struct frame_layout){.cfa_reg = dwarf_numbers[cfa.base],
                                    .cfa_is_indirect = cfa.is_indirect,
                                    .pointer_at = cfa.pointer_at,
                                    .cfa_offset = cfa.offset,
                                    .return_at = -8};
    find_saved_regs(&path->values, cfa, layout);
    return true;
}

/* Whether a step that has been applied has popped a register that the prologue saved. */
static bool restores_saved_reg(const struct x86_values *values, const struct instruction *step)
{
    return step->opcode >= 0x58 && step->opcode <= 0x5f &&
           memchr(x86_saved_regs, step->reg, ARCH_SAVED_COUNT) && values->regs[step->reg].is_loaded;
}

/* Goes on by the way that lies further ahead, which mostly leaves loops soonest. */
static void branch(struct follower *follower, struct path *path, const struct instruction *step)
{
    path->address = min_u64(step->end, x86_target(step));
    vec_push(&follower->branches, *path);
    path->address = max_u64(step->end, x86_target(step));
}

/* True if the path comes to a return, with no call on the way. */
static bool follow(struct follower *follower, struct path *path)
{
    struct instruction step;
    bool has_just_restored = false;
    while (follower->seen.count < MAX_INSTRUCTIONS && path->address &&
           !map_get(&follower->seen, path->address).number &&
           decode(follower->reader, path->address, &step) &&
           x86_values_apply(&path->values, &step)) {
        map_put_number(&follower->seen, path->address, 1);
        path->address = step.end;
        if (step.flow == X86_JUMP_INDIRECT && has_just_restored && !follower->has_tail_call)
            follower->has_tail_call = conclude(path, &follower->tail_call);
        has_just_restored = restores_saved_reg(&path->values, &step);
        switch (step.flow) {
        case X86_RETURN:
            return true;
        case X86_JUMP_INDIRECT: /* through a fixed slot it is a tail call; else perhaps a switch */
            return step.from_rip;
        case X86_TRAP:
            return false;
        case X86_CALL:
        case X86_CALL_INDIRECT:
            note_call(path);
            if (step.end != follower->function_end)
                vec_push(&follower->past_calls, *path);
            return false;
        case X86_JUMP:
            path->address = x86_target(&step);
            break;
        case X86_BRANCH:
            branch(follower, path, &step);
            break;
        default:
            break;
        }
    }
    return false;
}

bool arch_follow_to_return(const struct code_reader *reader, uint64_t address, bool is_after_call,
                           uint64_t function_end, struct frame_layout *layout)
{
    if (address == function_end)
        return false;
    struct follower follower = {.reader = reader, .function_end = function_end};
    struct path path = {.address = address, .call_sp.base = X86_NO_REG};
    x86_values_init(&path.values);
    if (is_after_call)
        note_call(&path);
    bool is_found;
    for (size_t calls_passed = 0;;) {
        is_found = follow(&follower, &path) && conclude(&path, layout);
        if (!is_found && follower.branches.count)
            path = follower.branches.items[--follower.branches.count];
        else if (!is_found && calls_passed < follower.past_calls.count)
            path = follower.past_calls.items[calls_passed++];
        else
            break;
    }
    vec_deinit(&follower.branches);
    vec_deinit(&follower.past_calls);
    map_deinit(&follower.seen);
    if (!is_found && follower.has_tail_call)
        *layout = follower.tail_call;
    return is_found || follower.has_tail_call;
}
