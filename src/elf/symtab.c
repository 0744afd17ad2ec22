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

void symtab_add(struct symtab *table, const GElf_Sym *symbol, uint64_t address, const char *name)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    bool is_label = type == STT_NOTYPE && GELF_ST_BIND(symbol->st_info) != STB_LOCAL;
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && !is_label) || !name || !*name ||
        symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
        return;
    vec_push(&table->symbols,
             (struct symbol){address, address + symbol->st_size, name, name_rank(symbol, name)});
}

void symtab_add_without_fde(struct symtab *table, const struct elf_file *file,
                            struct fde_index *fdes)
{
    Elf *elf = file->elf;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(data, i, &symbol); i++)
            if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT &&
                !fde_index_find(fdes, file, symbol.st_value))
                symtab_add(table, &symbol, symbol.st_value,
                           elf_strptr(elf, header.sh_link, symbol.st_name));
    }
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
