#include "symbols/split_unit.h"

#include <dwarf.h>

#include "base/text.h"
#include "symbols/die.h"

enum part {
    INFO,
    ABBREVIATIONS,
    STRINGS,
    STRING_OFFSETS,
    RANGE_LISTS,
    /* These two come from the skeleton's file. */
    ADDRESSES,
    RANGES,
    PART_COUNT
};

static const struct {
    char name[24];
    unsigned column; /* its DW_SECT number in a package's index, or 0 */
} parts[PART_COUNT] = {
    [INFO] = {".debug_info.dwo", 1},
    [ABBREVIATIONS] = {".debug_abbrev.dwo", 3},
    [STRINGS] = {".debug_str.dwo", 0},
    [STRING_OFFSETS] = {".debug_str_offsets.dwo", 6},
    [RANGE_LISTS] = {".debug_rnglists.dwo", 8},
    [ADDRESSES] = {".debug_addr.dwo", 0},
    [RANGES] = {".debug_ranges.dwo", 0},
};

/* An ELF file of empty sections, which are then pointed at the unit's bytes. */
struct shell {
    Elf64_Ehdr header;
    Elf64_Shdr sections[2 + PART_COUNT]; /* none, the names, and the parts */
    char names[1 + PART_COUNT][sizeof parts->name];
};

struct split_unit {
    struct side_file file; /* zeroed if the unit is in the package */
    struct bytes bytes[PART_COUNT];
    struct shell shell;
    Elf *elf;
    Dwarf *dwarf;
    Dwarf_Die die;
    Dwarf_Half version;
    uint8_t offset_size;
    Dwarf_Addr base; /* of its ranges */
};

const char *skeleton_file_name(Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &attribute)
                                ?: dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute));
}

static uint64_t unit_id(Dwarf_CU *unit)
{
    uint64_t id = 0;
    dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

static uint64_t offset_in(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &offset) == 0 ? offset : 0;
}

static void shell_init(struct shell *shell, Elf *like)
{
    *shell = (struct shell){.header = {.e_version = EV_CURRENT,
                                       .e_shoff = offsetof(struct shell, sections),
                                       .e_shentsize = sizeof *shell->sections,
                                       .e_shnum = COUNT_OF(shell->sections),
                                       .e_shstrndx = 1}};
    memcpy(shell->header.e_ident, elf_getident(like, NULL), EI_NIDENT);
    shell->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                      .sh_offset = offsetof(struct shell, names),
                                      .sh_size = sizeof shell->names};
    for (size_t i = 0; i < PART_COUNT; i++) {
        memcpy(shell->names[1 + i], parts[i].name, sizeof parts->name);
        shell->sections[2 + i] = (Elf64_Shdr){.sh_name = (Elf64_Word)((1 + i) * sizeof parts->name),
                                              .sh_type = SHT_PROGBITS};
    }
}

static void close_dwarf(struct split_unit *split)
{
    dwarf_end(TAKE(split->dwarf));
    elf_end(TAKE(split->elf));
}

/* Has libdw read the parts, and looks for the skeleton's unit in them. */
static enum debug_trouble open_dwarf(struct split_unit *split, Dwarf_Die *skeleton)
{
    close_dwarf(split);
    Elf *program = dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu));
    uint64_t addresses_at =
        offset_in(skeleton, DW_AT_addr_base) ?: offset_in(skeleton, DW_AT_GNU_addr_base);
    split->bytes[ADDRESSES] =
        bytes_slice(section_bytes_named(program, ".debug_addr"), addresses_at, UINT64_MAX);
    split->bytes[RANGES] = bytes_slice(section_bytes_named(program, ".debug_ranges"),
                                       offset_in(skeleton, DW_AT_GNU_ranges_base), UINT64_MAX);
    shell_init(&split->shell, program);
    split->elf = elf_memory((char *)&split->shell, sizeof split->shell);
    for (size_t i = 0; i < PART_COUNT; i++) {
        Elf_Data *data = elf_getdata(elf_getscn(split->elf, 2 + i), NULL);
        if (!data)
            return DEBUG_UNREADABLE;
        data->d_buf = (void *)split->bytes[i].start;
        data->d_size = split->bytes[i].size;
    }
    split->dwarf = dwarf_begin_elf(split->elf, DWARF_C_READ, NULL);
    enum debug_trouble trouble = DEBUG_UNREADABLE;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(split->dwarf, unit, &unit, NULL, NULL, NULL, NULL) == 0;) {
        if (unit_id(unit) == unit_id(skeleton->cu) &&
            dwarf_cu_die(unit, &split->die, &split->version, NULL, NULL, &split->offset_size, NULL,
                         NULL))
            return DEBUG_FINE;
        trouble = DEBUG_STALE;
    }
    return trouble;
}

static void take_whole_sections(struct split_unit *split, Elf *elf)
{
    for (size_t i = 0; i < ADDRESSES; i++)
        split->bytes[i] = section_bytes_named(elf, parts[i].name);
}

/* The index is four words; an id for each slot; a row for each slot; the kind of each column; and
 * then two tables of rows, with the offsets and the sizes of the units' parts. */
