/* Works out a frame's layout from a function's machine code, by following every path from its
 * start and tracking what each instruction does to rsp and rbp. */
#include "arch/patch.h"
#include "arch/x86_64_decode.h"
#include "base/map.h"
#include "base/vec.h"

enum {
    MAX_INSTRUCTIONS = 20000,
    MAX_FRAME_SIZE = 1 << 28,
    FUNCTION_ALIGNMENT = 16,
    START_SEARCH_BYTES = 8192,
    LOST = 0, /* a depth that is not known */
};

struct path {
    uint64_t address;
    int32_t depth;    /* the CFA minus rsp */
    int32_t fp_depth; /* the CFA minus rbp */
    int32_t saved_at[ARCH_SAVED_COUNT];
    bool outermost;
    bool past_padding; /* may have run off the end, behind a call that never returns */
};

struct explorer {
    const struct code *code;
    uint64_t start, end, address;
    VEC(struct path) pending;
    struct map depths; /* at each address reached, plus one */
    struct path found, at_switch;
    bool depth_varies, breaks_convention;
    bool outermost_returns; /* so rbp is just another register to this code */
};

static int32_t *saved_slot(struct path *path, unsigned reg)
{
    for (size_t i = 0; i < ARCH_SAVED_COUNT; i++)
        if (x86_saved_regs[i] == reg)
            return &path->saved_at[i];
    return NULL;
}

static int32_t deeper(int32_t depth, int64_t bytes)
{
    int64_t sum = depth + bytes;
    return depth == LOST || sum <= 0 || sum > MAX_FRAME_SIZE ? LOST : (int32_t)sum;
}

static void save(struct path *path, unsigned reg, int32_t depth)
{
    int32_t *slot = saved_slot(path, reg);
    if (slot && !*slot)
        *slot = -depth;
}

static void pop(struct path *path, unsigned reg)
{
    int32_t *slot = saved_slot(path, reg);
    if (slot && *slot == -path->depth)
        *slot = 0;
    if (reg == X86_RBP)
        path->fp_depth = LOST;
    path->depth = deeper(path->depth, -8);
}

/* target = source + offset */
static void assign(struct path *path, unsigned target, unsigned source, int64_t offset)
{
    int32_t from = LOST;
    if (source == X86_RSP || source == X86_RBP)
        from = source == X86_RSP ? path->depth : path->fp_depth;
    if (target == X86_RSP)
        path->depth = deeper(from, -offset);
    else if (target == X86_RBP)
        path->fp_depth = deeper(from, -offset);
}

static void apply_arithmetic(struct path *path, const struct instruction *step)
{
    unsigned operation = x86_operation(step);
    if (step->in_memory || operation == X86_CMP)
        return;
    bool shifts = operation == X86_ADD || operation == X86_SUB;
    assign(path, step->base, shifts ? step->base : X86_NO_REG,
           operation == X86_ADD ? step->immediate : -step->immediate);
}

/* Go's epilogue reloads rbp from its slot, which shows that rsp is back, and where. */
static void see_load(struct path *path, const struct instruction *step)
{
    bool reloads_fp = step->wide && step->reg == X86_RBP && step->in_memory && !step->indexed &&
                      step->base == X86_RSP;
    if (reloads_fp && path->depth == LOST && path->fp_depth != LOST)
        path->depth = deeper(-path->saved_at[0], step->displacement);
}

static void apply(struct path *path, const struct instruction *step)
{
    unsigned plain_base = step->indexed ? X86_NO_REG : step->base;
    switch (step->opcode) {
    case 0x50 ... 0x57: /* push */
        path->depth = deeper(path->depth, 8);
        save(path, step->reg, path->depth);
        break;
    case 0x68:
    case 0x6a:
    case 0x9c:
    case 0xff: /* the other pushes */
        if (step->opcode != 0xff || x86_operation(step) == 6)
            path->depth = deeper(path->depth, 8);
        break;
    case 0x58 ... 0x5f:
        pop(path, step->reg);
        break;
    case 0x8f:
    case 0x9d:
        pop(path, X86_NO_REG);
        break;
    case 0xc9: /* leave */
        path->depth = path->fp_depth;
        pop(path, X86_RBP);
        break;
    case 0x81:
    case 0x83:
        apply_arithmetic(path, step);
        break;
    case 0x89: /* mov to r/m */
        if (!step->in_memory)
            assign(path, step->base, step->reg, 0);
        else if (step->wide && step->reg == X86_RBP && plain_base == X86_RSP)
            save(path, X86_RBP, deeper(path->depth, -(int64_t)step->displacement));
        break;
    case 0x8b: /* mov from r/m */
        see_load(path, step);
        assign(path, step->reg, step->in_memory ? X86_NO_REG : step->base, 0);
        break;
    case 0x8d: /* lea */
        assign(path, step->reg, plain_base, step->displacement);
        break;
    case 0x01:
    case 0x21:
    case 0x29:
    case 0x31: /* add, and, sub, xor */
        if (step->in_memory)
            break;
        /* Only the root of a stack may clear rbp without saving it. */
        path->outermost |= step->opcode == 0x31 && step->base == X86_RBP && step->reg == X86_RBP &&
                           !path->saved_at[0];
        assign(path, step->base, X86_NO_REG, 0);
        break;
    default:
        break;
    }
}

static bool is_padding(const struct code *code, uint64_t address)
{
    struct instruction step;
    return x86_decode(code, address, &step) && x86_is_padding(&step);
}

