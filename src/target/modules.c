#include "target/modules.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/text.h"
#include "spr/frame.h"
#include "target/maps_file.h"
#include "target/memory_image.h"
#include "target/procfs.h"
#include "unwind/table.h"

static const char deleted_suffix[] = " (deleted)";

static struct module *add_module(struct module_cache *cache, const char *path)
{
    struct module *module = ecalloc(1, sizeof *module);
    size_t suffix = text_ends_with(path, deleted_suffix) ? strlen(deleted_suffix) : 0;
    module->path = estrndup(path, strlen(path) - suffix);
    module->is_loader = text_starts_with(path_name(path), "ld-") && strstr(path_name(path), ".so");
    return *vec_push(&cache->all, module);
}

struct module *modules_add_jit(struct module_cache *cache)
{
    struct module *module = add_module(cache, JIT_MODULE_PATH);
    module->is_jit = true;
    return module;
}

/* NULL unless `fd` is an ELF file. */
static struct module *add_file(struct module_cache *cache, const char *path, int fd)
{
    int class = elf_class_of(fd);
    if (class == ELFCLASSNONE)
        return NULL;
    struct module *module = add_module(cache, path);
    module->is_foreign = class != ELFCLASS64;
    if (elf_file_init(&module->for_names, fd))
        module->table = unwind_table_create(fd);
    module->is_permanent = module->is_loader || module->for_names.is_runnable;
    return module;
}

/* The device and inode that the kernel shows for a mapping. Both are 0 if there is none. */
struct file_identity {
    uint64_t device, inode;
};

static struct file_identity identity_at(pid_t tid, uint64_t address)
{
    AUTO_FREE char *maps = procfs_read_all(NULL, "%d/maps", tid);
    struct mapped_code code;
    bool executable;
    for (char *at = maps; at && maps_file_next(&at, &code, &executable);)
        if (address >= code.start && address < code.end)
            return (struct file_identity){code.device, code.inode};
    return (struct file_identity){0};
}

/* On overlayfs, stat can give another inode than a mapping shows: before Linux 6.8 that of the file
 * in its layer. So sprof maps the file itself, and compares what the kernel says of the two. */
static bool maps_alike(int fd, const struct mapped_code *code)
{
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return false;
    struct file_identity own = identity_at(getpid(), (uintptr_t)page);
    munmap(page, 1);
    return own.device == code->device && own.inode == code->inode;
}

static int open_if_mapped(const char *path, const struct mapped_code *code, struct stat *status)
{
    if (stat(path, status) != 0 || !S_ISREG(status->st_mode))
        return -1;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    /* Overlay and btrfs mounts show a device of their own in stat, so that is not compared. */
    return fd >= 0 && (status->st_ino == code->inode || maps_alike(fd, code)) ? fd_take(&fd) : -1;
}

static int open_mapped_file(pid_t tid, const struct mapped_code *code, struct stat *status)
{
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "/proc/%d/root%s", tid, code->path);
    int fd = open_if_mapped(path, code, status);
    if (fd < 0)
        fd = open_if_mapped(code->path, code, status);
    snprintf(path, sizeof path, "/proc/%d/exe", tid);
    if (fd < 0)
        fd = open_if_mapped(path, code, status);
    snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, code->start,
             code->end);
    return fd < 0 ? open_if_mapped(path, code, status) : fd;
}

static struct module **slot_for(struct module_cache *cache, const uint64_t *key, size_t count)
{
    uint32_t number = intern(&cache->keys, key, count * sizeof *key, NULL);
    vec_extend(&cache->by_key, number);
    return &cache->by_key.items[number - 1];
}

static struct module *open_vdso(struct module_cache *cache, const struct mapped_code *code)
{
    /* Every 64-bit process has the same one as sprof. Those of 32-bit processes lie low. */
    uint64_t is_native = code->start > UINT32_MAX;
    struct module **slot = slot_for(cache, &is_native, 1);
    if (!*slot) {
        AUTO_CLOSE int fd = is_native ? memory_image_of_vdso() : -1;
        *slot = add_file(cache, code->path, fd);
    }
    return *slot ? *slot : (*slot = add_module(cache, code->path));
}

