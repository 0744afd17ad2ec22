#include "project/flags.h"

#include "base/text.h"

enum {
    HELP_COLUMN = 30
};

bool flag_is_switch(const struct option_spec *spec)
{
    return spec->kind == OPTION_FLAG || spec->kind == OPTION_PORT;
}

const char *flag_prefix(const struct option_spec *spec)
{
    struct options defaults;
    options_init(&defaults);
    return spec->kind == OPTION_FLAG && *((const bool *)&defaults + spec->offset) ? "no-" : "";
}

static const struct option_spec *find_flag(const char *name, unsigned scope, bool negated)
{
    for (const struct option_spec *spec = option_specs; !negated && spec->name; spec++)
        if (spec->scopes & scope && spec->letter && name[0] == spec->letter && !name[1])
            return spec;
    const struct option_spec *spec = option_find(name, scope);
    return spec && (!negated || flag_is_switch(spec)) ? spec : NULL;
}

static struct error *unknown_flag(const char *typed, const char *name, unsigned scope, bool negated)
{
    const struct option_spec *elsewhere = option_find(name, ~(unsigned)(FOR_PROJECT | FOR_VIEW));
    if (elsewhere && !(elsewhere->scopes & scope))
        return error_create("--%s is an option of %s; use it there", name,
                            elsewhere->scopes & FOR_RECORD   ? "a recording"
                            : elsewhere->scopes & FOR_REPORT ? "`sprof report`"
                            : elsewhere->scopes & FOR_EXPORT ? "`sprof export`"
                            : elsewhere->scopes & FOR_DIFF   ? "`sprof diff`"
                                                             : "`sprof annotate`");
    return error_create("unknown option %s; did you mean --%s%s? --help lists them all", typed,
                        negated ? "no-" : "", option_nearest(name, scope));
}

static struct error *parse_flag(struct options *options, unsigned scope, char *const **arguments)
{
    const char *typed = *(*arguments)++;
    const char *start = typed + (typed[1] == '-' ? 2 : 1);
    AUTO_FREE char *name = estrndup(start, strcspn(start, "="));
    const char *value = strchr(start, '=') ? strchr(start, '=') + 1 : NULL;
    bool negated = text_starts_with(name, "no-");
    const struct option_spec *spec = find_flag(name + (negated ? 3 : 0), scope, negated);
    if (!spec)
        return unknown_flag(typed, name + (negated ? 3 : 0), scope, negated);
    if (negated && value)
        return error_create("--%s takes no value; leave out =%s", name, value);
    if (!value && flag_is_switch(spec))
        value = negated ? "no" : "yes";
    if (!value && !**arguments)
        return error_create("%s needs a value; write %s %s", typed, typed, spec->value);
    if (!value)
        value = *(*arguments)++;
    return error_wrap(options_set(options, spec, value), "--%s", spec->name);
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

void flags_print_help(FILE *out, unsigned scope)
{
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        if (!(spec->scopes & scope))
            continue;
        int width = spec->letter ? fprintf(out, "  -%c, ", spec->letter) : fprintf(out, "      ");
        width += fprintf(out, "--%s%s%s%s", flag_prefix(spec), spec->name,
                         flag_is_switch(spec) ? "" : " ", spec->value ? spec->value : "");
        if (width >= HELP_COLUMN) {
            fputc('\n', out);
            width = 0;
        }
        fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", spec->help);
    }
}
