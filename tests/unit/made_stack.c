#include "made_stack.h"

#include "unit.h"

#include <fcntl.h>

#include "base/numbers.h"
#include "base/text.h"
#include "elf/symtab.h"

enum {
    RBX = 3,
    SIGNAL_FRAME_BYTES = 256,
};

static const char *const roots[] = {"root_return", "entry_return", "fiber_start", "exit_stub"};

static const struct function {
    const char *label; /* NULL for JIT code */
    enum {
        SAVES_RBX,
        COUNTS_FROM_RBX,
        COUNTS_FROM_FP
    } prologue;
    unsigned least_words, most_words; /* below the register that it saves */
} functions[] = {
    {"middle_return", SAVES_RBX},
    {"no_cfi_return", SAVES_RBX, 2, 2},
    {"fixed_frame_return", COUNTS_FROM_FP, 2, 2},
    {"varying_frame_return", COUNTS_FROM_FP, 0, 4},
    /* The rest are rare. */
    {"middle_no_call", SAVES_RBX},
    {"from_rbx_return", COUNTS_FROM_RBX, 0, 4},
    {"realigned_return", COUNTS_FROM_RBX, 0, 4},
    {NULL, COUNTS_FROM_FP, 0, 4},
};

static const char *const strays[] = {
    "leaf",          "expression",           "wrong_cfi_pushed", "return_in_rbx_return",
    "middle_return", "varying_frame_return", "root_return",      "no_cfi",
    "middle_popped"};

struct unwind_table *made_code_load(void)
{
    AUTO_CLOSE int fd = open(IMAGES "/eh_frame.so", O_RDONLY);
    struct unwind_table *table = unwind_table_create(fd);
    assert_non_null(table);
    return table;
}

uint64_t made_code_label(struct unwind_table *table, const char *label)
{
    Elf *elf = unwind_table_file(table)->elf;
    for (struct symbol_cursor cursor = {.sections.elf = elf}; symbol_cursor_next(&cursor);)
        if (text_equal(elf_strptr(elf, cursor.sections.header.sh_link, cursor.symbol.st_name),
                       label))
            return MADE_CODE + cursor.symbol.st_value;
    fail_msg("there is no label %s", label);
    return 0;
}

static uint64_t draw(struct made_thread *thread, uint64_t bound)
{
    return random_below(&thread->random, bound);
}

static void store(struct made_thread *thread, uint64_t address, uint64_t word)
{
    thread->words[(address - MADE_STACK) / 8] = word;
}

static void push(struct made_thread *thread, struct made_frame *frame, uint64_t word)
{
    frame->sp -= 8;
    store(thread, frame->sp, word);
}

static void interrupt(struct made_thread *thread, struct made_frame *frame)
{
    uint64_t sp = frame->sp - SIGNAL_FRAME_BYTES;
    store(thread, sp + arch_signal_frame_offset(ARCH_REG_PC), frame->pc);
    store(thread, sp + arch_signal_frame_offset(ARCH_REG_SP), frame->sp);
    store(thread, sp + arch_signal_frame_offset(ARCH_REG_FP), frame->fp);
    store(thread, sp + arch_signal_frame_offset(RBX), frame->rbx);
    frame->sp = sp;
    frame->pc = made_code_label(thread->table, "trampoline");
}

static void call(struct made_thread *thread)
{
    struct made_frame frame = thread->frames[thread->depth - 1];
    if (!draw(thread, 40))
        interrupt(thread, &frame);
    push(thread, &frame, frame.pc);
    const struct function *function =
        &functions[draw(thread, draw(thread, 8) ? 4 : COUNT_OF(functions))];
    push(thread, &frame, function->prologue == COUNTS_FROM_FP ? frame.fp : frame.rbx);
    if (function->prologue == COUNTS_FROM_FP)
        frame.fp = frame.sp;
    else
        frame.rbx = function->prologue == COUNTS_FROM_RBX ? frame.sp : draw(thread, 1000);
    frame.sp -= 8 * (function->least_words +
                     draw(thread, function->most_words - function->least_words + 1));
    frame.pc =
        function->label ? made_code_label(thread->table, function->label) : MADE_JIT_CODE + 9;
    thread->frames[thread->depth++] = frame;
}

static void move_on(struct made_thread *thread)
{
    thread->depth = saturating_sub(thread->depth, draw(thread, 5));
    if (!thread->depth)
        thread->frames[thread->depth++] = (struct made_frame){
            .pc = made_code_label(thread->table, roots[draw(thread, COUNT_OF(roots))]),
            .sp = MADE_STACK + 8 * MADE_STACK_WORDS};
    for (size_t calls = 1 + draw(thread, 3); calls && thread->depth < MADE_MOST_FRAMES; calls--)
        call(thread);
}

static uint64_t stray_code(struct made_thread *thread)
{
    return made_code_label(thread->table, strays[draw(thread, COUNT_OF(strays))]);
}

static uint64_t stray_word(struct made_thread *thread, const struct stack_window *window)
{
    if (draw(thread, 2))
        return window->start + 8 * draw(thread, window->size / 8);
    return draw(thread, 8) ? stray_code(thread) : 0;
}

static void maybe_damage(struct made_thread *thread, struct made_sample *sample)
{
    struct stack_window *window = &sample->stack.first;
    size_t index = draw(thread, window->size / 8);
    switch (draw(thread, 16)) {
    case 0:
    case 1:
        sample->words[index] = stray_word(thread, window);
        break;
    case 2:
        window->size = 8 * index;
        break;
    case 3:
        sample->regs.known &= ~regs_bit(draw(thread, 2) ? ARCH_REG_FP : RBX);
        break;
    case 4:
        regs_set(&sample->regs, draw(thread, 2) ? ARCH_REG_FP : RBX, stray_word(thread, window));
        break;
    case 5:
        regs_set(&sample->regs, ARCH_REG_PC, stray_code(thread));
        break;
    default:
        break;
    }
}

void made_thread_sample(struct made_thread *thread, struct made_sample *sample)
{
    move_on(thread);
    const struct made_frame *leaf = &thread->frames[thread->depth - 1];
    sample->regs = (struct regs){0};
    regs_set(&sample->regs, ARCH_REG_PC, leaf->pc);
    regs_set(&sample->regs, ARCH_REG_SP, leaf->sp);
    regs_set(&sample->regs, ARCH_REG_FP, leaf->fp);
    regs_set(&sample->regs, RBX, leaf->rbx);
    size_t first = (leaf->sp - MADE_STACK) / 8;
    size_t size = 8 * (MADE_STACK_WORDS - first);
    memcpy(sample->words, thread->words + first, size);
    sample->stack = (struct stack_copy){
        .first = {.start = leaf->sp, .size = size, .bytes = (const uint8_t *)sample->words}};
    maybe_damage(thread, sample);
}

void assert_same_walk(const struct walk *walk, const struct walk *expected)
{
    assert_int_equal(walk->end, expected->end);
    assert_int_equal(walk->addresses.count, expected->addresses.count);
    assert_memory_equal(walk->addresses.items, expected->addresses.items,
                        expected->addresses.count * sizeof *expected->addresses.items);
    assert_int_equal(walk->last_sp, expected->last_sp);
    assert_int_equal(walk->wanted, expected->wanted);
}
