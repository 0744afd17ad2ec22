#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "base/text.h"
#include "elf/file_copy.h"

static int give_elf(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                    char **file_name, Elf **elf)
{
    (void)module;
    (void)name;
    (void)base;
    const struct debug_file *debug = *user_data;
    *file_name = estrdup(debug->search.path);
    *elf = elf_begin(-1, ELF_C_READ_MMAP_PRIVATE, debug->elf); /* one more reference */
    return -1;
}

static bool is_same_build(const struct debug_file *debug, int fd, GElf_Word checksum)
{
    CLEANUP(elf_file_deinit) struct elf_file candidate = {0};
    if (!elf_file_init_for_names(&candidate, fd))
        return false;
    AUTO_FREE char *wanted = elf_build_id(debug->elf);
    AUTO_FREE char *found = elf_build_id(candidate.elf);
    return *wanted && *found ? text_equal(wanted, found)
                             : crc32_z(0, candidate.bytes, candidate.size) == checksum;
}

/* libdw's own search passes over a file from another build in silence, would wait on a FIFO, and
 * starts a debuginfod client, with its sockets, whether or not there is a server. */
static int open_linked_file(struct debug_file *debug, const char *link, GElf_Word checksum,
                            char **found)
{
    static const struct place {
        const char *prefix, *suffix; /* around the module's folder */
    } places[] = {{"", ""}, {"", "/.debug"}, {"/usr/lib/debug", ""}};
    AUTO_FREE char *folder = path_folder(debug->search.path);
    debug_fault_set(&debug->fault, DEBUG_NOT_FOUND, link);
    for (size_t i = 0; i < 2 * COUNT_OF(places); i++) {
        const struct place *place = &places[i / 2];
        const char *root = i % 2 ? debug->root : ""; /* sprof's own first, then the process's */
        AUTO_FREE char *own_view =
            easprintf("%s%s%s/%s", place->prefix, folder, place->suffix, link);
        if (text_equal(own_view, debug->search.path))
            continue;
        AUTO_CLOSE int fd = side_file_open(root, own_view);
        if (fd >= 0 && is_same_build(debug, fd, checksum)) {
            *found = easprintf("%s%s", root, own_view);
            return fd_take(&fd);
        }
        if (fd >= 0 && debug->fault.trouble == DEBUG_NOT_FOUND)
            debug_fault_set(&debug->fault, elf_class_of(fd) ? DEBUG_STALE : DEBUG_UNREADABLE,
                            own_view);
    }
    return -1;
}

/* A server, or a proxy's error page, may give anything. */
int debug_search_download(const struct debug_search *search, const char *build_id)
{
    AUTO_CLOSE int fd = debuginfod_open(search->servers, build_id, search->path);
    return side_file_has_build_id(fd, build_id) ? fd_take(&fd) : -1;
}

static int open_in_folders(const struct debug_file *debug, const char *build_id, unsigned wanted,
                           char **found)
{
    const char *path = debug_folders_find(debug->search.folders, build_id, wanted);
    /* It may have been replaced since the folders were read. */
    AUTO_CLOSE int fd = path ? side_file_open("", path) : -1;
    if (!path || !side_file_has_build_id(fd, build_id))
        return -1;
    free(*found);
    *found = estrdup(path);
    return fd_take(&fd);
}

static void remember_separate_file(struct debug_file *debug, int fd, const char *path)
{
    free(debug->separate_path);
    debug->separate_path = estrdup(path ?: "the file from debuginfod");
    struct side_file *file = &debug->repacked;
    if (file->contents.elf || !elf_file_init_for_names(&file->contents, fd))
        return;
    if (sections_need_unpacking(file->contents.elf))
        sections_unpack(&file->unpacked, file->contents.elf);
    else
        side_file_deinit(file);
}

