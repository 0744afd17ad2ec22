/* The tables of events, fitted to a terminal. */
#include <inttypes.h>

#include "base/numbers.h"
#include "base/text.h"
#include "report/event_columns.h"
#include "report/events.h"
#include "report/stack_texts.h"

enum {
    STACK_INDENT = 6, /* of one that needs lines of its own */
    MOST_PADDING = 40,
    LEAST_TEXT_WIDTH = 24,
};

/* What text shows of a cell, other than a stack. */
static char *shown_text(const struct view *view, const struct event_row *row,
                        const struct column *column)
{
    AUTO_FREE char *text = event_cell_text(view, row, column, true);
    bool is_sum = column->type == SIZE ||
                  (column->type == COUNT && column->offset != offsetof(struct event_row, tid));
    bool is_rough = row->is_estimate && is_sum && *(const uint64_t *)event_cell(row, column);
    return is_rough ? easprintf("~%s", text) : TAKE(text);
}

/* The text cells of a row, after its first, which are dimmed. */
static char *remark_text(const struct view *view, const struct event_row *row,
                         const struct column *column)
{
    char *remark =
        row->unfinished ? easprintf("  %" PRIu64 " unfinished", row->unfinished) : estrdup("");
    for (; column->type; column++) {
        bool is_remark = column->heading && column->type != BELOW && column->type != STACK;
        AUTO_FREE char *cell = is_remark ? event_cell_text(view, row, column, true) : NULL;
        if (!cell || !*cell ||
            (column->offset == offsetof(struct event_row, category) &&
             text_equal(cell, "function")))
            continue;
        AUTO_FREE char *before = remark;
        remark = easprintf("%s  %s", before, cell);
    }
    return remark;
}

static void measure(const struct view *view, const struct column *columns,
                    const struct event_row *rows, size_t count, size_t *widths)
{
    for (size_t i = 0; columns[i].type; i++) {
        widths[i] = columns[i].heading ? strlen(columns[i].heading) : 0;
        for (size_t row = 0; columns[i].heading && columns[i].type != STACK && row < count; row++) {
            AUTO_FREE char *cell = shown_text(view, &rows[row], &columns[i]);
            widths[i] = max_u64(widths[i], min_u64(character_count(cell), MOST_PADDING));
        }
    }
}

/* The length of the separator that `text` starts with, or 0. */
static size_t separator_length(const char *text)
{
    if (text_starts_with(text, FRAME_SEPARATOR))
        return strlen(FRAME_SEPARATOR);
    return text_starts_with(text, INNER_FRAME_SEPARATOR) ? strlen(INNER_FRAME_SEPARATOR) : 0;
}

/* No frame is left out, since any may be the one that tells the row from another. */
static void print_stack_below(const struct style *style, enum emphasis emphasis, const char *stack)
{
    size_t room = max_u64(saturating_sub(style->width, STACK_INDENT), LEAST_TEXT_WIDTH);
    size_t used = room;
    while (*stack) {
        size_t gap = separator_length(stack);
        size_t end = gap;
        while (stack[end] && !separator_length(stack + end))
            end++;
        AUTO_FREE char *frame = text_fitted(estrndup(stack + gap, end - gap), room - gap);
        if (used + gap + character_count(frame) > room) {
            fprintf(style->out, "\n%*s", STACK_INDENT, "");
            used = 0;
        }
        style_print(style, emphasis, "%.*s%s", (int)gap, stack, frame);
        used += gap + character_count(frame);
        stack += end;
    }
}

/* Ends a line that has `used` characters. */
static void print_stack(const struct style *style, enum emphasis emphasis, const char *stack,
                        size_t used)
{
    AUTO_FREE char *text = text_printable(stack);
    if (*text && style->width && used + 2 + character_count(text) > style->width)
        print_stack_below(style, emphasis, stack);
    else if (*text)
        style_print(style, emphasis, "  %s", text);
    fputc('\n', style->out);
}

/* `stack` is "" in a table that shows none. */
static void print_row(const struct style *style, const struct view *view,
                      const struct column *column, const size_t *width, const struct event_row *row,
                      const char *stack)
{
    size_t used = 0;
    for (; column->type < HEX; column++, width++) {
        if (!column->heading)
            continue;
        AUTO_FREE char *cell = shown_text(view, row, column);
        fprintf(style->out, "  %*s%s", (int)saturating_sub(*width, character_count(cell)), "",
                cell);
        used += *width + 2;
    }
    if (column->type == STACK) {
        print_stack(style, PLAIN, stack, used);
        return;
    }
    size_t room =
        style->width ? max_u64(saturating_sub(style->width, used + 2), LEAST_TEXT_WIDTH) : 0;
    AUTO_FREE char *label = text_fitted(event_cell_text(view, row, column, true), room);
    size_t padded_to = max_u64(*width, character_count(label));
    size_t remark_room = room ? max_u64(saturating_sub(room, padded_to), LEAST_TEXT_WIDTH) : 0;
    char *whole_remark = remark_text(view, row, column + 1);
    /* A row with a stack takes several lines anyway. */
    bool goes_below = *stack && room && character_count(whole_remark) > remark_room;
    AUTO_FREE char *remark = text_fitted(whole_remark, goes_below ? 0 : remark_room);
    fprintf(style->out, "  %s", label);
    if (goes_below)
        style_print(style, DIM, "\n%*s%s", STACK_INDENT, "", remark + strspn(remark, " "));
    else if (*remark || *stack)
        style_print(style, DIM, "%*s%s", (int)(padded_to - character_count(label)), "", remark);
    print_stack(style, DIM, stack, used + 2 + padded_to + character_count(remark));
    if (column[1].type == BELOW) {
        AUTO_FREE char *below =
            text_fitted(event_cell_text(view, row, column + 1, true), saturating_sub(room, 2));
        fprintf(style->out, "%*s    %s\n", (int)used, "", below);
    }
}

static string_list stacks_of_rows(const struct view *view, const struct column *column,
                                  const struct event_row *rows, size_t count)
{
    while (column->type && !(column->type == STACK && column->heading))
        column++;
    AUTO_FREE uint32_t *nodes = ecalloc(count + 1, sizeof *nodes);
    for (size_t i = 0; column->type && i < count; i++)
        nodes[i] = view->stacks.items[*(const uint64_t *)event_cell(&rows[i], column)].node;
    return stack_texts(view, nodes, count);
}

size_t event_table_print(const struct style *style, const struct view *view, enum event_table table,
                         const event_row_list *rows, size_t limit)
{
    const struct column *columns = event_table_specs[table].columns;
    size_t count = limit ? min_u64(limit, rows->count) : rows->count;
    size_t widths[MOST_COLUMNS] = {0};
    measure(view, columns, rows->items, count, widths);
    fputc('\n', style->out);
    for (size_t i = 0; columns[i].type < HEX; i++)
        if (columns[i].heading)
            style_print(style, BOLD, "  %*s", (int)widths[i], columns[i].heading);
    style_print(style, BOLD, "  %s", event_table_specs[table].title);
    fputs(count ? "\n" : "\n(none)\n", style->out);
    CLEANUP(string_list_deinit)
    string_list stacks = stacks_of_rows(view, columns, rows->items, count);
    bool has_estimates = false;
    for (size_t i = 0; i < count; i++) {
        print_row(style, view, columns, widths, &rows->items[i], stacks.items[i]);
        has_estimates |= rows->items[i].is_estimate;
    }
    if (has_estimates) {
        style_print(style, DIM, "~ is estimated from a sample of the allocations below --min-size");
        fputc('\n', style->out);
    }
    return rows->count - count;
}
