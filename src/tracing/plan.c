#include "tracing/plan.h"

#include "base/numbers.h"
#include "base/text.h"
#include "spr/format.h"
#include "symbols/demangle.h"
#include "symbols/scopes.h"
#include "tracing/survey.h"
#include "unwind/table.h"
#include "wire/calls.h"

struct draft {
    struct trace_plan *plan;
    const struct trace_choice *choice;
    struct unwind_table *table;
    struct filter filter;
    bool is_runtime; /* only what is named exactly is traced in it */
    bool mostly_has_cfi;
    struct debug_file debug;
    struct scope_index scopes;
    struct symtab symbols;
    enum dialect dialect;
    struct map resolvers; /* the addresses of IFUNC symbols */
    struct survey survey;
};

/* The hooks stand on these. */
static bool is_untouchable(const struct module *module)
{
    static const char *const names[] = {PRELOAD_NAME, "libsprof.so*",     "libgcc_s*",
                                        "libunwind*", "lib[atlm]san.so*", "\\[vdso\\]",
                                        NULL};
    return module->is_loader || !module->table || unwind_table_file(module->table)->is_go ||
           any_matches(names, path_name(module->path));
}

static const char *hazard_by_name(const char *name)
{
    static const char *const uses_return[] = {
        "*setjmp",   "*longjmp*",    "*vfork",     "clone",
        "clone3",    "__clone*",     "???context", "swapcontext",
        "dlopen",    "dlmopen",      "dlsym",      "dlvsym",
        "_Unwind_*", "__morestack*", "*mcount",    ARCH_RETURN_ADDRESS_USERS,
        NULL};
    static const char *const used_by_hooks[] = {"pthread_sigmask",  "pthread_setcancelstate",
                                                "sig*set",          "clock_gettime",
                                                "__errno_location", NULL};
    if (any_matches(uses_return, name))
        return "it works with its own return address";
    return any_matches(used_by_hooks, name) ? "the hooks use it themselves" : NULL;
}

/* A runtime's own tables are enough for its public names, and its debug file is large. */
static void read_own_symbols(struct draft *draft, Elf *elf)
{
    for (struct symbol_cursor cursor = {.sections.elf = elf}; symbol_cursor_next(&cursor);) {
        if (GELF_ST_TYPE(cursor.symbol.st_info) == STT_GNU_IFUNC)
            map_put_number(&draft->resolvers, cursor.symbol.st_value, 1);
        if (draft->is_runtime)
            symtab_add_current(&draft->symbols, &cursor);
    }
}

static bool is_called_plainly(const struct draft *draft, uint64_t address)
{
    const struct rule *rule = unwind_table_rule(draft->table, address, RULE_FOR_PC);
    return rule_has_layout(rule) && arch_is_entry_layout(&rule->layout);
}

static bool has_cfi(const struct draft *draft, uint64_t address)
{
    return unwind_table_rule(draft->table, address, RULE_FOR_PC)->kind == RULE_LAYOUT;
}

static bool mostly_has_cfi(const struct draft *draft)
{
    size_t sized = 0;
    size_t covered = 0;
    vec_each(symbol, &draft->symbols.symbols) {
        sized += symbol_has_size(symbol);
        covered += symbol_has_size(symbol) && unwind_table_fde(draft->table, symbol->start);
    }
    return covered > sized / 2;
}

/* Why the function's return address must stay as it is, or NULL. */
static const char *why_untimed(struct draft *draft, const struct symbol *symbol)
{
    if (survey_lists_returns(&draft->survey))
        return SPR_UNTIMED "its module has a table of return addresses, to walk its own stack by";
    if (draft->mostly_has_cfi && !has_cfi(draft, symbol->start))
        return SPR_UNTIMED "unlike the rest of its module it has no unwind information, so its "
                           "frames may be a runtime's own";
    return NULL;
}

/* NULL, or why not. */
static const char *add_patch(struct draft *draft, const struct symbol *symbol, const char *name,
                             const struct function_shape *shape)
{
    if (!ARCH_CAN_PATCH)
        return PATCH_UNAVAILABLE;
    if (map_get(&draft->resolvers, symbol->start).number)
        return "it is chosen at run time among several; name its callers";
    if (strstr(symbol->name, ".part."))
        return "the compiler split this part off, so its entries are not the function's";
    if (!symbol_has_size(symbol))
        return "its symbol has no size";
    /* An entry point's unwind information may only say so after its first instruction. */
    if (symbol->start == draft->survey.file->entry || !is_called_plainly(draft, symbol->start) ||
        !is_called_plainly(draft, arch_patch_place(&draft->survey.text, symbol->start)))
        return "it is not entered by a plain call";
    struct entry_patch patch;
    const char *reason = shape->hazard ? shape->hazard : hazard_by_name(name);
    if (!reason)
        reason = arch_plan_patch(&draft->survey.text, symbol->start, symbol->end, &patch);
    if (!reason)
        reason = survey_entry(&draft->survey, &patch, shape);
    if (!reason)
        vec_push(&draft->plan->patches,
                 (struct planned_patch){.entry = patch,
                                        .name = estrdup(name),
                                        .why_untimed = why_untimed(draft, symbol)});
    return reason;
}