/* libdw calls this for the debug file, and again for a dwz file, which comes with no checksum. */
static int find_debug_file(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word checksum, char **found)
{
    struct debug_file *debug = *user_data;
    int fd =
        dwfl_build_id_find_debuginfo(module, user_data, name, base, path, link, checksum, found);
    bool is_for_dwz = link && !checksum;
    fd = file_detach(fd);
    if (is_for_dwz)
        return fd;
    AUTO_FREE char *build_id = elf_build_id(debug->elf);
    if (fd < 0)
        fd = open_in_folders(debug, build_id, HOLDS_DWARF, found);
    if (fd < 0 && link)
        fd = open_linked_file(debug, link, checksum, found);
    if (fd < 0)
        fd = debug_search_download(&debug->search, build_id);
    if (fd < 0)
        fd = open_in_folders(debug, build_id, HOLDS_SYMBOLS, found);
    if (fd >= 0) {
        debug_fault_deinit(&debug->fault);
        remember_separate_file(debug, fd, *found);
        return fd;
    }
    const char *stale =
        debug_folders_find_stale(debug->search.folders, build_id, debug->search.path);
    if (stale)
        debug_fault_set(&debug->fault, DEBUG_STALE, stale);
    return -1;
}

static void drop_dwarf(struct debug_file *debug)
{
    if (debug->repacked.contents.elf)
        dwarf_end(debug->dwarf);
    debug->dwarf = NULL;
}

/* libdw takes whatever file has the name in the link, and would read wrong names from it. */
static void fetch_dwz_file(struct debug_file *debug)
{
    const char *name;
    const void *bytes;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(debug->dwarf, &name, &bytes);
    if (size <= 0)
        return;
    AUTO_FREE char *build_id = build_id_text(bytes, (size_t)size);
    Dwarf *namesake = dwarf_getalt(debug->dwarf);
    AUTO_FREE char *namesake_id = elf_build_id(dwarf_getelf(namesake));
    if (text_equal(namesake_id, build_id))
        return;
    AUTO_FREE char *path = NULL;
    AUTO_CLOSE int fd = open_in_folders(debug, build_id, 0, &path);
    if (fd < 0)
        fd = debug_search_download(&debug->search, build_id);
    debug->fetched_dwz = fd < 0 ? NULL : dwarf_begin(fd, DWARF_C_READ);
    if (debug->fetched_dwz && elf_cntl(dwarf_getelf(debug->fetched_dwz), ELF_C_FDREAD) == 0) {
        dwarf_setalt(debug->dwarf, debug->fetched_dwz);
        return;
    }
    debug_fault_set(&debug->fault, namesake ? DEBUG_STALE : DEBUG_NOT_FOUND, name);
    if (namesake)
        drop_dwarf(debug);
}

static void read_symbols(const struct debug_file *debug, struct symtab *symbols,
                         void (*add)(struct symtab *, const GElf_Sym *, uint64_t, const char *))
{
    int count = dwfl_module_getsymtab(debug->module);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(debug->module, i, &symbol, &address, NULL, NULL, NULL);
        if (name)
            add(symbols, &symbol, address - debug->module_bias, name);
    }
}

void debug_file_add_variables(const struct debug_file *debug, struct symtab *variables)
{
    if (debug->module)
        read_symbols(debug, variables, symtab_add_variable);
}

static void read_dwarf(struct debug_file *debug)
{
    if (sections_need_unpacking(debug->elf))
        sections_unpack(&debug->unpacked, debug->elf);
    Elf *with_symbols = NULL;
    dwfl_module_getsym_info(debug->module, 1, &(GElf_Sym){0}, &(GElf_Addr){0}, NULL, &with_symbols,
                            NULL);
    GElf_Shdr header;
    debug->has_symtab = elf_find_section(with_symbols, ".symtab", &header);
    if (with_symbols && with_symbols != debug->elf && !debug->repacked.contents.elf)
        sections_unpack(&debug->unpacked, with_symbols);
    Dwarf_Addr bias = debug->module_bias;
    debug->dwarf = dwfl_module_getdwarf(debug->module, &bias);
    if (debug->repacked.contents.elf)
        debug->dwarf = dwarf_begin_elf(debug->repacked.contents.elf, DWARF_C_READ, NULL);
    else
        debug->dwarf_bias = bias - debug->module_bias;
    if (debug->unpacked.has_failed || debug->repacked.unpacked.has_failed ||
        (!debug->dwarf && elf_find_section(debug->elf, ".debug_info", &header)))
        debug_fault_set(&debug->fault, DEBUG_UNREADABLE, debug_file_path(debug));
}