static void expect_convention(struct explorer *explorer, const struct path *path, bool holds)
{
    explorer->breaks_convention |= !holds && !path->past_padding;
}

/* Moves `path` past a step that has been applied. False where the path ends. */
static bool follow(struct explorer *explorer, struct path *path, const struct instruction *step)
{
    struct path taken = *path;
    taken.address = x86_target(step);
    path->address = step->end;
    bool is_aligned = path->depth == LOST ? path->fp_depth != LOST : path->depth % 16 == 0;
    switch (step->flow) {
    case X86_CALL:
    case X86_CALL_INDIRECT:
        expect_convention(explorer, path, is_aligned);
        path->past_padding |= is_padding(explorer->code, step->end);
        return true;
    case X86_RETURN:
        expect_convention(explorer, path, path->depth == 8);
        explorer->outermost_returns |= path->outermost && !path->past_padding;
        return false;
    case X86_JUMP_INDIRECT:
        if (path->depth > explorer->at_switch.depth)
            explorer->at_switch = *path;
        return false;
    case X86_JUMP:
        *path = taken;
        return true;
    case X86_BRANCH:
        vec_push(&explorer->pending, taken);
        return true;
    default:
        return step->flow != X86_TRAP;
    }
}

static void explore(struct explorer *explorer, struct path path)
{
    while (path.address >= explorer->start && path.address < explorer->end &&
           explorer->depths.count < MAX_INSTRUCTIONS) {
        uint64_t seen = map_get(&explorer->depths, path.address).number;
        if (seen) {
            explorer->depth_varies |= seen != (uint64_t)path.depth + 1 && !path.past_padding;
            return;
        }
        map_put_number(&explorer->depths, path.address, (uint64_t)path.depth + 1);
        struct instruction step;
        if (!x86_decode(explorer->code, path.address, &step)) {
            expect_convention(explorer, &path, false);
            return;
        }
        if (path.address <= explorer->address && explorer->address < step.end)
            explorer->found = path;
        apply(&path, &step);
        if (!follow(explorer, &path, &step))
            return;
    }
}

static enum frame_finding conclude(const struct explorer *explorer, const struct path *path,
                                   struct frame_analysis *analysis)
{
    if (!path->address)
        return FRAME_NOT_FOUND;
    if (path->outermost && !explorer->outermost_returns)
        return FRAME_OUTERMOST;
    if (path->depth == LOST && path->fp_depth == LOST)
        return FRAME_ADRIFT;
    /* A function whose depth varies keeps a frame pointer in all the parts where it does. */
    bool by_fp = path->depth == LOST || (explorer->depth_varies && path->fp_depth != LOST);
    if (!by_fp && explorer->depth_varies && path->depth > 8)
        return FRAME_NOT_FOUND;
    *analysis =
        (struct frame_analysis){.fp_to_cfa = path->fp_depth,
                                .sp_is_moved = path->depth == LOST,
                                .layout = {.cfa_reg = by_fp ? ARCH_REG_FP : ARCH_REG_SP,
                                           .cfa_offset = by_fp ? path->fp_depth : path->depth,
                                           .return_at = -8}};
    memcpy(analysis->layout.saved_at, path->saved_at, sizeof path->saved_at);
    return FRAME_FOUND;
}

static enum frame_finding explore_function(struct explorer explorer, bool start_is_known,
                                           struct frame_analysis *analysis)
{
    vec_push(&explorer.pending, (struct path){.address = explorer.start, .depth = 8});
    for (size_t next = 0; next < explorer.pending.count; next++)
        explore(&explorer, explorer.pending.items[next]);
    vec_deinit(&explorer.pending);
    map_deinit(&explorer.depths);
    if (!start_is_known && (explorer.breaks_convention || explorer.found.past_padding))
        return FRAME_NOT_FOUND;
    /* Code that no path reaches is a case of a switch, whose table cannot be followed. */
    bool is_case = !explorer.found.address && start_is_known;
    return conclude(&explorer, is_case ? &explorer.at_switch : &explorer.found, analysis);
}

/* A function comes after padding, or after a ret that happens to end at the boundary. */
static bool may_start_function(const struct code *code, uint64_t address)
{
    uint8_t before = address > code->start ? code->bytes[address - code->start - 1] : 0;
    return before == 0x00 || before == 0x90 || before == 0xcc || before == 0xc3;
}

enum frame_finding arch_analyse_frame(const struct code *code, uint64_t start, uint64_t end,
                                      uint64_t address, struct frame_analysis *analysis)
{
    struct explorer explorer = {.code = code, .start = start, .end = end, .address = address};
    if (start)
        return explore_function(explorer, true, analysis);
    explorer.end = code->end;
    for (uint64_t back = address % FUNCTION_ALIGNMENT;
         back < START_SEARCH_BYTES && back <= address - code->start; back += FUNCTION_ALIGNMENT) {
        explorer.start = address - back;
        if (!may_start_function(code, explorer.start))
            continue;
        enum frame_finding finding = explore_function(explorer, false, analysis);
        if (finding == FRAME_FOUND || finding == FRAME_OUTERMOST)
            return finding;
    }
    return FRAME_NOT_FOUND;
}

bool arch_is_entry_layout(const struct frame_layout *layout)
{
    return layout->cfa_reg == ARCH_REG_SP && !layout->return_in_reg &&
           layout->cfa_offset == -(int64_t)layout->return_at;
}
