#include "base/memory.h"

#include <stdarg.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory)
        out_of_memory();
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

/* open_memstream drops what it has no room for, and need not set the stream's error flag. */
struct memory_stream {
    char **text;
    size_t *size;
    size_t capacity;
};

static ssize_t append_to_stream(void *cookie, const char *bytes, size_t count)
{
    struct memory_stream *stream = cookie;
    size_t size = *stream->size + count;
    if (size >= stream->capacity) {
        stream->capacity = 2 * size;
        *stream->text = ereallocarray(*stream->text, stream->capacity, 1);
    }
    memcpy(*stream->text + *stream->size, bytes, count);
    (*stream->text)[size] = '\0';
    *stream->size = size;
    return (ssize_t)count;
}

static int free_stream(void *cookie)
{
    free(cookie);
    return 0;
}

FILE *eopen_memstream(char **text, size_t *size)
{
    *text = estrdup("");
    *size = 0;
    struct memory_stream *stream = ecalloc(1, sizeof *stream);
    *stream = (struct memory_stream){.text = text, .size = size};
    cookie_io_functions_t functions = {.write = append_to_stream, .close = free_stream};
    return checked(fopencookie(stream, "w", functions));
}
