#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/reading.h"
#include "cli/status_line.h"
#include "engine/engine.h"
#include "project/flags.h"
#include "project/project.h"
#include "project/values.h"
#include "report/summary.h"

static const char usage[] =
    "Usage: sprof [OPTIONS] [--] PROGRAM [ARG...]   launch a program and profile it\n"
    "       sprof [OPTIONS] PROJECT.spp [ARG...]    the same, with saved options\n"
    "       sprof [OPTIONS] -p PID                  attach, until Ctrl-C or --duration\n"
    "       sprof report FILE.spr                   print tables and trees\n"
    "       sprof export FILE.spr                   write a trace or folded stacks\n"
    "       sprof ctl PID COMMAND                   control a recording that runs\n"
    "       sprof doctor [PID]                      say what works here, and what blocks the rest\n"
    "Each command has a --help of its own.\n";

enum {
    SUMMARY_WIDTH = 120 /* off a terminal */
};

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
    if (!options->program && !options->pid && !flags->pid)
        return error_create("%s names no program; add a line `program = PATH` under [sprof]", path);
    if (warning && !flags->silent)
        say("%s: %s", path, warning);
    /* Flags override the project, also where it says the same thing under another key. */
    if (options_given(flags, "threads") && flags->threads != THREADS_SINGLE)
        options_forget(options, "thread");
    if (flags->thread)
        options_forget(options, "threads");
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

static struct error *check(const struct options *options, bool names_program)
{
    if (options->pid && names_program)
        return error_create("-p attaches, so there is no place for %s; leave out one of the two",
                            options->program);
    if (!options->pid && !options->program)
        return error_create(
            "name a program to profile, or a process with -p PID; --help shows more");
    if (names_program && text_ends_with(options->program, ".spr"))
        return error_create("%s is a results file; read it with `sprof report`", options->program);
    if (options->output && text_equal(options->output, "-"))
        return error_create(
            "stdout is the program's, so the results cannot go there; give -o a file's name");
    if (options->thread && options_given(options, "threads") && options->threads != THREADS_SINGLE)
        return error_create(
            "--thread picks one thread, and --threads %s does not; leave out one of the two",
            options_given(options, "threads"));
    return NULL;
}

static struct error *gather_options(struct options *options, char *const *arguments)
{
    CLEANUP(options_deinit) struct options flags;
    options_init(&flags);
    bool ended;
    TRY(flags_parse(&flags, FOR_RECORD, &arguments, &ended));
    if (flags.help || flags.version)
        return options_override(options, &flags);
    bool is_project = *arguments && project_is_named(*arguments);
    if (*arguments) {
        TRY(is_project ? load_project(options, &flags, *arguments)
                       : set_key(options, "program", *arguments));
        TRY(set_arguments(options, arguments + 1));
    }
    TRY(options_override(options, &flags));
    TRY(place_arguments(options, is_project && !arguments[1] ? *arguments : NULL));
    return check(options, *arguments && !is_project);
}

static struct error *write_trace_file(const struct output *output, const struct view *view,
                                      bool silent)
{
    FILE *file;
    TRY(output_create_trace(output, &file));
    write_trace(file, view, silent);
    struct error *error = close_checked(file, output->trace_path);
    if (error)
        output_remove_trace(output);
    return error;
}

static void print_path(const char *label, const char *path, const char *hint)
{
    struct stat status;
    AUTO_FREE char *quoted = text_command_line(path, strlen(path));
    AUTO_FREE char *printable = text_printable(quoted);
    if (stat(path, &status) == 0)
        fprintf(stderr, "%s %s (%s; %s)\n", label, printable,
                text_size((uint64_t)status.st_size).text, hint);
}

static void print_summary(const struct output *output, const struct view *view)
{
    struct style style = style_for(stderr);
    style.width = style.width ? style.width : SUMMARY_WIDTH;
    fputc('\n', stderr);
    summary_print(&style, view);
    print_path("results", output->spr_path, "for sprof report");
    if (output->trace_path)
        print_path("trace  ", output->trace_path, "for Perfetto, speedscope or Chrome");
    fflush(stderr);
}

/* The trace and the summary come from the results file, like any later report. */
static struct error *present(const struct output *output, const struct options *options)
{
    if (options->silent && !output->trace_path)
        return NULL;
    AUTO_FCLOSE FILE *file = fdopen(dup(output->spr_fd), "r");
    if (!file || fseek(file, 0, SEEK_SET) != 0)
        return error_from_errno(errno, "cannot read %s back: %m", output->spr_path);
    CLEANUP(profile_deinit) struct profile profile = {0};
    TRY(error_wrap(profile_read(&profile, file), "cannot read %s back", output->spr_path));
    struct filter filter = options->filter;
    if (filter.level == LEVEL_STATEMENT && !options_given(options, "level"))
        filter.level = LEVEL_LINE;
    CLEANUP(view_deinit) struct view view = {0};
    TRY(view_init(&view, &profile, &filter));
    struct error *error =
        output->trace_path ? write_trace_file(output, &view, options->silent) : NULL;
    if (!options->silent)
        print_summary(output, &view);
    return error;
}

static int record(const struct options *options)
{
    struct status_line line;
    struct record_observer observer =
        options->silent ? (struct record_observer){0} : status_line_observer(&line, options->pid);
    struct recorder *recorder;
    int status;
    struct error *error = recorder_start(options, &observer, &recorder, &status);
    if (error) {
        fail(error, status);
    } else {
        error = recorder_run(recorder);
        error = error ? error : present(recorder_output(recorder), options);
        int failure = error ? fail(error, EXIT_RECORDING_FAILED) : 0;
        status = recorder_wait(recorder);
        status = failure ? failure : status;
    }
    recorder_destroy(recorder);
    return status;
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
    setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
    CLEANUP(options_deinit) struct options options;
    options_init(&options);
    struct error *error = gather_options(&options, arguments);
    if (error)
        return fail(error, EXIT_RECORDING_FAILED);
    if (options.help)
        return print_help(usage, FOR_RECORD);
    if (options.version)
        return puts("sprof " SPROF_VERSION) < 0;
    return options.save_project ? save_project(&options) : record(&options);
}
