#include "base/text.h"
#include "cli/on_save.h"
#include "cli/reading.h"
#include "viewer/page.h"

static struct error *settle(struct reading *reading)
{
    if (!reading->options.output)
        reading->options.output = page_path_for(reading->path);
    return NULL;
}

static struct error *write_page(FILE *out, const struct reading *reading)
{
    const struct options *options = &reading->options;
    page_print(out, &reading->view, options->source, options->source_path);
    return NULL;
}

static struct error *open_page(const struct reading *reading)
{
    const struct options *options = &reading->options;
    if (text_equal(options->output, "-"))
        return NULL;
    say("wrote %s", options->output);
    CLEANUP(on_save_finish) int browser = -1;
    if (options->browse && has_browser())
        TRY(on_save_start_browser(&browser));
    on_save_hand_over(browser, options->output);
    return NULL;
}

int command_view(char *const *arguments)
{
    static const struct reading_command command = {
        .name = "view",
        .usage = "Usage: sprof view FILE.spr [OPTIONS]\nWrites FILE.html, which works offline, and "
                 "opens "
                 "it.\n",
        .scope = FOR_PAGE,
        .settle = settle,
        .write = write_page,
        .finish = open_page};
    return reading_run(&command, arguments);
}
