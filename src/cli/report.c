#include "cli/reading.h"

static void settle(struct reading *reading)
{
    struct options *options = &reading->options;
    if (options->report.format == REPORT_TEXT && !options_given(options, "limit"))
        options->report.limit = TEXT_ROWS;
}

static struct error *write_report(FILE *out, const struct reading *reading)
{
    struct style style = style_for(out);
    return report_print(&style, &reading->view, &reading->options.report);
}

int command_report(char *const *arguments)
{
    static const struct reading_command command = {
        "report",   "Usage: sprof report FILE.spr [OPTIONS]\nPrints where the time went.\n",
        FOR_REPORT, NULL,
        settle,     write_report};
    return reading_run(&command, arguments);
}
