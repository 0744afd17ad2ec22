#include "report/report.h"
#include "cli/reading.h"
#include "profile/sources.h"
#include "profile/wakers.h"

/* The path that a file has saved is for showing source; a report's paths change only on request. */
static struct error *settle(struct reading *reading)
{
    const char *search = reading->flags->source_path;
    CLEANUP(string_list_deinit) string_list warnings = {0};
    if (search && !sources_relocate(&reading->profile, search, &warnings))
        say("--source-path %s leads to no source that has moved; the paths are the recorded ones",
            search);
    vec_each(warning, &warnings)
        say("%s", *warning);
    return NULL;
}

static struct error *write_report(FILE *out, const struct reading *reading)
{
    struct style style = style_for(out);
    const struct options *options = &reading->options;
    struct report_request request = {.format = options->report_format,
                                     .grouping = options->grouping,
                                     .tree = options->tree,
                                     .table = options->table,
                                     .callers = options->callers,
                                     .callees = options->callees,
                                     .sort = options->sort,
                                     .limit =
                                         row_limit(options, options->report_format == REPORT_TEXT),
                                     .min_percent = options->min_percent,
                                     .path = options->given.count ? NULL : reading->path};
    const char *shortfall = wakers_shortfall(&reading->profile);
    if (request.table == TABLE_WAKERS && request.format != REPORT_TEXT && shortfall)
        say("%s", shortfall);
    return report_print(&style, &reading->view, &request);
}

int command_report(char *const *arguments)
{
    static const struct reading_command command = {
        .name = "report",
        .usage = "Usage: sprof report FILE.spr [OPTIONS]\nPrints where the time went.\n",
        .scope = FOR_REPORT,
        .settle = settle,
        .write = write_report};
    return reading_run(&command, arguments);
}
