#include "cli/status_line.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "base/text.h"
#include "cli/cli.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"

static bool in_foreground(int fd)
{
    return tcgetpgrp(fd) == getpgrp();
}

static void hide(struct status_line *line)
{
    if (line->rows)
        dprintf(STDERR_FILENO, SAVE_CURSOR "\033[r\033[%u;1H\033[K" RESTORE_CURSOR, line->rows);
    line->rows = 0;
}

/* An editor or a pager has the whole screen, and shows that by taking the keys unbuffered. */
static bool screen_is_free(const struct status_line *line)
{
    struct termios modes;
    bool in_background = tcgetpgrp(STDERR_FILENO) > 0 && !in_foreground(STDERR_FILENO);
    return !in_background && tcgetattr(STDERR_FILENO, &modes) == 0 &&
           (line->reads_keys || modes.c_lflag & ICANON);
}

static void show(struct status_line *line, const char *text)
{
    /* After Ctrl-S a write would block, and with it the recording. */
    if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) != 1)
        return;
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    if (size.ws_row < 3 || size.ws_col < 2)
        size = (struct winsize){.ws_row = 24, .ws_col = 80};
    if (!screen_is_free(line) || size.ws_row != line->rows)
        hide(line);
    if (!screen_is_free(line))
        return;
    /* Going down a line and up again makes room, if the cursor is on the last one. */
    if (!line->rows)
        dprintf(STDERR_FILENO, "\033D\033M" SAVE_CURSOR "\033[1;%ur" RESTORE_CURSOR,
                size.ws_row - 1U);
    line->rows = size.ws_row;
    dprintf(STDERR_FILENO, SAVE_CURSOR "\033[%u;1H%.*s\033[K" RESTORE_CURSOR, line->rows,
            size.ws_col - 1, text);
}

static void take_keys(struct status_line *line)
{
    if (!line->takes_keys || line->reads_keys || !in_foreground(STDIN_FILENO) ||
        tcgetattr(STDIN_FILENO, &line->modes) != 0)
        return;
    struct termios modes = line->modes;
    modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    modes.c_cc[VMIN] = modes.c_cc[VTIME] = 0;
    line->reads_keys = tcsetattr(STDIN_FILENO, TCSANOW, &modes) == 0;
}

static void show_status(void *context, const struct record_status *status)
{
    struct status_line *line = context;
    take_keys(line);
    AUTO_FREE char *lost =
        status->lost ? easprintf(", %" PRIu64 " lost", status->lost) : estrdup("");
    AUTO_FREE char *text = easprintf(
        "sprof: %s, %.1f s, %" PRIu64 " samples%s%s",
        status->paused_for ? status->paused_for : "recording", (double)status->elapsed_ns / 1e9,
        status->samples, lost, line->reads_keys ? "  (Space pauses or resumes, Ctrl-C ends)" : "");
    show(line, text);
}

static void show_naming(void *context, size_t addresses_left)
{
    AUTO_FREE char *text =
        easprintf("sprof: reading debug information, %zu addresses to go", addresses_left);
    show(context, text);
}

static void show_download(void *context, const struct download_progress *progress)
{
    AUTO_FREE char *module = text_printable(progress->module);
    AUTO_FREE char *total = progress->total_bytes
                                ? easprintf(" of %s", text_size(progress->total_bytes).text)
                                : estrdup("");
    AUTO_FREE char *text =
        easprintf("sprof: downloading debug information (Ctrl-C skips): %s%s, %s",
                  text_size(progress->done_bytes).text, total, module);
    show(context, text);
}

/* Off a terminal, each download gets one line. */
static void say_download(void *context, const struct download_progress *progress)
{
    struct status_line *line = context;
    if (!text_equal(line->download.module, progress->module))
        say("downloading debug information for %s; Ctrl-C skips it", progress->module);
    line->download = *progress;
}

static void step_back(void *context)
{
    struct status_line *line = context;
    hide(line);
    if (line->reads_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &line->modes);
    line->reads_keys = false;
}

static int keys_fd(void *context)
{
    const struct status_line *line = context;
    return line->reads_keys ? STDIN_FILENO : -1;
}

struct record_observer status_line_observer(struct status_line *line, bool takes_keys)
{
    *line = (struct status_line){.takes_keys = takes_keys};
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && text_equal(terminal, "dumb")))
        return (struct record_observer){.show_download = say_download, .context = line};
    return (struct record_observer){.show_status = show_status,
                                    .show_naming = show_naming,
                                    .show_download = show_download,
                                    .step_back = step_back,
                                    .keys_fd = keys_fd,
                                    .context = line};
}
