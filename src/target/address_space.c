#include "target/address_space.h"

#include <inttypes.h>
#include <limits.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "target/jitdump_file.h"
#include "target/maps_file.h"
#include "target/moved_code.h"
#include "unwind/table.h"

enum {
    MOST_SEARCHES = 32 /* in one program, for moved code; a JIT maps code all the time */
};

static bool is_worth_a_search(const struct address_space *space, const struct mapped_code *code)
{
    if (text_equal(code->path, "[vsyscall]") || jitdump_file_is_mapped_by(code))
        return false;
    const struct mapping *replaced = address_space_find(space, code->start);
    return space->search_count < MOST_SEARCHES || (replaced && replaced->region.table);
}

/* For a mapping with no ELF file behind it. */
static void place_loose_code(struct mapping *mapping, struct address_space *space,
                             struct module_cache *modules, pid_t tid,
                             const struct mapped_code *code)
{
    if (is_worth_a_search(space, code)) {
        space->search_count++;
        mapping->module = moved_code_find(modules, tid, code, &mapping->region.bias);
    }
    if (mapping->module) {
        mapping->region.table = mapping->module->table;
        return;
    }
    mapping->module = space->jit ? space->jit : (space->jit = modules_add_jit(modules));
    mapping->region.bias = 0;
    mapping->region.is_jit = true;
    if (jitdump_file_is_mapped_by(code)) {
        free((char *)space->jit->jitdump.path);
        space->jit->jitdump = *code;
        space->jit->jitdump.path = estrdup(code->path);
    }
}

static struct mapping mapping_make(struct address_space *space, struct module_cache *modules,
                                   pid_t tid, const struct mapped_code *code)
{
    struct mapping mapping = {
        .region = {.start = code->start, .end = code->end, .bias = code->start - code->offset},
        .module = jitdump_file_is_mapped_by(code) ? NULL : modules_open(modules, tid, code),
        .offset = code->offset,
        .device = code->device,
        .inode = code->inode,
        .path_hash = hash_bytes(code->path, strlen(code->path)),
    };
    uint64_t linked_at;
    if (!mapping.module) {
        place_loose_code(&mapping, space, modules, tid, code);
    } else if (mapping.module->table &&
               elf_file_address_of(unwind_table_file(mapping.module->table),
                                   code->offset - mapping.module->image_offset,
                                   code->end - code->start, &linked_at)) {
        mapping.region.table = mapping.module->table;
        mapping.region.bias = code->start - linked_at;
    }
    return mapping;
}

static void see_unloading(struct address_space *space, const struct mapping *mapping)
{
    if (!mapping->region.table)
        return;
    space->unloaded_start =
        space->unloaded_end ? min_u64(space->unloaded_start, mapping->start) : mapping->start;
    space->unloaded_end = max_u64(space->unloaded_end, mapping->end);
}

static bool lies_on_unloaded(const struct address_space *space, const struct mapping *mapping)
{
    return mapping->start < space->unloaded_end && mapping->end > space->unloaded_start;
}

static void insert(struct address_space *space, struct mapping added)
{
    const struct mapping *floor = vec_floor(&space->mappings, added.start);
    size_t first =
        floor ? (size_t)(floor - space->mappings.items) + (floor->end <= added.start) : 0;
    size_t last = first;
    while (last < space->mappings.count && space->mappings.items[last].start < added.end)
        last++;
    struct mapping pieces[3];
    size_t count = 0;
    if (first < last && space->mappings.items[first].start < added.start) {
        pieces[count] = space->mappings.items[first];
        pieces[count++].end = added.start;
    }
    pieces[count++] = added;
    if (first < last && space->mappings.items[last - 1].end > added.end) {
        pieces[count] = space->mappings.items[last - 1];
        pieces[count].offset += added.end - pieces[count].start;
        pieces[count++].start = added.end;
    }
    size_t after = space->mappings.count - last;
    vec_reserve(&space->mappings, first + count + after);
    memmove(space->mappings.items + first + count, space->mappings.items + last,
            after * sizeof added);
    memcpy(space->mappings.items + first, pieces, count * sizeof added);
    space->mappings.count = first + count + after;
    space->generation += first < last;
}

void address_space_map(struct address_space *space, struct module_cache *modules, pid_t tid,
                       const struct mapped_code *code)
{
    if (code->start >= code->end)
        return;
    struct mapping mapping = mapping_make(space, modules, tid, code);
    const struct mapping *last = vec_floor(&space->mappings, mapping.end - 1);
    if (last && last->end > mapping.start && last->module != mapping.module)
        see_unloading(space, last);
    mapping.is_successor = lies_on_unloaded(space, &mapping);
    insert(space, mapping);
}

