/* --help, and `sprof help`. */
#include "base/text.h"
#include "cli/cli.h"
#include "project/flags.h"
#include "project/values.h"

static const char usage[] =
    "Usage: sprof help [COMMAND]\nShows how to use sprof, or one of its commands.\n";

static const char *reference_of(unsigned scope)
{
    if (scope == FOR_SYMBOLIZE)
        return "sprof-names(7)";
    if (scope == FOR_PAGE)
        return "sprof-view(1)";
    return scope & ~(unsigned)(FOR_RECORD | FOR_DOCTOR) ? "sprof-report(1)" : "sprof(1)";
}

int print_help(const char *command_usage, unsigned scope)
{
    fputs(command_usage, stdout);
    flags_print_help(stdout, scope);
    printf("\nsprof-guide(7) walks through the common jobs. The reference is %s.\n",
           reference_of(scope));
    return 0;
}

bool asks_for_help(char *const *arguments)
{
    return *arguments && text_is_among(*arguments, "--help|-help|-h");
}

char *command_names(void)
{
    char *names;
    size_t size;
    FILE *out = eopen_memstream(&names, &size);
    for (const struct command_spec *command = command_specs; command->help; command++)
        fprintf(out, "%s%s", command == command_specs ? "" : "|", command->name);
    fclose(out);
    return names;
}

int command_help(char *const *arguments)
{
    if (asks_for_help(arguments))
        return print_help(usage, 0);
    AUTO_FREE char *names = command_names();
    int index = 0;
    struct error *error = value_choice(*arguments ?: "record", names, &index);
    if (error)
        return fail(error, EXIT_MISUSE);
    return command_specs[index].run((char *[]){"--help", NULL});
}
