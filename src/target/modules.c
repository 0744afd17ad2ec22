#include "target/modules.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "elf/file_copy.h"
#include "spr/frame.h"
#include "target/mapped_file.h"
#include "target/maps_file.h"
#include "target/memory_image.h"
#include "target/procfs.h"
#include "unwind/table.h"

enum {
    /* An image inside an archive can only be copied. It is cut off at this size. */
    MOST_MEMBER_BYTES = 256 << 20,
};

static struct module *add_module(struct module_cache *cache, const char *path)
{
    struct module *module = ecalloc(1, sizeof *module);
    module->path = estrndup(path, maps_file_path_length(path));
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
        *slot = modules_add_image(cache, code->path, fd);
    }
    return *slot ? *slot : (*slot = add_module(cache, code->path));
}

struct module *modules_add_image(struct module_cache *cache, const char *path, int fd)
{
    struct module *module = add_file(cache, path, fd);
    if (module)
        module->is_rebuilt = true;
    return module;
}

/* NULL if it fails, or if the file was written to meanwhile. */
static struct module *add_copy(struct module_cache *cache, const char *path, int fd,
                               const struct stat *status, uint64_t offset, uint64_t size)
{
    AUTO_CLOSE int copy = file_copy(fd, offset, size);
    struct stat after;
    if (fstat(fd, &after) != 0 || after.st_size != status->st_size ||
        memcmp(&after.st_mtim, &status->st_mtim, sizeof after.st_mtim) != 0)
        return NULL;
    struct module *module = add_file(cache, path, copy);
    if (module) {
        module->image_offset = offset;
        module->copied_bytes = size;
        cache->copied_bytes += size;
    }
    return module;
}

static struct module *add_member(struct module_cache *cache, const char *archive, int fd,
                                 const struct stat *status, const union elf_head *head,
                                 uint64_t offset)
{
    AUTO_FREE char *path =
        easprintf("%.*s@%#" PRIx64, (int)maps_file_path_length(archive), archive, offset);
    uint64_t rest = saturating_sub((uint64_t)status->st_size, offset);
    uint64_t size = min_u64(min_u64(elf_head_file_size(head), rest), MOST_MEMBER_BYTES);
    return add_copy(cache, path, fd, status, offset, size);
}

static struct module *add_whole_file(struct module_cache *cache, const char *path, int fd,
                                     const struct stat *status)
{
    uint64_t size = (uint64_t)status->st_size;
    bool has_room = size <= MOST_COPY_BYTES && cache->copied_bytes + size <= MOST_COPIED_BYTES;
    bool is_recent = file_is_recent(status);
    bool holds_mount = file_is_on_foreign_mount(fd);
    struct module *module = NULL;
    if (has_room && (is_recent || holds_mount))
        module = add_copy(cache, path, fd, status, 0, size);
    if (!module)
        module = add_file(cache, path, fd);
    if (module) {
        module->is_settled = !is_recent;
        module->is_burden = holds_mount && module->table && !module->copied_bytes;
    }
    return module;
}

/* NULL unless the mapping is of an ELF image. A file may be rewritten in place between two runs. */
static struct module *open_file(struct module_cache *cache, const struct mapped_code *code, int fd,
                                const struct stat *status)
{
    union elf_head head;
    uint64_t offset;
    if (!mapped_file_find_image(fd, code, &head, &offset))
        return NULL;
    const uint64_t version[] = {code->device,
                                code->inode,
                                offset,
                                elf_head_fingerprint(&head),
                                (uint64_t)status->st_size,
                                (uint64_t)status->st_ctim.tv_sec,
                                (uint64_t)status->st_ctim.tv_nsec};
    struct module **slot = slot_for(cache, version, COUNT_OF(version));
    if (!*slot && offset)
        *slot = add_member(cache, code->path, fd, status, &head, offset);
    else if (!*slot)
        *slot = add_whole_file(cache, code->path, fd, status);
    if (*slot)
        (*slot)->read_ns = clock_now_ns();
    return *slot;
}

