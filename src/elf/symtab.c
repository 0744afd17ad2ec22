#include "elf/symtab.h"

#include "base/numbers.h"

enum {
    RANK_SIZED = 1 << 20,
    RANK_EXPORTED = 1 << 16,
    RANK_UNDERSCORE = 1 << 10,
    MAX_UNSIZED_BYTES = 4096,
};

/* Of `read`, `__read` and `__GI___libc_read`, people know the first. */
static int name_rank(const GElf_Sym *symbol, const char *name)
{
    int underscores = (int)min_u64(strspn(name, "_"), 8);
    int length = (int)min_u64(strcspn(name, "@"), RANK_UNDERSCORE - 1);
    return (symbol->st_size ? RANK_SIZED : 0) +
           (GELF_ST_BIND(symbol->st_info) != STB_LOCAL ? RANK_EXPORTED : 0) +
           (10 - underscores) * RANK_UNDERSCORE - length;
}

static void add_defined(struct symtab *table, const GElf_Sym *symbol, uint64_t address,
                        const char *name)
{
    if (!name || !*name || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
        return;
    if (max_u64(symbol->st_size, MAX_UNSIZED_BYTES) > UINT64_MAX - address)
        return; /* its end would wrap round, and so seem to lie inside the code */
    bool is_alias =
        GELF_ST_BIND(symbol->st_info) == STB_WEAK || GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
    vec_push(&table->symbols, (struct symbol){.start = address,
                                              .end = address + symbol->st_size,
                                              .name = name,
                                              .rank = name_rank(symbol, name),
                                              .is_alias = is_alias});
}

void symtab_add(struct symtab *table, const GElf_Sym *symbol, uint64_t address, const char *name)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    bool is_label = type == STT_NOTYPE && GELF_ST_BIND(symbol->st_info) != STB_LOCAL;
    if (type == STT_FUNC || type == STT_GNU_IFUNC || is_label)
        add_defined(table, symbol, address, name);
}

void symtab_add_variable(struct symtab *table, const GElf_Sym *symbol, uint64_t address,
                         const char *name)
{
    if (GELF_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_size)
        add_defined(table, symbol, address, name);
}

bool symbol_cursor_next(struct symbol_cursor *cursor)
{
    while (!gelf_getsym(cursor->table, cursor->next, &cursor->symbol)) {
        if (!section_cursor_next(&cursor->sections))
            return false;
        GElf_Word type = cursor->sections.header.sh_type;
        bool is_table = type == SHT_SYMTAB || type == SHT_DYNSYM;
        cursor->table = is_table ? elf_getdata(cursor->sections.section, NULL) : NULL;
        cursor->next = 0;
    }
    cursor->next++;
    return true;
}

void symtab_add_current(struct symtab *table, const struct symbol_cursor *cursor)
{
    const GElf_Sym *symbol = &cursor->symbol;
    symtab_add(table, symbol, symbol->st_value,
               elf_strptr(cursor->sections.elf, cursor->sections.header.sh_link, symbol->st_name));
}

void symtab_add_without_fde(struct symtab *table, const struct elf_file *file,
                            struct fde_index *fdes)
{
    for (struct symbol_cursor cursor = {.sections.elf = file->elf}; symbol_cursor_next(&cursor);)
        if (GELF_ST_TYPE(cursor.symbol.st_info) != STT_OBJECT &&
            !fde_index_find(fdes, file, cursor.symbol.st_value))
            symtab_add_current(table, &cursor);
}

static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->rank != b->rank ? COMPARE(b->rank, a->rank) : strcmp(a->name, b->name);
}

void symtab_sort(struct symtab *table)
{
    vec_sort(&table->symbols, compare_symbols);
    size_t kept = 0;
    vec_each(symbol, &table->symbols) {
        struct symbol *last = kept ? &table->symbols.items[kept - 1] : NULL;
        bool is_inner_label = last && symbol_has_size(last) && symbol->end < last->end;
        if (last && (symbol->start == last->start || is_inner_label))
            continue;
        if (last && !symbol_has_size(last))
            last->end = min_u64(last->end, symbol->start);
        if (!symbol_has_size(symbol))
            symbol->end = symbol->start + MAX_UNSIZED_BYTES;
        table->symbols.items[kept++] = *symbol;
    }
    table->symbols.count = kept;
}

const struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
    return vec_find_range(&table->symbols, address);
}

bool symbol_has_size(const struct symbol *symbol)
{
    return symbol->rank >= RANK_SIZED;
}

void symtab_deinit(struct symtab *table)
{
    vec_deinit(&table->symbols);
}
