/* Any bytes as an ELF file and then registers and a stack, and walks from all over its code. */
#include "fuzz.h"
#include "image.h"

#include "unwind/table.h"
#include "unwind/unwind.h"

enum {
    STACK_WORDS = 96,
    TAIL_BYTES = 2 * (ARCH_REG_COUNT + STACK_WORDS),
    STACK = 0x10000000,
    WALKS = 48,
};

/* Whole random words would hardly ever point anywhere, so two bytes choose each. */
static uint64_t chosen_word(const uint8_t *bytes, const struct code_region *region)
{
    uint64_t number = (uint64_t)(bytes[0] >> 2) << 8 | bytes[1];
    switch (bytes[0] & 3) {
    case 0:
        return STACK + number % STACK_WORDS * 8;
    case 1:
        return number - 128;
    default:
        return region->start + number % (region->end - region->start);
    }
}

static const struct code_region *find_code(const void *context, uint64_t address)
{
    const struct code_region *region = context;
    return address >= region->start && address < region->end ? region : NULL;
}

static void walk_everywhere(const struct code_region *region, const uint8_t *tail)
{
    struct regs regs = {0};
    uint64_t words[STACK_WORDS];
    for (unsigned reg = 0; reg < ARCH_REG_COUNT; reg++, tail += 2)
        if (tail[1])
            regs_set(&regs, reg, chosen_word(tail, region));
    for (size_t i = 0; i < STACK_WORDS; i++, tail += 2)
        words[i] = chosen_word(tail, region);
    regs_set(&regs, ARCH_REG_SP, STACK);
    struct stack_copy stack = {
        .first = {.start = STACK, .size = sizeof words, .bytes = (const uint8_t *)words}};
    struct unwind_input input = {
        .regs = &regs, .stack = &stack, .find_code = find_code, .context = region};
    struct unwinder *unwinder = unwinder_create();
    struct walk walk = {0};
    uint64_t first = regs.value[ARCH_REG_PC];
    uint64_t size = region->end - region->start;
    for (uint64_t i = 0; i < WALKS; i++) {
        uint64_t pc = region->start + (first + size / WALKS * i) % size;
        regs_set(&regs, ARCH_REG_PC, pc);
        unwind(unwinder, &input, &walk);
        if (!walk.addresses.count || walk.addresses.count > UNWIND_MAX_FRAMES ||
            walk.addresses.items[0] != pc)
            abort();
    }
    vec_deinit(&walk.addresses);
    unwinder_destroy(unwinder);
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
        walk_everywhere(&region, data + size - TAIL_BYTES);
    }
    unwind_table_destroy(table);
    return 0;
}
