/* The bytes of DWARF sections, however they are compressed. libelf knows zstd only from version
 * 0.189, and only if it was built with it. */
#pragma once

#include "elf/elf_file.h"

/* Owns unpacked bytes, and must outlive their use. A zeroed one is empty. */
struct unpacked_sections {
    VEC(void *) buffers;
    bool has_failed; /* a section is damaged, or compressed in an unknown way */
};

/* Unpacks the sections that names and lines need, in place, and hides other compressed ones. */
void sections_unpack(struct unpacked_sections *unpacked, Elf *elf);
void unpacked_sections_deinit(struct unpacked_sections *unpacked);

/* Whether a section is compressed with something other than zlib, which every libdw reads. */
bool sections_need_unpacking(Elf *elf);

struct bytes {
    const uint8_t *start;
    size_t size;
};

/* Empty if `section` is NULL. */
struct bytes section_bytes(Elf_Scn *section);
struct bytes section_bytes_named(Elf *elf, const char *name);

/* As much of that part as lies inside. */
struct bytes bytes_slice(struct bytes bytes, uint64_t offset, uint64_t size);

/* A number of up to 8 bytes; what lies past the end counts as zeros. */
uint64_t bytes_number(struct bytes bytes, uint64_t offset, size_t size);
