#include "export/export.h"
#include "base/text.h"
#include "cli/reading.h"

static void settle(struct options *options)
{
    if (!options_given(options, "format") && options->output &&
        text_ends_with(options->output, ".folded"))
        options->export_format = EXPORT_FOLDED;
    if (options->export_format == EXPORT_FOLDED && options->filter.state == STATE_APART)
        options->filter.state = STATE_CPU;
}

static struct error *write_export(FILE *out, const struct view *view, const struct options *options)
{
    if (options->export_format == EXPORT_FOLDED)
        export_folded(out, view);
    else
        write_trace(out, view, (enum trace_dialect)options->trace_dialect, false);
    return NULL;
}

int command_export(char *const *arguments)
{
    static const struct reading_command command = {
        "export", "Usage: sprof export FILE.spr [OPTIONS]\nWrites a profile for another tool.\n",
        FOR_EXPORT, settle, write_export};
    return reading_run(&command, arguments);
}
