#include "base/json.h"
#include "base/text.h"
#include "cli/cli.h"
#include "wire/request.h"

const struct command_spec command_specs[] = {
    {"report", command_report, "print tables and trees", FOR_REPORT},
    {"export", command_export, "write a profile for another tool", FOR_EXPORT},
    {"view", command_view, "see a profile in a browser", FOR_PAGE},
    {"annotate", command_annotate, "print source, with its time", FOR_ANNOTATE},
    {"diff", command_diff, "print what has changed", FOR_DIFF},
    {"merge", command_merge, "add profiles up", FOR_MERGE},
    {"top", command_top, "watch the hottest code live", FOR_RECORD},
    {"cflags", command_cflags, "print compiler flags for tracing", .words = "--no-inline"},
    {"ctl", command_ctl, "control a recording that runs", .words = CTL_WORDS},
    {"doctor", command_doctor, "say what works here", .words = "--help"},
    {SELF_OPTION, command_self_attach},
    {0},
};

int main(int argc, char **argv)
{
    json_check_allocations();
    for (const struct command_spec *command = command_specs; argc > 1 && command->name; command++)
        if (text_equal(argv[1], command->name))
            return command->run(argv + 2);
    return command_record(argv + (argc > 0));
}
