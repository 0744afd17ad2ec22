/* Reads the start and name of each function from .gopclntab. */
#include "base/numbers.h"
#include "elf/symtab.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

struct go_header {
    uint32_t magic, sizes;
    uint64_t function_count, file_count, text_start;
    uint64_t names_at, units_at, files_at, programs_at, functions_at;
};

/* 0 past the end. */
static uint32_t word_at(const Elf_Data *data, uint64_t at)
{
    uint32_t word = 0;
    if (saturating_sub(data->d_size, at) >= sizeof word)
        memcpy(&word, (const char *)data->d_buf + at, sizeof word);
    return word;
}

static const Elf_Data *find_table(const struct elf_file *file, struct go_header *header)
{
    GElf_Shdr section;
    if (!file->is_go || elf_find_section(file->elf, ".symtab", &section))
        return NULL;
    Elf_Scn *found = elf_find_section(file->elf, ".gopclntab", &section);
    if (!found)
        found = elf_find_section(file->elf, ".data.rel.ro.gopclntab", &section);
    const Elf_Data *data = elf_getdata(found, NULL);
    if (!data || data->d_size < sizeof *header)
        return NULL;
    memcpy(header, data->d_buf, sizeof *header);
    /* The start is left to a relocation in some position-independent programs. It is that of .text
     * only if Go's own linker made the file, and that one writes no .eh_frame. */
    if (!header->text_start && !elf_find_section(file->elf, ".eh_frame", &section) &&
        elf_find_section(file->elf, ".text", &section))
        header->text_start = section.sh_addr;
    bool is_known = header->magic == MAGIC_GO_1_18 || header->magic == MAGIC_GO_1_20;
    return is_known && header->text_start ? data : NULL;
}

void symtab_add_go(struct symtab *table, const struct elf_file *file)
{
    struct go_header header;
    const Elf_Data *data = find_table(file, &header);
    for (uint64_t i = 0; data && i < min_u64(header.function_count, data->d_size / 8); i++) {
        /* An entry is two words: the function's start, and the offset of its record. The second
         * word of that record is the offset of the name. */
        uint64_t entry_at = header.functions_at + 8 * i;
        uint64_t record_at = header.functions_at + word_at(data, entry_at + 4);
        uint64_t name_at = header.names_at + word_at(data, record_at + 4);
        if (name_at >= data->d_size ||
            !memchr((const char *)data->d_buf + name_at, '\0', data->d_size - name_at))
            return;
        GElf_Sym symbol = {
            .st_info = GELF_ST_INFO(STB_GLOBAL, STT_FUNC),
            .st_shndx = 1,
            .st_size = saturating_sub(word_at(data, entry_at + 8), word_at(data, entry_at))};
        symtab_add(table, &symbol, header.text_start + word_at(data, entry_at),
                   (const char *)data->d_buf + name_at);
    }
}
