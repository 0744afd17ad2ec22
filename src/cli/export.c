#include "export/export.h"
#include "base/text.h"
#include "cli/reading.h"
#include "viewer/page.h"

enum export_format export_format_of(const struct options *options)
{
    static const struct {
        const char *glob;
        enum export_format format;
    } names[] = {{"*.folded*", EXPORT_FOLDED},      {"*.pprof*", EXPORT_PPROF},
                 {"*.pb.gz", EXPORT_PPROF},         {"*.pb", EXPORT_PPROF},
                 {"callgrind.*", EXPORT_CALLGRIND}, {"*.callgrind*", EXPORT_CALLGRIND},
                 {"*.gecko*", EXPORT_GECKO},        {"*.html", EXPORT_HTML}};
    int format = options->export_format;
    if (!options->output || options_given(options, "format"))
        return (enum export_format)format;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (glob_matches(names[i].glob, path_name(options->output)))
            format = (int)names[i].format;
    return is_svg_name(options->output) ? EXPORT_SVG : (enum export_format)format;
}

static struct error *settle(struct reading *reading)
{
    struct options *options = &reading->options;
    options->export_format = (int)export_format_of(options);
    bool has_one_value =
        options->export_format == EXPORT_FOLDED || options->export_format == EXPORT_GECKO;
    if (has_one_value && options->filter.state == STATE_APART)
        options->filter.state = STATE_CPU;
    return NULL;
}

static struct error *write_export(FILE *out, const struct reading *reading)
{
    static void (*const plain[EXPORT_SVG + 1])(FILE *, const struct view *) = {
        [EXPORT_FOLDED] = export_folded,
        [EXPORT_PPROF] = export_pprof,
        [EXPORT_CALLGRIND] = export_callgrind,
        [EXPORT_GECKO] = export_gecko,
        [EXPORT_SVG] = export_flame_graph};
    const struct options *options = &reading->options;
    if (options->export_format == EXPORT_PPROF && isatty(fileno(out)))
        return error_create("pprof's format is not text; name a file with -o");
    if (options->export_format == EXPORT_TRACE)
        write_trace(out, &reading->view, (enum trace_dialect)options->trace_dialect, false);
    else if (options->export_format == EXPORT_HTML)
        page_print(out, &reading->view, options->source, options->source_path);
    else
        plain[options->export_format](out, &reading->view);
    return NULL;
}

int command_export(char *const *arguments)
{
    static const struct reading_command command = {
        .name = "export",
        .usage = "Usage: sprof export FILE.spr [OPTIONS]\nWrites a profile for another tool, or as "
                 "a flame graph: -o NAME.svg.\n",
        .scope = FOR_EXPORT,
        .settle = settle,
        .write = write_export};
    return reading_run(&command, arguments);
}
