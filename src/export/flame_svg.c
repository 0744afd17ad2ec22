#include "export/flame_svg.h"

#include <math.h>
#include <unistr.h>
#include <uniwidth.h>

#include "base/intern.h"

/* In pixels. A pull request's column is nearly this wide, so the text is hardly scaled. */
enum {
    WIDTH = 960,
    MARGIN = 12,
    GRAPH_WIDTH = WIDTH - 2 * MARGIN,
    ROW_HEIGHT = 19,
    BASELINE = 13,
    PADDING = 3,
    SWATCH = 11,
    GAP = 8,
};
#define COLUMN_WIDTH 7.25 /* of the wider monospace fonts, at 12 pixels */

/* The smallest frame that is drawn, and the same in a deep graph, whose slivers take many rows. */
#define FINE_PERCENT 0.1
#define COARSE_PERCENT 0.5

enum {
    MOST_FINE_ROWS = 32,
    MOST_ROWS = 60, /* a deeper graph has its recursion folded */
    LEAST_NAME_COLUMNS = 3,
    AMPLE_NAME_COLUMNS = 24, /* a longer name is cut to make room for its figure */
    SHADES = 3,
};

/* The light colours are attributes, for programs that know no CSS. A tint may have fewer shades. */
static const struct {
    const char *light[SHADES], *dark[SHADES];
} fills[TINT_COUNT] = {
    [TINT_PLAIN] = {{"#e2e5ea"}, {"#323845"}},
    [TINT_HOT] = {{"#f9b37a", "#f7a27f", "#f8c678"}, {"#93501f", "#96442a", "#865c17"}},
    [TINT_COLD] = {{"#a9c8ee", "#9fd0ea", "#b6c4f2"}, {"#2f568a", "#235c7d", "#40508f"}},
    [TINT_RUNNABLE] = {{"#e6dc6e"}, {"#666012"}},
    [TINT_RUNTIME] = {{"#dfcfc2", "#dbc8c0", "#e0d4c1"}, {"#5a4c42", "#5b4843", "#574e3f"}},
    [TINT_KERNEL] = {{"#a8d8b0", "#b5dba6", "#a1d6bd"}, {"#2e6139", "#3d612c", "#276048"}},
    [TINT_GROWN] = {{"#f58f86"}, {"#ad342b"}},
    [TINT_CALLEES_GROWN] = {{"#f8d5d1"}, {"#5c3336"}},
    [TINT_CALLEES_SHRUNK] = {{"#cfe1fb"}, {"#2a4168"}},
    [TINT_SHRUNK] = {{"#8cb8f5"}, {"#275cad"}},
};

/* A frame that is large enough to draw. */
struct box {
    const struct flame_frame *frame;
    double x, width;
};

struct layout {
    VEC(struct box) boxes;
    unsigned rows;
    double least_percent;
};

static int compare_boxes(const void *left, const void *right)
{
    const struct flame_frame *a = ((const struct box *)left)->frame;
    const struct flame_frame *b = ((const struct box *)right)->frame;
    return COMPARE(a->depth, b->depth) ?: COMPARE(flame_frame_size(b), flame_frame_size(a)) ?: COMPARE(a, b);
}

/* The root is at the top, and the widest of a frame's children at its left. */
static struct layout lay_out(const struct flame_tree *tree, double least_percent)
{
    struct layout layout = {.least_percent = least_percent};
    uint64_t whole = flame_frame_size(tree->frames.items);
    vec_each(frame, &tree->frames) {
        double share = percent(flame_frame_size(frame), whole);
        if (share >= least_percent)
            vec_push(&layout.boxes,
                     (struct box){.frame = frame, .width = share / 100 * GRAPH_WIDTH});
    }
    vec_sort(&layout.boxes, compare_boxes);
    AUTO_FREE double *next_child_x = ecalloc(tree->frames.count, sizeof *next_child_x);
    vec_each(box, &layout.boxes) {
        box->x = box->frame->depth ? next_child_x[box->frame->parent] : MARGIN;
        next_child_x[box->frame->parent] += box->width;
        next_child_x[box->frame - tree->frames.items] = box->x;
        layout.rows = box->frame->depth + 1;
    }
    return layout;
}

