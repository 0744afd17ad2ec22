#include "cli/recording.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/on_save.h"
#include "cli/reading.h"
#include "cli/status_line.h"
#include "live/monitor.h"
#include "project/values.h"
#include "record/signals.h"
#include "report/summary.h"
#include "target/rank.h"
#include "viewer/page.h"

enum {
    SUMMARY_WIDTH = 120 /* off a terminal */
};

struct recording {
    const struct options *options;
    int on_save, browser;
    struct recording_listener listener;
    struct monitor *monitor;
    struct monitor_feed feed;
    bool has_failed, has_saved;
    string_list kept; /* under --keep: the names of the results files, oldest first */
};

static struct error *write_trace_file(const struct output *output, const struct view *view,
                                      bool silent)
{
    FILE *file;
    TRY(output_create_beside(output, output->trace_path, &file));
    write_trace(file, view, DIALECT_COMMON, silent);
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

static void print_summary(const struct output *output, const struct view *view,
                          const char *graph_path)
{
    struct style style = style_for(stderr);
    style.width = style.width ? style.width : SUMMARY_WIDTH;
    fputc('\n', stderr);
    summary_print(&style, view, output->spr_path);
    print_path("results", output->spr_path, "for sprof report");
    if (output->trace_path)
        print_path("trace  ", output->trace_path,
                   view->profile->unit.is_time ? "for Perfetto, speedscope or Chrome"
                                               : "for Perfetto or Chrome");
    if (graph_path)
        print_path("graph  ", graph_path, "for a browser or a pull request");
    fflush(stderr);
}

static struct error *open_page(const struct recording *recording, const struct output *output,
                               const struct profile *profile)
{
    const struct options *options = recording->options;
    CLEANUP(view_deinit) struct view view = {0};
    TRY(view_init(&view, profile, &options->filter));
    AUTO_FREE char *path = page_path_for(output->spr_path);
    FILE *out;
    TRY(open_output(path, &out));
    page_print(out, &view, options->source, options->source_path);
    TRY(close_checked(out, path));
    if (!options->silent)
        print_path("page   ", path, "for a browser");
    fflush(stderr);
    on_save_hand_over(recording->browser, path);
    return NULL;
}

/* For -o NAME.svg the results are NAME.svg.spr, or NAME.svg-NUMBER.spr in a series. Gives NAME.svg,
 * to be freed; or NULL if no flame graph is wanted. */
static char *flame_graph_path(const struct options *options, const struct output *output,
                              unsigned number)
{
    if (!output->replaces || !options->output || !is_svg_name(options->output))
        return NULL;
    const char *end = strrchr(output->spr_path, number ? '-' : '.');
    return end ? estrndup(output->spr_path, (size_t)(end - output->spr_path)) : NULL;
}

static struct error *write_flame_graph(const struct output *output, const char *path,
                                       const struct view *view)
{
    FILE *file;
    TRY(output_create_beside(output, path, &file));
    export_flame_graph(file, view);
    return close_checked(file, path);
}

/* The trace and the summary come from the results file, like any later report. */
static struct error *present(const struct recording *recording, const struct output *output,
                             unsigned number)
{
    const struct options *options = recording->options;
    bool with_summary = !options->silent && !number;
    AUTO_FREE char *graph_path = flame_graph_path(options, output, number);
    if (!with_summary && !graph_path && !output->trace_path && !options->open)
        return NULL;
    FILE *file = lseek(output->spr_fd, 0, SEEK_SET) == 0 ? fdopen(dup(output->spr_fd), "r") : NULL;
    if (!file)
        return error_from_errno(errno, "cannot read %s back: %m", output->spr_path);
    CLEANUP(profile_deinit) struct profile profile = {0};
    enum summing sums = output->trace_path || options->open ? SUM_NOTHING : SUM_ALL;
    TRY(error_wrap(profile_read(&profile, file, sums), "cannot read %s back", output->spr_path));
    struct filter filter = options->filter;
    if (filter.level == LEVEL_STATEMENT && !options_given(options, "level"))
        filter.level = LEVEL_LINE;
    CLEANUP(view_deinit) struct view view = {0};
    TRY(view_init(&view, &profile, &filter));
    struct error *error =
        output->trace_path ? write_trace_file(output, &view, options->silent) : NULL;
    if (!error && graph_path)
        error = write_flame_graph(output, graph_path, &view);
    if (with_summary)
        print_summary(output, &view, error ? NULL : graph_path);
    return error || !options->open ? error : open_page(recording, output, &profile);
}

static void keep_newest(struct recording *recording, const struct output *output)
{
    string_list *kept = &recording->kept;
    vec_push(kept, estrdup(path_name(output->spr_path)));
    if (kept->count <= recording->options->keep)
        return;
    output_remove_sibling(output, kept->items[0]);
    free(kept->items[0]);
    memmove(kept->items, kept->items + 1, --kept->count * sizeof *kept->items);
}

/* The monitor's reader may not know which folder sprof runs in. To be freed. */
static char *full_path(const struct output *output)
{
    AUTO_FREE char *typed_folder = path_folder(output->spr_path);
    AUTO_FREE char *folder = realpath(typed_folder, NULL);
    if (!folder)
        return estrdup(output->spr_path);
    return easprintf("%s/%s", text_equal(folder, "/") ? "" : folder, path_name(output->spr_path));
}

static bool take_file(void *context, const struct output *output, unsigned number,
                      struct error *error)
{
    struct recording *recording = context;
    const struct options *options = recording->options;
    if (!error) {
        AUTO_FREE char *path = full_path(output);
        monitor_feed_show_saved(&recording->feed, path);
        error = present(recording, output, number);
        on_save_hand_over(recording->on_save, output->spr_path);
        if (options->keep)
            keep_newest(recording, output);
    }
    if (error) {
        monitor_feed_show_failure(&recording->feed, error->message);
        fail(error, 0);
        recording->has_failed = true;
        return false;
    }
    if (number && !options->silent) {
        print_path("sprof: saved", output->spr_path, "for sprof report");
        fflush(stderr);
    }
    return recording->has_saved = true;
}

/* Ranks that share a name replace each other's files. A script may have put the rank in itself. */
static void warn_of_shared_name(const struct options *options)
{
    uint64_t rank = options_attach(options) || !options->output ? 0 : rank_read(getpid()).number;
    AUTO_FREE char *digits = easprintf("%" PRIu64, rank - 1);
    struct stat status;
    if (rank > 1 && !strstr(options->output, digits) && !strstr(options->output, "%r") &&
        !strstr(options->output, "%p") &&
        !(stat(options->output, &status) == 0 && S_ISDIR(status.st_mode)))
        say("rank %s writes %s, as other ranks may; put %%r in the name", digits, options->output);
}

static void show_file(void *context, const struct output *output)
{
    struct recording *recording = context;
    if (!recording->monitor)
        return;
    AUTO_FREE char *path = full_path(output);
    monitor_feed_show_file(&recording->feed, output->spr_fd, path);
}

static void show_pause(void *context, const char *reason)
{
    struct recording *recording = context;
    monitor_feed_show_pause(&recording->feed, reason);
    if (recording->listener.paused)
        recording->listener.paused(reason);
}

/* These fork, or take a port, and so come before the recorder. */
static struct error *start_helpers(struct recording *recording)
{
    const struct options *options = recording->options;
    if (options->on_save)
        TRY(on_save_start(options->on_save, &recording->on_save));
    if (options->open && has_browser())
        TRY(on_save_start_browser(&recording->browser));
    if (options->monitor_port == NO_PORT)
        return NULL;
    TRY(monitor_create((unsigned)options->monitor_port, &recording->feed, &recording->monitor));
    say("the monitor is at %s", monitor_url(recording->monitor));
    return NULL;
}

int recording_run(const struct options *options, struct recording_listener listener)
{
    struct recording recording = {options, -1, -1, listener};
    monitor_feed_init(&recording.feed, &options->filter, options->monitor_refresh_ns);
    struct status_line line;
    struct record_observer observer = options->silent
                                          ? (struct record_observer){0}
                                          : status_line_observer(&line, options_attach(options));
    struct recorder *recorder = NULL;
    int status = EXIT_RECORDING_FAILED;
    struct error *error = start_helpers(&recording);
    if (!error)
        error =
            recorder_start(options, &observer,
                           &(struct record_receiver){take_file, show_file, show_pause, &recording},
                           &recorder, &status);
    if (listener.started)
        listener.started(error);
    if (error) {
        fail(error, status);
    } else {
        /* Otherwise the summary says it. */
        if (recorder_refusal(recorder) && (options->silent || options->api || options->every_ns))
            say("%s", recorder_refusal(recorder));
        warn_of_shared_name(options);
        if (recording.monitor)
            monitor_start(recording.monitor);
        recorder_run(recorder);
        monitor_feed_show_end(&recording.feed);
        if (!recording.has_saved && !recording.has_failed && !options->silent)
            say("the program saved no snapshot; under --api it calls sprof_begin, as sprof(3) "
                "shows");
        status = recorder_wait(recorder);
    }
    monitor_destroy(recording.monitor);
    if (recorder)
        recorder_destroy(recorder);
    if (options->on_save)
        signals_release();
    on_save_finish(&recording.browser);
    on_save_finish(&recording.on_save);
    monitor_feed_deinit(&recording.feed);
    string_list_deinit(&recording.kept);
    return recording.has_failed ? EXIT_RECORDING_FAILED : status;
}
