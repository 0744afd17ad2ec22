#include "project/options.h"

#include "base/cpus.h"
#include "base/text.h"
#include "project/values.h"

static void *field_of(struct options *options, const struct option_spec *spec)
{
    return (char *)options + spec->offset;
}

void options_deinit(struct options *options)
{
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        if (spec->kind >= OPTION_WORDS)
            string_list_deinit(field_of(options, spec));
        else if (spec->kind >= OPTION_TEXT)
            free(TAKE(*(char **)field_of(options, spec)));
    }
    vec_each(assignment, &options->given)
        free(assignment->value);
    vec_deinit(&options->given);
}

const struct option_spec *option_find(const char *name, unsigned scopes)
{
    for (const struct option_spec *spec = option_specs; spec->name; spec++)
        if (spec->scopes & scopes && text_equal(spec->name, name))
            return spec;
    return NULL;
}

static struct error *set_text(char **field, const char *value)
{
    if (!*value)
        return error_create("the value is empty; give one, or leave the option out");
    free(*field);
    *field = estrdup(value);
    return NULL;
}

static struct error *set_port(int *port, const char *value)
{
    bool is_on = false;
    uint64_t number = 0;
    if (strspn(value, "0123456789")) {
        TRY(value_number(value, 0, UINT16_MAX, &number));
        is_on = true;
    } else {
        TRY(value_flag(value, &is_on));
    }
    *port = is_on ? (int)number : NO_PORT;
    return NULL;
}

static struct error *add_process(string_list *list, const struct option_spec *spec,
                                 const char *item)
{
    uint64_t pid;
    if (!item[strspn(item, "-+0123456789.")])
        TRY(value_number(item, spec->least, spec->most, &pid));
    vec_push(list, estrdup(item));
    return NULL;
}

/* pidof and pgrep part their PIDs by white space, but a name may hold that. */
static struct error *add_processes(string_list *list, const struct option_spec *spec,
                                   const char *value)
{
    const char *separators = value[strspn(value, "0123456789, \t\n")] ? "," : ", \t\n";
    size_t count_before = list->count;
    AUTO_FREE char *copy = estrdup(value);
    for (char *rest = copy, *item; (item = strsep(&rest, separators));) {
        item += strspn(item, " \t");
        if (*item)
            TRY(add_process(list, spec, item));
    }
    if (list->count == count_before)
        return error_create("the value is empty; give a PID, or a program's name");
    return NULL;
}

static struct error *set_field(void *field, const struct option_spec *spec, const char *value)
{
    cpu_set_t cpus;
    switch (spec->kind) {
    case OPTION_FLAG:
        return value_flag(value, field);
    case OPTION_CHOICE:
        return value_choice(value, spec->value, field);
    case OPTION_CHOICES:
        return value_choices(value, spec->value, field);
    case OPTION_NUMBER:
        return value_number(value, spec->least, spec->most, field);
    case OPTION_SIZE:
        return value_size(value, field);
    case OPTION_PERCENT:
        return value_percent(value, 100, field);
    case OPTION_GROWTH:
        return value_percent(value, 1e6, field);
    case OPTION_PORT:
        return set_port(field, value);
    case OPTION_DURATION:
        return value_duration(value, spec->least, field);
    case OPTION_CPUS:
        TRY(cpus_parse(value, &cpus));
        return set_text(field, value);
    case OPTION_WORDS:
        string_list_deinit(field);
        return value_words(value, QUOTING_SHELL, field);
    case OPTION_VARIABLE:
        if (!strchr(value, '=') || strcspn(value, " \t=") != strcspn(value, "=") || *value == '=')
            return error_create("'%s' sets no variable; write NAME=VALUE, one on each line", value);
        vec_push((string_list *)field, estrdup(value));
        return NULL;
    case OPTION_PROCESSES:
        return add_processes(field, spec, value);
    default:
        return set_text(field, value);
    }
}

struct error *options_set(struct options *options, const struct option_spec *spec,
                          const char *value)
{
    TRY(set_field(field_of(options, spec), spec, value));
    vec_push(&options->given, (struct assignment){.spec = spec, .value = estrdup(value)});
    return NULL;
}

struct error *options_override(struct options *options, const struct options *later)
{
    vec_each(assignment, &later->given)
        TRY(options_set(options, assignment->spec, assignment->value));
    return NULL;
}

const char *options_given(const struct options *options, const char *name)
{
    for (size_t i = options->given.count; i-- > 0;)
        if (text_equal(options->given.items[i].spec->name, name))
            return options->given.items[i].value;
    return NULL;
}

void options_forget(struct options *options, const char *name)
{
    struct options kept;
    options_init(&kept);
    vec_each(assignment, &options->given)
        if (!text_equal(assignment->spec->name, name))
            error_destroy(options_set(&kept, assignment->spec, assignment->value));
    options_deinit(options);
    *options = kept;
}

char *paths_placed(const char *paths, char *(*place)(const char *path, const char *folder),
                   const char *folder)
{
    char *placed = estrdup("");
    AUTO_FREE char *copy = estrdup(paths);
    for (char *rest = copy, *path; (path = strsep(&rest, ":"));) {
        if (!*path)
            continue;
        AUTO_FREE char *before = placed;
        AUTO_FREE char *item = place(path, folder);
        placed = easprintf("%s%s%s", before, *before ? ":" : "", item);
    }
    return placed;
}
