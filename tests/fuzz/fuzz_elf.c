/* Any bytes as an ELF file: its tables, and the survey that comes before patching it. */
#include "fuzz.h"
#include "image.h"

#include "base/numbers.h"
#include "elf/imports.h"
#include "tracing/survey.h"

enum {
    MOST_FUNCTIONS = 40
};

/* The file is mapped, so ASan would not see a read past its end. */
static void check_segments(const struct elf_file *file)
{
    vec_each(segment, &file->segments) {
        uint64_t size = segment->end - segment->start;
        uint64_t address;
        if (segment->offset > file->size || size > file->size - segment->offset ||
            !elf_file_address_of(file, segment->offset, size, &address))
            abort();
    }
}

static void check_symbols(const struct symtab *symbols)
{
    vec_each(symbol, &symbols->symbols)
        if (!*symbol->name || symbol->end <= symbol->start ||
            symtab_find(symbols, symbol->start) != symbol)
            abort();
}

static void survey_segment(const struct elf_file *file, const struct symtab *symbols,
                           struct code text)
{
    struct survey survey = {.file = file, .symbols = symbols, .text = text};
    survey_init(&survey);
    for (size_t i = 0; i < min_u64(symbols->symbols.count, MOST_FUNCTIONS); i++) {
        const struct symbol *symbol = &symbols->symbols.items[i];
        if (symbol->start < text.start || symbol->end > text.end)
            continue;
        struct function_shape shape = survey_function(&survey, symbol);
        struct entry_patch patch;
        if (!arch_plan_patch(&text, symbol->start, symbol->end, &patch))
            survey_entry(&survey, &patch, &shape);
    }
    survey_deinit(&survey);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = image_open(data, size);
    CLEANUP(elf_file_deinit) struct elf_file file = {0};
    if (!elf_file_init(&file, fd))
        return 0;
    if (elf_class_of(fd) != ELFCLASS64)
        abort();
    check_segments(&file);
    free(elf_build_id(file.elf));
    elf_ptrace_use(file.elf);
    elf_may_start_tasks(file.elf);

    CLEANUP(fde_index_deinit) struct fde_index fdes = {0};
    CLEANUP(symtab_deinit) struct symtab symbols = {0};
    symtab_add_without_fde(&symbols, &file, &fdes);
    for (struct symbol_cursor cursor = {.sections.elf = file.elf}; symbol_cursor_next(&cursor);)
        symtab_add_current(&symbols, &cursor);
    symtab_add_go(&symbols, &file);
    symtab_sort(&symbols);
    check_symbols(&symbols);

    CLEANUP(plt_table_deinit) struct plt_table plt = {0};
    plt_entry(&plt, &file, 0);
    vec_each(section, &plt.sections) {
        plt_find(&plt, &file, section->start, &(struct plt_stub){0});
        plt_find(&plt, &file, section->end - 1, &(struct plt_stub){0});
    }
    vec_each(segment, &file.segments)
        if (segment->executable)
            survey_segment(&file, &symbols, elf_file_segment(&file, segment->start));
    return 0;
}
