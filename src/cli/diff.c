#include "report/diff.h"
#include "base/text.h"
#include "cli/reading.h"
#include "viewer/page.h"

static void settle(struct reading *reading)
{
    struct options *options = &reading->options;
    if (!options_given(options, "format") && options->output &&
        text_ends_with(options->output, ".html"))
        options->diff_format = DIFF_HTML;
    if (options->diff_format == DIFF_TEXT && !options_given(options, "limit"))
        options->report.limit = TEXT_ROWS;
}

static struct error *write_diff(FILE *out, const struct reading *reading)
{
    const struct options *options = &reading->options;
    CLEANUP(diff_deinit) struct diff diff;
    diff_init(&diff, &reading->view, &reading->second_view);
    struct style style = style_for(out);
    if (options->diff_format == DIFF_TEXT)
        diff_print_text(&style, &diff, options->report.limit);
    else if (options->diff_format == DIFF_HTML)
        page_print_diff(out, &diff);
    else
        (options->diff_format == DIFF_JSON ? diff_print_json
                                           : diff_print_csv)(out, &diff, options->report.limit);
    for (enum side side = BEFORE; side <= AFTER; side++)
        if (options_given(options, "fail-above") && !diff.whole.self_ns[side])
            return error_create(
                "%s has no time to compare; record a longer run, or check the filters",
                side == BEFORE ? reading->path : reading->operand);
    const struct change *grown =
        options_given(options, "fail-above") ? diff_find_growth(&diff, options->fail_above) : NULL;
    AUTO_FREE char *growth = grown ? change_text(grown) : NULL;
    return grown ? error_create("%s changed by %s, which is above %g%%", grown->name, growth,
                                options->fail_above)
                 : NULL;
}

int command_diff(char *const *arguments)
{
    static const struct reading_command command = {
        "diff",
        "Usage: sprof diff BEFORE.spr AFTER.spr [OPTIONS]\nPrints how much each function's time "
        "has changed.\n",
        FOR_DIFF,
        "AFTER.spr",
        settle,
        write_diff,
        .compares = true};
    return reading_run(&command, arguments);
}
