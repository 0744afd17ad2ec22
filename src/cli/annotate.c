#include "report/annotate.h"
#include "cli/reading.h"

static struct error *write_listing(FILE *out, const struct reading *reading)
{
    struct style style = style_for(out);
    const struct options *options = &reading->options;
    return annotate_print(
        &style, &reading->view,
        &(struct annotate_request){reading->operand, options->source_path, options->with_code});
}

int command_annotate(char *const *arguments)
{
    static const struct reading_command command = {
        "annotate",
        "Usage: sprof annotate FILE.spr FUNCTION|FILE [OPTIONS]\nPrints source with the time of "
        "each line and statement.\n",
        FOR_ANNOTATE, "FUNCTION|FILE", .write = write_listing};
    return reading_run(&command, arguments);
}
