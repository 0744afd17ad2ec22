/* Any bytes as an ELF file and then registers and a stack, and walks from all over its code.
 * A walk that reuses outer frames, or only reads, must give what a fresh one does. */
#include "fuzz.h"
#include "image.h"

#include "unwind/outer_frames.h"

enum {
    STACK_WORDS = 96,
    TAIL_BYTES = 2 * (ARCH_REG_COUNT + STACK_WORDS),
    STACK = 0x10000000,
    WALKS = 48,
    SCATTER = 7919, /* a prime, so that the same bytes choose other code in each place */
    CALL_SEARCH_BYTES = 64,
    VARIED_WORDS = 16,
};

/* The first address from this one on that follows a call, if one is near. */
static uint64_t next_return_address(const struct code_region *region, uint64_t address)
{
    struct code code = elf_file_segment(unwind_table_file(region->table), address);
    for (uint64_t next = address; next < code.end && next - address < CALL_SEARCH_BYTES; next++)
        if (arch_follows_call(&code, next))
            return next;
    return address;
}

enum word_kind {
    WORD_IN_STACK,
    WORD_SMALL,
    WORD_IN_CODE,
    WORD_RETURN,
};

/* The second gives many whole stacks, and only the frames of those are reused. */
static const enum word_kind mixes[][4] = {{WORD_IN_STACK, WORD_SMALL, WORD_IN_CODE, WORD_IN_CODE},
                                          {WORD_IN_STACK, WORD_RETURN, WORD_RETURN, WORD_RETURN}};

/* Whole random words would hardly ever point anywhere, so two bytes choose each. */
static uint64_t chosen_word(const uint8_t *bytes, size_t place, const enum word_kind *mix,
                            const struct code_region *region)
{
    uint64_t number = (uint64_t)(bytes[0] >> 2) << 8 | bytes[1];
    uint64_t in_code = region->start + (number + place * SCATTER) % (region->end - region->start);
    switch (mix[bytes[0] & 3]) {
    case WORD_IN_STACK:
        return STACK + number % STACK_WORDS * 8;
    case WORD_SMALL:
        return number - 128;
    case WORD_IN_CODE:
        return in_code;
    default:
        return next_return_address(region, in_code);
    }
}

static const struct code_region *find_code(const void *context, uint64_t address)
{
    const struct code_region *region = context;
    return address >= region->start && address < region->end ? region : NULL;
}

static bool are_same(const struct walk *a, const struct walk *b)
{
    return a->end == b->end && a->last_sp == b->last_sp && a->wanted == b->wanted &&
           a->addresses.count == b->addresses.count &&
           memcmp(a->addresses.items, b->addresses.items,
                  a->addresses.count * sizeof *a->addresses.items) == 0;
}

struct walks {
    struct unwinder *unwinder;
    struct outer_frames outer;
    struct walk fresh, reusing;
};

static void walk_both_ways(struct walks *walks, struct unwind_input input, bool only_reads)
{
    struct unwind_input reusing = input;
    reusing.outer = &walks->outer;
    reusing.only_reads = only_reads;
    bool is_finished = unwind(walks->unwinder, &reusing, &walks->reusing);
    const struct walk *walk = &walks->fresh;
    unwind(walks->unwinder, &input, &walks->fresh);
    if (!walk->addresses.count || walk->addresses.count > UNWIND_MAX_FRAMES ||
        walk->addresses.items[0] != input.regs->value[ARCH_REG_PC])
        abort();
    if (is_finished ? !are_same(walk, &walks->reusing) : !only_reads)
        abort();
}

/* Walks again with each of the innermost words, and then the frame pointer, changed in turn. */
static void walk_variants(struct walks *walks, struct unwind_input input, uint64_t *words,
                          uint64_t *fp)
{
    for (size_t i = 0; i <= VARIED_WORDS; i++) {
        uint64_t *varied = i < VARIED_WORDS ? &words[i] : fp;
        uint64_t original = *varied;
        *varied = words[STACK_WORDS - 1 - i];
        walk_both_ways(walks, input, i % 2);
        *varied = original;
        walk_both_ways(walks, input, false);
    }
}

static void walk_everywhere(const struct code_region *region, const enum word_kind *mix,
                            const uint8_t *tail)
{
    struct regs regs = {0};
    uint64_t words[STACK_WORDS];
    for (unsigned reg = 0; reg < ARCH_REG_COUNT; reg++, tail += 2)
        if (tail[1])
            regs_set(&regs, reg, chosen_word(tail, reg, mix, region));
    for (size_t i = 0; i < STACK_WORDS; i++, tail += 2)
        words[i] = chosen_word(tail, i, mix, region);
    regs_set(&regs, ARCH_REG_SP, STACK);
    struct stack_copy stack = {
        .first = {.start = STACK, .size = sizeof words, .bytes = (const uint8_t *)words}};
    struct unwind_input input = {
        .regs = &regs, .stack = &stack, .find_code = find_code, .context = region};
    struct walks walks = {.unwinder = unwinder_create()};
    uint64_t first = regs.value[ARCH_REG_PC];
    uint64_t size = region->end - region->start;
    for (uint64_t i = 0; i < WALKS; i++) {
        uint64_t pc = region->start + (first + size / WALKS * i) % size;
        regs_set(&regs, ARCH_REG_PC, pc);
        walk_both_ways(&walks, input, i % 2);
        if (walks.fresh.end == WALK_ROOT && walks.fresh.addresses.count > 2)
            walk_variants(&walks, input, words, &regs.value[ARCH_REG_FP]);
    }
    vec_deinit(&walks.fresh.addresses);
    vec_deinit(&walks.reusing.addresses);
    outer_frames_deinit(&walks.outer);
    unwinder_destroy(walks.unwinder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < TAIL_BYTES)
        return 0;
    AUTO_CLOSE int fd = image_open(data, size - TAIL_BYTES);
    struct unwind_table *table = unwind_table_create(fd);
    GElf_Shdr text;
    if (table && elf_find_section(unwind_table_file(table)->elf, ".text", &text) && text.sh_size) {
        struct code_region region = {
            .start = text.sh_addr, .end = text.sh_addr + text.sh_size, .table = table};
        for (size_t i = 0; i < COUNT_OF(mixes); i++)
            walk_everywhere(&region, mixes[i], data + size - TAIL_BYTES);
    }
    unwind_table_destroy(table);
    return 0;
}
