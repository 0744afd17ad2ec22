#include "profile/sources.h"

#include "base/source_file.h"
#include "base/text.h"

struct search {
    const struct spr_source *recorded; /* or NULL */
    struct source found;
    bool is_same;
};

/* A results file may come from anyone, and a page may go to anyone. So a file that the recording
 * does not vouch for is read only if it is named like a source. */
static bool is_named_like_source(const char *path)
{
    static const char *const names[] = {"*.[chsSdm]", "*.[ch]pp", "*.[ch]xx", "*.cc",
                                        "*.hh",       "*.[ch]++", "*.[CH]",   "*.mm",
                                        "*.in[cl]",   "*.[it]pp", "*.tcc",    "*.def",
                                        "*.rs",       "*.go",     "*.[fF]",   "*.[fF][0-9][0-9]",
                                        "*.pas",      "*.pp",     "*.[dl]pr", "*.ad[bs]",
                                        "*.zig",      "*.swift",  "*.nim",    "*.asm",
                                        "*.cu",       "*.cob",    "*.[ly]",   "*/include/*",
                                        NULL};
    return any_matches(names, path);
}

/* The very file beats the first one of its name. */
static void try_path(struct search *search, const char *path)
{
    struct source_file file = search->is_same ? (struct source_file){0} : source_file_read(path);
    AUTO_FREE char *bytes = file.text;
    bool is_same = search->recorded && file.size == search->recorded->size &&
                   file.checksum == search->recorded->checksum;
    if (!bytes || (!is_same && (search->found.path || !is_named_like_source(path))))
        return;
    source_deinit(&search->found);
    size_t mark = text_starts_with(bytes, "\xef\xbb\xbf") ? 3 : 0;
    search->found = (struct source){.path = estrdup(path),
                                    .text = text_valid_utf8(bytes + mark, file.size - mark)};
    search->is_same = is_same;
}

static void try_place(struct search *search, char *place, const char *path)
{
    char *replacement = strchr(place, '=');
    if (replacement) {
        *replacement++ = '\0';
        if (!text_starts_with(path, place))
            return;
        AUTO_FREE char *mapped = easprintf("%s/%s", replacement, path + strlen(place));
        AUTO_FREE char *plain = path_normalized(mapped);
        try_path(search, plain);
        return;
    }
    for (const char *rest = path; rest; rest = strchr(rest, '/')) {
        rest += *rest == '/';
        AUTO_FREE char *below = easprintf("%s/%s", place, rest);
        try_path(search, below);
    }
}

struct source source_find(const struct profile *profile, uint32_t file, const char *places)
{
    struct search search = {0};
    bool has_versions = false;
    vec_each(source, &profile->sources) {
        if (source->file != file)
            continue;
        search.recorded = search.recorded ? search.recorded : source;
        has_versions |= source->checksum != search.recorded->checksum;
    }
    const char *path = profile_text(profile, file);
    AUTO_FREE char *list = estrdup(places ? places : "");
    char *rest;
    for (char *place = strtok_r(list, ":;", &rest); place; place = strtok_r(NULL, ":;", &rest))
        try_place(&search, place, path);
    try_path(&search, path);
    if (!search.found.path || !search.recorded)
        return search.found;
    if (has_versions)
        search.found.warning = "the recordings that were merged are of different versions of it";
    else if (!search.is_same)
        search.found.warning = "it has changed since the recording";
    else if (search.recorded->is_newer)
        search.found.warning = "it was newer than the program at the recording";
    return search.found;
}

void source_deinit(struct source *source)
{
    free(source->path);
    free(source->text);
}

static bool has_name(const struct profile *profile, const struct spr_source *source,
                     const char *name)
{
    return text_equal(path_name(profile_text(profile, source->file)), name);
}

bool source_differs(const struct profile *a, const struct profile *b, const char *name)
{
    bool is_in_both = false;
    vec_each(first, &a->sources) {
        if (!has_name(a, first, name))
            continue;
        vec_each(second, &b->sources) {
            if (!has_name(b, second, name))
                continue;
            if (first->checksum == second->checksum)
                return false;
            is_in_both = true;
        }
    }
    return is_in_both;
}

bool sources_relocate(struct profile *profile, const char *search, string_list *warnings)
{
    AUTO_FREE bool *is_source = ecalloc(profile->strings.count, sizeof *is_source);
    vec_each(site, &profile->sites)
        is_source[site->file] = true;
    vec_each(function, &profile->functions)
        is_source[function->file] = true;
    bool has_moved = false;
    for (uint32_t file = 1; file < profile->strings.count; file++) {
        if (!is_source[file])
            continue;
        CLEANUP(source_deinit) struct source source = source_find(profile, file, search);
        if (!source.path || text_equal(source.path, profile_text(profile, file)))
            continue;
        if (source.warning)
            vec_push(warnings, easprintf("%s: %s", source.path, source.warning));
        free(profile->strings.items[file]);
        profile->strings.items[file] = text_valid_utf8(source.path, strlen(source.path));
        has_moved = true;
    }
    return has_moved;
}
