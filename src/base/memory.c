#include "base/memory.h"

#include <stdarg.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory)
        abort();
    return memory;
}

void *ecalloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *ereallocarray(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, count ? count : 1, size));
}

char *estrdup(const char *text)
{
    return checked(strdup(text));
}

char *estrndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *easprintf(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}
