#include "live/top.h"

#ifdef HAVE_NCURSES

#include <curses.h>
#include <inttypes.h>
#include <locale.h>
#include <term.h>

/* term.h takes these names for itself. */
#undef lines
#undef columns

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "live/progress.h"
#include "profile/calls.h"
#include "profile/row_programs.h"
#include "report/facts.h"

enum {
    REFRESH_MS = 500,
    HEAD_ROWS = 5,
    NUMBERS_WIDTH = 29,
    KERNEL_WIDTH = 7,
    KEY_ESCAPE = 27,
    KEY_CONTROL_C = 3,
};

enum page {
    PAGE_FUNCTIONS,
    PAGE_LINES,
    PAGE_THREADS,
    PAGE_CALLERS,
};

struct top {
    struct live *live;
    const struct top_host *host;
    enum page page;
    const struct measure *measure;
    char *callee;  /* with PAGE_CALLERS */
    char *thread;  /* the chosen one's id, or NULL for all */
    char *message; /* shown until the next key */
    bool paused;   /* the screen, and not the sampling */
    enum stage stage;
    row_list rows;
    size_t cursor, first_shown;
};

static void make_rows(struct top *top, bool reads)
{
    struct live *live = top->live;
    vec_deinit(&top->rows);
    live->filter.thread = top->page == PAGE_THREADS ? NULL : top->thread;
    if (!live_update(live, reads))
        return;
    static const enum grouping groupings[] = {BY_FUNCTION, BY_LINE, BY_THREAD};
    if (top->page == PAGE_CALLERS)
        error_destroy(
            rows_of_neighbours(&live->view, top->callee, CALLERS, top->measure, &top->rows));
    else
        top->rows = rows_grouped(&live->view, groupings[top->page], top->measure);
    while (top->page != PAGE_THREADS && top->rows.count &&
           !values_sum(vec_last(&top->rows)->total, top->measure))
        top->rows.count--;
    if (top->page == PAGE_FUNCTIONS || top->page == PAGE_LINES)
        rows_name_programs(&live->view, groupings[top->page], top->measure, &top->rows);
}

/* The recorder is looked at before its file, so that one that has just ended is not cut off. */
static void update(struct top *top, bool reads)
{
    bool is_gone = top->host->recorder_is_gone(top->host->context);
    make_rows(top, reads);
    if (top->live->profile.finished)
        top->stage = STAGE_ENDED;
    else if (is_gone && reads)
        top->stage = STAGE_CUT_OFF;
}

static void put_line(int y, attr_t look, char *raw)
{
    AUTO_FREE char *text = text_fitted(raw, (size_t)COLS);
    attr_set(look, 0, NULL);
    mvhline(y, 0, ' ' | look, COLS);
    mvaddstr(y, 0, text);
}

static char *row_label(const struct top *top, const struct row *row)
{
    if (top->page == PAGE_THREADS)
        return easprintf("%s (%" PRIu64 ")  %s", row->name, row->tid, row->process);
    AUTO_FREE char *code =
        top->page == PAGE_LINES
            ? easprintf("%s:%" PRIu64 "  %s", path_name(row->file), row->line, row->name)
            : easprintf("%s  %s", row->name, path_name(row->module));
    if (row->processes > 1)
        return easprintf("%s  in %s and %" PRIu64 " more", code, row->process, row->processes - 1);
    return row->processes ? easprintf("%s  in %s", code, row->process) : TAKE(code);
}

static int kernel_width(const struct top *top)
{
    return profile_tells_kernel_part(&top->live->profile, top->measure) ? KERNEL_WIDTH : 0;
}

