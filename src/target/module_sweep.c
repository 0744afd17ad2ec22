/* Which modules are let go, and when. */
#include "target/maps_file.h"
#include "target/modules.h"
#include "unwind/table.h"

enum {
    MOST_IDLE_COPIES = 64
};

static void module_destroy(struct module *module)
{
    unwind_table_destroy(module->table);
    elf_file_deinit(&module->for_names);
    attachments_deinit(&module->attachments);
    free((char *)module->jitdump.path);
    free(module->path);
    free(module);
}

static bool maps_its_file(const struct module *module)
{
    return module->table && !module->copied_bytes && !module->is_rebuilt;
}

/* sprof's own mappings tell. A stat could block, on a network. */
void modules_find_deleted(struct module_cache *cache)
{
    CLEANUP(map_deinit) struct map starts = {0};
    AUTO_FREE char *maps = procfs_read_all(NULL, "self/maps");
    struct mapped_code code;
    bool executable;
    for (char *at = maps; at && maps_file_next(&at, &code, &executable);)
        if (code.path[maps_file_path_length(code.path)])
            map_put_number(&starts, code.start, 1);
    vec_each(module, &cache->all)
        if (maps_its_file(*module) &&
            map_get(&starts, (uintptr_t)unwind_table_file((*module)->table)->bytes).number)
            (*module)->is_burden = true;
}

/* Whatever is kept need not be read again, should it be loaded again. */
static void mark_those_worth_keeping(struct module_cache *cache)
{
    size_t idle_copies = 0;
    vec_each(module, &cache->all)
        idle_copies += !(*module)->is_marked && (*module)->copied_bytes;
    bool keeps_copies =
        idle_copies <= MOST_IDLE_COPIES && cache->copied_bytes <= MOST_COPIED_BYTES / 2;
    vec_each(each, &cache->all) {
        struct module *module = *each;
        if (module->copied_bytes ? keeps_copies : maps_its_file(module) && !module->is_burden)
            module->is_marked = true;
    }
}

void modules_sweep(struct module_cache *cache, void (*retire)(void *context, struct module *module),
                   void *context)
{
    mark_those_worth_keeping(cache);
    vec_each(slot, &cache->by_key)
        *slot = *slot && (*slot)->is_marked ? *slot : NULL;
    for (size_t i = cache->all.count; i-- > 0;) {
        struct module *module = cache->all.items[i];
        if (module->is_marked) {
            module->is_marked = false;
            continue;
        }
        retire(context, module);
        cache->copied_bytes -= module->copied_bytes;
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
