#include "cli/cli.h"

#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <stdarg.h>
#include <sys/ioctl.h>

#include "base/text.h"

void say(const char *format, ...)
{
    char text[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    AUTO_FREE char *printable = text_printable(text);
    fprintf(stderr, "sprof: %s\n", printable);
    fflush(stderr);
}

void print_finding(const char *subject, const char *verdict, const char *detail)
{
    AUTO_FREE char *line =
        easprintf("%-14s %s%s%s", subject, verdict, detail ? ": " : "", detail ? detail : "");
    AUTO_FREE char *printable = text_printable(line);
    puts(printable);
}

int fail(struct error *error, int status)
{
    say("%s", error->message);
    error_destroy(error);
    return status;
}

static bool locale_is_utf8(void)
{
    locale_t locale = newlocale(LC_CTYPE_MASK, "", NULL);
    bool is_utf8 = locale && text_equal(nl_langinfo_l(CODESET, locale), "UTF-8");
    if (locale)
        freelocale(locale);
    return is_utf8;
}

struct style style_for(FILE *out)
{
    struct winsize size = {0};
    bool is_terminal = ioctl(fileno(out), TIOCGWINSZ, &size) == 0;
    const char *no_color = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return (struct style){
        .out = out,
        .width = size.ws_col,
        .color =
            is_terminal && !(no_color && *no_color) && !(terminal && text_equal(terminal, "dumb")),
        .unicode = locale_is_utf8(),
    };
}

struct error *close_checked(FILE *out, const char *name)
{
    bool failed = ferror(out);
    fatal_keep_file(fileno(out));
    if (fclose(out) != 0 || failed)
        return error_from_errno(errno, "cannot write %s: %m", name);
    return NULL;
}