static char *row_text(const struct top *top, const struct row *row)
{
    const struct measure *measure = top->measure;
    uint64_t whole = values_sum(top->live->view.counts.whole, measure);
    int width = kernel_width(top);
    size_t room = max_u64(saturating_sub((uint64_t)COLS, NUMBERS_WIDTH + (uint64_t)width), 12);
    AUTO_FREE char *label = text_fitted(row_label(top, row), room);
    struct values time = top->page == PAGE_CALLERS ? row->total : row->self;
    return easprintf("%6.1f%% %6.1f%% %10s%*.*s  %s",
                     percent(values_sum(row->self, measure), whole),
                     percent(values_sum(row->total, measure), whole),
                     top->live->profile.unit.text(values_sum(time, measure)).text, width, width,
                     kernel_cell(time, measure).text, label);
}

static void draw_stage(const struct top *top, int y)
{
    const char *paused_for = top->host->paused_for(top->host->context);
    AUTO_FREE char *stage = progress_stage_text(top->stage, paused_for);
    bool is_over = top->stage != STAGE_RECORDING;
    put_line(y, is_over || paused_for ? A_BOLD : A_NORMAL,
             easprintf("%s%s", stage, is_over ? "; s saves these figures" : ""));
}

/* To be freed. */
static char *waits_text(const struct live *live)
{
    CLEANUP(live_waits_deinit) struct live_waits waits = {0};
    if (live->has_view)
        waits = live_waits_find(&live->view);
    if (!waits.rows.count)
        return estrdup("");
    const struct row *first = waits.rows.items;
    AUTO_FREE char *title = live_waits_title(&waits);
    AUTO_FREE char *where = live_wait_text(&live->view, first);
    return easprintf("%s; %.0f%% %s%s", title, percent(first->self.of[VALUE_WAIT], waits.whole_ns),
                     where, first->idle ? ", idle" : "");
}

static void draw_head(const struct top *top)
{
    static const char *const titles[] = {"hottest functions", "hottest lines", "threads",
                                         "callers of "};
    const struct live *live = top->live;
    const struct profile *profile = &live->profile;
    put_line(0, A_BOLD,
             easprintf("sprof top: %s",
                       live->has_view ? profile_text(profile, profile->run.command) : "starting"));
    draw_stage(top, 1);
    AUTO_FREE char *idle = live->has_view ? facts_idle_text(&live->view) : estrdup("");
    put_line(2, A_NORMAL,
             easprintf("%s elapsed%s, %" PRIu64 " samples, %" PRIu64 " lost; %s%s%s",
                       text_duration(profile->duration_ns).text, idle,
                       live->has_view ? live->view.counts.running : 0, profile->totals.lost,
                       top->thread ? "thread " : "all threads", top->thread ?: "",
                       top->paused ? "; screen paused" : ""));
    put_line(3, A_NORMAL, waits_text(live));
    bool names_unit = live->has_view && !profile->unit.is_time;
    put_line(4, A_UNDERLINE,
             easprintf("%7s %7s %10s%s  %s%s%s%s", "self", "total",
                       names_unit ? profile->unit.noun : top->measure->name,
                       kernel_width(top) ? " kernel" : "", titles[top->page],
                       top->page == PAGE_CALLERS ? top->callee : "", names_unit ? ", by " : "",
                       names_unit ? profile->unit.name : ""));
}

static void draw(struct top *top)
{
    size_t room = max_u64(saturating_sub((uint64_t)LINES, HEAD_ROWS + 1), 1);
    top->cursor = min_u64(top->cursor, saturating_sub(top->rows.count, 1));
    top->first_shown =
        min_u64(max_u64(top->first_shown, saturating_sub(top->cursor + 1, room)), top->cursor);
    erase();
    draw_head(top);
    for (size_t i = top->first_shown; i < min_u64(top->rows.count, top->first_shown + room); i++)
        put_line(HEAD_ROWS + (int)(i - top->first_shown), i == top->cursor ? A_REVERSE : A_NORMAL,
                 row_text(top, &top->rows.items[i]));
    const char *keys =
        "f functions  l lines  t threads  Enter open  w waits  p pause  s save  q quit";
    put_line(LINES - 1, top->message ? A_BOLD : A_DIM, estrdup(top->message ?: keys));
    refresh();
}

