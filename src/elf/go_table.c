#include "elf/go_table.h"

#include "base/numbers.h"

enum {
    SIZES_OF_64_BITS = 8 << 24 /* in the header's second word, which has the size of a pointer */
};

/* Offsets in the runtime's `moduledata`. */
enum {
    NAMES_AT = 8,
    TEXT_AT = 22 * 8,
    OLD_FUNCTION_DATA_AT = 38 * 8,
    FUNCTION_DATA_AT = 40 * 8,
};

uint32_t go_word(const struct code *bytes, uint64_t at)
{
    uint32_t word = 0;
    if (saturating_sub(bytes->end - bytes->start, at) >= sizeof word)
        memcpy(&word, bytes->bytes + at, sizeof word);
    return word;
}

const char *go_string(const struct go_table *table, uint64_t at)
{
    uint64_t size = table->bytes.end - table->bytes.start;
    bool is_whole = at < size && memchr(table->bytes.bytes + at, '\0', size - at);
    return is_whole ? (const char *)table->bytes.bytes + at : NULL;
}

/* From an address to the end of its segment. */
static struct code bytes_from(const struct elf_file *file, uint64_t address)
{
    struct code segment = elf_file_segment(file, address);
    if (!segment.bytes)
        return segment;
    return (struct code){segment.bytes + (address - segment.start), address, segment.end};
}

static Elf_Data *relocations_of(const struct elf_file *file)
{
    GElf_Shdr header;
    return elf_getdata(elf_find_section(file->elf, ".rela.dyn", &header)
                           ?: elf_find_section(file->elf, ".rela", &header),
                       NULL);
}

/* Some linkers leave a pointer 0, and give its value only in its relocation. */
static uint64_t pointer_at(const struct elf_file *file, uint64_t address)
{
    struct code bytes = bytes_from(file, address);
    uint64_t pointer = 0;
    if (bytes.end - bytes.start >= sizeof pointer)
        memcpy(&pointer, bytes.bytes, sizeof pointer);
    Elf_Data *relocations = pointer ? NULL : relocations_of(file);
    GElf_Rela entry;
    for (int i = 0; gelf_getrela(relocations, i, &entry); i++)
        if (entry.r_offset == address)
            return (uint64_t)entry.r_addend;
    return pointer;
}

/* It begins with pointers to the table and to its names. 0 if it is not found. */
static uint64_t find_module_data(const struct elf_file *file, uint64_t table, uint64_t names)
{
    Elf_Data *relocations = relocations_of(file);
    GElf_Rela entry;
    for (int i = 0; gelf_getrela(relocations, i, &entry); i++)
        if ((uint64_t)entry.r_addend == table &&
            pointer_at(file, entry.r_offset + NAMES_AT) == names)
            return entry.r_offset;
    const uint64_t start[] = {table, names};
    for (size_t i = file->segments.count; i-- > 0;) { /* data comes last */
        const struct elf_segment *segment = &file->segments.items[i];
        const uint8_t *bytes = file->bytes + segment->offset;
        const uint8_t *found = memmem(bytes, segment->end - segment->start, start, sizeof start);
        if (found)
            return segment->start + (uint64_t)(found - bytes);
    }
    return 0;
}

static bool read_table(const struct elf_file *file, uint64_t address, struct go_table *table)
{
    struct go_header *header = &table->header;
    table->bytes = bytes_from(file, address);
    uint64_t size = table->bytes.end - table->bytes.start;
    if (size < sizeof *header)
        return false;
    memcpy(header, table->bytes.bytes, sizeof *header);
    if ((header->magic != MAGIC_GO_1_18 && header->magic != MAGIC_GO_1_20) ||
        (header->sizes & 0xff00ffff) != SIZES_OF_64_BITS || header->names_at >= size ||
        header->function_count > saturating_sub(size, header->functions_at) / 8)
        return false;
    uint64_t module_data = find_module_data(file, address, address + header->names_at);
    if (!module_data)
        return false;
    /* The header's own copy is 0 from Go 1.26. */
    header->text_start = pointer_at(file, module_data + TEXT_AT);
    uint64_t data_at = header->magic == MAGIC_GO_1_18 ? OLD_FUNCTION_DATA_AT : FUNCTION_DATA_AT;
    table->function_data = bytes_from(file, pointer_at(file, module_data + data_at));
    return header->text_start;
}

/* An external linker may merge the table into another section, so it is known by its header. */
struct go_table go_table_find(const struct elf_file *file)
{
    static const char *const names[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    struct go_table table;
    for (size_t i = 0; file->is_go && i < COUNT_OF(names); i++) {
        GElf_Shdr section;
        if (!elf_find_section(file->elf, names[i], &section))
            continue;
        for (uint64_t at = 0; at < min_u64(section.sh_size, file->size); at += 8)
            if (read_table(file, section.sh_addr + at, &table))
                return table;
    }
    return (struct go_table){0};
}

static void add_functions(struct symtab *symbols, const struct go_table *table)
{
    const struct go_header *header = &table->header;
    for (uint64_t i = 0; i < header->function_count; i++) {
        /* An entry is two words: the function's start, and the offset of its record. The second
         * word of that record is the offset of the name. */
        uint64_t entry_at = header->functions_at + 8 * i;
        uint64_t record_at = header->functions_at + go_word(&table->bytes, entry_at + 4);
        uint32_t start = go_word(&table->bytes, entry_at);
        GElf_Sym symbol = {.st_info = GELF_ST_INFO(STB_GLOBAL, STT_FUNC),
                           .st_shndx = 1,
                           .st_size = saturating_sub(go_word(&table->bytes, entry_at + 8), start)};
        symtab_add(symbols, &symbol, header->text_start + start,
                   go_string(table, header->names_at + go_word(&table->bytes, record_at + 4)));
    }
}

void symtab_add_go(struct symtab *table, const struct elf_file *file)
{
    GElf_Shdr section;
    if (!file->is_go || elf_find_section(file->elf, ".symtab", &section))
        return;
    struct go_table go = go_table_find(file);
    add_functions(table, &go);
}
