#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

#include "base/text.h"
#include "project/delphi.h"
#include "project/project.h"
#include "project/suggestions.h"
#include "project/values.h"

struct loader {
    struct options *options;
    const char *folder;
    char **warning;
};

bool project_is_named(const char *path)
{
    return fnmatch("*.spp", path, FNM_CASEFOLD) == 0;
}

/* "Min_Process_Load" and "--min-process-load" are the same key. */
static char *plain_key(const char *typed)
{
    char *key = estrdup(typed + strspn(typed, "-"));
    for (char *at = key; *at; at++)
        *at = (char)(*at == '_' || *at == ' ' ? '-' : tolower((unsigned char)*at));
    return key;
}

static char *path_in_folder(const char *path, const char *folder)
{
    if (*path == '/')
        return estrdup(path);
    return easprintf("%s/%s", folder, path + (text_starts_with(path, "./") ? 2 : 0));
}

/* A program with no slash is the one beside the project, or else one on PATH. */
static char *placed_value(const struct loader *loader, const struct option_spec *spec,
                          const char *value)
{
    if (spec->kind == OPTION_PATHS)
        return paths_placed(value, path_in_folder, loader->folder);
    bool is_program = text_equal(spec->name, "program");
    if (*value == '/' || (spec->kind != OPTION_PATH && !is_program))
        return estrdup(value);
    AUTO_FREE char *beside = path_in_folder(value, loader->folder);
    AUTO_FREE char *as_folder = easprintf("%s/.", beside);
    bool on_path = is_program && !strchr(value, '/') &&
                   (access(beside, F_OK) != 0 || access(as_folder, F_OK) == 0);
    return on_path ? estrdup(value) : TAKE(beside);
}

static char *variable_unquoted(const char *setting)
{
    size_t name_length = strcspn(setting, " \t=");
    const char *equals = setting + name_length + strspn(setting + name_length, " \t");
    if (*equals != '=')
        return estrdup(setting);
    bool is_spaced = equals > setting + name_length;
    AUTO_FREE char *value =
        value_unquoted(equals + 1 + (is_spaced ? strspn(equals + 1, " \t") : 0));
    return easprintf("%.*s=%s", (int)name_length, setting, value);
}

static struct error *set_value(const struct loader *loader, const struct option_spec *spec,
                               bool negated, const char *typed)
{
    if (spec->kind == OPTION_WORDS)
        return options_set(loader->options, spec, typed);
    AUTO_FREE char *text = value_unquoted(typed);
    bool flag;
    if (!*text && spec->kind >= OPTION_TEXT)
        return NULL;
    if (spec->kind == OPTION_FLAG) {
        TRY(value_flag(text, &flag));
        return options_set(loader->options, spec, flag != negated ? "yes" : "no");
    }
    AUTO_FREE char *value = spec->kind == OPTION_VARIABLE && !value_is_quoted(typed)
                                ? variable_unquoted(text)
                                : placed_value(loader, spec, text);
    return options_set(loader->options, spec, value);
}

static struct error *unknown_key(const char *name)
{
    const struct option_spec *meant = option_meant(name, FOR_PROJECT);
    if (meant)
        return error_create("unknown key; did you mean %s?", meant->name);
    return error_create("unknown key; sprof-spp(5) lists the keys");
}

static struct error *apply_entry(const struct loader *loader, const struct entry *entry)
{
    if (strcasecmp(entry->section, "sprof") != 0)
        return *entry->section
                   ? error_create("it stands under [%s]; did you mean [sprof]?", entry->section)
                   : error_create("it stands in no section; put a line [sprof] above it");
    AUTO_FREE char *key = plain_key(entry->key);
    bool negated = text_starts_with(key, "no-");
    const char *name = key + (negated ? 3 : 0);
    const struct option_spec *spec = option_find(name, FOR_PROJECT);
    if (!spec || (negated && spec->kind != OPTION_FLAG))
        return unknown_key(name);
    const char *earlier =
        option_accumulates(spec) ? NULL : options_given(loader->options, spec->name);
    TRY(set_value(loader, spec, negated, entry->value));
    if (earlier && strcasecmp(earlier, options_given(loader->options, spec->name)) != 0)
        return error_create("an earlier line gives it another value; keep one of the two");
    if (spec->kind == OPTION_WORDS && *entry->value == '"' && value_is_quoted(entry->value) &&
        strchr(entry->value, ' ') && !*loader->warning)
        *loader->warning =
            easprintf("line %d: args = %s is one argument; leave out the quotes for several",
                      entry->line, entry->value);
    return NULL;
}

struct error *project_parse(struct options *options, const char *path, const char *text,
                            size_t size, char **warning)
{
    enum {
        MAX_ENTRIES = 2000
    };
    CLEANUP(entries_deinit) entry_list entries = {0};
    TRY(entries_parse(&entries, path, text, size));
    if (entries.count > MAX_ENTRIES)
        return error_create(
            "%s: it has more than %d keys, which no project needs; check the file's name", path,
            MAX_ENTRIES);
    AUTO_FREE char *relative = path_folder(path);
    AUTO_FREE char *folder = realpath(relative, NULL);
    if (!folder)
        return error_from_errno(errno, "cannot open %s: %m", relative);
    TRY(delphi_apply(options, &entries, path, folder));
    struct loader loader = {.options = options, .folder = folder, .warning = warning};
    vec_each(entry, &entries)
        if (strcasecmp(entry->section, DELPHI_SECTION) != 0)
            TRY(error_wrap(apply_entry(&loader, entry), "%s:%d: %s", path, entry->line,
                           entry->key));
    return NULL;
}

struct error *project_load(struct options *options, const char *path, char **warning)
{
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    AUTO_FREE char *text = ecalloc(PROJECT_MAX_BYTES + 1, 1);
    size_t size = file ? fread(text, 1, PROJECT_MAX_BYTES + 1, file) : 0;
    if (!file || ferror(file))
        return error_from_errno(errno, "cannot open the project %s: %m; check the path", path);
    if (size > PROJECT_MAX_BYTES)
        return error_create(
            "%s: it is larger than 1 MiB, which no project is; check the file's name", path);
    return project_parse(options, path, text, size, warning);
}