/* For a file that is out of reach: deleted, unreadable, or in the mounts of a process now gone. */
static struct module *open_lost_file(struct module_cache *cache, pid_t tid,
                                     const struct mapped_code *code)
{
    AUTO_CLOSE int fd = memory_image_of_file(tid, code);
    struct module *module = add_file(cache, code->path, fd);
    bool never_on_disk =
        text_starts_with(code->path, "/memfd:") || text_starts_with(code->path, "/dev/");
    return module || never_on_disk ? module : add_module(cache, code->path);
}

struct module *modules_open(struct module_cache *cache, pid_t tid, const struct mapped_code *code)
{
    if (text_equal(code->path, "[vdso]"))
        return open_vdso(cache, code);
    if (!code->inode || code->path[0] != '/')
        return NULL;
    const uint64_t identity[] = {code->device, code->inode};
    struct module *module = *slot_for(cache, identity, COUNT_OF(identity));
    struct stat status;
    AUTO_CLOSE int fd = open_mapped_file(tid, code, &status);
    if (fd >= 0) {
        /* A file may be rewritten in place between two runs. */
        const uint64_t version[] = {code->device, code->inode, (uint64_t)status.st_size,
                                    (uint64_t)status.st_mtim.tv_sec,
                                    (uint64_t)status.st_mtim.tv_nsec};
        struct module **slot = slot_for(cache, version, COUNT_OF(version));
        module = *slot ? *slot : (*slot = add_file(cache, code->path, fd));
    } else if (!module || !module->table || !text_starts_with(code->path, module->path)) {
        module = open_lost_file(cache, tid, code);
    }
    return *slot_for(cache, identity, COUNT_OF(identity)) = module;
}

int modules_reopen(pid_t tid, const struct mapped_code *code)
{
    int fd = open_mapped_file(tid, code, &(struct stat){0});
    return fd >= 0 ? fd : memory_image_of_file(tid, code);
}

static void module_destroy(struct module *module)
{
    unwind_table_destroy(module->table);
    elf_file_deinit(&module->for_names);
    attachments_deinit(&module->attachments);
    free(module->path);
    free(module);
}

/* The addresses at which sprof has deleted files mapped. A stat could block, on a network. */
static struct map find_deleted_files(void)
{
    struct map starts = {0};
    AUTO_FREE char *maps = procfs_read_all(NULL, "self/maps");
    struct mapped_code code;
    bool executable;
    for (char *at = maps; at && maps_file_next(&at, &code, &executable);)
        if (text_ends_with(code.path, deleted_suffix))
            map_put_number(&starts, code.start, 1);
    return starts;
}

void modules_sweep(struct module_cache *cache, void (*retire)(void *context, struct module *module),
                   void *context)
{
    bool has_idle_file = false;
    vec_each(module, &cache->all)
        has_idle_file |= !(*module)->is_marked && (*module)->table;
    CLEANUP(map_deinit) struct map deleted = has_idle_file ? find_deleted_files() : (struct map){0};
    vec_each(module, &cache->all)
        (*module)->is_marked |=
            (*module)->table &&
            !map_get(&deleted, (uintptr_t)unwind_table_file((*module)->table)->bytes).number;
    vec_each(slot, &cache->by_key)
        *slot = *slot && (*slot)->is_marked ? *slot : NULL;
    for (size_t i = cache->all.count; i-- > 0;) {
        struct module *module = cache->all.items[i];
        if (module->is_marked) {
            module->is_marked = false;
            continue;
        }
        retire(context, module);
        module_destroy(module);
        vec_swap_remove(&cache->all, i);
    }
}

void module_cache_deinit(struct module_cache *cache)
{
    vec_each(module, &cache->all)
        module_destroy(*module);
    vec_deinit(&cache->all);
    vec_deinit(&cache->by_key);
    intern_deinit(&cache->keys);
}
