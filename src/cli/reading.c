#include "cli/reading.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/event_tables.h"
#include "profile/heap_samples.h"
#include "profile/scope_filter.h"
#include "profile/table_filters.h"
#include "project/flags.h"
#include "report/report.h"

enum {
    TEXT_ROWS = 30
};

struct error *parse_operands(char *const *arguments, unsigned scope, struct options *flags,
                             string_list *operands)
{
    for (bool ended = false; *arguments;) {
        if (!ended)
            TRY(flags_parse(flags, scope, &arguments, &ended));
        if (*arguments)
            vec_push(operands, estrdup(*arguments++));
    }
    return NULL;
}

static struct error *check(const struct reading_command *command, const struct options *flags,
                           const string_list *operands)
{
    size_t wanted = command->operand ? 2 : 1;
    const char *two = command->compares ? "two files" : "one file and one name";
    if (operands->count > wanted)
        return error_create("%s reads %s, and got both %s and %s; leave one out", command->name,
                            command->operand ? two : "one file", operands->items[wanted - 1],
                            operands->items[wanted]);
    if (operands->count < wanted)
        return error_create("%s needs %s: sprof %s FILE.spr%s%s", command->name,
                            operands->count ? "more" : "a results file", command->name,
                            command->operand ? " " : "", command->operand ? command->operand : "");
    int reports = (flags->grouping != BY_FUNCTION) + (flags->tree != NOT_CHOSEN) +
                  (flags->table != NOT_CHOSEN) + (flags->callers || flags->callees);
    if (reports > 1 && flags->report_format != REPORT_JSON)
        return error_create("--by, --tree, --table and --callers each ask for a report of its own; "
                            "give one of them");
    if (flags->filter.from_ns >= flags->filter.to_ns)
        return error_create(
            "--to must be later than --from; both count from the start of the recording");
    struct unfit_filter unfit = {0};
    if (flags->table != NOT_CHOSEN)
        unfit = table_unfit_filter((enum event_table)flags->table, &flags->filter);
    if (unfit.option)
        return error_create("%s cannot act on --table %s: %s; leave it out", unfit.option,
                            options_given(flags, "table"), unfit.reason);
    return NULL;
}

struct error *load_profile(const char *path, enum summing sums, struct profile *profile)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_from_errno(errno, "cannot read %s: %m; check the path", path);
    TRY(error_wrap(profile_read(profile, file, sums), "cannot read %s", path));
    AUTO_FREE char *shortfall = profile_shortfall(profile);
    if (shortfall)
        say("%s: %s", path, shortfall);
    return NULL;
}

