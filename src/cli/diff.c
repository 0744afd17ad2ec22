#include "report/diff.h"
#include "base/text.h"
#include "cli/reading.h"
#include "report/report.h"
#include "viewer/page.h"

static void settle(struct reading *reading)
{
    struct options *options = &reading->options;
    if (!options_given(options, "format") && options->output &&
        text_ends_with(options->output, ".html"))
        options->report_format = REPORT_HTML;
}

static struct error *write_diff(FILE *out, const struct reading *reading)
{
    const struct options *options = &reading->options;
    CLEANUP(diff_deinit) struct diff diff;
    diff_init(&diff, &reading->view, &reading->second_view,
              (struct diff_subject){.measure = reading->view.measure});
    CLEANUP(comparison_deinit) struct comparison comparison;
    comparison_init(&comparison, &reading->view, &reading->second_view);
    struct style style = style_for(out);
    uint64_t limit = row_limit(options, options->report_format == REPORT_TEXT);
    if (options->report_format == REPORT_TEXT)
        diff_print_text(&style, &comparison, limit);
    else if (options->report_format == REPORT_JSON)
        diff_print_json(out, &diff, &comparison, limit);
    else if (options->report_format == REPORT_CSV)
        diff_print_csv(out, &diff, limit);
    else
        page_print_diff(out, &comparison);
    if (!options_given(options, "fail-above"))
        return NULL;
    if (!diff.whole.self[BEFORE] || !diff.whole.self[AFTER])
        return error_create("%s has no %s to compare; record a longer run, or check the filters",
                            diff.whole.self[BEFORE] ? reading->operand : reading->path,
                            diff_unit(&diff)->noun);
    const struct change *grown = diff_find_growth(&diff, options->fail_above);
    if (!grown)
        return NULL;
    AUTO_FREE char *growth = change_text(diff_unit(&diff), grown);
    return error_create("%s changed by %s, which is above %g%%", grown->name, growth,
                        options->fail_above);
}

int command_diff(char *const *arguments)
{
    static const struct reading_command command = {
        .name = "diff",
        .usage = "Usage: sprof diff BEFORE.spr AFTER.spr [OPTIONS]\nPrints how much each "
                 "function's time "
                 "has changed.\n",
        .scope = FOR_DIFF,
        .operand = "AFTER.spr",
        .settle = settle,
        .write = write_diff,
        .compares = true};
    return reading_run(&command, arguments);
}
