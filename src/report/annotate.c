#include "report/annotate.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "base/text.h"
#include "profile/sources.h"
#include "report/facts.h"

enum {
    CONTEXT_LINES = 3,
    SHOWN_GAP_LINES = 24, /* a longer run of lines with no samples is left out */
    TAB_WIDTH = 8,
};

struct listing {
    const struct style *style;
    const struct view *view;
    const row_list *statements; /* in order of file, line and column, like the lines */
    const char *text;           /* from the start of line `number` */
    uint64_t number;
};

const char *annotate_value_heading(const struct view *view)
{
    return view->profile->unit.is_time ? "samples" : view->profile->unit.noun;
}

void annotate_print_margin(const struct style *style, const struct view *view, struct values self,
                           struct values total)
{
    if (!values_sum(total, view->measure)) {
        fprintf(style->out, "%8s %7s %7s ", "", "", "");
        return;
    }
    uint64_t whole = values_sum(view->counts.whole, view->measure);
    double self_share = percent(values_sum(self, view->measure), whole);
    double total_share = percent(values_sum(total, view->measure), whole);
    double periods = (double)values_sum(self, view->measure) / (double)view->profile->run.period_ns;
    style_print(style, self_share >= 5 ? HOT : PLAIN, "%8.0f %6.1f%% ", periods, self_share);
    style_print(style, total_share >= 5 ? BOLD : PLAIN, "%6.1f%% ", total_share);
}

void annotate_print_kernel_part(const struct style *style, const struct view *view,
                                struct values self)
{
    struct short_text share = kernel_cell(self, view->measure);
    if (*share.text && profile_tells_kernel_part(view->profile, view->measure))
        style_print(style, ALERT, "  [%s kernel]", share.text);
}

/* The first `length` bytes of a line, as they are shown. To be freed. */
static char *shown_text(const char *line, size_t length)
{
    VEC(char) spaced = {0};
    for (size_t i = 0; i < length; i++)
        do
            vec_push(&spaced, (char)(line[i] == '\t' ? ' ' : line[i]));
        while (line[i] == '\t' && spaced.count % TAB_WIDTH);
    vec_push(&spaced, '\0');
    AUTO_FREE char *owned = spaced.items;
    return text_printable(owned);
}

static bool is_same_line(const struct row *a, const struct row *b)
{
    return a->line == b->line && text_equal(a->file, b->file);
}

/* Where one statement has all of a line's time, the line says it all. */
static void print_statements(const struct listing *listing, const struct row *line, size_t length)
{
    const struct measure *measure = listing->view->measure;
    vec_each(row, listing->statements) {
        if (!is_same_line(row, line) || !row->column || !values_sum(row->total, measure) ||
            (values_sum(row->total, measure) == values_sum(line->total, measure) &&
             values_sum(row->self, measure) == values_sum(line->self, measure)))
            continue;
        AUTO_FREE char *before = shown_text(listing->text, min_u64(row->column - 1, length));
        annotate_print_margin(listing->style, listing->view, row->self, row->total);
        style_print(listing->style, DIM, "%6s  %*s^ column %" PRIu64, "",
                    (int)character_count(before), "", row->column);
        fputc('\n', listing->style->out);
    }
}

/* Goes past the current line, and prints it if it is `shown`. `row` is its time, or NULL. */
static void take_line(struct listing *listing, bool shown, const struct row *row)
{
    size_t length = strcspn(listing->text, "\n");
    if (shown && (row || *listing->text)) {
        AUTO_FREE char *text = shown_text(listing->text, length);
        annotate_print_margin(listing->style, listing->view, row ? row->self : (struct values){0},
                              row ? row->total : (struct values){0});
        style_print(listing->style, DIM, "%6" PRIu64, listing->number);
        fprintf(listing->style->out, "%s%s", *text ? "  " : "", text);
        if (row)
            annotate_print_kernel_part(listing->style, listing->view, row->self);
        fputc('\n', listing->style->out);
    }
    if (row)
        print_statements(listing, row, length);
    listing->text += length + (listing->text[length] == '\n');
    listing->number++;
}

static void take_lines_before(struct listing *listing, uint64_t number, bool shown)
{
    while (listing->number < number && *listing->text)
        take_line(listing, shown, NULL);
    listing->number = max_u64(listing->number, number);
}

