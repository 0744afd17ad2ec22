#include "report/annotate.h"
#include "cli/reading.h"
#include "disassembly/disassembly.h"

static struct error *write_listing(FILE *out, const struct reading *reading)
{
    struct style style = style_for(out);
    const struct view *view = &reading->view;
    AUTO_FREE bool *chosen = ecalloc(view->nodes.count, sizeof *chosen);
    TRY(annotate_choose(view, reading->operand, chosen));
    bool has_lines = annotate_print(&style, view, chosen, reading->options.source_path);
    if (reading->options.with_code) {
        AUTO_DEBUG_FOLDERS struct debug_folders *folders = NULL;
        TRY(debug_folders_create(reading->options.debug_path, &folders));
        return disassembly_print(&style, view, chosen, folders);
    }
    if (has_lines)
        return NULL;
    return error_create("%s has no %s on any line under these filters; the notes of "
                        "`sprof report` say why a module has no lines, and --asm shows its code",
                        reading->operand, reading->profile.unit.noun);
}

int command_annotate(char *const *arguments)
{
    static const struct reading_command command = {
        .name = "annotate",
        .usage = "Usage: sprof annotate FILE.spr FUNCTION|FILE [OPTIONS]\nPrints source with the "
                 "time of "
                 "each line and statement.\n",
        .scope = FOR_ANNOTATE,
        .operand = "FUNCTION|FILE",
        .write = write_listing};
    return reading_run(&command, arguments);
}
