#include "symbols/kallsyms.h"

#include "base/text.h"

enum {
    LINES_TO_TRY = 64, /* the first few are at 0 in any case, in older kernels */
    /* Code that was loaded after the table was read can lie anywhere past a module's last symbol.
     */
    MOST_LAST_FUNCTION_BYTES = 4096,
};

bool kallsyms_shows_addresses(void)
{
    AUTO_FCLOSE FILE *file = fopen("/proc/kallsyms", "re");
    char line[1024];
    for (int i = 0; file && i < LINES_TO_TRY && fgets(line, sizeof line, file); i++)
        if (strtoull(line, NULL, 16))
            return true;
    return false;
}

static uint32_t add_name(struct kallsyms *table, const char *name, size_t length)
{
    size_t place = table->names.count;
    vec_append(&table->names, name, length);
    vec_push(&table->names, '\0');
    return (uint32_t)place;
}

/* A line is an address, a type, a name, and for a module its name in brackets. */
static void add_line(struct kallsyms *table, const char *line)
{
    char *at;
    struct kallsym symbol = {.start = strtoull(line, &at, 16)};
    if (!symbol.start || strlen(at) < strlen(" t x"))
        return;
    const char *name = at + strlen(" t ");
    if (text_starts_with(name, "__pfx_")) /* the padding before a function */
        return;
    const struct kallsym *last = table->symbols.count ? vec_last(&table->symbols) : NULL;
    const char *bracket = strchr(name, '[');
    size_t length = bracket ? strcspn(bracket + 1, "]") : 0;
    const char *last_module = table->names.items + (last ? last->module : 0);
    if (last && length && strlen(last_module) == length &&
        memcmp(last_module, bracket + 1, length) == 0)
        symbol.module = last->module;
    else if (length)
        symbol.module = add_name(table, bracket + 1, length);
    bool is_end_mark = text_starts_with(name, "_etext") || text_starts_with(name, "_einittext");
    if (strchr("tTwW", at[1]) && !is_end_mark)
        symbol.name = add_name(table, name, strcspn(name, "\t\n"));
    vec_push(&table->symbols, symbol);
}

/* Of the names that share an address, the kernel lists the best first. That one is to come last. */
static int compare_symbols(const void *left, const void *right)
{
    const struct kallsym *a = left;
    const struct kallsym *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->name && b->name ? COMPARE(b->name, a->name) : COMPARE(a->name, b->name);
}

void kallsyms_read(struct kallsyms *table, FILE *file)
{
    add_name(table, "", 0);
    for (char line[1024]; file && fgets(line, sizeof line, file);)
        add_line(table, line);
    vec_sort(&table->symbols, compare_symbols);
}

void kallsyms_deinit(struct kallsyms *table)
{
    vec_deinit(&table->symbols);
    vec_deinit(&table->names);
}

struct kernel_symbol kallsyms_find(const struct kallsyms *table, uint64_t address)
{
    const struct kallsym *symbol = vec_floor(&table->symbols, address);
    if (!symbol || !symbol->name)
        return (struct kernel_symbol){.module = ""};
    bool is_last = symbol == vec_last(&table->symbols) || symbol[1].module != symbol->module;
    if (is_last && address - symbol->start > MOST_LAST_FUNCTION_BYTES)
        return (struct kernel_symbol){.module = ""};
    const char *module = table->names.items + symbol->module;
    /* BPF programs come and go, and take each other's places. */
    const char *name =
        text_equal(module, "bpf") ? "[BPF program]" : table->names.items + symbol->name;
    return (struct kernel_symbol){name, module};
}
