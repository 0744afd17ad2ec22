#include "report/table.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/numbers.h"
#include "base/text.h"
#include "profile/waits.h"

enum {
    BAR_CELLS = 10,
    WIDE_COLUMNS = 120,  /* a narrower terminal gets bars of half the length */
    NARROW_COLUMNS = 90, /* and one narrower than this gets none */
    NUMBERS_WIDTH = 35,  /* without the kernel's column and the bar */
    GAP_WIDTH = 2,
    KERNEL_WIDTH = 7,
    LEAST_LABEL_WIDTH = 27,
    LEAST_REMARK_WIDTH = 9,
    MOST_PADDING = 48,
    MOST_INDENT = 40,
};

void style_print(const struct style *style, enum emphasis emphasis, const char *format, ...)
{
    static const char *const codes[] = {
        [BOLD] = "1", [DIM] = "2", [ALERT] = "33", [HOT] = "31", [COLD] = "34"};
    bool colored = style->color && emphasis != PLAIN;
    if (colored)
        fprintf(style->out, "\033[%sm", codes[emphasis]);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(style->out, format, arguments);
    va_end(arguments);
    if (colored)
        fputs("\033[0m", style->out);
}

struct short_text kernel_cell(struct values values, const struct measure *measure)
{
    struct short_text cell = {""};
    double share = percent(values.of[VALUE_KERNEL], values_sum(values, measure));
    if (share > 0.5)
        snprintf(cell.text, sizeof cell.text, "%.0f%%", share);
    return cell;
}

static int bar_cells(const struct style *style)
{
    if (style->width && style->width < NARROW_COLUMNS)
        return 0;
    return style->width && style->width < WIDE_COLUMNS ? BAR_CELLS / 2 : BAR_CELLS;
}

/* With the gap before it. */
static int bar_width(const struct style *style)
{
    return bar_cells(style) ? GAP_WIDTH + bar_cells(style) : 0;
}

/* Self time is solid, and the time in callees is shaded. */
static void print_bar(const struct style *style, const struct measure *measure, double self,
                      double total)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    int cells = bar_cells(style);
    int solid = (int)(self / 100 * cells * 8 + 0.5);
    int shaded = (int)(total / 100 * cells + 0.5);
    fprintf(style->out, "%*s", cells ? GAP_WIDTH : 0, "");
    for (int cell = 0; cell < cells; cell++, solid -= 8) {
        if (solid >= (style->unicode ? 1 : 4))
            style_print(style, measure->is_cold ? COLD : HOT, "%s",
                        style->unicode ? eighths[solid < 8 ? solid : 8] : "#");
        else if (cell < shaded)
            style_print(style, DIM, "%s", style->unicode ? "░" : ".");
        else
            fputc(' ', style->out);
    }
}

