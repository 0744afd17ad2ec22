#include "symbols/syscall_gates.h"

#include "arch/patch.h"
#include "base/text.h"

enum {
    MAX_WRAPPER_BYTES = 96,
    MAX_GATE_DEPTH = 3,
};

struct search {
    struct map *gates;
    const struct elf_file *file;
    struct fde_index *fdes;
};

/* What a short function calls before it makes a system call of its own, or 0. */
static uint64_t wrapped_by(const struct elf_file *file, const struct symbol *wrapper)
{
    if (wrapper->end - wrapper->start > MAX_WRAPPER_BYTES)
        return 0;
    struct code code = elf_file_segment(file, wrapper->start);
    struct reference reference;
    for (uint64_t at = wrapper->start; at < wrapper->end; at = reference.end) {
        if (arch_is_syscall(&code, at) || !arch_read_reference(&code, at, &reference))
            return 0;
        if (reference.kind == CALLS)
            return reference.target;
    }
    return 0;
}

static uint64_t wrapped_by_name(const struct elf_file *file, const struct symtab *symbols,
                                const char *name)
{
    size_t length = strlen(name);
    vec_each(symbol, &symbols->symbols)
        if (text_starts_with(symbol->name, name) && strcspn(symbol->name, "@") == length)
            return wrapped_by(file, symbol);
    return 0;
}

/* Adds a function if it leads to a system call, with those through which it does. */
static bool add_gates(const struct search *search, uint64_t start, int depth)
{
    const struct fde_range *function = fde_index_find(search->fdes, search->file, start);
    if (!function || function->start != start || depth > MAX_GATE_DEPTH)
        return false;
    struct code code = elf_file_segment(search->file, start);
    bool is_gate = false;
    struct reference reference;
    for (uint64_t at = start; at < function->end && arch_read_reference(&code, at, &reference);
         at = reference.end) {
        is_gate |= arch_is_syscall(&code, at);
        if (reference.kind == CALLS)
            is_gate |= add_gates(search, reference.target, depth + 1);
    }
    if (is_gate)
        map_put_number(search->gates, start, 1);
    return is_gate;
}

bool syscall_gate_has_name(const char *symbol)
{
    static const char *const names[] = {"__syscall_cancel", "__internal_syscall_cancel",
                                        "__syscall_cancel_arch", NULL};
    return any_matches(names, symbol);
}

void syscall_gates_find(struct map *gates, const struct elf_file *file,
                        const struct symtab *symbols, struct fde_index *fdes)
{
    uint64_t outermost = wrapped_by_name(file, symbols, "read");
    if (outermost && outermost == wrapped_by_name(file, symbols, "write"))
        add_gates(&(struct search){.gates = gates, .file = file, .fdes = fdes}, outermost, 1);
}
