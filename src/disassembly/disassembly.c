#include "disassembly/disassembly.h"

#ifdef HAVE_CAPSTONE

#include <capstone/capstone.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "arch/patch.h"
#include "base/clock.h"
#include "base/lazy.h"
#include "base/text.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"
#include "symbols/die.h"
#include "symbols/scopes.h"

struct hot_address {
    uint64_t start;
    struct values self, total;
};

typedef VEC(struct hot_address) address_list;

struct binary {
    const struct style *style;
    const struct view *view;
    struct elf_file file;
    struct debug_file debug;
    struct symtab symbols;
    struct scope_index scopes;
    struct fde_index fdes;
    csh capstone;
    struct debug_folders *folders;
};

/* Whether a stack's innermost frame, or what is inlined there, is a chosen node. */
static bool frame_is_chosen(const struct view *view, const bool *chosen, uint32_t stack)
{
    uint32_t caller = view->stacks.items[view->profile->stacks.items[stack].caller].node;
    uint32_t node = view->stacks.items[stack].node;
    while (node && node != caller && !chosen[node])
        node = view->nodes.items[node].parent;
    return node && node != caller;
}

/* One entry for each frame; those that are not chosen stay empty. */
static struct hot_address *weigh_frames(const struct view *view, const bool *chosen)
{
    const struct profile *profile = view->profile;
    AUTO_FREE struct values *by_stack = ecalloc(profile->stacks.count, sizeof *by_stack);
    AUTO_FREE uint32_t *last_added = ecalloc(profile->frames.count, sizeof *last_added);
    struct hot_address *frames = ecalloc(profile->frames.count, sizeof *frames);
    vec_each(sample, &profile->samples)
        by_stack[sample->stack].of[sample->kind] += view_value(view, sample);
    for (uint32_t leaf = 1; leaf < profile->stacks.count; leaf++) {
        if (!values_any(by_stack[leaf]))
            continue;
        for (uint32_t stack = leaf; stack; stack = profile->stacks.items[stack].caller) {
            uint32_t frame = profile->stacks.items[stack].frame;
            if (last_added[frame] == leaf || !frame_is_chosen(view, chosen, stack))
                continue;
            last_added[frame] = leaf;
            frames[frame].start = profile->frames.items[frame].address;
            values_add(&frames[frame].total, by_stack[leaf]);
            if (stack == leaf)
                values_add(&frames[frame].self, by_stack[leaf]);
        }
    }
    return frames;
}

static void print_place(struct binary *binary, uint64_t address, struct source_place *last)
{
    uint64_t in_dwarf = address - binary->debug.dwarf_bias;
    struct unit *unit = scope_index_unit(&binary->scopes, in_dwarf);
    if (unit)
        scope_index_open(&binary->scopes, unit);
    struct source_place place = unit ? unit_line(&unit->die, in_dwarf) : *last;
    if (place.file && (place.file != last->file || place.line != last->line)) {
        AUTO_FREE char *name = text_printable(path_name(place.file));
        style_print(binary->style, DIM, "  %s:%u", name, place.line);
    }
    *last = place;
}

static char *symbol_text(const struct binary *binary, uint64_t address)
{
    const struct symbol *symbol = symtab_find(&binary->symbols, address);
    if (!symbol)
        return easprintf("0x%" PRIx64, address);
    CLEANUP(function_name_deinit)
    struct function_name name = function_name_from_symbol(symbol->name, DIALECT_COMMON);
    return text_printable(name.brief);
}

/* Gives the first of the hot addresses that lies past the function. */
static const struct hot_address *print_function(struct binary *binary, uint64_t start, uint64_t end,
                                                const struct hot_address *hot,
                                                const struct hot_address *last)
{
    FILE *out = binary->style->out;
    struct code code = elf_file_segment(&binary->file, start);
    AUTO_FREE char *name = symbol_text(binary, start);
    style_print(binary->style, BOLD, "\n%8s %7s %7s %8s  %s\n",
                annotate_value_heading(binary->view), "self", "total", "address", name);
    struct source_place place = {0};
    struct reference reference;
    for (uint64_t at = start; at < end && arch_read_reference(&code, at, &reference);
         at = reference.end) {
        struct hot_address sum = {0};
        for (; hot < last && hot->start < reference.end; hot++) {
            values_add(&sum.self, hot->self);
            values_add(&sum.total, hot->total);
        }
        cs_insn *instruction;
        size_t count = CAPSTONE(cs_disasm)(binary->capstone, code.bytes + (at - code.start),
                                           reference.end - at, at, 1, &instruction);
        bool leaves = (reference.kind == CALLS || reference.kind == JUMPS_TO) &&
                      (reference.target < start || reference.target >= end) &&
                      symtab_find(&binary->symbols, reference.target);
        AUTO_FREE char *target = leaves ? symbol_text(binary, reference.target) : NULL;
        annotate_print_margin(binary->style, binary->view, sum.self, sum.total);
        const char *operands = count ? instruction->op_str : "";
        fprintf(out, "%8" PRIx64 "  %-8s %-34s", at, count ? instruction->mnemonic : "(unknown)",
                target ? target : operands);
        print_place(binary, at, &place);
        annotate_print_kernel_part(binary->style, binary->view, sum.self);
        fputc('\n', out);
        if (count)
            CAPSTONE(cs_free)(instruction, count);
    }
    return hot;
}

