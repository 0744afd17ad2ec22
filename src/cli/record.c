#include "base/text.h"
#include "cli/conflicts.h"
#include "cli/perf_habits.h"
#include "cli/recording.h"
#include "engine/engine.h"
#include "project/flags.h"
#include "project/project.h"
#include "project/values.h"

static const char usage[] =
    "Examples:\n"
    "  sprof ./app args               profile a program, and print where its time went\n"
    "  sprof -p PID --duration 10     profile a running process for ten seconds\n"
    "  sprof -o flame.svg ./app       also draw a flame graph\n"
    "  sprof view app.spr             explore a recording in a browser\n"
    "  sprof diff old.spr new.spr     print what has become slower or faster\n"
    "\n"
    "Usage: sprof [record] [OPTIONS] [--] PROGRAM [ARG...]\n"
    "       sprof [record] [OPTIONS] PROJECT.spp [ARG...]\n"
    "       sprof [record] [OPTIONS] -p PID|NAME,... | -t TID | --cgroup PATH | --all\n"
    "       sprof COMMAND ...\n";

static int print_main_help(void)
{
    printf("%s\nCommands:\n", usage);
    for (const struct command_spec *command = command_specs; command->help; command++)
        printf("  %-12s%s\n", command->name, command->help);
    return print_help("", FOR_RECORD);
}

static struct error *set_key(struct options *options, const char *key, const char *value)
{
    return error_wrap(options_set(options, option_find(key, FOR_PROJECT), value), "%s", key);
}

static struct error *set_arguments(struct options *options, char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    AUTO_FREE char *line = words_joined(words, count);
    return count ? set_key(options, "args", line) : NULL;
}

static struct error *load_project(struct options *options, const struct options *flags,
                                  const char *path)
{
    AUTO_FREE char *warning = NULL;
    TRY(project_load(options, path, &warning));
    bool flags_name_target = flags->processes.count || flags->cgroup || flags->all;
    if (!options->program && !options_attach(options) && !flags_name_target)
        return error_create("%s names no program; add a line `program = PATH` under [sprof]", path);
    if (warning && !flags->silent)
        say("%s: %s", path, warning);
    /* Flags override the project, also where it says the same thing under another key. */
    if (options_given(flags, "threads") && flags->threads != THREADS_SINGLE)
        options_forget(options, "thread");
    if (flags->thread)
        options_forget(options, "threads");
    if (flags_name_target) {
        options_forget(options, "pid");
        options_forget(options, "cgroup");
        options_forget(options, "all");
    }
    return NULL;
}

/* Paths among the arguments count from where they were written: the project's folder, or here. */
static struct error *place_arguments(struct options *options, const char *project)
{
    AUTO_FREE char *typed_origin = project ? path_folder(project) : estrdup(".");
    AUTO_FREE char *typed_default =
        options->save_project ? path_folder(options->save_project) : estrdup(".");
    AUTO_FREE char *origin = realpath(typed_origin, NULL);
    AUTO_FREE char *by_default = realpath(typed_default, NULL);
    bool differs = origin && by_default && !text_equal(origin, by_default);
    return differs && options->program && !options->directory
               ? set_key(options, "directory", origin)
               : NULL;
}

struct error *recording_gather_options(struct options *options, char *const *arguments)
{
    CLEANUP(options_deinit) struct options flags;
    options_init(&flags);
    bool ended;
    TRY(flags_parse(&flags, FOR_RECORD, &arguments, &ended));
    if (flags.help || flags.version || options_given(&flags, "completions"))
        return options_override(options, &flags);
    if (*arguments && !ended)
        TRY(perf_habits_check_program(arguments));
    TRY(perf_habits_translate(&flags));
    bool is_project = *arguments && project_is_named(*arguments);
    if (*arguments) {
        TRY(is_project ? load_project(options, &flags, *arguments)
                       : set_key(options, "program", *arguments));
        TRY(set_arguments(options, arguments + 1));
    }
    TRY(options_override(options, &flags));
    TRY(place_arguments(options, is_project && !arguments[1] ? *arguments : NULL));
    return conflicts_check(options, *arguments && !is_project);
}

static int save_project(const struct options *options)
{
    struct error *error = project_save(options, options->save_project);
    if (error)
        return fail(error, EXIT_RECORDING_FAILED);
    if (!options->silent)
        say("saved; run it with `sprof %s`", options->save_project);
    return 0;
}

int command_record(char *const *arguments)
{
    fatal_set_status(EXIT_RECORDING_FAILED);
    setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
    CLEANUP(options_deinit) struct options options;
    options_init(&options);
    struct error *error = recording_gather_options(&options, arguments);
    if (error)
        return fail(error, EXIT_RECORDING_FAILED);
    if (options.help)
        return print_main_help();
    if (options_given(&options, "completions"))
        return print_completions((enum shell)options.shell);
    if (options.version)
        return puts("sprof " SPROF_VERSION) < 0;
    return options.save_project ? save_project(&options)
                                : recording_run(&options, (struct recording_listener){0});
}
