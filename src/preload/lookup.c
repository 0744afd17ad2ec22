#include "preload/lookup.h"

#include <link.h>

#include "base/text.h"
#include "runtime/loader.h"
#include "runtime/settings.h"

/* The loader has turned these into addresses, except in the vDSO. */
static const void *table_of(const struct link_map *module, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag && entry->d_un.d_ptr > module->l_addr)
            return (const void *)entry->d_un.d_ptr;
    return NULL;
}

static void *defined_in(const struct link_map *module, const char *name)
{
    const struct {
        uint32_t bucket_count, first_symbol, filter_words, shift;
        uint64_t filter[];
    } *hashes = table_of(module, DT_GNU_HASH);
    const ElfW(Sym) *symbols = table_of(module, DT_SYMTAB);
    const char *names = table_of(module, DT_STRTAB);
    if (!hashes || !symbols || !names || (const void *)module->l_addr == settings.unseen_module)
        return NULL;
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    const uint32_t *buckets = (const uint32_t *)(hashes->filter + hashes->filter_words);
    const uint32_t *chain = buckets + hashes->bucket_count - hashes->first_symbol;
    for (uint32_t at = buckets[hash % hashes->bucket_count]; at; at = chain[at] & 1 ? 0 : at + 1)
        if (symbols[at].st_shndx != SHN_UNDEF && text_equal(names + symbols[at].st_name, name))
            return (void *)(module->l_addr + symbols[at].st_value);
    return NULL;
}

static bool needs(const struct link_map *module, const struct link_map *other)
{
    const char *names = table_of(module, DT_STRTAB);
    for (const ElfW(Dyn) *entry = module->l_ld; names && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            text_equal(names + entry->d_un.d_val, path_name(other->l_name)))
            return true;
    return false;
}

/* The program's own, for a module that is not in its namespace. */
static const struct link_map *map_of(const struct loaded_module *module)
{
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        if (map->l_name == module->path)
            return map;
    return _r_debug.r_map;
}

/* The module's own, or that of a library that it needs, or else any. */
static void *find_for(const struct link_map *module, const char *name)
{
    void *own = defined_in(module, name);
    if (own)
        return own;
    void *first = NULL;
    for (const struct link_map *other = _r_debug.r_map; other; other = other->l_next) {
        void *defined = defined_in(other, name);
        if (defined && needs(module, other))
            return defined;
        if (!first)
            first = defined;
    }
    return first;
}

void *lookup_for_caller(struct local_lookup *last, const char *name, void *caller)
{
    struct loaded_module found;
    if (!loader_find_module(caller, &found))
        found = (struct loaded_module){.path = _r_debug.r_map->l_name};
    if (last->module_path == found.path && last->module_end == found.end)
        return last->function;
    *last = (struct local_lookup){.module_path = found.path,
                                  .module_end = found.end,
                                  .function = find_for(map_of(&found), name)};
    return last->function;
}