static void print_functions(struct binary *binary, const address_list *addresses)
{
    const struct hot_address *last = addresses->items + addresses->count;
    const struct hot_address *hot = addresses->items;
    while (hot < last) {
        const struct symbol *symbol = symtab_find(&binary->symbols, hot->start);
        const struct fde_range *fde = fde_index_find(&binary->fdes, &binary->file, hot->start);
        const struct hot_address *next = hot;
        if (fde)
            next = print_function(binary, fde->start, fde->end, hot, last);
        else if (symbol)
            next = print_function(binary, symbol->start, symbol->end, hot, last);
        hot = next > hot ? next : hot + 1;
    }
}

static struct error *explain_unreadable(const char *path, int fd)
{
    CLEANUP(elf_file_deinit) struct elf_file file = {0};
    if (elf_file_init_for_names(&file, fd))
        return error_create("%s is for another CPU; use --asm on a machine with that CPU", path);
    return error_create("cannot read the code of %s; --asm needs the binary where it was recorded",
                        path);
}

static struct error *print_module(struct binary *binary, const struct spr_module *module,
                                  const address_list *addresses)
{
    const char *path = profile_text(binary->view->profile, module->path);
    if (text_equal(path, PYTHON_MODULE_PATH))
        return error_create("a Python function has no machine code; leave out --asm");
    AUTO_CLOSE int fd =
        *path == '/' ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (!elf_file_init(&binary->file, fd))
        return explain_unreadable(path, fd);
    AUTO_FREE char *build_id = elf_build_id(binary->file.elf);
    const struct profile *profile = binary->view->profile;
    struct stat status;
    bool is_same =
        text_equal(build_id, profile_text(profile, module->build_id)) &&
        (*build_id || (fstat(fd, &status) == 0 &&
                       (uint64_t)status.st_mtim.tv_sec * SECOND + (uint64_t)status.st_mtim.tv_nsec <
                           profile->run.unix_time_ns));
    if (is_same) {
        struct debug_search search = {
            .path = path, .servers = debuginfod_create(), .folders = binary->folders};
        debug_file_init(&binary->debug, &binary->file, search, &binary->symbols);
        debuginfod_destroy(search.servers);
        symtab_sort(&binary->symbols);
        scope_index_init(&binary->scopes, &binary->debug);
        print_functions(binary, addresses);
        scope_index_deinit(&binary->scopes);
        symtab_deinit(&binary->symbols);
        debug_file_deinit(&binary->debug);
        fde_index_deinit(&binary->fdes);
    }
    elf_file_deinit(&binary->file);
    if (is_same)
        return NULL;
    return error_create("%s has been rebuilt since the recording; record it again for --asm", path);
}

struct error *disassembly_print(const struct style *style, const struct view *view,
                                const bool *chosen_nodes, struct debug_folders *folders)
{
    const struct profile *profile = view->profile;
    if (!lazy_load(CAPSTONE_LIBRARY))
        return error_create(CAPSTONE_LIBRARY " is not installed; install it, or leave out --asm");
    csh capstone;
    if (CAPSTONE(cs_open)(ARCH_CAPSTONE_MACHINE, &capstone) != CS_ERR_OK)
        return error_create("Capstone does not know this CPU; leave out --asm");
    AUTO_FREE struct hot_address *frames = weigh_frames(view, chosen_nodes);
    struct error *error = NULL;
    for (size_t module = 1; module < profile->modules.count; module++) {
        address_list addresses = {0};
        for (size_t id = 1; id < profile->frames.count; id++)
            if (profile->frames.items[id].module == module && values_any(frames[id].total))
                vec_push(&addresses, frames[id]);
        vec_sort(&addresses, compare_starts);
        struct binary binary = {
            .style = style, .view = view, .capstone = capstone, .folders = folders};
        AUTO_ERROR struct error *failure =
            addresses.count ? print_module(&binary, &profile->modules.items[module], &addresses)
                            : NULL;
        error = error ? error : TAKE(failure);
        vec_deinit(&addresses);
    }
    CAPSTONE(cs_close)(&capstone);
    return error;
}

#else

struct error *disassembly_print(const struct style *style, const struct view *view,
                                const bool *chosen_nodes, struct debug_folders *folders)
{
    (void)style, (void)view, (void)chosen_nodes, (void)folders;
    return error_create("this sprof was built without Capstone; leave out --asm");
}

#endif
