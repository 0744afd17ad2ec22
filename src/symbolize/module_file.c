#include "symbolize/module_file.h"

#include <sys/stat.h>

#include "base/text.h"

static bool take(struct module_file *file, int fd, const char *path)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !elf_file_init_for_names(&file->contents, fd))
        return false;
    file->path = estrdup(path);
    file->modified = status.st_mtime;
    return true;
}

/* `path` may be NULL. */
static bool try_path(struct module_file *file, const char *path, const char *build_id)
{
    if (!path)
        return false;
    AUTO_CLOSE int fd = side_file_open("", path);
    if (side_file_has_build_id(fd, build_id))
        return take(file, fd, path);
    if (!file->refused && elf_class_of(fd))
        file->refused = estrdup(path);
    return false;
}

static bool find_binary(struct module_file *file, const struct debug_search *search,
                        const char *build_id)
{
    const char *whole = debug_folders_find(search->folders, build_id, HOLDS_CODE | HOLDS_DWARF);
    return try_path(file, *search->path == '/' ? search->path : NULL, build_id) ||
           try_path(file, whole ?: debug_folders_find(search->folders, build_id, HOLDS_CODE),
                    build_id);
}

/* The name in .gnu_debuglink went with the binary, so this tries the customary one. */
static bool find_in_usual_places(struct module_file *file, const char *module, const char *build_id)
{
    AUTO_FREE char *by_id =
        easprintf("/usr/lib/debug/.build-id/%.2s/%s.debug", build_id, build_id + 2);
    AUTO_FREE char *folder = path_folder(module);
    AUTO_FREE char *beside = easprintf("%s.debug", module);
    AUTO_FREE char *below = easprintf("%s/.debug/%s.debug", folder, path_name(module));
    AUTO_FREE char *mirrored = easprintf("/usr/lib/debug%s.debug", module);
    const char *const paths[] = {by_id, beside, below, mirrored};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (*paths[i] == '/' && try_path(file, paths[i], build_id))
            return true;
    return false;
}

static bool find_on_servers(struct module_file *file, const struct debug_search *search,
                            const char *build_id)
{
    AUTO_CLOSE int fd = *search->path == '/' ? debug_search_download(search, build_id) : -1;
    return fd >= 0 && take(file, fd, "the file from debuginfod");
}

/* It comes from a results file, and goes into paths and requests. */
static bool is_build_id(const char *text)
{
    return strlen(text) >= 2 && strlen(text) <= 128 && !text[strspn(text, "0123456789abcdef")];
}

void module_file_find(struct module_file *file, const struct debug_search *search,
                      const char *build_id)
{
    *file = (struct module_file){0};
    if (!is_build_id(build_id))
        return;
    struct debug_folders *folders = search->folders;
    const char *stale = debug_folders_find_stale(folders, build_id, search->path);
    file->refused = stale ? estrdup(stale) : NULL;
    if (find_binary(file, search, build_id) ||
        try_path(file, debug_folders_find(folders, build_id, HOLDS_DWARF), build_id) ||
        find_in_usual_places(file, search->path, build_id) ||
        find_on_servers(file, search, build_id))
        return;
    const char *with_symbols = debug_folders_find(folders, build_id, HOLDS_SYMBOLS);
    try_path(file, with_symbols ?: debug_folders_find(folders, build_id, 0), build_id);
}

void module_file_deinit(struct module_file *file)
{
    elf_file_deinit(&file->contents);
    free(file->path);
    free(file->refused);
}
