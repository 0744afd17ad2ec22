#include "project/flags.h"

#include <ctype.h>

#include "base/text.h"
#include "project/suggestions.h"

enum {
    HELP_COLUMN = 30,
    HELP_WIDTH = 80,
};

bool flag_is_switch(const struct option_spec *spec)
{
    return spec->kind == OPTION_FLAG || spec->kind == OPTION_PORT;
}

static bool is_on_by_default(const struct option_spec *spec)
{
    struct options defaults;
    options_init(&defaults);
    return spec->kind == OPTION_FLAG && *((const bool *)&defaults + spec->offset);
}

struct short_text flag_long_form(const struct option_spec *spec)
{
    struct short_text form = {""};
    if (spec->name[1])
        snprintf(form.text, sizeof form.text, "--%s%s", is_on_by_default(spec) ? "no-" : "",
                 spec->name);
    return form;
}

struct short_text flag_short_form(const struct option_spec *spec)
{
    struct short_text form = {""};
    if (spec->letter || !spec->name[1])
        snprintf(form.text, sizeof form.text, "-%c", spec->letter ?: spec->name[0]);
    return form;
}

static struct short_text usual_form(const struct option_spec *spec)
{
    return spec->name[1] ? flag_long_form(spec) : flag_short_form(spec);
}

static const struct option_spec *find_flag(const char *name, unsigned scope, bool negated)
{
    for (const struct option_spec *spec = option_specs; !negated && spec->name; spec++)
        if (spec->scopes & scope && spec->letter && name[0] == spec->letter && !name[1])
            return spec;
    const struct option_spec *spec = option_find(name, scope);
    return spec && (!negated || flag_is_switch(spec)) ? spec : NULL;
}

static const char *command_of(const struct option_spec *spec)
{
    return spec->scopes & FOR_RECORD   ? "a recording"
           : spec->scopes & FOR_REPORT ? "`sprof report`"
           : spec->scopes & FOR_EXPORT ? "`sprof export`"
           : spec->scopes & FOR_DIFF   ? "`sprof diff`"
                                       : "`sprof annotate`";
}

static struct error *unknown_flag(const char *typed, const char *name, unsigned scope)
{
    const char *advice = option_advice(name, scope);
    if (advice)
        return error_create("unknown option %s; %s", typed, advice);
    const struct option_spec *equivalent = option_equivalent(name, scope);
    const struct option_spec *elsewhere = option_find(name, ~(unsigned)(FOR_PROJECT | FOR_VIEW));
    if (!equivalent && elsewhere && !(elsewhere->scopes & scope))
        return error_create("%s is an option of %s; use it there", typed, command_of(elsewhere));
    const struct option_spec *meant = option_meant(name, scope);
    if (meant)
        return error_create("unknown option %s; did you mean %s? --help lists them all", typed,
                            usual_form(meant).text);
    return error_create("unknown option %s; --help lists them all", typed);
}

/* Without a `value`, an option that needs one takes the next word. */
static struct error *set_flag(struct options *options, const struct option_spec *spec,
                              const char *typed, const char *value, char *const **arguments)
{
    if (!value && flag_is_switch(spec))
        value = "yes";
    if (!value && !**arguments)
        return error_create("%s needs a value; write %s %s", typed, typed, spec->value);
    if (!value)
        value = *(*arguments)++;
    return error_wrap(options_set(options, spec, value), "%s%s", spec->name[1] ? "--" : "-",
                      spec->name);
}

static const struct option_spec *find_letter(char letter, unsigned scope)
{
    return find_flag((char[]){letter, '\0'}, scope, false);
}

/* As in -ag or -gF99. Only a number may be joined to its letter: -outptu must not name a file. */
static bool is_cluster(const char *letters, unsigned scope)
{
    for (const char *at = letters; *at; at++) {
        const struct option_spec *spec = find_letter(*at, scope);
        if (!spec)
            return false;
        if (!flag_is_switch(spec))
            return !at[1] || isdigit((unsigned char)at[1]);
    }
    return true;
}

static struct error *parse_cluster(struct options *options, unsigned scope, const char *typed,
                                   char *const **arguments)
{
    for (const char *at = typed + 1; *at; at++) {
        const struct option_spec *spec = find_letter(*at, scope);
        if (!flag_is_switch(spec))
            return set_flag(options, spec, typed, at[1] ? at + 1 : NULL, arguments);
        TRY(set_flag(options, spec, typed, NULL, arguments));
    }
    return NULL;
}

static struct error *parse_flag(struct options *options, unsigned scope, char *const **arguments)
{
    const char *typed = *(*arguments)++;
    const char *start = typed + (typed[1] == '-' ? 2 : 1);
    AUTO_FREE char *name = estrndup(start, strcspn(start, "="));
    const char *value = strchr(start, '=') ? strchr(start, '=') + 1 : NULL;
    bool negated = text_starts_with(name, "no-");
    const struct option_spec *spec = find_flag(name + (negated ? 3 : 0), scope, negated);
    if (!spec && is_cluster(typed + 1, scope))
        return parse_cluster(options, scope, typed, arguments);
    if (!spec)
        return unknown_flag(typed, name + (negated ? 3 : 0), scope);
    if (negated && value)
        return error_create("--%s takes no value; leave out =%s", name, value);
    return set_flag(options, spec, typed, negated ? "no" : value, arguments);
}

struct error *flags_parse(struct options *options, unsigned scope, char *const **arguments,
                          bool *ended)
{
    while (**arguments && (**arguments)[0] == '-' && (**arguments)[1] &&
           !text_equal(**arguments, "--"))
        TRY(parse_flag(options, scope, arguments));
    *ended = **arguments && text_equal(**arguments, "--");
    *arguments += *ended;
    return NULL;
}

/* A long list of choices goes on in the next line, after a bar. Gives the column where it ends. */
static int print_value(FILE *out, const char *value, int column)
{
    const int indent = column;
    while (*value) {
        int length = (int)strcspn(value, "|");
        length += value[length] == '|';
        if (column + length > HELP_WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%.*s", length, value);
        value += length;
    }
    return column;
}

static void print_flag(FILE *out, const struct option_spec *spec)
{
    struct short_text short_form = flag_short_form(spec);
    struct short_text long_form = flag_long_form(spec);
    int column = fprintf(out, "  %2s", short_form.text);
    if (*long_form.text)
        column += fprintf(out, "%c %s", *short_form.text ? ',' : ' ', long_form.text);
    if (!flag_is_switch(spec))
        column += fprintf(out, " ");
    column = print_value(out, spec->value ?: "", column);
    if (column >= HELP_COLUMN) {
        fputc('\n', out);
        column = 0;
    }
    fprintf(out, "%*s%s\n", HELP_COLUMN - column, "", spec->help);
}

void flags_print_help(FILE *out, unsigned scope)
{
    const char *due_heading = NULL;
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        due_heading = spec->heading ?: due_heading;
        if (!(spec->scopes & scope))
            continue;
        if (due_heading)
            fprintf(out, "\n%s:\n", due_heading);
        due_heading = NULL;
        print_flag(out, spec);
    }
}
