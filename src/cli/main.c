#include "base/json.h"
#include "base/text.h"
#include "cli/cli.h"
#include "target/launch.h"
#include "wire/request.h"

const struct command_spec command_specs[] = {
    {"record", command_record, "profile a program; the word may be left out", FOR_RECORD,
     .yields = true},
    {"report", command_report, "print tables and trees", FOR_REPORT},
    {"export", command_export, "write a profile for another tool", FOR_EXPORT},
    {"view", command_view, "see a profile in a browser", FOR_PAGE},
    {"annotate", command_annotate, "print source, with its time", FOR_ANNOTATE},
    {"diff", command_diff, "print what has changed", FOR_DIFF},
    {"merge", command_merge, "add profiles up", FOR_MERGE},
    {"symbolize", command_symbolize, "name frames from debug files", FOR_SYMBOLIZE, .yields = true},
    {"top", command_top, "watch the hottest code live", FOR_RECORD},
    {"cflags", command_cflags, "print compiler flags for tracing", .words = "--no-inline"},
    {"ctl", command_ctl, "control a recording that runs", .words = CTL_WORDS},
    {"doctor", command_doctor, "say what works here", FOR_DOCTOR},
    {"help", command_help, "show how to use a command", .yields = true},
    {SELF_OPTION, command_self_attach},
    {0},
};

static bool is_on_path(const char *name)
{
    AUTO_FREE char *path = NULL;
    AUTO_ERROR struct error *error = program_find(name, &path);
    return !error;
}

static bool is_meant(const struct command_spec *command, const char *word)
{
    if (text_equal(word, command->name))
        return !command->yields || !is_on_path(word);
    return command->yields && text_starts_with(word, "--") && text_equal(word + 2, command->name) &&
           !option_find(command->name, FOR_RECORD);
}

int main(int argc, char **argv)
{
    json_check_allocations();
    for (const struct command_spec *command = command_specs; argc > 1 && command->name; command++)
        if (is_meant(command, argv[1]))
            return command->run(argv + 2);
    return command_record(argv + (argc > 0));
}