void debug_file_init(struct debug_file *debug, const struct elf_file *file,
                     struct debug_search search, struct symtab *symbols)
{
    char *root = search.pid ? easprintf("/proc/%d/root", search.pid) : estrdup("");
    *debug = (struct debug_file){
        .callbacks = {.find_elf = give_elf,
                      .find_debuginfo = find_debug_file,
                      .debuginfo_path = &debug->search_path},
        .search_path = easprintf(":.debug:/usr/lib/debug:%s/usr/lib/debug", root),
        .search = search,
        .root = root,
        .elf = file->elf,
    };
    debug->session = dwfl_begin(&debug->callbacks);
    if (!debug->session || !file->memory_end)
        return;
    uint64_t start = elf_file_has_code(file) ? file->segments.items[0].start : 0;
    Dwfl_Module *module = dwfl_report_module(debug->session, search.path, start, file->memory_end);
    void **user_data;
    if (!dwfl_module_info(module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL))
        return;
    *user_data = debug;
    dwfl_report_end(debug->session, NULL, NULL);
    if (!dwfl_module_getelf(module, &debug->module_bias))
        return;
    debug->module = module;
    read_dwarf(debug);
    read_symbols(debug, symbols, symtab_add);
    if (!debug->dwarf) {
        debug->go = go_table_find(file);
        return;
    }
    dwarf_new_oom_handler(debug->dwarf, out_of_memory);
    if (debug->fault.trouble != DEBUG_UNREADABLE)
        debug_fault_deinit(&debug->fault);
    fetch_dwz_file(debug);
}

void debug_file_deinit(struct debug_file *debug)
{
    drop_dwarf(debug);
    dwfl_end(debug->session);
    dwarf_end(debug->fetched_dwz);
    free(debug->root);
    free(debug->search_path);
    free(debug->separate_path);
    debug_fault_deinit(&debug->fault);
    side_file_deinit(&debug->repacked);
    side_file_deinit(&debug->package);
    vec_each(package, &debug->other_packages)
        side_file_deinit(package);
    vec_deinit(&debug->other_packages);
    unpacked_sections_deinit(&debug->unpacked);
}

const char *debug_file_path(const struct debug_file *debug)
{
    return debug->separate_path ?: debug->search.path;
}

const struct side_file *debug_file_package(struct debug_file *debug)
{
    const char *const namesakes[] = {debug->search.path, debug_file_path(debug)};
    for (size_t i = 0; !debug->has_sought_package && i < 2 * COUNT_OF(namesakes); i++) {
        AUTO_FREE char *path = easprintf("%s.dwp", namesakes[i / 2]);
        if (side_file_init(&debug->package, i % 2 ? debug->root : "", path))
            break;
    }
    debug->has_sought_package = true;
    return debug->package.path ? &debug->package : NULL;
}

const struct side_file *debug_file_package_at(struct debug_file *debug, const char *path)
{
    vec_each(package, &debug->other_packages)
        if (text_equal(package->path, path))
            return package;
    struct side_file file;
    if (side_file_init(&file, "", path) &&
        section_bytes_named(file.contents.elf, ".debug_cu_index").size)
        return vec_push(&debug->other_packages, file);
    side_file_deinit(&file);
    return NULL;
}
