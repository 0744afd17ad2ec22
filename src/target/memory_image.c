#include "target/memory_image.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "base/numbers.h"
#include "target/maps_file.h"

enum {
    MAX_IMAGE_BYTES = 1 << 30
};

size_t memory_read(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    ssize_t got = process_vm_readv(tid, &(struct iovec){bytes, size}, 1,
                                   &(struct iovec){(void *)address, size}, 1, 0);
    if (got < 0 && (errno == EPERM || errno == ENOSYS)) {
        /* Some containers' seccomp filters deny the call, but not the file. */
        AUTO_CLOSE int fd = procfs_open("%d/mem", tid);
        got = fd < 0 ? -1 : pread(fd, bytes, size, (off_t)address);
    }
    return got < 0 ? 0 : (size_t)got;
}

static bool is_resident(int pagemap, uint64_t address)
{
    const uint64_t present_or_swapped = UINT64_C(3) << 62;
    uint64_t entry;
    off_t at = (off_t)(address / (size_t)getpagesize() * sizeof entry);
    return pread(pagemap, &entry, sizeof entry, at) == sizeof entry && (entry & present_or_swapped);
}

bool memory_read_resident(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    AUTO_CLOSE int pagemap = procfs_open("%d/pagemap", tid);
    return is_resident(pagemap, address) && memory_read(tid, address, bytes, size) == size;
}

bool memory_call_is_denied(void)
{
    return process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) < 0;
}

int memory_image_of_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return -1;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    AUTO_CLOSE int fd = memfd_create("vdso", MFD_CLOEXEC);
    return fd >= 0 && write(fd, header, size) == (ssize_t)size ? fd_take(&fd) : -1;
}

static void copy_range(pid_t tid, const struct mapped_code *part, int fd)
{
    char bytes[1 << 16];
    for (uint64_t done = 0, size = part->end - part->start; done < size; done += sizeof bytes) {
        size_t got =
            memory_read(tid, part->start + done, bytes, min_u64(sizeof bytes, size - done));
        if (!got || pwrite(fd, bytes, got, (off_t)(part->offset + done)) < 0)
            return;
    }
}

/* The loader has added the load address to the pointers that lead to the symbols. */
static void restore_dynamic_section(int fd, const Elf64_Ehdr *header, uint64_t base)
{
    Elf64_Phdr segment = {0};
    for (size_t i = 0; i < header->e_phnum && segment.p_type != PT_DYNAMIC; i++)
        if (pread(fd, &segment, sizeof segment, (off_t)(header->e_phoff + i * sizeof segment)) !=
            sizeof segment)
            return;
    Elf64_Dyn entry;
    for (off_t at = (off_t)segment.p_offset;
         segment.p_type == PT_DYNAMIC && pread(fd, &entry, sizeof entry, at) == sizeof entry &&
         entry.d_tag;
         at += (off_t)sizeof entry) {
        bool is_pointer = entry.d_tag == DT_SYMTAB || entry.d_tag == DT_STRTAB ||
                          entry.d_tag == DT_HASH || entry.d_tag == DT_GNU_HASH;
        entry.d_un.d_ptr -= is_pointer && entry.d_un.d_ptr >= base ? base : 0;
        if (pwrite(fd, &entry, sizeof entry, at) < 0)
            return;
    }
}

/* Undoes what loading has changed. False unless `fd` holds an ELF image. */
static bool make_into_file(int fd, uint64_t base)
{
    union elf_head head;
    if (!elf_head_read(&head, fd, 0))
        return false;
    Elf64_Ehdr *header = &head.header;
    if (header->e_type == ET_DYN)
        restore_dynamic_section(fd, header, base);
    /* Section headers are not loaded. */
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    return pwrite(fd, header, sizeof *header, 0) == sizeof *header;
}

/* Reading a page makes it resident in the target, and a JIT's buffer can be huge and unused. */
static bool starts_as_elf(pid_t tid, const struct mapped_code *part)
{
    char magic[SELFMAG];
    return part->offset == 0 && memory_read(tid, part->start, magic, SELFMAG) == SELFMAG &&
           memcmp(magic, ELFMAG, SELFMAG) == 0;
}

int memory_image_of_file(pid_t tid, const struct mapped_code *code)
{
    AUTO_FREE char *maps = procfs_read_all(NULL, "%d/maps", tid);
    AUTO_CLOSE int fd = maps ? memfd_create("image", MFD_CLOEXEC) : -1;
    struct mapped_code part;
    bool executable;
    uint64_t base = 0;
    for (char *at = maps; fd >= 0 && maps_file_next(&at, &part, &executable);) {
        if (part.device != code->device || part.inode != code->inode ||
            part.offset + (part.end - part.start) > MAX_IMAGE_BYTES)
            continue;
        if (!base && !starts_as_elf(tid, &part))
            continue;
        base = base ? base : part.start;
        copy_range(tid, &part, fd);
    }
    return fd >= 0 && make_into_file(fd, base) ? fd_take(&fd) : -1;
}

static void copy_resident(pid_t tid, int pagemap, const Elf64_Phdr *segment, uint64_t bias, int fd)
{
    char bytes[ELF_HEAD_SIZE]; /* no page is smaller */
    for (uint64_t done = 0, size; done < segment->p_filesz; done += size) {
        uint64_t address = bias + segment->p_vaddr + done;
        size = min_u64(sizeof bytes - address % sizeof bytes, segment->p_filesz - done);
        if (is_resident(pagemap, address) && memory_read(tid, address, bytes, size) == size &&
            pwrite(fd, bytes, size, (off_t)(segment->p_offset + done)) < 0)
            return;
    }
}

int memory_image_of_segments(pid_t tid, const union elf_head *head, uint64_t bias)
{
    AUTO_CLOSE int pagemap = procfs_open("%d/pagemap", tid);
    AUTO_CLOSE int fd = memfd_create("image", MFD_CLOEXEC);
    uint64_t room = MAX_IMAGE_BYTES;
    Elf64_Phdr segment;
    for (size_t i = 0; fd >= 0 && elf_head_next(head, PT_LOAD, &i, &segment);) {
        if (segment.p_offset > MAX_IMAGE_BYTES || segment.p_filesz > room)
            return -1;
        room -= segment.p_filesz;
        copy_resident(tid, pagemap, &segment, bias, fd);
    }
    return fd >= 0 && make_into_file(fd, bias) ? fd_take(&fd) : -1;
}
