/* An ELF file mapped into memory. It holds no descriptor, and serves one thread. */
#pragma once

#include <gelf.h>

#include "arch/arch.h"
#include "base/vec.h"

struct elf_segment {
    uint64_t start, end; /* the addresses that the file has bytes for */
    uint64_t offset;
    bool executable;
};

struct elf_file {
    Elf *elf;
    const uint8_t *bytes;
    size_t size;
    uint64_t fingerprint; /* of its head, when it was opened */
    uint64_t entry;
    uint64_t memory_end; /* of all that is loaded, with .bss */
    bool is_go;
    bool is_runnable; /* it names a loader, or is linked for a fixed address */
    VEC(struct elf_segment) segments;
};

/* ELFCLASS32 or ELFCLASS64; or ELFCLASSNONE if `fd` cannot be read, or is no ELF file. */
int elf_class_of(int fd);

/* False unless `fd` is an ELF file for this architecture. `fd` is not kept. */
bool elf_file_init(struct elf_file *file, int fd);
void elf_file_deinit(struct elf_file *file);

/* The same for a file of any 64-bit, little-endian CPU. One for another CPU has no segments, and
 * neither has a debug file without code. */
bool elf_file_init_for_names(struct elf_file *file, int fd);

static inline bool elf_file_has_code(const struct elf_file *file)
{
    return file->segments.count;
}

/* False once the file has been cut short, or overwritten with another build. */
bool elf_file_is_intact(const struct elf_file *file);

/* The loaded bytes of the segment that holds `address`; an empty range if none does. */
struct code elf_file_segment(const struct elf_file *file, uint64_t address);

/* The address that the code at a page-aligned file offset was linked for. */
bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t size,
                         uint64_t *address);

/* The build ID in hexadecimal, to be freed; "" if there is none. */
char *elf_build_id(Elf *elf);
char *build_id_text(const void *bytes, size_t size);

/* Goes through the sections that have bytes in the file. Set `elf`, and zero the rest. */
struct section_cursor {
    Elf *elf;
    Elf_Scn *section;
    GElf_Shdr header;
};

/* False after the last. */
bool section_cursor_next(struct section_cursor *cursor);
const char *section_cursor_name(const struct section_cursor *cursor);

/* The section with that name and with bytes in the file, or NULL. */
Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header);

/* This also finds a section whose bytes a debug file has left out. */
bool elf_find_section_header(Elf *elf, const char *name, GElf_Shdr *header);

/* The name of the symbol that a relocation in `section` refers to, or NULL. */
const char *elf_relocation_symbol(Elf *elf, const GElf_Shdr *section, const GElf_Rela *relocation,
                                  GElf_Sym *symbol);

/* From now on, reading a mapped file that was cut short meanwhile gives zeros, not SIGBUS. */
void elf_survive_truncation(void);