static struct layout lay_out_to_fit(const struct flame_tree *tree)
{
    struct layout layout = lay_out(tree, FINE_PERCENT);
    if (layout.rows <= MOST_FINE_ROWS)
        return layout;
    vec_deinit(&layout.boxes);
    return lay_out(tree, COARSE_PERCENT);
}

static size_t columns_of(const char *printable)
{
    return (size_t)u8_strwidth((const uint8_t *)printable, "UTF-8");
}

/* Text that is wider than `room` columns ends with an ellipsis. */
static void print_text(FILE *out, const char *raw, size_t room)
{
    AUTO_FREE char *text = text_printable(raw);
    bool is_cut = columns_of(text) > room;
    size_t used = is_cut;
    ucs4_t character;
    for (const uint8_t *at = (uint8_t *)text, *next; (next = u8_next(&character, at)); at = next) {
        int columns = uc_width(character, "UTF-8");
        used += columns > 0 ? (size_t)columns : 0;
        if (used > room)
            break;
        if (character == '<' || character == '>' || character == '&')
            fprintf(out, "&#%u;", character);
        else if (character == 0xfffe || character == 0xffff) /* XML has no way to hold these */
            fputs("&#xfffd;", out);
        else
            fwrite(at, 1, (size_t)(next - at), out);
    }
    if (is_cut)
        fputs("…", out);
}

/* Template arguments go first, and then the outer namespaces. To be freed. */
static char *shortened(const char *name, size_t room)
{
    AUTO_FREE char *whole = text_printable(name);
    if (columns_of(whole) <= room)
        return TAKE(whole);
    AUTO_FREE char *brief = name_without_templates(whole, "<>");
    const char *rest = brief;
    for (const char *scope; columns_of(rest) > room && (scope = strstr(rest, "::")) &&
                            scope < rest + strcspn(rest, "(");)
        rest = scope + strlen("::");
    return estrdup(rest);
}

static void print_rectangle(FILE *out, double x, unsigned y, double width, unsigned height,
                            enum tint tint, unsigned shade)
{
    fprintf(out,
            "<rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%u\" rx=\"2\" fill=\"%s\" "
            "class=\"t%u%u\"/>",
            x, y, width, height, fills[tint].light[shade], tint, shade);
}

static void print_label(FILE *out, const struct box *box, unsigned y,
                        const struct flame_label *label)
{
    size_t room = (size_t)(fmax(box->width - 2 * PADDING, 0) / COLUMN_WIDTH);
    if (room < LEAST_NAME_COLUMNS)
        return;
    size_t figure_room = label->figure ? strlen(label->figure) + 1 : 0;
    AUTO_FREE char *brief = shortened(label->name, AMPLE_NAME_COLUMNS);
    size_t name_room = min_u64(columns_of(brief), AMPLE_NAME_COLUMNS);
    bool has_figure = label->figure && name_room + figure_room <= room;
    room -= has_figure ? figure_room : 0;
    AUTO_FREE char *name = shortened(label->name, room);
    fprintf(out, "<text x=\"%.1f\" y=\"%u\">", box->x + PADDING, y + BASELINE);
    print_text(out, name, room);
    if (has_figure) {
        fputs(" <tspan fill-opacity=\".8\">", out);
        print_text(out, label->figure, SIZE_MAX);
        fputs("</tspan>", out);
    }
    fputs("</text>", out);
}

/* Shades part neighbours, and a function has the same one everywhere. */
static unsigned shade_of(const struct flame_label *label)
{
    unsigned shade = (unsigned)(hash_bytes(label->name, strlen(label->name)) % SHADES);
    return fills[label->tint].light[shade] ? shade : 0;
}

static enum tint print_box(FILE *out, const struct flame_sheet *sheet, const struct box *box,
                           unsigned top)
{
    struct flame_label label = sheet->label(sheet->context, box->frame);
    unsigned y = top + box->frame->depth * ROW_HEIGHT;
    fputs("<g><title>", out);
    print_text(out, label.name, SIZE_MAX);
    fputs(": ", out);
    print_text(out, label.detail, SIZE_MAX);
    fputs("</title>", out);
    double gap = box->width > 2 ? 1 : 0.3;
    print_rectangle(out, box->x, y, box->width - gap, ROW_HEIGHT - 1, label.tint, shade_of(&label));
    print_label(out, box, y, &label);
    fputs("</g>\n", out);
    free(label.name);
    free(label.figure);
    free(label.detail);
    return label.tint;
}

