#include "elf/fde_index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/map.h"
#include "base/numbers.h"

enum {
    FORMAT_MASK = 0x0f, /* of a pointer's encoding */
    BASE_MASK = 0x70,
};

static size_t encoded_size(uint8_t encoding)
{
    static const uint8_t sizes[8] = {
        [DW_EH_PE_absptr] = 8, [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    return sizes[encoding & 7];
}

/* `address` is where `bytes` are loaded. */
static uint64_t encoded_read(uint8_t encoding, const uint8_t *bytes, uint64_t address)
{
    size_t size = encoded_size(encoding);
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    if (encoding & DW_EH_PE_signed && size && size < 8 && value >> (8 * size - 1))
        value |= UINT64_MAX << 8 * size;
    return (encoding & BASE_MASK) == DW_EH_PE_pcrel ? value + address : value;
}

static uint8_t address_encoding(const Dwarf_CIE *cie)
{
    size_t at = 0;
    for (const char *letter = cie->augmentation; *letter && at < cie->augmentation_data_size;
         letter++) {
        if (*letter == 'R')
            return cie->augmentation_data[at];
        if (*letter == 'P')
            at += 1 + encoded_size(cie->augmentation_data[at]);
        if (*letter == 'L')
            at++;
    }
    return DW_EH_PE_absptr;
}

/* Section headers may be stripped; then the header that the loader uses points the way. */
static uint64_t find_eh_frame(const struct elf_file *file, uint64_t *size)
{
    GElf_Shdr section;
    if (elf_find_section(file->elf, ".eh_frame", &section)) {
        *size = section.sh_size;
        return section.sh_addr;
    }
    *size = UINT64_MAX;
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
        struct code code = elf_file_segment(file, header.p_vaddr);
        if (header.p_type != PT_GNU_EH_FRAME || saturating_sub(code.end, header.p_vaddr) < 12)
            continue;
        const uint8_t *bytes = code.bytes + (header.p_vaddr - code.start);
        return encoded_read(bytes[1], bytes + 4, header.p_vaddr + 4);
    }
    return 0;
}

static void fill(struct fde_index *index, const struct elf_file *file)
{
    uint64_t size;
    uint64_t address = find_eh_frame(file, &size);
    struct code code = elf_file_segment(file, address);
    if (!address || !code.bytes)
        return;
    const uint8_t *bytes = code.bytes + (address - code.start);
    Elf_Data data = {.d_buf = (void *)bytes, .d_size = min_u64(size, code.end - address)};
    struct map encodings = {0};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next;
         dwarf_next_cfi(file->bytes, &data, true, at, &next, &entry) == 0 && next > at; at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            /* A map holds no 0, but gives it for a missing key; and that is DW_EH_PE_absptr. */
            uint8_t encoding = address_encoding(&entry.cie);
            if (encoding != DW_EH_PE_absptr)
                map_put_number(&encodings, at, encoding);
            continue;
        }
        uint8_t encoding = (uint8_t)map_get(&encodings, entry.fde.CIE_pointer).number;
        const uint8_t *field = entry.fde.start;
        if (entry.fde.end - field < 2 * (ptrdiff_t)encoded_size(encoding))
            continue;
        uint64_t start = encoded_read(encoding, field, address + (uint64_t)(field - bytes));
        uint64_t length = encoded_read(encoding & FORMAT_MASK, field + encoded_size(encoding), 0);
        if (length)
            vec_push(
                &index->ranges,
                (struct fde_range){.start = start, .end = start + length, .entry = address + at});
    }
    map_deinit(&encodings);
    vec_sort(&index->ranges, compare_starts);
}

const struct fde_range *fde_index_floor(struct fde_index *index, const struct elf_file *file,
                                        uint64_t address)
{
    if (!index->filled)
        fill(index, file);
    index->filled = true;
    return vec_floor(&index->ranges, address);
}

const struct fde_range *fde_index_find(struct fde_index *index, const struct elf_file *file,
                                       uint64_t address)
{
    const struct fde_range *range = fde_index_floor(index, file, address);
    return range && address < range->end ? range : NULL;
}

void fde_index_deinit(struct fde_index *index)
{
    vec_deinit(&index->ranges);
}