/* The module that this inode was last time, if it has the same path; or NULL. */
static struct module *last_module_of(struct module_cache *cache, const struct mapped_code *code)
{
    const uint64_t identity[] = {code->device, code->inode};
    struct module *module = *slot_for(cache, identity, COUNT_OF(identity));
    return module && module->table && text_starts_with(code->path, module->path) ? module : NULL;
}

/* For a file that is deleted or unreadable, and whose head the process has. */
static struct module *open_by_content(struct module_cache *cache, pid_t tid,
                                      const struct mapped_code *code, const union elf_head *head)
{
    struct module *last = last_module_of(cache, code);
    if (last && unwind_table_file(last->table)->fingerprint == elf_head_fingerprint(head))
        return last;
    struct stat status;
    AUTO_CLOSE int fd = mapped_file_open_held(tid, code, &status);
    if (fd < 0)
        fd = mapped_file_open_twin(tid, code, head, &status);
    if (fd >= 0)
        return open_file(cache, code, fd, &status);
    fd = memory_image_of_file(tid, code);
    return modules_add_image(cache, code->path, fd);
}

/* For a file that is out of reach, or `has_changed`. Its process may be gone, with its mounts. */
static struct module *open_lost_file(struct module_cache *cache, pid_t tid,
                                     const struct mapped_code *code, bool has_changed)
{
    union elf_head head;
    struct module *module = last_module_of(cache, code);
    if (mapped_file_read_loaded_head(tid, code, &head))
        module = open_by_content(cache, tid, code, &head);
    else if (module && (has_changed || (!module->is_settled && module->read_ns < code->seen_ns)))
        module = NULL;
    return module || mapped_code_is_in_memory(code) ? module : add_module(cache, code->path);
}

/* A shell starts the same few programs over and over. Once such a process is gone, nothing better
 * can be found than what the same file has been seen to hold since it was mapped. */
static struct module *recall_for_gone_task(struct module_cache *cache, pid_t tid,
                                           const struct mapped_code *code)
{
    struct module *last = last_module_of(cache, code);
    bool is_sure = last && last->is_settled && !last->image_offset && code->seen_ns &&
                   last->read_ns >= code->seen_ns;
    return is_sure && task_is_gone(tid) ? last : NULL;
}

struct module *modules_open(struct module_cache *cache, pid_t tid, const struct mapped_code *code)
{
    if (text_equal(code->path, "[vdso]"))
        return open_vdso(cache, code);
    if (!mapped_code_has_file(code))
        return NULL;
    struct module *recalled = recall_for_gone_task(cache, tid, code);
    if (recalled)
        return recalled;
    struct stat status;
    AUTO_CLOSE int fd = mapped_file_open(tid, code, &status);
    bool has_changed = fd >= 0 && mapped_file_may_differ(tid, code, &status);
    struct module *module = fd < 0 || has_changed ? open_lost_file(cache, tid, code, has_changed)
                                                  : open_file(cache, code, fd, &status);
    const uint64_t identity[] = {code->device, code->inode};
    return *slot_for(cache, identity, COUNT_OF(identity)) = module;
}

int modules_reopen(pid_t tid, const struct mapped_code *code)
{
    union elf_head head;
    struct stat status;
    if (!mapped_code_has_file(code))
        return -1;
    int fd = mapped_file_open(tid, code, &status);
    if (fd >= 0 || !mapped_file_read_loaded_head(tid, code, &head))
        return fd;
    fd = mapped_file_open_held(tid, code, &status);
    if (fd < 0)
        fd = mapped_file_open_twin(tid, code, &head, &status);
    return fd >= 0 ? fd : memory_image_of_file(tid, code);
}

bool module_is_loaded_at(const struct module *module, pid_t tid, uint64_t bias)
{
    if (!module->table)
        return true;
    const struct elf_file *file = unwind_table_file(module->table);
    if (!module->copied_bytes)
        return elf_file_is_intact(file);
    union elf_head head;
    const struct elf_segment *first = file->segments.items;
    if (!first || first->offset ||
        memory_read(tid, bias + first->start, &head, sizeof head) != sizeof head)
        return true;
    return !elf_head_is_valid(&head) || elf_head_fingerprint(&head) == file->fingerprint;
}
