#include "base/text.h"
#include "cli/cli.h"
#include "wire/request.h"

static const struct {
    const char *name;
    int (*run)(char *const *arguments);
} commands[] = {
    {"report", command_report},
    {"export", command_export},
    {"view", command_view},
    {"annotate", command_annotate},
    {"diff", command_diff},
    {"merge", command_merge},
    {"top", command_top},
    {"cflags", command_cflags},
    {"ctl", command_ctl},
    {"doctor", command_doctor},
    {SELF_OPTION, command_self_attach},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < COUNT_OF(commands); i++)
        if (text_equal(argv[1], commands[i].name))
            return commands[i].run(argv + 2);
    return command_record(argv + (argc > 0));
}
