#include "elf/elf_head.h"

#include <string.h>

#include "base/intern.h"
#include "base/numbers.h"

bool elf_head_read(union elf_head *head, int fd, uint64_t offset)
{
    memset(head, 0, sizeof *head);
    return pread(fd, head, sizeof *head, (off_t)offset) > 0 && elf_head_is_valid(head);
}

bool elf_head_is_valid(const union elf_head *head)
{
    return memcmp(head->bytes, ELFMAG, SELFMAG) == 0;
}

static bool holds(uint64_t offset, uint64_t size)
{
    return offset <= ELF_HEAD_SIZE && size <= ELF_HEAD_SIZE - offset;
}

bool elf_head_next(const union elf_head *head, uint32_t type, size_t *index, Elf64_Phdr *segment)
{
    const Elf64_Ehdr *header = &head->header;
    if (header->e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    while (*index < header->e_phnum && holds(header->e_phoff, (*index + 1) * sizeof *segment)) {
        memcpy(segment, head->bytes + header->e_phoff + *index * sizeof *segment, sizeof *segment);
        ++*index;
        if (segment->p_type == type)
            return true;
    }
    return false;
}

uint64_t elf_head_fingerprint(const union elf_head *head)
{
    if (!elf_head_is_valid(head))
        return 0;
    uint64_t hash = head->header.e_entry;
    Elf64_Phdr segment;
    for (size_t i = 0; elf_head_next(head, PT_LOAD, &i, &segment);)
        hash = hash * 31 + hash_bytes(&segment, sizeof segment);
    for (size_t i = 0; elf_head_next(head, PT_NOTE, &i, &segment);)
        if (holds(segment.p_offset, segment.p_filesz))
            hash = hash * 31 + hash_bytes(head->bytes + segment.p_offset, segment.p_filesz);
    return hash ? hash : 1;
}

bool elf_head_has_build_id(const union elf_head *head)
{
    const struct {
        Elf64_Word type;
        char owner[sizeof ELF_NOTE_GNU];
    } label = {NT_GNU_BUILD_ID, ELF_NOTE_GNU};
    Elf64_Phdr notes;
    for (size_t i = 0; elf_head_next(head, PT_NOTE, &i, &notes);)
        if (holds(notes.p_offset, notes.p_filesz) &&
            memmem(head->bytes + notes.p_offset, notes.p_filesz, &label, sizeof label))
            return true;
    return false;
}

bool elf_head_loads(const union elf_head *head, uint64_t offset, uint64_t size)
{
    Elf64_Phdr segment;
    for (size_t i = 0; elf_head_next(head, PT_LOAD, &i, &segment);)
        if (segment.p_offset < offset + size && offset < segment.p_offset + segment.p_filesz)
            return true;
    return false;
}

uint64_t elf_head_file_size(const union elf_head *head)
{
    const Elf64_Ehdr *header = &head->header;
    uint64_t size = header->e_shoff + (uint64_t)header->e_shnum * header->e_shentsize;
    Elf64_Phdr segment;
    for (size_t i = 0; elf_head_next(head, PT_LOAD, &i, &segment);)
        size = max_u64(size, segment.p_offset + segment.p_filesz);
    return size;
}
