#include "runtime/loader.h"

#include <elf.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

/* glibc 2.35's struct dl_find_object, as it is on 64-bit CPUs. */
struct found_object {
    unsigned long long flags;
    const char *start, *end;
    const struct link_map *map;
    const uint8_t *eh_frame_hdr;
    unsigned long long reserved[7];
};

int glibc_find_object(const void *address, struct found_object *found) __asm__("_dl_find_object")
    __attribute__((weak));

struct search {
    const char *address;
    struct loaded_module *module;
};

static bool is_forked;

void loader_note_fork(void)
{
    is_forked = true;
}

/* A callback of dl_iterate_phdr. */
static int try_module(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    const struct search *search = argument;
    struct loaded_module module = {.path = info->dlpi_name};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &info->dlpi_phdr[i];
        const char *start = (const char *)(info->dlpi_addr + header->p_vaddr);
        if (header->p_type == PT_GNU_EH_FRAME)
            module.eh_frame_hdr = (const uint8_t *)start;
        if (header->p_type != PT_LOAD)
            continue;
        /* The segments are in the order of their addresses. */
        module.start = module.start ? module.start : start;
        module.end = start + header->p_memsz;
    }
    if (search->address < module.start || search->address >= module.end)
        return false;
    *search->module = module;
    return true;
}

/* The last library that starts at or below the address. Its ELF header is at its start, unless it
 * was linked for a fixed address: its dynamic section is then far from its bias. */
static const struct link_map *library_below(uintptr_t address)
{
    const struct link_map *nearest = NULL;
    for (const struct link_map *map = _r_debug.r_map->l_next; map; map = map->l_next) {
        bool has_header = map->l_addr && (uintptr_t)map->l_ld - map->l_addr <= UINT32_MAX;
        if (has_header && map->l_addr <= address && (!nearest || map->l_addr > nearest->l_addr))
            nearest = map;
    }
    return nearest;
}

/* If the fork left the loader's lock held, the list of modules can no longer change. If not, only a
 * dlclose in a thread that the child has started could change it under this walk. */
static bool search_without_lock(struct search *search)
{
    const struct link_map *program = _r_debug.r_map;
    struct dl_phdr_info info = {.dlpi_addr = program->l_addr,
                                .dlpi_name = program->l_name,
                                .dlpi_phdr = (const void *)getauxval(AT_PHDR),
                                .dlpi_phnum = (ElfW(Half))getauxval(AT_PHNUM)};
    if (try_module(&info, sizeof info, search))
        return true;
    const struct link_map *library = library_below((uintptr_t)search->address);
    const ElfW(Ehdr) *header = library ? (const void *)library->l_addr : NULL;
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    info = (struct dl_phdr_info){.dlpi_addr = library->l_addr,
                                 .dlpi_name = library->l_name,
                                 .dlpi_phdr = (const void *)(library->l_addr + header->e_phoff),
                                 .dlpi_phnum = header->e_phnum};
    return try_module(&info, sizeof info, search);
}

bool loader_find_new_module(const void *address, struct loaded_module *module)
{
    struct search search = {address, module};
    if (is_forked && _r_debug.r_map)
        return search_without_lock(&search);
    return dl_iterate_phdr(try_module, &search);
}

bool loader_find_module(const void *address, struct loaded_module *module)
{
    if (!glibc_find_object)
        return loader_find_new_module(address, module);
    struct found_object found;
    if (glibc_find_object(address, &found) != 0)
        return false;
    *module = (struct loaded_module){.start = found.start,
                                     .end = found.end,
                                     .path = found.map->l_name,
                                     .eh_frame_hdr = found.eh_frame_hdr};
    return true;
}
