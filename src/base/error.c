#include "base/error.h"

#include <errno.h>
#include <stdarg.h>

PRINTF_LIKE(2, 0)
static struct error *error_format(int errnum, const char *format, va_list arguments)
{
    struct error *error = ecalloc(1, sizeof *error);
    error->errnum = errno = errnum;
    if (vasprintf(&error->message, format, arguments) < 0)
        out_of_memory();
    return error;
}

struct error *error_create(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct error *error = error_format(0, format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_from_errno(int errnum, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct error *error = error_format(errnum, format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    AUTO_ERROR struct error *context = error_format(0, format, arguments);
    va_end(arguments);
    AUTO_FREE char *cause = error->message;
    error->message = easprintf("%s: %s", context->message, cause);
    return error;
}

void error_destroy(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}