static void print_line(FILE *out, unsigned y, const char *attributes, const char *text)
{
    fprintf(out, "<text x=\"%d\" y=\"%u\"%s>", MARGIN, y + BASELINE, attributes);
    print_text(out, text, (size_t)(GRAPH_WIDTH / COLUMN_WIDTH));
    fputs("</text>\n", out);
}

static void print_legend(FILE *out, const struct flame_sheet *sheet, const bool *is_drawn,
                         unsigned y)
{
    double x = MARGIN;
    for (enum tint tint = 0; tint < TINT_COUNT; tint++) {
        if (!is_drawn[tint] || !sheet->legend[tint])
            continue;
        print_rectangle(out, x, y + PADDING, SWATCH, SWATCH, tint, 0);
        fprintf(out, "<text x=\"%.1f\" y=\"%u\">%s</text>\n", x + SWATCH + 2 * PADDING,
                y + BASELINE, sheet->legend[tint]);
        x += SWATCH + (double)(strlen(sheet->legend[tint]) + 3) * COLUMN_WIDTH;
    }
}

/* It has a background of its own, because a site's theme may not be the browser's. */
static void print_start(FILE *out, unsigned height)
{
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d "
            "%u\" "
            "font-family=\"Menlo, Consolas, 'DejaVu Sans Mono', monospace\" font-size=\"12\" "
            "fill=\"#1c2129\">\n"
            "<style>@media (prefers-color-scheme: dark) {\n"
            "text { fill: #f0f2f6 } .dim { fill: #9ea8b8 } .back { fill: #16191f }\n",
            WIDTH, height, WIDTH, height);
    for (enum tint tint = 0; tint < TINT_COUNT; tint++)
        for (unsigned shade = 0; shade < SHADES && fills[tint].dark[shade]; shade++)
            fprintf(out, ".t%u%u { fill: %s }\n", tint, shade, fills[tint].dark[shade]);
    fputs("}</style>\n<rect width=\"100%\" height=\"100%\" rx=\"6\" fill=\"#ffffff\" "
          "class=\"back\"/>\n",
          out);
}

void flame_svg_print(FILE *out, const struct flame_sheet *sheet, struct flame_tree *tree)
{
    static const char dim[] = " fill=\"#5b6472\" class=\"dim\"";
    struct layout layout = lay_out_to_fit(tree);
    bool is_folded = false;
    if (layout.rows > MOST_ROWS) {
        vec_deinit(&layout.boxes);
        is_folded = flame_tree_fold_recursion(tree);
        layout = lay_out_to_fit(tree);
    }
    unsigned top = MARGIN + (unsigned)(1 + sheet->lines.count) * ROW_HEIGHT + GAP;
    unsigned bottom = top + layout.rows * ROW_HEIGHT + GAP;
    print_start(out, bottom + (is_folded ? 3U : 2U) * ROW_HEIGHT + GAP);
    print_line(out, MARGIN, " font-weight=\"bold\"", sheet->title);
    for (unsigned i = 0; i < sheet->lines.count; i++)
        print_line(out, MARGIN + (i + 1) * ROW_HEIGHT, "", sheet->lines.items[i]);
    bool is_drawn[TINT_COUNT] = {0};
    vec_each(box, &layout.boxes)
        is_drawn[print_box(out, sheet, box, top)] = true;
    print_legend(out, sheet, is_drawn, bottom);
    AUTO_FREE char *key =
        easprintf("Callers are above what they call. %s Frames under %g%% are left out.",
                  sheet->widths, layout.least_percent);
    print_line(out, bottom + ROW_HEIGHT, dim, layout.rows ? key : "There is nothing to draw.");
    if (is_folded)
        print_line(out, bottom + 2 * ROW_HEIGHT, dim,
                   "The stacks are deep, so each recursive call is added to the outermost call of "
                   "its function.");
    fputs("</svg>\n", out);
    vec_deinit(&layout.boxes);
}
