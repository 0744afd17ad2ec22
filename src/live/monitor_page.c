#include "live/monitor_page.h"

#include <inttypes.h>

#include "report/table.h"

enum {
    FUNCTION_ROWS = 15,
    LINE_ROWS = 25,
    WAIT_ROWS = 8,
};

extern const char monitor_styles[];

static void print_element(FILE *out, const char *tag, const char *raw)
{
    AUTO_FREE char *text = text_printable(raw);
    fprintf(out, "<%s>", tag);
    for (const char *at = text; *at; at++)
        if (strchr("<>&\"'", *at))
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
    fprintf(out, "</%s>", tag);
}

static void print_path(FILE *out, const char *before, const char *path)
{
    fprintf(out, "<p>%s ", before);
    print_element(out, "code", path);
    fputs("</p>", out);
}

static void print_files(FILE *out, const struct monitor_state *state)
{
    bool is_saved = state->path && state->saved_path && text_equal(state->path, state->saved_path);
    if (is_saved)
        print_path(out, "These figures are saved in", state->path);
    else if (state->path && state->stage == STAGE_RECORDING)
        print_path(out, "These figures are of", state->path);
    else if (state->path && !state->failure)
        fputs("<p>These figures were not saved.</p>", out);
    if (is_saved && state->saved_count > 1)
        fprintf(out, "<p>It is the last of %u files, each with its own figures.</p>",
                state->saved_count);
    if (is_saved || !state->saved_path)
        return;
    AUTO_FREE char *rolled =
        state->saved_count == 1
            ? estrdup("The file has rolled; the one before is")
            : easprintf("The file has rolled %u times; the one before is", state->saved_count);
    print_path(out, rolled, state->saved_path);
}

char *monitor_state_html(const struct monitor_state *state)
{
    char *html;
    size_t size;
    FILE *out = eopen_memstream(&html, &size);
    const char *look = state->paused_for ? "paused" : "recording";
    AUTO_FREE char *stage = progress_stage_text(state->stage, state->paused_for);
    fprintf(out, "<p class='stage %s'>", state->stage == STAGE_RECORDING ? look : "ended");
    print_element(out, "strong", stage);
    fputs("</p>", out);
    print_files(out, state);
    if (state->failure) {
        fputs("<p class=alert>", out);
        print_element(out, "span", state->failure);
        fputs("</p>", out);
    }
    fclose(out);
    return html;
}

/* The last two cells of a row. */
static void print_bar_and_name(FILE *out, double share, const char *name, const char *remark)
{
    fprintf(out, "<td class=bar><meter value=%.1f max=100></meter><td class=name>", share);
    print_element(out, "span", name);
    fputc(' ', out);
    print_element(out, "small", remark);
}

static void print_code(FILE *out, const struct view *view, enum grouping grouping, size_t most_rows)
{
    row_list rows = rows_grouped(view, grouping, &running_time);
    size_t count = 0;
    while (count < min_u64(rows.count, most_rows) && values_running(rows.items[count].self))
        count++;
    bool shows_kernel = profile_tells_kernel_part(view->profile, &running_time);
    uint64_t whole = values_running(view->counts.whole);
    if (count)
        fprintf(out,
                "<h2>hottest %s</h2><table><tr><th>self<th>total<th>%s<th>%s<td class=bar><td>",
                grouping == BY_LINE ? "lines" : "functions", view->profile->unit.noun,
                shows_kernel ? "kernel" : "");
    for (const struct row *row = rows.items; row < rows.items + count; row++) {
        double self = percent(values_running(row->self), whole);
        fprintf(out, "<tr><td>%.1f%%<td>%.1f%%<td>%s<td>%s", self,
                percent(values_running(row->total), whole),
                view->profile->unit.text(values_running(row->self)).text,
                shows_kernel ? kernel_cell(row->self, &running_time).text : "");
        if (grouping == BY_LINE) {
            AUTO_FREE char *line = easprintf("%s:%" PRIu64, path_name(row->file), row->line);
            print_bar_and_name(out, self, line, row->name);
        } else {
            print_bar_and_name(out, self, row->name, path_name(row->module));
        }
    }
    fputs(count ? "</table>" : "", out);
    vec_deinit(&rows);
}

static void print_waits(FILE *out, const struct view *view)
{
    CLEANUP(live_waits_deinit) struct live_waits waits = live_waits_find(view);
    if (!waits.rows.count)
        return;
    AUTO_FREE char *title = live_waits_title(&waits);
    print_element(out, "h2", title);
    fputs("<table class=waits><tr><th>share<th><th>time<th><td class=bar><td>", out);
    waits.rows.count = min_u64(waits.rows.count, WAIT_ROWS);
    waits.rows = rows_sorted(waits.rows, measure_of(VALUE_WAIT));
    vec_each(row, &waits.rows) {
        double share = percent(row->self.of[VALUE_WAIT], waits.whole_ns);
        fprintf(out, "<tr><td>%.1f%%<td><td>%s<td>", share,
                text_duration(row->self.of[VALUE_WAIT]).text);
        AUTO_FREE char *name = live_wait_text(view, row);
        AUTO_FREE char *line = row->line ? easprintf("%s:%" PRIu64, path_name(row->file), row->line)
                                         : estrdup(path_name(row->module));
        AUTO_FREE char *remark = easprintf("%s%s", line, row->idle ? ", idle" : "");
        print_bar_and_name(out, share, name, remark);
    }
    fputs("</table>", out);
}

static void print_figures(FILE *out, const struct view *view)
{
    const struct profile *profile = view->profile;
    print_element(out, "h1", profile_text(profile, profile->run.command));
    AUTO_FREE char *totals = easprintf("%s elapsed, %s %s, %" PRIu64 " samples, %" PRIu64 " lost",
                                       text_duration(profile->duration_ns).text,
                                       profile->unit.text(values_running(view->counts.whole)).text,
                                       profile_measure_name(profile, &running_time),
                                       view->counts.running, profile->totals.lost);
    print_element(out, "p", totals);
    print_code(out, view, BY_FUNCTION, FUNCTION_ROWS);
    print_waits(out, view);
    print_code(out, view, BY_LINE, LINE_ROWS);
}

char *monitor_figures_html(const struct live *live)
{
    char *html;
    size_t size;
    FILE *out = eopen_memstream(&html, &size);
    if (live->has_view)
        print_figures(out, &live->view);
    else
        fprintf(out, "<h1>No samples%s</h1>", profile_is_ready(&live->profile) ? "" : " yet");
    fclose(out);
    return html;
}

char *monitor_page_html(const struct monitor_parts *parts)
{
    return easprintf(
        "<!doctype html><html lang=en><meta charset=utf-8><title>sprof</title>"
        "<meta name=viewport content='width=device-width'><link rel=icon href='data:,'>"
        "<noscript><meta http-equiv=refresh content=%" PRIu64 "></noscript>"
        "<style>%s</style><script type=module src='?part=script'></script>\n"
        "<header><p id=lost class=stage role=alert hidden></p><div id=state role=status>%s</div>"
        "</header>\n<main id=figures>%s</main>\n",
        parts->refresh_seconds, monitor_styles, parts->state, parts->figures);
}