static void plan_function(struct draft *draft, const struct symbol *symbol)
{
    struct trace_plan *plan = draft->plan;
    if (symbol->start < plan->text_start || symbol->end > plan->text_start + plan->text_size ||
        strstr(symbol->name, ".cold"))
        return;
    CLEANUP(function_name_deinit)
    struct function_name name = function_name_from_symbol(symbol->name, draft->dialect);
    struct function function = {.name = name.brief, .module = plan->module->path, .file = ""};
    bool has_source = scope_index_unit(&draft->scopes, symbol->start - draft->debug.dwarf_bias);
    bool is_named = methods_name_exactly(draft->filter.methods, &function);
    if ((draft->is_runtime && !is_named) || filter_hides(&draft->filter, &function, has_source))
        return;
    plan->matched_methods |= methods_matching(draft->filter.methods, &function, has_source);
    struct function_shape shape = survey_function(&draft->survey, symbol);
    /* Beside functions with hooks, one without them was meant to be left alone. */
    if (draft->survey.has_hooks && !shape.calls_hook && !is_named)
        return;
    const char *reason = NULL;
    if (shape.is_trivial && !is_named && !draft->choice->trivial)
        reason = SPR_TRIVIAL;
    else if (shape.calls_hook)
        bitmap_set(plan->bitmap, symbol->start - plan->text_start);
    else
        reason = add_patch(draft, symbol, name.brief, &shape);
    if (reason)
        vec_push(&plan->left_out, (struct left_out){.name = TAKE(name.brief), .reason = reason});
    else
        plan->traced_count++;
}

static struct code largest_text(const struct elf_file *file)
{
    struct code text = {0};
    vec_each(segment, &file->segments)
        if (segment->executable && segment->end - segment->start > text.end - text.start)
            text = elf_file_segment(file, segment->start);
    return text;
}

static bool is_runtime(const struct module *module)
{
    return function_is_runtime(&(struct function){.name = "", .module = module->path, .file = ""});
}

bool trace_plan_is_needed(const struct module *module, const struct trace_choice *choice)
{
    return !is_untouchable(module) && (choice->filter->methods || !is_runtime(module));
}

struct trace_plan *trace_plan_create(struct module *module, int fd, struct debug_search search,
                                     const struct trace_choice *choice)
{
    struct trace_plan *plan = ecalloc(1, sizeof *plan);
    plan->module = module;
    struct draft draft = {.plan = plan,
                          .choice = choice,
                          .table = fd < 0 ? NULL : unwind_table_create(fd),
                          .filter = *choice->filter,
                          .is_runtime = is_runtime(module)};
    if (!draft.table)
        return plan;
    if (!draft.filter.methods)
        draft.filter.methods = "with-source";
    const struct elf_file *file = unwind_table_file(draft.table);
    read_own_symbols(&draft, file->elf);
    if (!draft.is_runtime)
        debug_file_init(&draft.debug, file, search, &draft.symbols);
    draft.dialect = dialect_of_symbols(&draft.symbols);
    symtab_sort(&draft.symbols);
    draft.mostly_has_cfi = mostly_has_cfi(&draft);
    scope_index_init(&draft.scopes, &draft.debug);
    draft.survey =
        (struct survey){.file = file, .symbols = &draft.symbols, .text = largest_text(file)};
    survey_init(&draft.survey);
    plan->text_start = draft.survey.text.start;
    plan->text_size = draft.survey.text.end - plan->text_start;
    plan->bitmap = draft.survey.has_hooks ? ecalloc(plan->text_size / 64 + 1, 8) : NULL;
    vec_each(symbol, &draft.symbols.symbols)
        plan_function(&draft, symbol);
    survey_deinit(&draft.survey);
    scope_index_deinit(&draft.scopes);
    symtab_deinit(&draft.symbols);
    debug_file_deinit(&draft.debug);
    map_deinit(&draft.resolvers);
    unwind_table_destroy(draft.table);
    return plan;
}

void trace_plan_destroy(struct trace_plan *plan)
{
    vec_each(entry, &plan->left_out)
        free(entry->name);
    vec_deinit(&plan->left_out);
    vec_each(patch, &plan->patches)
        free(patch->name);
    vec_deinit(&plan->patches);
    free(plan->bitmap);
    free(plan);
}