size_t character_count(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

static const char *skip_characters(const char *text, size_t count)
{
    for (; count && *text; count--)
        do
            text++;
        while ((*text & 0xc0) == 0x80);
    return text;
}

char *text_fitted(char *raw, size_t room)
{
    AUTO_FREE char *owned = raw;
    AUTO_FREE char *text = text_printable(owned);
    if (!room || character_count(text) <= room)
        return TAKE(text);
    AUTO_FREE char *brief = name_without_templates(text, "<>");
    size_t count = character_count(brief);
    if (count <= room)
        return TAKE(brief);
    size_t head = room / 3;
    return easprintf("%.*s...%s", (int)(skip_characters(brief, head) - brief), brief,
                     skip_characters(brief, count - (room - head - 3)));
}

static char *place_text(const struct table *table, const struct row *row)
{
    const char *file = table->brief || table->kind != BY_LINE ? path_name(row->file) : row->file;
    if (!row->line || !*file)
        return estrdup(path_name(row->module));
    if (row->column)
        return easprintf("%s:%" PRIu64 ":%" PRIu64, file, row->line, row->column);
    return easprintf("%s:%" PRIu64, file, row->line);
}

static char *label_text(const struct table *table, const struct row *row)
{
    switch (table->kind) {
    case BY_LINE:
        return place_text(table, row);
    case BY_THREAD:
        return row->tid ? easprintf("%s (%" PRIu64 ")", row->name, row->tid) : estrdup(row->name);
    case BY_PROCESS:
        return easprintf("%s (%" PRIu64 ")", row->name, row->pid);
    case BY_WAIT:
        return wait_call_text(row);
    case ROWS_TREE:
        if (row->skips_callers)
            return easprintf("%*s... > %s", (int)row->depth, "", row->name);
        if (row->depth > MOST_INDENT)
            return easprintf("%*s[%" PRIu64 "] %s", MOST_INDENT, "", row->depth, row->name);
        return easprintf("%*s%s", (int)row->depth, "", row->name);
    default:
        return estrdup(row->name);
    }
}

static char *remark_text(const struct table *table, const struct row *row, size_t room)
{
    switch (table->kind) {
    case BY_LINE:
        return easprintf("%s%s", row->name, row->shared ? " and others" : "");
    case BY_THREAD:
        return easprintf("%s (%s%" PRIu64 ")", row->process, row->rank ? "rank " : "",
                         row->rank ? row->rank - 1 : row->pid);
    case BY_PROCESS: {
        bool is_long = room && character_count(row->command) > room;
        const char *command = is_long && row->gist ? row->gist : row->command;
        return row->rank ? easprintf("rank %" PRIu64 ": %s", row->rank - 1, command)
                         : estrdup(command);
    }
    case BY_PROGRAM:
        return easprintf("%" PRIu64 " %s", row->processes,
                         row->processes == 1 ? "process" : "processes");
    case BY_WAIT: {
        AUTO_FREE char *place = place_text(table, row);
        return easprintf("%s%s%s", place, *place && row->idle ? ", " : "", row->idle ? "idle" : "");
    }
    default:
        if (!row->module)
            return estrdup("");
        bool goes_by_file = text_equal(row->module, PYTHON_MODULE_PATH) && row->file && *row->file;
        return estrdup(path_name(goes_by_file ? row->file : row->module));
    }
}

/* With the bar, and the space after it. */
static int numbers_width(const struct style *style, const struct table *table)
{
    return NUMBERS_WIDTH + (table->shows_kernel ? KERNEL_WIDTH : 0) + bar_width(style);
}

static size_t text_room(const struct style *style, const struct table *table)
{
    return saturating_sub(style->width, (uint64_t)numbers_width(style, table));
}

static size_t label_room(const struct style *style, const struct table *table)
{
    return style->width ? max_u64(text_room(style, table) * 2 / 3, LEAST_LABEL_WIDTH) : 0;
}

/* The callers of a wait go on a line of their own where the label has no room for them. */
struct label {
    char *text, *overflow;
};

static void label_deinit(struct label *label)
{
    free(label->text);
    free(label->overflow);
}

static struct label fitted_label(const struct style *style, const struct table *table,
                                 const struct row *row, size_t indent)
{
    size_t room = label_room(style, table) + indent;
    char *text = text_fitted(label_text(table, row), room);
    if (table->kind != BY_WAIT || !*row->caller)
        return (struct label){.text = text};
    char *callers =
        text_fitted(easprintf("< %s%s", row->is_called_directly ? "" : "... < ", row->caller),
                    style->width ? max_u64(text_room(style, table), LEAST_LABEL_WIDTH) : 0);
    CLEANUP(label_deinit) struct label parts = {.text = text, .overflow = callers};
    if (room && character_count(text) + 1 + character_count(callers) > room)
        return (struct label){.text = TAKE(parts.text), .overflow = TAKE(parts.overflow)};
    return (struct label){.text = easprintf("%s %s", text, callers)};
}

static void print_row(const struct style *style, const struct table *table, const struct row *row,
                      size_t padded_to)
{
    const struct measure *measure = table->measure;
    double self = percent(values_sum(row->self, measure), table->whole);
    double total = percent(values_sum(row->total, measure), table->whole);
    struct values time = table->kind >= ROWS_TREE ? row->total : row->self;
    fprintf(style->out, "%6.1f%% %8s %6.1f%% %8s", self,
            table->unit->text(values_sum(row->self, measure)).text, total,
            table->unit->text(values_sum(row->total, measure)).text);
    if (table->shows_kernel)
        fprintf(style->out, "%*s", KERNEL_WIDTH, kernel_cell(time, measure).text);
    print_bar(style, table->measure, self, total);
    size_t indent = table->kind == ROWS_TREE && style->width ? min_u64(row->depth, MOST_INDENT) : 0;
    CLEANUP(label_deinit) struct label label = fitted_label(style, table, row, indent);
    size_t length = character_count(label.text);
    size_t used = max_u64(length, padded_to);
    size_t room = style->width ? max_u64(saturating_sub(text_room(style, table), used + 2),
                                         LEAST_REMARK_WIDTH)
                               : 0;
    AUTO_FREE char *remark = text_fitted(remark_text(table, row, room), room);
    fprintf(style->out, "  %s", label.text);
    if (*remark)
        style_print(style, DIM, "%*s  %s", (int)(used - length), "", remark);
    fputc('\n', style->out);
    if (label.overflow)
        fprintf(style->out, "%*s%s\n", numbers_width(style, table), "", label.overflow);
}

size_t table_print(const struct style *style, const struct table *table, const row_list *rows)
{
    VEC(const struct row *) printed = {0};
    size_t left_out = 0;
    size_t padded_to = 0;
    vec_each(row, rows) {
        if (!values_sum(table->brief && table->kind != ROWS_TREE ? row->self : row->total,
                        table->measure))
            continue;
        if (table->limit && printed.count == table->limit) {
            left_out++;
            continue;
        }
        CLEANUP(label_deinit) struct label label = fitted_label(style, table, row, 0);
        padded_to = max_u64(padded_to, min_u64(character_count(label.text), MOST_PADDING));
        vec_push(&printed, row);
    }
    bool names_unit = table->brief && !table->unit->is_time;
    AUTO_FREE char *title =
        text_fitted(names_unit ? easprintf("%s, by %s", table->title, table->unit->name)
                               : estrdup(table->title),
                    0);
    if (printed.count || !table->brief) {
        fputc('\n', style->out);
        AUTO_FREE char *self = easprintf("self %s", table->unit->noun);
        AUTO_FREE char *total = easprintf("total %s", table->unit->noun);
        style_print(style, BOLD, "%16s %16s%s%*s  %s", self, total,
                    table->shows_kernel ? " kernel" : "", bar_width(style), "", title);
        fputs(printed.count ? "\n" : "\n(none)\n", style->out);
    }
    vec_each(row, &printed)
        print_row(style, table, *row, padded_to);
    vec_deinit(&printed);
    return left_out;
}

void print_left_out(const struct style *style, size_t count)
{
    if (count)
        fprintf(style->out, "and %zu more; --limit 0 shows all\n", count);
}
