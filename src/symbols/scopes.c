#include "symbols/scopes.h"

#include <dwarf.h>

#include "symbols/line_program.h"

enum {
    MAX_DIE_DEPTH = 200
};

/* False if the DIE has no code. Linkers move the code that they discard to address 0 or 1. */
static bool add_ranges(range_list *ranges, const struct split_unit *split, Dwarf_Die *die,
                       size_t owner)
{
    size_t before = ranges->count;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t next = 0;;) {
        next = split ? split_unit_ranges(split, die, next, &base, &start, &end)
                     : dwarf_ranges(die, next, &base, &start, &end);
        if (next <= 0)
            break;
        if (start > 1 && start < end)
            vec_push(ranges,
                     (struct address_range){.start = start, .end = end, .owner = (uint32_t)owner});
    }
    return ranges->count > before;
}

/* An owner's number is greater than that of any scope around it. */
static int compare_ranges(const void *left, const void *right)
{
    const struct address_range *a = left;
    const struct address_range *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(a->owner, b->owner);
}

static struct address_range *outwards_to(const range_list *ranges, size_t number, uint64_t address)
{
    while (number && ranges->items[number - 1].end <= address)
        number = ranges->items[number - 1].enclosing;
    return number ? &ranges->items[number - 1] : NULL;
}

static void nest_ranges(range_list *ranges)
{
    vec_sort(ranges, compare_ranges);
    for (size_t i = 0; i < ranges->count; i++) {
        const struct address_range *outer = outwards_to(ranges, i, ranges->items[i].start);
        ranges->items[i].enclosing = outer ? (uint32_t)(outer - ranges->items) + 1 : 0;
    }
}

static const struct address_range *innermost_range(const range_list *ranges, uint64_t address)
{
    const struct address_range *floor = vec_floor(ranges, address);
    return floor ? outwards_to(ranges, (size_t)(floor - ranges->items) + 1, address) : NULL;
}

/* A file may have .debug_frame alone. */
static bool has_units(Dwarf *dwarf)
{
    return dwarf && dwarf_nextcu(dwarf, 0, &(Dwarf_Off){0}, NULL, NULL, NULL, NULL) != 1;
}

void scope_index_init(struct scope_index *index, struct debug_file *debug)
{
    *index = (struct scope_index){.debug = debug};
    struct unit unit = {0};
    Dwarf_CU *cu = NULL;
    int status = has_units(debug->dwarf) ? 0 : 1;
    while (status == 0) {
        status = dwarf_get_units(debug->dwarf, cu, &cu, NULL, NULL, &unit.die, NULL);
        if (status < 0 || (status == 0 && !unit.die.addr))
            index->is_cut_short = true;
        else if (status == 0 && add_ranges(&index->ranges, NULL, &unit.die, index->units.count))
            vec_push(&index->units, unit);
    }
    nest_ranges(&index->ranges);
}

void scope_index_deinit(struct scope_index *index)
{
    vec_each(unit, &index->units) {
        split_unit_close(unit->split);
        debug_fault_deinit(&unit->fault);
        vec_deinit(&unit->scopes);
        vec_deinit(&unit->ranges);
    }
    vec_deinit(&index->units);
    vec_deinit(&index->ranges);
}

struct unit *scope_index_unit(const struct scope_index *index, uint64_t address)
{
    const struct address_range *range = innermost_range(&index->ranges, address);
    return range ? &index->units.items[range->owner] : NULL;
}

void scope_index_open(struct scope_index *index, struct unit *unit)
{
    if (unit->is_open)
        return;
    unit->is_open = true;
    line_program_mend(&unit->die);
    if (skeleton_file_name(&unit->die))
        unit->split = split_unit_open(index->debug, &unit->die, &unit->fault);
    unit->contents = unit->split ? split_unit_die(unit->split) : unit->die;
}

static void read_scopes(struct unit *unit, Dwarf_Die *parent, uint32_t enclosing, int depth)
{
    Dwarf_Die die;
    if (depth == MAX_DIE_DEPTH || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
            bool inlined = tag == DW_TAG_inlined_subroutine;
            bool has_code = (!inlined || enclosing) &&
                            add_ranges(&unit->ranges, unit->split, &die, unit->scopes.count);
            if (has_code)
                vec_push(&unit->scopes,
                         (struct scope){.die = die, .inlined_in = inlined ? enclosing : 0});
            read_scopes(unit, &die, has_code ? (uint32_t)unit->scopes.count : 0, depth + 1);
        } else if (tag != DW_TAG_enumeration_type && tag != DW_TAG_call_site &&
                   tag != DW_TAG_GNU_call_site) {
            read_scopes(unit, &die, enclosing, depth + 1);
        }
    } while (dwarf_siblingof(&die, &die) == 0);
}

struct scope *unit_scope(struct unit *unit, uint64_t address)
{
    if (!unit->has_scopes) {
        read_scopes(unit, &unit->contents, 0, 0);
        nest_ranges(&unit->ranges);
        unit->has_scopes = true;
    }
    const struct address_range *range = innermost_range(&unit->ranges, address);
    return range ? &unit->scopes.items[range->owner] : NULL;
}
