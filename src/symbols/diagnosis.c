#include "symbols/diagnosis.h"

#include "base/text.h"
#include "symbols/dialects.h"

static bool section_holds(Elf *elf, const char *name, const char *text)
{
    struct bytes bytes = section_bytes_named(elf, name);
    return bytes.size && memmem(bytes.start, bytes.size, text, strlen(text));
}

static bool is_from_distribution(const char *path)
{
    static const char *const folders[] = {"/usr/bin/*",   "/usr/sbin/*", "/usr/lib*",
                                          "/usr/games/*", "/bin/*",      "/sbin/*",
                                          "/lib/*",       "/lib64/*",    NULL};
    return any_matches(folders, path);
}

/* NULL for C and its like. */
static const char *special_remedy(const struct debug_file *debug)
{
    Elf *elf = debug->elf;
    GElf_Shdr header;
    if (is_from_distribution(debug->search.path))
        return "install its debug package, or set DEBUGINFOD_URLS";
    if (elf_find_section(elf, ".go.buildinfo", &header))
        return "build it with `go build`, without -s and -w in -ldflags";
    if (section_holds(elf, ".comment", "rustc version") || section_holds(elf, ".rodata", "/rustc/"))
        return "set debug = true and strip = false in its Cargo profile, or give rustc -g";
    if (section_holds(elf, ".comment", "zig"))
        return "build it with -fno-strip, or .strip = false in build.zig";
    return NULL;
}

/* Stripping leaves no sign of whether there ever was DWARF. */
static const char *remedy_for_none(const struct debug_file *debug)
{
    GElf_Shdr header;
    const char *plain =
        elf_find_section(debug->elf, ".symtab", &header)
            ? "build it with -g, and do not strip it"
            : "it is stripped; install its debug package, or use an unstripped build with -g";
    return special_remedy(debug) ?: plain;
}

/* Takes `note`. A debug file that is kept elsewhere can be matched only by a build ID. */
static char *with_other_places(const struct debug_file *debug, char *note)
{
    AUTO_FREE char *build_id = elf_build_id(debug->elf);
    if (!*build_id)
        return note;
    AUTO_FREE char *start = note;
    return easprintf(
        "%s; for a debug file that is kept elsewhere, record with --debug-path, or run "
        "`sprof symbolize` afterwards",
        start);
}

static char *explain_not_found(const struct debug_file *debug, const char *path, const char *lost)
{
    const char *name = path_name(debug->search.path);
    if (is_from_distribution(debug->search.path))
        return easprintf("%s has no %s, because its debug file was not found: %s", name, lost,
                         remedy_for_none(debug));
    return easprintf("%s has no %s, because its debug file %s was not found: put it in the "
                     "same folder as %s",
                     name, lost, path, name);
}

/* `lost` is "lines" or "inlined calls". */
static char *explain(const struct debug_file *debug, const struct debug_fault *fault,
                     const char *lost)
{
    const char *name = path_name(debug->search.path);
    switch (fault->trouble) {
    case DEBUG_STALE:
        return easprintf("%s" STALE_FILE_WORDS "%s, so there are no %s; "
                         "replace it with this build's",
                         fault->path, name, lost);
    case DEBUG_NOT_FOUND:
        return with_other_places(debug, explain_not_found(debug, fault->path, lost));
    case DEBUG_UNREADABLE:
        return easprintf("%s has no %s, because the debug information in %s is damaged, or in a "
                         "form that libdw %s cannot read: try a later elfutils, or plain DWARF 4",
                         name, lost, fault->path, dwfl_version(NULL));
    default:
        return NULL;
    }
}

static char *explain_unreadable(const struct debug_file *debug, const char *lost)
{
    CLEANUP(debug_fault_deinit) struct debug_fault fault = {0};
    debug_fault_set(&fault, DEBUG_UNREADABLE, debug_file_path(debug));
    return explain(debug, &fault, lost);
}

/* A runtime that is linked in, such as Rust's, may bring DWARF to a program that has none. */
static bool main_lacks_lines(const struct scope_index *index, const struct symtab *symbols)
{
    vec_each(symbol, &symbols->symbols)
        if (text_equal(symbol->name, "main"))
            return !scope_index_unit(index, symbol->start - index->debug->dwarf_bias);
    return false;
}

/* Some compilers generate `main` without DWARF, beside the program's own code that has it. */
static bool has_generated_main(const struct scope_index *index, const struct symtab *symbols)
{
    if (dialect_of_symbols(symbols) != DIALECT_COMMON)
        return true;
    vec_each(symbol, &symbols->symbols) {
        bool is_rust_main =
            strstr(symbol->name, "4main17h") ||
            (text_starts_with(symbol->name, "_RNvC") && text_ends_with(symbol->name, "4main"));
        if (is_rust_main && scope_index_unit(index, symbol->start - index->debug->dwarf_bias))
            return true;
    }
    return false;
}

/* Go's own table covers all but the C code, which alone brings .eh_frame. */
static char *diagnose_go(const struct debug_file *debug)
{
    if (!section_bytes_named(debug->elf, ".eh_frame").size)
        return NULL;
    return easprintf("%s has no debug information, so no lines in its C code: %s",
                     path_name(debug->search.path), remedy_for_none(debug));
}

char *diagnose_module(const struct scope_index *index, const struct symtab *symbols)
{
    const struct debug_file *debug = index->debug;
    const char *name = path_name(debug->search.path);
    if (debug->go.header.function_count)
        return diagnose_go(debug);
    if (index->is_cut_short)
        return explain_unreadable(debug, index->units.count ? "lines in places" : "lines");
    if (debug->fault.trouble)
        return explain(debug, &debug->fault,
                       debug->fault.trouble == DEBUG_NOT_FOUND && index->units.count
                           ? "names for some inlined calls"
                           : "lines");
    /* An image that was rebuilt from memory has no sections, whatever its file had. */
    if (!index->units.count && !elf_nextscn(debug->elf, NULL))
        return easprintf("%s has no lines, because its file was out of reach or has no section "
                         "headers: keep the whole file on the disk and readable while it runs",
                         name);
    if (!index->units.count)
        return with_other_places(debug, easprintf("%s has no debug information, so no lines: %s",
                                                  name, remedy_for_none(debug)));
    if (main_lacks_lines(index, symbols) && !has_generated_main(index, symbols))
        return easprintf("%s has debug information for only a part of its code, so no lines "
                         "in the part with main: %s",
                         name, special_remedy(debug) ?: "compile that part with -g too");
    return NULL;
}

char *diagnose_unit(const struct scope_index *index, struct unit *unit)
{
    Dwarf_Lines *lines;
    size_t count;
    if (dwarf_getsrclines(&unit->die, &lines, &count) != 0)
        return explain_unreadable(index->debug, "lines in places");
    return explain(index->debug, &unit->fault, "inlined calls");
}
