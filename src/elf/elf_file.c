#include "elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/numbers.h"
#include "base/text.h"
#include "elf/elf_head.h"

int elf_class_of(int fd)
{
    uint8_t ident[EI_CLASS + 1];
    if (pread(fd, ident, sizeof ident, 0) != sizeof ident || memcmp(ident, ELFMAG, SELFMAG) != 0)
        return ELFCLASSNONE;
    return ident[EI_CLASS];
}

static void read_segments(struct elf_file *file)
{
    size_t count = 0;
    elf_getphdrnum(file->elf, &count);
    GElf_Phdr header;
    for (size_t i = 0; i < count && gelf_getphdr(file->elf, (int)i, &header); i++) {
        file->is_runnable |= header.p_type == PT_INTERP;
        if (header.p_type == PT_LOAD)
            file->memory_end = max_u64(file->memory_end, header.p_vaddr + header.p_memsz);
        uint64_t size = min_u64(header.p_filesz, saturating_sub(file->size, header.p_offset));
        if (header.p_type == PT_LOAD && size && header.p_vaddr < INT64_MAX)
            vec_push(&file->segments, (struct elf_segment){.start = header.p_vaddr,
                                                           .end = header.p_vaddr + size,
                                                           .offset = header.p_offset,
                                                           .executable = header.p_flags & PF_X});
    }
    vec_sort(&file->segments, compare_starts);
}

static uint64_t fingerprint_now(const struct elf_file *file)
{
    union elf_head head = {0};
    memcpy(&head, file->bytes, min_u64(file->size, sizeof head));
    return elf_head_fingerprint(&head);
}

bool elf_file_is_intact(const struct elf_file *file)
{
    return fingerprint_now(file) == file->fingerprint;
}

static bool open_for_any_cpu(struct elf_file *file, int fd)
{
    elf_version(EV_CURRENT);
    *file = (struct elf_file){.elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL)};
    GElf_Ehdr header;
    if (!gelf_getehdr(file->elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || elf_cntl(file->elf, ELF_C_FDREAD) != 0) {
        elf_file_deinit(file);
        return false;
    }
    file->bytes = (const uint8_t *)elf_rawfile(file->elf, &file->size);
    file->fingerprint = fingerprint_now(file);
    file->entry = header.e_entry;
    file->is_runnable = header.e_type == ET_EXEC;
    GElf_Shdr section;
    file->is_go = elf_find_section_header(file->elf, ".go.buildinfo", &section);
    read_segments(file);
    return true;
}

static bool is_for_this_cpu(const struct elf_file *file)
{
    GElf_Ehdr header;
    return gelf_getehdr(file->elf, &header) && header.e_machine == ARCH_ELF_MACHINE;
}

bool elf_file_init(struct elf_file *file, int fd)
{
    if (open_for_any_cpu(file, fd) && !is_for_this_cpu(file))
        elf_file_deinit(file);
    return file->elf;
}

bool elf_file_init_for_names(struct elf_file *file, int fd)
{
    if (!open_for_any_cpu(file, fd))
        return false;
    /* A debug file may have the program's own segment headers, which then point at other bytes. */
    GElf_Shdr text;
    bool is_hollow =
        elf_find_section_header(file->elf, ".text", &text) && text.sh_type == SHT_NOBITS;
    if (is_hollow || !is_for_this_cpu(file))
        vec_deinit(&file->segments);
    return true;
}

void elf_file_deinit(struct elf_file *file)
{
    elf_end(file->elf);
    vec_deinit(&file->segments);
    *file = (struct elf_file){0};
}

struct code elf_file_segment(const struct elf_file *file, uint64_t address)
{
    const struct elf_segment *segment = vec_find_range(&file->segments, address);
    if (!segment)
        return (struct code){0};
    return (struct code){file->bytes + segment->offset, segment->start, segment->end};
}

bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t size,
                         uint64_t *address)
{
    /* Some linkers put the end of one segment and the start of the next in one page of the file,
     * so the offset alone does not say which one is mapped. */
    const struct elf_segment *best = NULL;
    vec_each(segment, &file->segments) {
        uint64_t end_offset = segment->offset + (segment->end - segment->start);
        bool overlaps = segment->offset < offset + size && offset < end_offset;
        if (overlaps && (!best || (segment->executable && !best->executable)))
            best = segment;
    }
    if (best)
        *address = best->start - best->offset + offset;
    return best;
}

char *build_id_text(const void *bytes, size_t size)
{
    size_t shown = min_u64(size, 64);
    char *text = ecalloc(2 * shown + 1, 1);
    for (size_t i = 0; i < shown; i++)
        snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
    return text;
}

char *elf_build_id(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    return build_id_text(bytes, size > 0 ? (size_t)size : 0);
}

bool section_cursor_next(struct section_cursor *cursor)
{
    do
        cursor->section = elf_nextscn(cursor->elf, cursor->section);
    while (cursor->section && (!gelf_getshdr(cursor->section, &cursor->header) ||
                               cursor->header.sh_type == SHT_NOBITS));
    return cursor->section;
}

const char *section_cursor_name(const struct section_cursor *cursor)
{
    size_t names;
    const char *name = NULL;
    if (elf_getshdrstrndx(cursor->elf, &names) == 0)
        name = elf_strptr(cursor->elf, names, cursor->header.sh_name);
    return name ? name : "";
}

Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    struct section_cursor cursor = {.elf = elf};
    while (section_cursor_next(&cursor) && !text_equal(section_cursor_name(&cursor), name))
        continue;
    *header = cursor.header;
    return cursor.section;
}

bool elf_find_section_header(Elf *elf, const char *name, GElf_Shdr *header)
{
    for (struct section_cursor at = {.elf = elf}; (at.section = elf_nextscn(elf, at.section));) {
        if (gelf_getshdr(at.section, &at.header) && text_equal(section_cursor_name(&at), name)) {
            *header = at.header;
            return true;
        }
    }
    return false;
}

const char *elf_relocation_symbol(Elf *elf, const GElf_Shdr *section, const GElf_Rela *relocation,
                                  GElf_Sym *symbol)
{
    Elf_Scn *symbols = elf_getscn(elf, section->sh_link);
    int index = (int)GELF_R_SYM(relocation->r_info);
    GElf_Shdr header;
    if (!index || !gelf_getshdr(symbols, &header) ||
        !gelf_getsym(elf_getdata(symbols, NULL), index, symbol))
        return NULL;
    return elf_strptr(elf, header.sh_link, symbol->st_name);
}

static void map_zeros(int number, siginfo_t *fault, void *context)
{
    (void)context;
    size_t size = (size_t)getpagesize();
    char *page = (char *)fault->si_addr - (uintptr_t)fault->si_addr % size;
    if (fault->si_code != BUS_ADRERR ||
        mmap(page, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
            MAP_FAILED)
        signal(number, SIG_DFL);
}

void elf_survive_truncation(void)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = map_zeros, .sa_flags = SA_SIGINFO}, NULL);
}
