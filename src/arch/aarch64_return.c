/* Works out a frame's layout from what the code does between an address and its return. */
#include "arch/aarch64_values.h"
#include "base/map.h"
#include "base/vec.h"

enum {
    MAX_INSTRUCTIONS = 8000,
    PLT_HEADER_PUSH_DISTANCE = 4 * A64_BYTES, /* before its jump */
};

struct way {
    uint64_t address;
    struct a64_values values;
};

struct search {
    const struct code_reader *reader;
    uint64_t function_end;
    VEC(struct way) ways; /* a queue, so that short ones come first */
    struct map seen;
};

static bool is_in_frame(struct a64_value value, struct a64_value cfa)
{
    bool is_below_stack = cfa.base == ARCH_REG_SP && value.offset < 0;
    return value.kind == A64_LOADED && value.base == cfa.base && value.offset < cfa.offset &&
           !is_below_stack;
}

/* False unless a return through `link` goes back to this frame's caller. A way that has run off the
 * end of its function finds a link that a call has overwritten. */
static bool conclude(const struct a64_values *values, struct a64_value link,
                     struct frame_layout *found)
{
    struct a64_value cfa = values->regs[ARCH_REG_SP];
    if (cfa.kind != A64_SUM || (cfa.base == ARCH_REG_SP && cfa.offset < 0))
        return false;
    struct frame_layout layout = {.cfa_reg = cfa.base, .cfa_offset = cfa.offset};
    if (cfa.base == A64_POINTER) {
        layout.cfa_is_indirect = true;
        layout.cfa_reg = values->pointer.base;
        layout.pointer_at = values->pointer.offset;
    }
    if (is_in_frame(link, cfa)) {
        layout.return_at = link.offset - cfa.offset;
    } else if (a64_is_first_value(link, link.base) && link.base <= A64_LINK) {
        layout.return_in_reg = true;
        layout.return_reg = link.base;
    } else {
        return false;
    }
    for (size_t i = 0; i < ARCH_SAVED_COUNT; i++) {
        struct a64_value value = values->regs[arch_saved_regs[i]];
        if (is_in_frame(value, cfa))
            layout.saved_at[i] = value.offset - cfa.offset;
        else if (!a64_is_first_value(value, arch_saved_regs[i]))
            layout.lost_regs |= (uint32_t)regs_bit(arch_saved_regs[i]);
    }
    *found = layout;
    return true;
}

/* A jump through a register is a switch, unless it is a stub's or the frame has been taken down. */
static bool conclude_at_jump(struct way *way, const struct code *code, struct frame_layout *layout)
{
    struct a64_value link = way->values.regs[A64_LINK];
    if (!a64_is_stub_jump(code, way->address))
        return link.kind == A64_LOADED && conclude(&way->values, link, layout);
    if (a64_word(code, way->address - PLT_HEADER_PUSH_DISTANCE) == A64_PLT_HEADER_PUSH)
        way->values.regs[ARCH_REG_SP].offset += 16; /* the loader takes that off */
    return conclude(&way->values, link, layout);
}

/* Goes as far as the next call or fork in the way. */
static bool follow(struct search *search, struct way way, struct frame_layout *layout)
{
    while (way.address && search->seen.count < MAX_INSTRUCTIONS &&
           !map_get(&search->seen, way.address).number) {
        map_put_number(&search->seen, way.address, 1);
        struct code code = search->reader->read(search->reader->context, way.address, A64_BYTES);
        struct a64_instruction step;
        if (!a64_decode(&code, way.address, &step) || step.flow == A64_TRAP)
            return false;
        if (step.flow == A64_RETURN)
            return conclude(&way.values, way.values.regs[step.base], layout);
        if (step.flow == A64_JUMP_INDIRECT)
            return conclude_at_jump(&way, &code, layout);
        a64_values_apply(&way.values, &step);
        way.address = step.flow == A64_JUMP ? step.target : way.address + A64_BYTES;
        if (step.flow == A64_GOES_ON || step.flow == A64_JUMP)
            continue;
        if (way.address != search->function_end)
            vec_push(&search->ways, way);
        if (step.flow != A64_BRANCH)
            return false;
        way.address = step.target;
    }
    return false;
}

bool arch_follow_to_return(const struct code_reader *reader, uint64_t address, bool is_after_call,
                           uint64_t function_end, struct frame_layout *layout)
{
    struct search search = {.reader = reader, .function_end = function_end};
    struct way first = {.address = address};
    a64_values_init(&first.values);
    if (is_after_call)
        a64_values_pass_call(&first.values);
    if (address != function_end)
        vec_push(&search.ways, first);
    bool is_found = false;
    for (size_t next = 0; next < search.ways.count && !is_found; next++)
        is_found = follow(&search, search.ways.items[next], layout);
    vec_deinit(&search.ways);
    map_deinit(&search.seen);
    return is_found;
}
