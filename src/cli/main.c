#include "base/text.h"
#include "cli/cli.h"
#include "wire/request.h"

static const struct {
    const char *name;
    int (*run)(char *const *arguments);
} commands[] = {
    {"report", command_report}, {"export", command_export}, {"cflags", command_cflags},
    {"ctl", command_ctl},       {"doctor", command_doctor}, {SELF_OPTION, command_self_attach},
};

/* Scripts must not come to rely on these as the names of programs. */
static const char *const reserved[] = {"view", "annotate", "diff", "merge", "top"};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < COUNT_OF(commands); i++)
        if (text_equal(argv[1], commands[i].name))
            return commands[i].run(argv + 2);
    for (size_t i = 0; argc > 1 && i < COUNT_OF(reserved); i++)
        if (text_equal(argv[1], reserved[i]))
            return fail(error_create("this version has no command %s; to profile a program of that "
                                     "name, write `sprof -- %s`",
                                     argv[1], argv[1]),
                        EXIT_MISUSE);
    return command_record(argv + (argc > 0));
}
