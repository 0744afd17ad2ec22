/* The first page of an ELF image, read from a file or from a process. It tells the image's layout
 * and which build it is, without the rest being opened. The bytes may be anything. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ELF_HEAD_SIZE = 4096
};

/* What is past the end of a short file is zero. */
union elf_head {
    Elf64_Ehdr header;
    uint8_t bytes[ELF_HEAD_SIZE];
};

/* False unless an ELF image of either class starts there. */
bool elf_head_read(union elf_head *head, int fd, uint64_t offset);
bool elf_head_is_valid(const union elf_head *head);

/* Gives the program header at *index or after it that has this type, and moves past it. Start at 0.
 * A 32-bit image has none. */
bool elf_head_next(const union elf_head *head, uint32_t type, size_t *index, Elf64_Phdr *segment);

/* A hash of the layout and the notes, which hold the build ID. It is the same in memory as in the
 * file, and is 0 for what is no ELF image. */
uint64_t elf_head_fingerprint(const union elf_head *head);
bool elf_head_has_build_id(const union elf_head *head);

/* Whether any of these bytes, counted from the image's start, are loaded. */
bool elf_head_loads(const union elf_head *head, uint64_t offset, uint64_t size);

/* The size of the image as a file, with its sections. */
uint64_t elf_head_file_size(const union elf_head *head);
