#include "project/delphi.h"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/sysinfo.h>

#include "base/cpus.h"
#include "base/nearest.h"
#include "base/text.h"
#include "project/values.h"

struct form {
    struct options *options;
    const entry_list *entries;
    const char *path, *folder;
    bool quotes_all; /* each of its values is written in quotes */
    bool includes_program_folder;
};

static bool is_in_form(const struct entry *entry)
{
    return strcasecmp(entry->section, DELPHI_SECTION) == 0;
}

static bool has_outer_quotes(const char *value)
{
    return (*value == '"' || *value == '\'') && strrchr(value, *value) > value &&
           !strrchr(value, *value)[1];
}

/* One value in quotes says nothing of the writer's habit: it may be an argument with spaces. */
static bool quotes_every_value(const entry_list *entries)
{
    size_t count = 0;
    vec_each(entry, entries) {
        if (!is_in_form(entry) || !*entry->value)
            continue;
        if (!has_outer_quotes(entry->value))
            return false;
        count++;
    }
    return count > 1;
}

/* The entry's value, to be freed. Quotes around arguments are their own, unless every value has
 * them. */
static char *text_of(const struct form *form, const struct entry *entry, bool is_words)
{
    if (form->quotes_all && *entry->value)
        return estrndup(entry->value + 1, strlen(entry->value) - 2);
    return is_words ? estrdup(entry->value) : value_unquoted(entry->value);
}

static struct error *at_entry(struct error *error, const struct form *form,
                              const struct entry *entry)
{
    return error_wrap(error, "%s:%d: %s", form->path, entry->line, entry->key);
}

/* Gives the option's value, to be freed, or leaves it NULL if the option is not to be set. */
typedef struct error *converter(const struct form *form, const char *text, char **value);

static struct error *as_thread_mode(const struct form *form, const char *text, char **value)
{
    (void)form;
    int index;
    TRY(value_choice(text, "0|1", &index));
    *value = estrdup(index ? "monte-carlo" : "single");
    return NULL;
}

static struct error *as_arguments(const struct form *form, const char *text, char **value)
{
    (void)form;
    CLEANUP(string_list_deinit) string_list words = {0};
    TRY(value_words(text, QUOTING_WINDOWS, &words));
    *value = words_joined(words.items, words.count);
    return NULL;
}

/* A decimal mask. One that leaves out no CPU of this machine, or has none of them, is no limit. */
static struct error *as_cpus(const struct form *form, const char *text, char **value)
{
    (void)form;
    char *end;
    unsigned long long mask = strtoull(text, &end, 10);
    if (*end)
        return error_create("'%s' is not a mask of CPUs; write it in decimal, or 0 for all", text);
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (size_t cpu = 0; cpu < 64 && cpu < (size_t)get_nprocs_conf(); cpu++)
        if (mask >> cpu & 1)
            CPU_SET(cpu, &cpus);
    if (CPU_COUNT(&cpus) && CPU_COUNT(&cpus) < get_nprocs_conf())
        *value = cpus_format(&cpus);
    return NULL;
}

/* Windows ignores letter case, so a name that differs only in that is taken if nothing is exact. */
static char *find_in_folder(const char *folder, const char *name)
{
    AUTO_FREE char *exact = easprintf("%s/%s", folder, name);
    if (access(exact, F_OK) == 0)
        return TAKE(exact);
    DIR *listing = opendir(folder);
    if (!listing)
        return NULL;
    const struct dirent *entry = readdir(listing);
    while (entry && strcasecmp(entry->d_name, name) != 0)
        entry = readdir(listing);
    char *found = entry ? easprintf("%s/%s", folder, entry->d_name) : NULL;
    closedir(listing);
    return found;
}

static struct error *as_program(const struct form *form, const char *text, char **value)
{
    bool has_drive = *text && text[1] == ':';
    if (strchr(text, '/') && !strchr(text, '\\') && !has_drive) {
        *value = *text == '/' ? estrdup(text) : easprintf("%s/%s", form->folder, text);
        return NULL;
    }
    const char *name = path_name(strrchr(text, '\\') ? strrchr(text, '\\') + 1 : text);
    size_t suffix = fnmatch("?*.exe", name, FNM_CASEFOLD) == 0 ? 4 : 0;
    AUTO_FREE char *bare = estrndup(name, strlen(name) - suffix);
    /* A Linux build has no suffix, and a Windows build may still lie beside it. */
    if (*bare)
        *value = find_in_folder(form->folder, bare) ?: find_in_folder(form->folder, name);
    if (!*value)
        return error_create("there is no %s%s%s beside the project, for %s; edit this key to hold "
                            "the program's path here",
                            bare, suffix ? " or " : "", suffix ? name : "", text);
    return NULL;
}

static const struct entry *find_entry(const struct form *form, const char *key)
{
    const struct entry *found = NULL;
    vec_each(entry, form->entries)
        if (is_in_form(entry) && strcasecmp(entry->key, key) == 0)
            found = entry;
    return found;
}

/* Leaves `checked` as it is if `box` is NULL. */
static struct error *read_box(const struct form *form, const struct entry *box, bool *checked)
{
    AUTO_FREE char *text = box ? text_of(form, box, false) : NULL;
    return text ? at_entry(value_flag(text, checked), form, box) : NULL;
}

