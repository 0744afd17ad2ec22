#include "report/diff.h"
#include "base/text.h"
#include "cli/reading.h"
#include "profile/sources.h"
#include "report/report.h"
#include "viewer/page.h"

static struct error *settle(struct reading *reading)
{
    struct options *options = &reading->options;
    bool goes_by_name = options->output && !options_given(options, "format");
    if (goes_by_name && text_ends_with(options->output, ".html"))
        options->report_format = REPORT_HTML;
    if (goes_by_name && is_svg_name(options->output))
        options->report_format = REPORT_SVG;
    if (options->grouping != BY_LINE)
        return NULL;
    if (options->report_format == REPORT_HTML)
        return error_create("the page compares functions; leave out --by line, or write an .svg");
    if (options->filter.level == LEVEL_FUNCTION)
        return error_create("--level function leaves no lines to compare; add --level line");
    return NULL;
}

/* A line that has moved within its function would seem to have grown, so this goes by function. */
static struct error *check_growth(const struct reading *reading)
{
    double least_percent = reading->options.fail_above;
    CLEANUP(diff_deinit) struct diff diff;
    diff_init(&diff, &reading->view, &reading->second_view,
              (struct diff_subject){.measure = reading->view.measure});
    if (!diff.whole.self[BEFORE] || !diff.whole.self[AFTER])
        return error_create("%s has no %s to compare; record a longer run, or check the filters",
                            diff.whole.self[BEFORE] ? reading->operand : reading->path,
                            diff_unit(&diff)->noun);
    const struct change *grown = diff_find_growth(&diff, least_percent);
    if (!grown)
        return NULL;
    AUTO_FREE char *growth = change_text(diff_unit(&diff), grown);
    return error_create("%s changed by %s, which is above %g%%", grown->name, growth,
                        least_percent);
}

/* An edit inside a function moves the lines below it, and no recording holds the text to tell. */
static void warn_of_edits(const struct diff *diff)
{
    vec_each(id, &diff->order) {
        const struct change *change = &diff->changes.items[*id];
        if (!change->is_flagged || !change->file ||
            !source_differs(diff->views[BEFORE]->profile, diff->views[AFTER]->profile,
                            change->file))
            continue;
        say("%s was edited between the recordings; a line that moved within its function shows as "
            "one line that shrank and one that grew",
            change->file);
        return;
    }
}

static struct error *write_diff(FILE *out, const struct reading *reading)
{
    const struct options *options = &reading->options;
    bool by_line = options->grouping == BY_LINE;
    CLEANUP(diff_deinit) struct diff diff;
    diff_init(&diff, &reading->view, &reading->second_view,
              (struct diff_subject){.measure = reading->view.measure, .by_line = by_line});
    CLEANUP(comparison_deinit) struct comparison comparison;
    comparison_init(&comparison, &reading->view, &reading->second_view, by_line);
    if (by_line)
        warn_of_edits(comparison.leading);
    struct style style = style_for(out);
    uint64_t limit = row_limit(options, options->report_format == REPORT_TEXT);
    if (options->report_format == REPORT_TEXT)
        diff_print_text(&style, &comparison, limit);
    else if (options->report_format == REPORT_JSON)
        diff_print_json(out, &diff, &comparison, limit);
    else if (options->report_format == REPORT_CSV)
        diff_print_csv(out, &diff, limit);
    else if (options->report_format == REPORT_SVG)
        export_flame_graph_of_diff(out, comparison.leading);
    else
        page_print_diff(out, &comparison);
    return options_given(options, "fail-above") ? check_growth(reading) : NULL;
}

int command_diff(char *const *arguments)
{
    static const struct reading_command command = {
        .name = "diff",
        .usage = "Usage: sprof diff BEFORE.spr AFTER.spr [OPTIONS]\n"
                 "Prints how much the time of each function, or line, has changed.\n",
        .scope = FOR_DIFF,
        .operand = "AFTER.spr",
        .settle = settle,
        .write = write_diff,
        .compares = true};
    return reading_run(&command, arguments);
}