static enum debug_trouble open_in_package(struct split_unit *split, Elf *package,
                                          Dwarf_Die *skeleton)
{
    struct bytes index = section_bytes_named(package, ".debug_cu_index");
    uint64_t columns = bytes_number(index, 4, 4);
    uint64_t rows = bytes_number(index, 8, 4);
    uint64_t slots = bytes_number(index, 12, 4);
    if (!rows || slots > index.size / 12 || columns > index.size / 4)
        return DEBUG_UNREADABLE;
    uint64_t id = unit_id(skeleton->cu);
    uint64_t slot = 0;
    while (slot < slots && bytes_number(index, 16 + 8 * slot, 8) != id)
        slot++;
    if (slot == slots)
        return DEBUG_STALE;
    uint64_t kinds_at = 16 + 12 * slots;
    uint64_t offsets_at =
        kinds_at + 4 * columns * bytes_number(index, 16 + 8 * slots + 4 * slot, 4);
    uint64_t sizes_at = offsets_at + 4 * columns * rows;
    take_whole_sections(split, package);
    for (uint64_t at = 0; at < 4 * columns; at += 4)
        for (size_t i = 0; i < PART_COUNT; i++)
            if (parts[i].column && parts[i].column == bytes_number(index, kinds_at + at, 4))
                split->bytes[i] =
                    bytes_slice(split->bytes[i], bytes_number(index, offsets_at + at, 4),
                                bytes_number(index, sizes_at + at, 4));
    return open_dwarf(split, skeleton);
}

static enum debug_trouble open_in_file(struct split_unit *split, Dwarf_Die *skeleton)
{
    Elf *elf = split->file.contents.elf;
    take_whole_sections(split, elf);
    enum debug_trouble trouble = DEBUG_UNREADABLE;
    /* gcc gives each type unit a section of its own, with the same name. */
    for (struct section_cursor cursor = {.elf = elf}; trouble && section_cursor_next(&cursor);) {
        if (!text_equal(section_cursor_name(&cursor), parts[INFO].name))
            continue;
        split->bytes[INFO] = section_bytes(cursor.section);
        trouble = open_dwarf(split, skeleton);
    }
    return trouble;
}

static void search_folders(struct split_unit *split, struct debug_file *debug, Dwarf_Die *skeleton,
                           struct debug_fault *fault)
{
    const char *path = debug_folders_find_unit(debug->search.folders, unit_id(skeleton->cu),
                                               path_name(skeleton_file_name(skeleton)));
    if (!path)
        return;
    close_dwarf(split);
    side_file_deinit(&split->file);
    const struct side_file *package = debug_file_package_at(debug, path);
    if (package)
        debug_fault_set(fault, open_in_package(split, package->contents.elf, skeleton), path);
    else if (side_file_init(&split->file, "", path))
        debug_fault_set(fault, open_in_file(split, skeleton), path);
}

static bool search(struct split_unit *split, struct debug_file *debug, Dwarf_Die *skeleton,
                   struct debug_fault *fault)
{
    const char *name = skeleton_file_name(skeleton);
    AUTO_FREE char *as_built = unit_path(skeleton, name);
    debug_fault_set(fault, DEBUG_NOT_FOUND, as_built);
    const struct side_file *package = debug_file_package(debug);
    if (package) {
        debug_fault_set(fault, open_in_package(split, package->contents.elf, skeleton),
                        package->path);
        if (!fault->trouble)
            return true;
    }
    AUTO_FREE char *folder = path_folder(debug->search.path);
    AUTO_FREE char *below = easprintf("%s/%s", folder, name);
    AUTO_FREE char *beside = easprintf("%s/%s", folder, path_name(name));
    const char *const paths[] = {as_built, below, beside};
    for (size_t i = 0; fault->trouble && i < 2 * COUNT_OF(paths); i++) {
        close_dwarf(split);
        side_file_deinit(&split->file);
        if (side_file_init(&split->file, i % 2 ? debug->root : "", paths[i / 2]))
            debug_fault_set(fault, open_in_file(split, skeleton), paths[i / 2]);
    }
    if (fault->trouble)
        search_folders(split, debug, skeleton, fault);
    return !fault->trouble;
}

struct split_unit *split_unit_open(struct debug_file *debug, Dwarf_Die *skeleton,
                                   struct debug_fault *fault)
{
    struct split_unit *split = ecalloc(1, sizeof *split);
    Dwarf_Attribute attribute;
    dwarf_formaddr(dwarf_attr(skeleton, DW_AT_low_pc, &attribute), &split->base);
    if (search(split, debug, skeleton, fault))
        return split;
    split_unit_close(split);
    return NULL;
}

void split_unit_close(struct split_unit *split)
{
    if (!split)
        return;
    close_dwarf(split);
    side_file_deinit(&split->file);
    free(split);
}

Dwarf_Die split_unit_die(const struct split_unit *split)
{
    return split->die;
}

/* Ranges count from the skeleton's address, and libdw would start each list from 0. */
ptrdiff_t split_unit_ranges(const struct split_unit *split, Dwarf_Die *die, ptrdiff_t next,
                            Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end)
{
    Dwarf_Attribute list;
    if (next || !dwarf_attr(die, DW_AT_ranges, &list))
        return dwarf_ranges(die, next, base, start, end);
    if (split->version < 5) {
        next = dwarf_ranges(die, 0, base, start, end);
        if (next > 0 && !*base) {
            *base = split->base;
            *start += *base;
            *end += *base;
        }
        return next;
    }
    uint64_t at = offset_in(die, DW_AT_ranges);
    if (dwarf_whatform(&list) == DW_FORM_rnglistx) {
        size_t size = split->offset_size;
        uint64_t table_at = size == 8 ? 20 : 12;
        at = table_at + bytes_number(split->bytes[RANGE_LISTS], table_at + at * size, size);
    }
    *base = split->base;
    bool is_inside = at && at < split->bytes[RANGE_LISTS].size;
    return is_inside ? dwarf_ranges(die, (ptrdiff_t)at, base, start, end) : -1;
}