static void print_lines(struct listing *listing, const struct row *row, const struct row *end,
                        uint64_t first_line)
{
    take_lines_before(listing, first_line, false);
    for (; row < end; row++) {
        if (row->line > listing->number + SHOWN_GAP_LINES && *listing->text) {
            take_lines_before(listing, listing->number + CONTEXT_LINES, true);
            take_lines_before(listing, row->line - CONTEXT_LINES, false);
            fprintf(listing->style->out, "%31s\n", "...");
        }
        take_lines_before(listing, row->line, true);
        take_line(listing, true, row);
    }
    take_lines_before(listing, listing->number + CONTEXT_LINES, true);
}

static void print_file(struct listing listing, const struct row *row, const struct row *end,
                       const char *source_path)
{
    const struct style *style = listing.style;
    const struct view *view = listing.view;
    CLEANUP(source_deinit)
    struct source source = source_find(view->profile, row->file_id, source_path);
    AUTO_FREE char *path = text_printable(source.path ? source.path : row->file);
    style_print(style, BOLD, "\n%8s %7s %7s %6s  %s\n", annotate_value_heading(view), "self",
                "total", "line", path);
    if (!source.path)
        style_print(style, ALERT,
                    "note: the source was not found; name its folder with --source-path\n");
    else if (source.warning)
        style_print(style, ALERT, "note: %s, so these may not be its lines\n", source.warning);
    uint64_t first_line = max_u64(saturating_sub(row->line, CONTEXT_LINES), 1);
    vec_each(function, &view->functions)
        if (text_equal(function->name, row->name) && text_equal(function->file, row->file) &&
            function->line)
            first_line = min_u64(function->line, row->line);
    listing.text = source.text ? source.text : "";
    listing.number = 1;
    print_lines(&listing, row, end, first_line);
}

static int compare_places(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    return strcmp(a->file, b->file) ?: COMPARE(a->line, b->line) ?: COMPARE(a->column, b->column);
}

static bool file_matches(const char *path, const char *target)
{
    AUTO_FREE char *plain = path_normalized(target);
    AUTO_FREE char *ending = easprintf("*/%s", plain);
    AUTO_FREE char *real = realpath(target, NULL);
    return *path && (glob_matches(plain, path) || glob_matches(ending, path) ||
                     (real && text_equal(real, path)));
}

struct error *annotate_choose(const struct view *view, const char *target, bool *chosen)
{
    AUTO_FREE bool *functions = view_match_functions(view, target);
    AUTO_FREE bool *is_tried = ecalloc(view->profile->strings.count, sizeof *is_tried);
    AUTO_FREE bool *files = ecalloc(view->profile->strings.count, sizeof *files);
    bool found = false;
    for (size_t id = 1; id < view->nodes.count; id++) {
        const struct node *node = &view->nodes.items[id];
        if (!functions && !is_tried[node->file])
            files[node->file] = file_matches(profile_text(view->profile, node->file), target);
        is_tried[node->file] = true;
        chosen[id] = functions ? functions[node->function] : files[node->file];
        found |= chosen[id];
    }
    if (found)
        return NULL;
    return error_create("no sample has a function or file %s; %s", target,
                        view->filter->level == LEVEL_FUNCTION
                            ? "--level function hides files, so give --level line"
                            : "check the recorded name with `sprof report --by file` or `--by "
                              "function`, or use a glob");
}

bool annotate_print(const struct style *style, const struct view *view, const bool *chosen,
                    const char *source_path)
{
    row_list lines = rows_of_lines(view, chosen, LEVEL_LINE);
    row_list statements = rows_of_lines(view, chosen, LEVEL_STATEMENT);
    vec_sort(&lines, compare_places);
    vec_sort(&statements, compare_places);
    facts_print_heading(style, view);
    struct listing listing = {.style = style, .view = view, .statements = &statements};
    const struct row *first_of_file = lines.items;
    vec_each(line, &lines) {
        if (line != vec_last(&lines) && text_equal(line[1].file, line->file))
            continue;
        print_file(listing, first_of_file, line + 1, source_path);
        first_of_file = line + 1;
    }
    bool has_lines = lines.count > 0;
    vec_deinit(&lines);
    vec_deinit(&statements);
    return has_lines;
}
