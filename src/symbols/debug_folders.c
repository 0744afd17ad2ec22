#include "symbols/debug_folders.h"

#include <elfutils/libdw.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <pthread.h>

#include "base/intern.h"
#include "base/text.h"
#include "symbols/side_file.h"

struct build_file {
    char *path, *build_id;
    unsigned contents;
};

struct debug_folders {
    string_list roots;

    pthread_mutex_t lock; /* for filling in the rest, which then never changes */
    bool has_read_files, has_read_units;
    VEC(struct build_file) files;
    string_list split_paths;
    struct map paths_by_unit;
};

struct error *debug_folders_create(const char *list, struct debug_folders **created)
{
    *created = NULL;
    CLEANUP(string_list_deinit) string_list roots = {0};
    AUTO_FREE char *copy = estrdup(list ?: "");
    for (char *rest = copy, *root; (root = strsep(&rest, ":"));) {
        if (!*root)
            continue;
        if (faccessat(AT_FDCWD, root, R_OK, AT_EACCESS) != 0)
            return error_from_errno(errno, "--debug-path: cannot read %s: %m; check the path",
                                    root);
        vec_push(&roots, estrdup(root));
    }
    if (!roots.count)
        return NULL;
    *created = ecalloc(1, sizeof **created);
    **created = (struct debug_folders){.roots = roots, .lock = PTHREAD_MUTEX_INITIALIZER};
    roots = (string_list){0};
    return NULL;
}

void debug_folders_destroy(struct debug_folders *folders)
{
    if (!folders)
        return;
    vec_each(file, &folders->files) {
        free(file->path);
        free(file->build_id);
    }
    vec_deinit(&folders->files);
    string_list_deinit(&folders->roots);
    string_list_deinit(&folders->split_paths);
    map_deinit(&folders->paths_by_unit);
    free(folders);
}

static bool has_section(const struct elf_file *file, const char *name)
{
    return elf_find_section(file->elf, name, &(GElf_Shdr){0});
}

static void add_file(struct debug_folders *folders, const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    CLEANUP(elf_file_deinit) struct elf_file file = {0};
    if (!elf_class_of(fd) || !elf_file_init_for_names(&file, fd))
        return;
    if (has_section(&file, ".debug_info.dwo"))
        vec_push(&folders->split_paths, estrdup(path));
    AUTO_FREE char *build_id = elf_build_id(file.elf);
    if (!*build_id)
        return;
    bool has_dwarf = has_section(&file, ".debug_info") || has_section(&file, ".zdebug_info");
    unsigned contents = (elf_file_has_code(&file) ? HOLDS_CODE : 0) |
                        (has_section(&file, ".symtab") ? HOLDS_SYMBOLS : 0) |
                        (has_dwarf ? HOLDS_DWARF : 0);
    vec_push(&folders->files, (struct build_file){estrdup(path), TAKE(build_id), contents});
}

/* Links are followed, since a .build-id folder is made of them; but no folder is read twice. */
static void read_root(struct debug_folders *folders, char *root, struct intern_table *seen)
{
    FTS *walk = fts_open((char *[]){root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return;
    for (FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info != FTS_F && entry->fts_info != FTS_D)
            continue;
        const uint64_t key[] = {entry->fts_statp->st_dev, entry->fts_statp->st_ino};
        bool is_new;
        intern(seen, key, sizeof key, &is_new);
        if (!is_new)
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F)
            add_file(folders, entry->fts_path);
    }
    fts_close(walk);
}

static void read_files(struct debug_folders *folders)
{
    CLEANUP(intern_deinit) struct intern_table seen = {0};
    pthread_mutex_lock(&folders->lock);
    for (size_t i = 0; !folders->has_read_files && i < folders->roots.count; i++)
        read_root(folders, folders->roots.items[i], &seen);
    folders->has_read_files = true;
    pthread_mutex_unlock(&folders->lock);
}

/* A package's index has its number of slots in the fourth word, and then an id for each. */
static void add_units(struct map *paths_by_unit, char *path)
{
    CLEANUP(side_file_deinit) struct side_file file;
    if (!side_file_init(&file, "", path))
        return;
    struct bytes index = section_bytes_named(file.contents.elf, ".debug_cu_index");
    struct bytes ids = bytes_slice(index, 16, 8 * bytes_number(index, 12, 4));
    for (size_t at = 0; at < ids.size; at += 8)
        map_put_pointer(paths_by_unit, bytes_number(ids, at, 8), path);
    Dwarf *dwarf = index.size ? NULL : dwarf_begin_elf(file.contents.elf, DWARF_C_READ, NULL);
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, NULL, NULL) == 0;) {
        uint64_t id;
        if (dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0)
            map_put_pointer(paths_by_unit, id, path);
    }
    dwarf_end(dwarf);
}

static void read_units(struct debug_folders *folders)
{
    read_files(folders);
    pthread_mutex_lock(&folders->lock);
    for (size_t i = 0; !folders->has_read_units && i < folders->split_paths.count; i++)
        add_units(&folders->paths_by_unit, folders->split_paths.items[i]);
    folders->has_read_units = true;
    pthread_mutex_unlock(&folders->lock);
}

const char *debug_folders_find(struct debug_folders *folders, const char *build_id, unsigned wanted)
{
    if (!folders)
        return NULL;
    read_files(folders);
    vec_each(file, &folders->files)
        if ((file->contents & wanted) == wanted && text_equal(file->build_id, build_id))
            return file->path;
    return NULL;
}

static bool is_named_after(const char *path, const char *module_path)
{
    static const char *const endings[] = {"", ".debug", ".dbg", ".sym", ".unstripped", NULL};
    const char *name = path_name(module_path);
    return text_starts_with(path_name(path), name) &&
           any_matches(endings, path_name(path) + strlen(name));
}

const char *debug_folders_find_stale(struct debug_folders *folders, const char *build_id,
                                     const char *module_path)
{
    if (!folders || !*build_id)
        return NULL;
    read_files(folders);
    vec_each(file, &folders->files)
        if (file->contents & (HOLDS_SYMBOLS | HOLDS_DWARF) &&
            !text_equal(file->build_id, build_id) && is_named_after(file->path, module_path))
            return file->path;
    return NULL;
}

const char *debug_folders_find_unit(struct debug_folders *folders, uint64_t id, const char *name)
{
    if (!folders)
        return NULL;
    read_units(folders);
    const char *by_id = map_get(&folders->paths_by_unit, id).pointer;
    if (by_id)
        return by_id;
    vec_each(path, &folders->split_paths)
        if (text_equal(path_name(*path), name))
            return *path;
    return NULL;
}