static void turn_to(struct top *top, enum page page)
{
    top->page = page;
    top->cursor = 0;
}

static void open_row(struct top *top)
{
    if (top->cursor >= top->rows.count)
        return;
    const struct row *row = &top->rows.items[top->cursor];
    char **chosen = top->page == PAGE_THREADS ? &top->thread : &top->callee;
    free(*chosen);
    *chosen = top->page == PAGE_THREADS ? easprintf("%" PRIu64, row->tid) : estrdup(row->name);
    turn_to(top, top->page == PAGE_THREADS ? PAGE_FUNCTIONS : PAGE_CALLERS);
}

static const struct measure *next_measure(const struct top *top)
{
    const struct measure *runnable = measure_of(VALUE_RUNNABLE);
    if (top->measure == &running_time && top->live->profile.unit.is_time)
        return measure_of(VALUE_WAIT);
    if (top->measure != runnable && profile_knows(&top->live->profile, runnable))
        return runnable;
    return &running_time;
}

static void take_key(struct top *top, int key)
{
    free(TAKE(top->message));
    size_t step = key == KEY_NPAGE || key == KEY_PPAGE ? (size_t)LINES / 2 : 1;
    if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE)
        top->cursor += step;
    else if (key == KEY_UP || key == 'k' || key == KEY_PPAGE)
        top->cursor = saturating_sub(top->cursor, step);
    else if (key == '\n' || key == KEY_ENTER || key == KEY_RIGHT || key == 'c')
        open_row(top);
    else if (key == 'l' || key == 't')
        turn_to(top, key == 'l' ? PAGE_LINES : PAGE_THREADS);
    else if (key == 'p' || key == ' ')
        top->paused = !top->paused;
    else if (key == 'w')
        top->measure = next_measure(top);
    else if (key == 's')
        top->message = top->host->save(top->host->context, top->live);
    /* Going back from the functions lets go of the thread. */
    bool goes_back = key == KEY_ESCAPE || key == KEY_LEFT;
    if (key == 'a' || (goes_back && top->page == PAGE_FUNCTIONS))
        free(TAKE(top->thread));
    if (key == 'f' || goes_back)
        turn_to(top, PAGE_FUNCTIONS);
}

struct error *top_check_terminal(void)
{
    int status;
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return error_create("top needs a terminal; without one, record and use `sprof report`");
    if (setupterm(NULL, STDOUT_FILENO, &status) != OK)
        return error_create("top does not know this terminal; set TERM, as to xterm");
    del_curterm(cur_term);
    return NULL;
}

static void leave_screen(void)
{
    endwin();
}

void top_run(struct live *live, const struct top_host *host)
{
    setlocale(LC_CTYPE, "");
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen)
        out_of_memory();
    fatal_set_restorer(leave_screen);
    raw();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    set_escdelay(25);
    timeout(REFRESH_MS);
    struct top top = {.live = live, .host = host, .measure = &running_time};
    live->filter.level = LEVEL_LINE;
    uint64_t read_ns = 0;
    /* A terminal that has hung up is one no longer. */
    for (int key = ERR; key != 'q' && key != KEY_CONTROL_C && isatty(STDIN_FILENO); key = getch()) {
        if (key != ERR)
            take_key(&top, key);
        bool is_due = key == ERR || clock_now_ns() > read_ns + REFRESH_MS * MILLISECOND;
        read_ns = is_due ? clock_now_ns() : read_ns;
        update(&top, !top.paused && is_due);
        draw(&top);
    }
    fatal_set_restorer(NULL);
    leave_screen();
    delscreen(screen);
    vec_deinit(&top.rows);
    free(top.callee);
    free(top.thread);
    free(top.message);
}

#else

struct error *top_check_terminal(void)
{
    return error_create("this sprof was built without ncurses; use --monitor, or `sprof report`");
}

void top_run(struct live *live, const struct top_host *host)
{
    (void)live, (void)host;
}

#endif