struct error *check_same_unit(const char *verb, const char *path, const struct value_unit *unit,
                              const char *other_path, const struct value_unit *other_unit)
{
    if (unit->is_time == other_unit->is_time && text_equal(unit->name, other_unit->name))
        return NULL;
    return error_create("cannot %s %s, which measures %s, with %s, which measures %s; record both "
                        "with the same --counter, or with none",
                        verb, path, unit->is_time ? "time" : unit->name, other_path,
                        other_unit->is_time ? "time" : other_unit->name);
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

uint64_t row_limit(const struct options *options, bool is_text)
{
    return is_text && !options_given(options, "limit") ? TEXT_ROWS : options->limit;
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool is_svg_name(const char *path)
{
    return glob_matches("*.[sS][vV][gG]", path);
}

char *page_path_for(const char *path)
{
    return easprintf("%.*s.html",
                     (int)(strlen(path) - (text_ends_with(path, ".spr") ? strlen(".spr") : 0)),
                     path);
}

struct error *open_output(const char *output, FILE **out)
{
    struct stat output_status;
    /* Someone else's link could lead to any file that this user can write. */
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
    int fd = open(output, flags | O_NOFOLLOW, 0666);
    if (fd >= 0 && fstat(fd, &output_status) == 0 && S_ISREG(output_status.st_mode))
        fatal_remove_file(fd, AT_FDCWD, output);
    if (fd < 0 && errno == ELOOP && lstat(output, &output_status) == 0) {
        if (output_status.st_uid != 0 && output_status.st_uid != geteuid())
            return error_create("cannot write %s: it is another user's link; choose another name",
                                output);
        fd = open(output, flags, 0666);
    }
    if (fd < 0)
        return error_from_errno(errno, "cannot write %s: %m; choose another place", output);
    *out = fdopen(fd, "w");
    if (!*out)
        out_of_memory();
    return NULL;
}

static void reading_deinit(struct reading *reading)
{
    view_deinit(&reading->view);
    view_deinit(&reading->second_view);
    profile_deinit(&reading->profile);
    profile_deinit(&reading->second_profile);
    options_deinit(&reading->options);
}

static bool has_range(const struct options *flags)
{
    return flags->filter.from_ns || flags->filter.to_ns != NEVER;
}

static bool needs_times(const struct options *flags)
{
    return has_range(flags) || flags->filter.scope || flags->table == TABLE_SLOWEST;
}

static enum summing summing_for(const struct reading_command *command, const struct options *flags)
{
    int format = command->scope == FOR_EXPORT ? (int)export_format_of(flags) : NOT_CHOSEN;
    if (needs_times(flags) || format == EXPORT_TRACE || format == EXPORT_GECKO)
        return SUM_NOTHING;
    return command->scope == FOR_PAGE || format == EXPORT_HTML ? SUM_SAMPLES : SUM_ALL;
}

static void warn_of_unknown_states(const char *path, const struct profile *profile,
                                   const struct filter *filter)
{
    bool asks =
        filter->kernel_frames || filter->state == STATE_RUNNABLE || filter->state == STATE_WALL;
    if (asks && !profile->totals.has_all_states)
        say("%s does not tell kernel and runnable time apart; record it again to see them", path);
}

static struct error *open_view(struct view *view, const char *path, struct profile *profile,
                               const struct filter *filter)
{
    warn_of_unknown_states(path, profile, filter);
    if (filter->scope)
        TRY(error_wrap(profile_keep_scope(profile, filter->scope), "cannot use --scope on %s",
                       path));
    if (filter->heap != NOT_CHOSEN)
        TRY(error_wrap(profile_take_heap(profile, filter), "cannot use --heap on %s", path));
    return view_init(view, profile, filter);
}

static struct error *prepare(const struct reading_command *command, struct reading *reading)
{
    const struct options *flags = reading->flags;
    struct options *options = &reading->options;
    enum summing sums = summing_for(command, flags);
    TRY(load_profile(reading->path, sums, &reading->profile));
    if (command->compares) {
        TRY(load_profile(reading->operand, sums, &reading->second_profile));
        TRY(check_same_unit("compare", reading->path, &reading->profile.unit, reading->operand,
                            &reading->second_profile.unit));
    }
    apply_saved_view(options, &reading->profile);
    if ((reading->profile.run.merged || reading->second_profile.run.merged) && needs_times(flags))
        return error_create(
            "a merged file has sums and no times; use %s on the files that it was made of",
            has_range(flags)      ? "--from and --to"
            : flags->filter.scope ? "--scope"
                                  : "--table slowest");
    TRY(options_override(options, flags));
    if (command->settle)
        TRY(command->settle(reading));
    TRY(open_view(&reading->view, reading->path, &reading->profile, &options->filter));
    if (!command->compares)
        return NULL;
    return open_view(&reading->second_view, reading->operand, &reading->second_profile,
                     &options->filter);
}

static struct error *run(const struct reading_command *command, struct reading *reading)
{
    TRY(prepare(command, reading));
    const char *output = reading->options.output;
    bool to_file = output && !text_equal(output, "-");
    if (to_file && (is_same_file(output, reading->path) ||
                    (command->compares && is_same_file(output, reading->operand))))
        return error_create("cannot write %s: it is the file being read; choose another name",
                            output);
    if (to_file && is_svg_name(output) && !(command->scope & (FOR_EXPORT | FOR_DIFF)))
        say("%s will not be an SVG file; `sprof export` writes a flame graph", output);
    FILE *out = stdout;
    if (to_file)
        TRY(open_output(output, &out));
    AUTO_ERROR struct error *error = command->write(out, reading);
    TRY(close_checked(out, to_file ? output : "to stdout"));
    return error || !command->finish ? TAKE(error) : command->finish(reading);
}

int reading_run(const struct reading_command *command, char *const *arguments)
{
    CLEANUP(options_deinit) struct options flags;
    options_init(&flags);
    CLEANUP(string_list_deinit) string_list operands = {0};
    struct error *error = parse_operands(arguments, command->scope, &flags, &operands);
    if (!error && flags.help)
        return print_help(command->usage, command->scope);
    if (!error)
        error = check(command, &flags, &operands);
    if (error)
        return fail(error, EXIT_MISUSE);
    assert(operands.items);
    CLEANUP(reading_deinit)
    struct reading reading = {
        .flags = &flags, .path = operands.items[0], .operand = *vec_last(&operands)};
    options_init(&reading.options);
    error = run(command, &reading);
    return error ? fail(error, EXIT_FAILURE) : 0;
}

void write_trace(FILE *out, const struct view *view, enum trace_dialect dialect, bool silent)
{
    /* A trace is large: with stdio's own buffer, a fifth of the time goes to write(2). */
    const size_t buffer_size = 1 << 18;
    AUTO_FREE char *buffer = ecalloc(buffer_size, 1);
    setvbuf(out, buffer, _IOFBF, buffer_size);
    AUTO_FREE char *losses = export_trace(out, view, dialect, TRACE_MAX_BYTES);
    setvbuf(out, NULL, _IONBF, 0);
    if (losses && !silent)
        say("%s, to keep the trace under 100 MB; `sprof export` with --from and --to gives a part "
            "in full",
            losses);
}
