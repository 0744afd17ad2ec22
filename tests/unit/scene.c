#include "scene.h"

#include <fcntl.h>

#include "base/text.h"
#include "elf/symtab.h"

struct scene scene;

void load(const char *image)
{
    AUTO_FREE char *path = easprintf("%s/%s.so", IMAGES, image);
    AUTO_CLOSE int fd = open(path, O_RDONLY);
    unwind_table_destroy(scene.regions[0].table);
    scene.regions[0].table = unwind_table_create(fd);
    assert_non_null(scene.regions[0].table);
}

int set_up(void **state __attribute__((unused)))
{
    static const uint64_t starts[] = {BIAS, JIT_CODE, UNREADABLE_CODE};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        scene.regions[i] = (struct code_region){.start = starts[i],
                                                .end = starts[i] + REGION_BYTES,
                                                .bias = starts[i],
                                                .is_jit = starts[i] == JIT_CODE};
    load("eh_frame");
    return 0;
}

int tear_down(void **state __attribute__((unused)))
{
    unwind_table_destroy(scene.regions[0].table);
    jit_code_deinit(&scene.jit);
    vec_deinit(&scene.walk.addresses);
    memset(&scene, 0, sizeof scene);
    return 0;
}

uint64_t at(const char *label)
{
    Elf *elf = unwind_table_file(scene.regions[0].table)->elf;
    for (struct symbol_cursor cursor = {.sections.elf = elf}; symbol_cursor_next(&cursor);)
        if (text_equal(elf_strptr(elf, cursor.sections.header.sh_link, cursor.symbol.st_name),
                       label))
            return BIAS + cursor.symbol.st_value;
    fail_msg("there is no label %s", label);
    return 0;
}

uint64_t call_before(const char *label)
{
    return at(label) - 1;
}

const struct rule *rule_at(const char *label, enum rule_use use)
{
    return unwind_table_rule(scene.regions[0].table, at(label) - BIAS, use);
}

void stop_at(uint64_t pc, const uint64_t *words, size_t count)
{
    memmove(scene.words, words, count * sizeof *words);
    scene.stack = (struct stack_copy){
        .first = {.start = STACK, .size = 8 * count, .bytes = (const uint8_t *)scene.words}};
    scene.regs = (struct regs){0};
    regs_set(&scene.regs, ARCH_REG_PC, pc);
    regs_set(&scene.regs, ARCH_REG_SP, STACK);
}

static const struct code_region *find_code(const void *context, uint64_t address)
{
    const struct code_region *regions = context;
    for (size_t i = 0; i < COUNT_OF(scene.regions); i++)
        if (address >= regions[i].start && address < regions[i].end)
            return &regions[i];
    return NULL;
}

void take_walk(void)
{
    struct unwind_input input = {.regs = &scene.regs,
                                 .stack = &scene.stack,
                                 .find_code = find_code,
                                 .context = scene.regions,
                                 .guide = scene.guide,
                                 .outer = scene.outer,
                                 .jit = scene.jit.read ? &scene.jit : NULL};
    struct unwinder *unwinder = unwinder_create();
    unwind(unwinder, &input, &scene.walk);
    unwinder_destroy(unwinder);
}