static struct error *as_source_path(const struct form *form, const char *text, char **value)
{
    const char *program = form->includes_program_folder ? form->options->program : NULL;
    AUTO_FREE char *beside = program ? path_folder(program) : NULL;
    *value = beside ? easprintf("%s;%s", text, beside) : estrdup(text);
    return NULL;
}

/* A row counts if its box is checked, or it has none. Its value is a constant, or a key's. */
/* clang-format off */
static const struct meaning {
    const char *box, *option, *constant, *key;
    converter *convert; /* NULL if the key's value is the option's */
} meanings[] = {
    {.option = "args", .key = "EDCmdLineParameters_Text", .convert = as_arguments},
    {.option = "rate", .key = "SESamplingFrequency_Value"},
    {"RBSampleImmediate_Checked", "start", .constant = "exec"},
    {"RBSampleAtApplicationStartup_Checked", "start", .constant = "main"},
    {"RBStartSamplingonCommand_Checked", "start", .constant = "command"},
    {"RBSampleDelayed_Checked", "delay", .key = "SESamplingDelay_Value"},
    {"RBSampleLimited_Checked", "duration", .key = "SECollectLength_Value"},
    {"CBAutoTerminate_Checked", "terminate", .constant = "yes"},
    {.option = "threads", .key = "CBThreading_ItemIndex", .convert = as_thread_mode},
    {"CBProcessCPUUsage_Checked", "min-process-load", .key = "SEProcessCPUUsage_Value"},
    {"CBSystemCPUUsage_Checked", "min-system-load", .key = "SESytemCPUUsage_Value"},
    {"CBIgnoreApplicationIdle_Checked", "ignore-idle", .constant = "yes"},
    {"CBIgnoreSystemCallers_Checked", "hide-runtime", .constant = "yes"},
    {.option = "affinity", .key = "ApplicationAffinity", .convert = as_cpus},
    {.option = "profiler-affinity", .key = "SamplingProfilerAffinity", .convert = as_cpus},
    {"CBMonitorEnabled_Checked", "monitor", .key = "SEMonitorPort_Value"},
    {"CBMonitorEnabled_Checked", "monitor-refresh", .key = "SEMonitorRefresh_Value"},
    {.option = "program", .key = "FEProcess_FileName", .convert = as_program},
    {.option = "source-path", .key = "EDCustomPaths_Text", .convert = as_source_path},
};

static const char *const keys_without_option[] = {
    "FormVersion", "Version", "RBSampleTillEnd_Checked", "CBIncludeAppPath_Checked",
    "CBUsePaths_ItemIndex", "CBUsePaths_Text",
};
/* clang-format on */

static struct error *check_key(const struct form *form, const struct entry *entry)
{
    if (!text_equal(find_entry(form, entry->key)->value, entry->value))
        return at_entry(error_create("a later line gives it another value; keep one of the two"),
                        form, entry);
    struct nearest nearest = {.typed = entry->key};
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        if (meanings[i].box)
            nearest_offer(&nearest, meanings[i].box);
        if (meanings[i].key)
            nearest_offer(&nearest, meanings[i].key);
    }
    for (size_t i = 0; i < COUNT_OF(keys_without_option); i++)
        nearest_offer(&nearest, keys_without_option[i]);
    if (nearest.word && strcasecmp(nearest.word, entry->key) == 0)
        return NULL;
    AUTO_FREE char *question = nearest_question(&nearest);
    return at_entry(error_create("unknown key%s", question), form, entry);
}

static struct error *apply_meaning(const struct form *form, const struct meaning *meaning)
{
    const struct option_spec *spec = option_find(meaning->option, FOR_PROJECT);
    const struct entry *box = meaning->box ? find_entry(form, meaning->box) : NULL;
    bool checked = !meaning->box;
    TRY(read_box(form, box, &checked));
    if (!checked)
        return NULL;
    if (meaning->constant)
        return options_set(form->options, spec, meaning->constant);
    const struct entry *entry = find_entry(form, meaning->key);
    AUTO_FREE char *text = entry ? text_of(form, entry, spec->kind == OPTION_WORDS) : NULL;
    if (!text || !*text) {
        if (!box)
            return NULL;
        return at_entry(error_create("it is checked, but %s has no value; add one", meaning->key),
                        form, box);
    }
    AUTO_FREE char *value = meaning->convert ? NULL : estrdup(text);
    if (meaning->convert)
        TRY(at_entry(meaning->convert(form, text, &value), form, entry));
    return value ? at_entry(options_set(form->options, spec, value), form, entry) : NULL;
}

struct error *delphi_apply(struct options *options, const entry_list *entries, const char *path,
                           const char *folder)
{
    struct form form = {.options = options,
                        .entries = entries,
                        .path = path,
                        .folder = folder,
                        .quotes_all = quotes_every_value(entries)};
    vec_each(entry, entries)
        if (is_in_form(entry))
            TRY(check_key(&form, entry));
    TRY(read_box(&form, find_entry(&form, "CBIncludeAppPath_Checked"),
                 &form.includes_program_folder));
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        TRY(apply_meaning(&form, &meanings[i]));
    return NULL;
}
