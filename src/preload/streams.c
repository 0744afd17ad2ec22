/* stdio calls the kernel from inside libc, where nothing can stand in; but it goes through a table
 * of methods for each kind of stream. Most of those have no symbol, so libc's data is searched. */
#include "preload/streams.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include "preload/io.h"

static ssize_t (*stream_read)(FILE *, void *, ssize_t);
static ssize_t (*stream_write)(FILE *, const void *, ssize_t);

static ssize_t read_stream(FILE *file, void *bytes, ssize_t size)
{
    TIMED(IOREAD, "read", file->_fileno, stream_read(file, bytes, size));
}

static ssize_t write_stream(FILE *file, const void *bytes, ssize_t size)
{
    TIMED(IOWRITE, "write", file->_fileno, stream_write(file, bytes, size));
}

static const ElfW(Phdr) *
    segment_at(const struct dl_phdr_info *module, ElfW(Word) type, const void *address)
{
    for (const ElfW(Phdr) *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++)
        if (segment->p_type == type &&
            (uintptr_t)address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    return NULL;
}

/* The loader has protected the pages that the RELRO segment reaches the end of. */
static void replace_method(const struct dl_phdr_info *libc, void **method, void *replacement)
{
    size_t page_size = (size_t)getpagesize();
    char *page = (char *)method - (uintptr_t)method % page_size;
    if (mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0)
        return;
    *method = replacement;
    if (segment_at(libc, PT_GNU_RELRO, page + page_size - 1))
        mprotect(page, page_size, PROT_READ);
}

/* A callback of dl_iterate_phdr. */
static int replace_methods(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (!segment_at(module, PT_LOAD, stream_read))
        return false;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        void **words = (void **)((module->dlpi_addr + segment->p_vaddr) & -sizeof *words);
        for (void **word = words; word < words + segment->p_filesz / sizeof *word; word++) {
            if (*word == stream_read)
                replace_method(module, word, read_stream);
            else if (*word == stream_write)
                replace_method(module, word, write_stream);
        }
    }
    return true;
}

void streams_start(void)
{
    stream_read = dlsym(RTLD_NEXT, "_IO_file_read");
    stream_write = dlsym(RTLD_NEXT, "_IO_file_write");
    if (stream_read && stream_write)
        dl_iterate_phdr(replace_methods, NULL);
}
