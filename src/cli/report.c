#include "cli/reading.h"

enum {
    TEXT_ROWS = 30
};

static void settle(struct options *options)
{
    if (options->report.format == REPORT_TEXT && !options_given(options, "limit"))
        options->report.limit = TEXT_ROWS;
}

static struct error *write_report(FILE *out, const struct view *view, const struct options *options)
{
    struct style style = style_for(out);
    return report_print(&style, view, &options->report);
}

int command_report(char *const *arguments)
{
    static const struct reading_command command = {
        "report", "Usage: sprof report FILE.spr [OPTIONS]\nPrints where the time went.\n",
        FOR_REPORT, settle, write_report};
    return reading_run(&command, arguments);
}
