#include "symbols/sections.h"

#include <sys/mman.h>
#include <zstd.h>

#include "base/numbers.h"
#include "base/text.h"

enum {
    COMPRESSED_WITH_ZSTD = 2 /* ELFCOMPRESS_ZSTD, which elf.h has from glibc 2.37 */
};

static bool unpack_zstd(struct unpacked_sections *unpacked, struct section_cursor *cursor)
{
    GElf_Chdr packing;
    Elf_Data *data = elf_getdata(cursor->section, NULL);
    if (!data || !gelf_getchdr(cursor->section, &packing) ||
        packing.ch_type != COMPRESSED_WITH_ZSTD || packing.ch_size > UINT32_MAX)
        return false;
    struct bytes packed = bytes_slice(section_bytes(cursor->section), sizeof packing, UINT64_MAX);
    AUTO_FREE void *buffer = malloc(packing.ch_size); /* the size may be a lie */
    if (!buffer ||
        ZSTD_decompress(buffer, packing.ch_size, packed.start, packed.size) != packing.ch_size)
        return false;
    GElf_Shdr header = cursor->header;
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    gelf_update_shdr(cursor->section, &header);
    data->d_buf = buffer;
    data->d_size = packing.ch_size;
    data->d_type = ELF_T_BYTE;
    vec_push(&unpacked->buffers, TAKE(buffer));
    return true;
}

static void hide(struct section_cursor *cursor)
{
    cursor->header.sh_type = SHT_NOBITS;
    gelf_update_shdr(cursor->section, &cursor->header);
}

static void release_pages(char *start, size_t size)
{
    size_t page = (size_t)getpagesize();
    size_t skipped = -(uintptr_t)start % page;
    madvise(start + skipped, saturating_sub(size, skipped) / page * page, MADV_DONTNEED);
}

/* libdw would unpack every section as it opens a file, and leave the packed bytes in memory. */
void sections_unpack(struct unpacked_sections *unpacked, Elf *elf)
{
    static const char *const unused[] = {".debug_loc*", ".debug_mac*", ".debug_*pub*",
                                         ".debug_names", NULL};
    char *image = elf_rawfile(elf, NULL);
    for (struct section_cursor cursor = {.elf = elf}; image && section_cursor_next(&cursor);) {
        if (!(cursor.header.sh_flags & SHF_COMPRESSED))
            continue;
        if (any_matches(unused, section_cursor_name(&cursor))) {
            hide(&cursor);
        } else if (elf_compress(cursor.section, 0, 0) == 1 || unpack_zstd(unpacked, &cursor)) {
            release_pages(image + cursor.header.sh_offset, cursor.header.sh_size);
        } else {
            unpacked->has_failed = true;
            hide(&cursor);
        }
    }
}

void unpacked_sections_deinit(struct unpacked_sections *unpacked)
{
    vec_each(buffer, &unpacked->buffers)
        free(*buffer);
    vec_deinit(&unpacked->buffers);
}

bool sections_need_unpacking(Elf *elf)
{
    GElf_Chdr packing;
    for (struct section_cursor cursor = {.elf = elf}; section_cursor_next(&cursor);)
        if (gelf_getchdr(cursor.section, &packing) && packing.ch_type != ELFCOMPRESS_ZLIB)
            return true;
    return false;
}

struct bytes section_bytes(Elf_Scn *section)
{
    const Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? (struct bytes){data->d_buf, data->d_size} : (struct bytes){0};
}

struct bytes section_bytes_named(Elf *elf, const char *name)
{
    GElf_Shdr header;
    return section_bytes(elf_find_section(elf, name, &header));
}

struct bytes bytes_slice(struct bytes bytes, uint64_t offset, uint64_t size)
{
    if (offset >= bytes.size)
        return (struct bytes){0};
    return (struct bytes){bytes.start + offset, min_u64(size, bytes.size - offset)};
}

uint64_t bytes_number(struct bytes bytes, uint64_t offset, size_t size)
{
    struct bytes part = bytes_slice(bytes, offset, size);
    uint64_t number = 0;
    for (size_t i = 0; i < part.size; i++)
        number |= (uint64_t)part.start[i] << 8 * i;
    return number;
}