static bool describes(const struct mapping *mapping, const struct mapped_code *code)
{
    return mapping && mapping->start == code->start && mapping->end == code->end &&
           mapping->offset == code->offset && mapping->device == code->device &&
           mapping->inode == code->inode;
}

static bool has_mapping(const struct address_space *space, const struct mapping *mapping)
{
    const struct mapping *found = address_space_find(space, mapping->start);
    return found && found->module == mapping->module;
}

/* What an exec has taken away says nothing of the new program's habits. */
static void find_successors(struct address_space *space, const struct address_space *old)
{
    vec_each(mapping, &old->mappings) {
        if (has_mapping(space, mapping))
            continue;
        if (mapping->module->is_permanent) {
            space->unloaded_end = 0;
            return;
        }
        see_unloading(space, mapping);
    }
    vec_each(mapping, &space->mappings)
        mapping->is_successor |= lies_on_unloaded(space, mapping) && !has_mapping(old, mapping);
}

bool address_space_refresh(struct address_space *space, struct module_cache *modules, pid_t tid)
{
    uint64_t seen_ns = clock_now_ns();
    AUTO_FREE char *maps = procfs_read_all(NULL, "%d/maps", tid);
    if (!maps || !*maps)
        return false;
    space->read_ns = clock_now_ns();
    struct address_space old = *space;
    memset(&space->mappings, 0, sizeof space->mappings);
    size_t kept = 0;
    struct mapped_code code;
    bool executable;
    for (char *at = maps; maps_file_next(&at, &code, &executable);) {
        if (!executable)
            continue;
        const struct mapping *known = address_space_find(&old, code.start);
        bool same =
            describes(known, &code) && module_is_loaded_at(known->module, tid, known->region.bias);
        code.seen_ns = seen_ns;
        struct mapping mapping = same ? *known : mapping_make(space, modules, tid, &code);
        mapping.path_hash = hash_bytes(code.path, strlen(code.path));
        insert(space, mapping);
        kept += same;
    }
    space->generation += kept < old.mappings.count;
    find_successors(space, &old);
    vec_deinit(&old.mappings);
    return true;
}

/* The length of the path of the file at exactly these addresses, or -1. */
static ssize_t read_path(const struct mapping *mapping, pid_t tid, char path[PATH_MAX])
{
    char link[80];
    snprintf(link, sizeof link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
             mapping->end);
    return readlink(link, path, PATH_MAX);
}

bool mapping_is_current(const struct mapping *mapping, pid_t tid)
{
    if (!mapping->inode)
        return true;
    char path[PATH_MAX];
    ssize_t length = read_path(mapping, tid, path);
    return length > 0 && hash_bytes(path, (size_t)length) == mapping->path_hash &&
           module_is_loaded_at(mapping->module, tid, mapping->region.bias);
}

void address_space_check_successors(struct address_space *space, pid_t tid)
{
    if (!space->unloaded_end)
        return;
    vec_each(mapping, &space->mappings)
        mapping->is_stale = mapping->is_successor && !mapping_is_current(mapping, tid);
}

static bool is_unloaded(const struct mapping *mapping, pid_t pid)
{
    char path[PATH_MAX];
    /* A process whose first thread has ended shows no program and no mappings, but may run on. */
    char program[32];
    snprintf(program, sizeof program, "/proc/%d/exe", pid);
    return read_path(mapping, pid, path) < 0 &&
           !maps_file_shows(pid, mapping->start, mapping->device, mapping->inode) &&
           readlink(program, path, sizeof path) > 0;
}

void address_space_drop_unloaded(struct address_space *space, pid_t pid)
{
    size_t kept = 0;
    vec_each(mapping, &space->mappings) {
        const struct module *module = mapping->module;
        if (!module->is_burden || module->is_permanent || !is_unloaded(mapping, pid))
            space->mappings.items[kept++] = *mapping;
        else
            see_unloading(space, mapping);
    }
    space->generation += kept < space->mappings.count;
    space->mappings.count = kept;
}

void address_space_copy(struct address_space *space, struct module_cache *modules,
                        const struct address_space *parent)
{
    vec_append(&space->mappings, parent->mappings.items, parent->mappings.count);
    space->jit = parent->jit ? modules_add_jit(modules) : NULL;
    vec_each(mapping, &space->mappings)
        if (mapping->module == parent->jit)
            mapping->module = space->jit;
}

void address_space_mark(const struct address_space *space)
{
    if (space->jit)
        space->jit->is_marked = true;
    vec_each(mapping, &space->mappings)
        mapping->module->is_marked = true;
}

void address_space_clear(struct address_space *space)
{
    vec_deinit(&space->mappings);
    space->jit = NULL;
    space->search_count = 0;
    space->unloaded_end = 0;
    space->generation++;
}
