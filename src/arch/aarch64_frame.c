/* Works out a frame's layout from a function's machine code, by following every path from its
 * start. The stack pointer's first value is the CFA. */
#include "arch/aarch64_values.h"
#include "arch/patch.h"
#include "base/map.h"
#include "base/vec.h"

enum {
    MAX_INSTRUCTIONS = 20000
};

struct path {
    uint64_t address;
    struct a64_values values;
};

struct explorer {
    const struct code *code;
    uint64_t start, end, goal;
    VEC(struct path) pending;
    struct map seen;
    struct path found;
    /* The state in the function's body, for code that only a switch or an exception leads to. */
    struct path body;
    bool has_call;
};

/* How far a register lies below the CFA; -1 if that is not known. */
static int32_t depth_of(const struct path *path, unsigned reg)
{
    struct a64_value value = path->values.regs[reg];
    return a64_counts_from(value, ARCH_REG_SP) && value.offset <= 0 ? -value.offset : -1;
}

static void note_body(struct explorer *explorer, const struct path *path, enum a64_flow flow)
{
    bool is_call = flow == A64_CALL || flow == A64_CALL_INDIRECT;
    int32_t deepest = explorer->body.address ? depth_of(&explorer->body, ARCH_REG_SP) : -1;
    bool is_deeper = depth_of(path, ARCH_REG_SP) > deepest;
    if (!explorer->has_call && (is_call || (flow == A64_JUMP_INDIRECT && is_deeper)))
        explorer->body = *path;
    explorer->has_call |= is_call;
}

static bool ends_block(enum a64_flow flow)
{
    return flow == A64_JUMP || flow == A64_JUMP_INDIRECT || flow == A64_RETURN || flow == A64_TRAP;
}

/* A call may never return, and what follows it is then reached in some other way. So a path that
 * has made one waits for those that have not. */
static void explore(struct explorer *explorer, struct path path)
{
    struct a64_instruction step;
    while (path.address >= explorer->start && path.address < explorer->end &&
           explorer->seen.count < MAX_INSTRUCTIONS &&
           !map_get(&explorer->seen, path.address).number &&
           a64_decode(explorer->code, path.address, &step)) {
        if (path.address == explorer->goal) {
            explorer->found = path;
            return;
        }
        map_put_number(&explorer->seen, path.address, 1);
        a64_values_apply(&path.values, &step);
        note_body(explorer, &path, step.flow);
        path.address = step.flow == A64_JUMP ? step.target : path.address + A64_BYTES;
        if (step.flow == A64_GOES_ON || step.flow == A64_JUMP)
            continue;
        if (ends_block(step.flow))
            return;
        vec_push(&explorer->pending, path);
        if (step.flow != A64_BRANCH)
            return;
        path.address = step.target;
    }
}

static void explore_from(struct explorer *explorer, struct path first)
{
    explorer->pending.count = 0;
    vec_push(&explorer->pending, first);
    for (size_t next = 0; next < explorer->pending.count && !explorer->found.address; next++)
        explore(explorer, explorer->pending.items[next]);
}

static uint64_t start_of_unseen_block(const struct explorer *explorer)
{
    uint64_t start = explorer->goal;
    struct a64_instruction before;
    while (start > explorer->start && !map_get(&explorer->seen, start - A64_BYTES).number &&
           a64_decode(explorer->code, start - A64_BYTES, &before) && !ends_block(before.flow))
        start -= A64_BYTES;
    return start;
}

/* Where the caller's value of a register is stored, from the CFA; 0 if it is not, or no longer. */
static int32_t home_of(const struct path *path, unsigned reg)
{
    int32_t depth = depth_of(path, ARCH_REG_SP);
    int32_t home = path->values.homes[reg].offset;
    return home < 0 && (depth < 0 || -home <= depth) ? home : 0;
}

static enum frame_finding conclude(const struct path *path, struct frame_analysis *analysis)
{
    const struct a64_value *regs = path->values.regs;
    bool has_cleared_fp = regs[ARCH_REG_FP].kind == A64_CONSTANT && !regs[ARCH_REG_FP].offset;
    if (has_cleared_fp && !home_of(path, ARCH_REG_FP) && !home_of(path, A64_LINK))
        return FRAME_OUTERMOST;
    int32_t depth = depth_of(path, ARCH_REG_SP);
    int32_t fp_depth = depth_of(path, ARCH_REG_FP);
    if (depth < 0 && fp_depth <= 0)
        return FRAME_ADRIFT;
    struct frame_layout layout = {.cfa_reg = depth < 0 ? ARCH_REG_FP : ARCH_REG_SP,
                                  .cfa_offset = depth < 0 ? fp_depth : depth,
                                  .return_at = home_of(path, A64_LINK)};
    if (!layout.return_at) {
        if (!a64_is_first_value(regs[A64_LINK], A64_LINK))
            return FRAME_ADRIFT;
        layout.return_in_reg = true;
        layout.return_reg = A64_LINK;
    }
    for (size_t i = 0; i < ARCH_SAVED_COUNT; i++) {
        unsigned reg = arch_saved_regs[i];
        layout.saved_at[i] = home_of(path, reg);
        if (!layout.saved_at[i] && !a64_is_first_value(regs[reg], reg))
            layout.lost_regs |= (uint32_t)regs_bit(reg);
    }
    *analysis = (struct frame_analysis){
        .layout = layout, .sp_is_moved = depth < 0, .fp_to_cfa = fp_depth < 0 ? 0 : fp_depth};
    return FRAME_FOUND;
}

/* Nothing marks a function's start here, so none is looked for. */
enum frame_finding arch_analyse_frame(const struct code *code, uint64_t start, uint64_t end,
                                      uint64_t address, struct frame_analysis *analysis)
{
    if (!start)
        return FRAME_NOT_FOUND;
    struct explorer explorer = {
        .code = code, .start = start, .end = end, .goal = address - address % A64_BYTES};
    struct path entry = {.address = start};
    a64_values_init(&entry.values);
    explore_from(&explorer, entry);
    if (!explorer.found.address && explorer.body.address) {
        struct path block = {.address = start_of_unseen_block(&explorer),
                             .values = explorer.body.values};
        map_deinit(&explorer.seen);
        explore_from(&explorer, block);
    }
    map_deinit(&explorer.seen);
    vec_deinit(&explorer.pending);
    return explorer.found.address ? conclude(&explorer.found, analysis) : FRAME_NOT_FOUND;
}

/* Before version 15, clang describes a prologue only at its end, and an epilogue not at all. */
bool arch_cfi_may_lag(const struct code *code, uint64_t address)
{
    enum {
        LONGEST_PROLOGUE = 14 /* in instructions */
    };
    struct a64_instruction step;
    for (uint64_t back = 1; back <= LONGEST_PROLOGUE; back++) {
        if (!a64_decode(code, address - back * A64_BYTES, &step) || step.flow != A64_GOES_ON)
            return false;
        bool moves_sp = step.regs[0] == ARCH_REG_SP || (step.base == ARCH_REG_SP && step.base_step);
        if (moves_sp || (step.effect == A64_LOAD && step.regs[0] == ARCH_REG_FP))
            return true;
    }
    return false;
}

bool arch_is_entry_layout(const struct frame_layout *layout)
{
    return layout->cfa_reg == ARCH_REG_SP && !layout->cfa_offset && layout->return_in_reg &&
           layout->return_reg == A64_LINK;
}
