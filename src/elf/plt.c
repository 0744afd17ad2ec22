#include "elf/plt.h"

static void fill(struct plt_table *table, const struct elf_file *file)
{
    static const char *const names[] = {ARCH_PLT_SECTIONS};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        GElf_Shdr header;
        if (!elf_find_section_header(file->elf, names[i], &header))
            continue;
        vec_push(&table->sections, (struct plt_section){.start = header.sh_addr,
                                                        .end = header.sh_addr + header.sh_size,
                                                        .entry_size = header.sh_entsize,
                                                        .alignment = header.sh_addralign});
    }
    vec_sort(&table->sections, compare_starts);
    table->filled = true;
}

static struct plt_stub relocation_target(Elf *elf, const GElf_Shdr *section, const GElf_Rela *entry)
{
    if (!GELF_R_SYM(entry->r_info))
        return (struct plt_stub){.resolver = (uint64_t)entry->r_addend};
    GElf_Sym symbol;
    return (struct plt_stub){.symbol = elf_relocation_symbol(elf, section, entry, &symbol)};
}

static struct plt_stub slot_target(Elf *elf, uint64_t slot, int64_t lazy_index)
{
    static const char *const names[] = {".rela.plt", ".rela.dyn"};
    size_t searched = slot ? COUNT_OF(names) : 1; /* a lazy index counts in the first alone */
    for (size_t i = 0; i < searched; i++) {
        GElf_Shdr header;
        Elf_Data *data = elf_getdata(elf_find_section(elf, names[i], &header), NULL);
        GElf_Rela entry;
        for (int index = 0; data && gelf_getrela(data, index, &entry); index++)
            if (slot ? entry.r_offset == slot : index == lazy_index)
                return relocation_target(elf, &header, &entry);
    }
    return (struct plt_stub){0};
}

struct code plt_entry(struct plt_table *table, const struct elf_file *file, uint64_t address)
{
    if (!table->filled)
        fill(table, file);
    const struct plt_section *section = vec_find_range(&table->sections, address);
    if (!section)
        return (struct code){0};
    struct code segment = elf_file_segment(file, section->start);
    struct code code = code_part(&segment, section->start, section->end);
    return arch_plt_stub(&code, section->entry_size, section->alignment, address);
}

bool plt_find(struct plt_table *table, const struct elf_file *file, uint64_t address,
              struct plt_stub *stub)
{
    struct code entry = plt_entry(table, file, address);
    *stub = (struct plt_stub){0};
    if (!entry.bytes)
        return !elf_file_has_code(file) && vec_find_range(&table->sections, address);
    int64_t lazy_index;
    uint64_t slot = arch_plt_slot(&entry, &lazy_index);
    *stub = slot_target(file->elf, slot, lazy_index);
    return true;
}

void plt_table_deinit(struct plt_table *table)
{
    vec_deinit(&table->sections);
}
