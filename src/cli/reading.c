#include "cli/reading.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "project/flags.h"

static struct error *parse(const struct reading_command *command, char *const *arguments,
                           struct options *flags, const char **path)
{
    for (bool ended = false; *arguments;) {
        if (!ended)
            TRY(flags_parse(flags, command->scope, &arguments, &ended));
        if (*arguments && *path)
            return error_create("%s reads one file, and got both %s and %s; leave one out",
                                command->name, *path, *arguments);
        if (*arguments)
            *path = *arguments++;
    }
    if (!*path && !flags->help)
        return error_create("%s needs a results file: sprof %s FILE.spr", command->name,
                            command->name);
    const struct report_request *report = &flags->report;
    bool has_neighbours = report->callers || report->callees;
    if ((report->grouping != BY_FUNCTION) + (report->tree != NO_TREE) + has_neighbours +
                (report->table != NO_TABLE) >
            1 &&
        report->format != REPORT_JSON)
        return error_create("--by, --tree, --table and --callers each ask for a report of its own; "
                            "give one of them");
    if (flags->filter.from_ns >= flags->filter.to_ns)
        return error_create(
            "--to must be later than --from; both count from the start of the recording");
    return NULL;
}

static struct error *load(const char *path, struct profile *profile)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_from_errno(errno, "cannot read %s: %m; check the path", path);
    TRY(error_wrap(profile_read(profile, file), "cannot read %s", path));
    AUTO_FREE char *shortfall = profile_shortfall(profile);
    if (shortfall)
        say("%s: %s", path, shortfall);
    return NULL;
}

/* A later sprof may have saved a filter that this one does not know. */
static void apply_saved_view(struct options *options, const struct profile *profile)
{
    vec_each(setting, &profile->settings) {
        const char *key = profile_text(profile, setting->key);
        const struct option_spec *spec = option_find(key, FOR_VIEW);
        AUTO_ERROR struct error *error =
            spec ? options_set(options, spec, profile_text(profile, setting->value)) : NULL;
        if (!spec || error)
            say("the file's saved filter --%s is not understood, and is left out", key);
    }
}

static struct error *open_output(const char *output, const char *input, FILE **out)
{
    struct stat output_status;
    struct stat input_status;
    if (stat(output, &output_status) == 0 && stat(input, &input_status) == 0 &&
        output_status.st_dev == input_status.st_dev && output_status.st_ino == input_status.st_ino)
        return error_create("cannot write %s: it is the file being read; choose another name",
                            output);
    /* Someone else's link could lead to any file that this user can write. */
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
    int fd = open(output, flags | O_NOFOLLOW, 0666);
    if (fd < 0 && errno == ELOOP && lstat(output, &output_status) == 0) {
        if (output_status.st_uid != 0 && output_status.st_uid != geteuid())
            return error_create("cannot write %s: it is another user's link; choose another name",
                                output);
        fd = open(output, flags, 0666);
    }
    *out = fd < 0 ? NULL : fdopen(fd, "w");
    return *out ? NULL
                : error_from_errno(errno, "cannot write %s: %m; choose another place", output);
}

static struct error *run(const struct reading_command *command, const struct options *flags,
                         const char *path)
{
    CLEANUP(profile_deinit) struct profile profile = {0};
    TRY(load(path, &profile));
    CLEANUP(options_deinit) struct options options;
    options_init(&options);
    apply_saved_view(&options, &profile);
    TRY(options_override(&options, flags));
    command->settle(&options);
    CLEANUP(view_deinit) struct view view = {0};
    TRY(view_init(&view, &profile, &options.filter));
    bool to_file = options.output && !text_equal(options.output, "-");
    FILE *out = stdout;
    if (to_file)
        TRY(open_output(options.output, path, &out));
    AUTO_ERROR struct error *error = command->write(out, &view, &options);
    TRY(close_checked(out, to_file ? options.output : "to stdout"));
    return TAKE(error);
}

int reading_run(const struct reading_command *command, char *const *arguments)
{
    CLEANUP(options_deinit) struct options flags;
    options_init(&flags);
    const char *path = NULL;
    struct error *error = parse(command, arguments, &flags, &path);
    if (error)
        return fail(error, EXIT_MISUSE);
    if (flags.help || !path)
        return print_help(command->usage, command->scope);
    error = run(command, &flags, path);
    return error ? fail(error, EXIT_FAILURE) : 0;
}

void write_trace(FILE *out, const struct view *view, enum trace_dialect dialect, bool silent)
{
    AUTO_FREE char *losses = export_trace(out, view, dialect, TRACE_MAX_BYTES);
    if (losses && !silent)
        say("%s, to keep the trace under 100 MB; `sprof export` with --from and --to gives a part "
            "in full",
            losses);
}
