#include "runtime/json_out.h"

#include <fcntl.h>
#include <wchar.h>

enum {
    PAGE = 4096
};

static const char object_start[] = "{\"traceEvents\":[";
static const char array_start[] = "[               ";
_Static_assert(sizeof object_start == sizeof array_start, "one is written over the other");

static void append(struct json_out *out, const char *bytes, size_t size)
{
    memcpy(out->buffer + out->size, bytes, size);
    out->size += size;
}

/* A daemon may close every descriptor, and then open a file of its own under the same number. */
static bool owns_file(struct json_out *out)
{
    struct stat now;
    if (fstat(out->fd, &now) != 0 || now.st_dev != out->file.st_dev ||
        now.st_ino != out->file.st_ino)
        out->fd = -1;
    return out->fd >= 0;
}

void json_out_close(struct json_out *out)
{
    if (owns_file(out))
        fd_close(&out->fd);
}

int json_out_init(struct json_out *out, const char *path)
{
    out->fd = -1;
    out->decoder = iconv_open("WCHAR_T", "UTF-8");
    out->c_locale = newlocale(LC_ALL_MASK, "C", NULL);
    if (out->decoder == (iconv_t)-1 || !out->c_locale)
        return SPROF_E_RESOURCES;
    out->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666);
    fstat(out->fd, &out->file);
    append(out, array_start, strlen(array_start));
    json_out_flush(out);
    return out->failed ? SPROF_E_FILE : SPROF_OK;
}

void json_out_deinit(struct json_out *out)
{
    if (out->decoder != (iconv_t)-1)
        iconv_close(out->decoder);
    if (out->c_locale)
        freelocale(out->c_locale);
    json_out_close(out);
}

static void add(struct json_out *out, const char *bytes, size_t size)
{
    if (size <= sizeof out->event - out->event_size) {
        memcpy(out->event + out->event_size, bytes, size);
        out->event_size += size;
    }
}

void json_raw(struct json_out *out, const char *json)
{
    add(out, json, strlen(json));
}

static void add_escaped(struct json_out *out, uint32_t character)
{
    char text[16];
    if (character > 0x10ffff)
        character = 0xfffd;
    if (character > 0xffff)
        snprintf(text, sizeof text, "\\u%04x\\u%04x", 0xd7c0 + (character >> 10),
                 0xdc00 + (character & 0x3ff));
    else
        snprintf(text, sizeof text, "\\u%04x", character);
    json_raw(out, text);
}

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

void json_string(struct json_out *out, const char *text, size_t size)
{
    json_raw(out, "\"");
    while (size) {
        size_t plain = 0;
        while (plain < size && is_plain(text[plain]))
            plain++;
        add(out, text, plain);
        text += plain;
        if (!(size -= plain))
            break;
        wchar_t character = 0xfffd;
        size_t room = sizeof character;
        iconv(out->decoder, (char **)&text, &size, &(char *){(char *)&character}, &room);
        if (room)
            text++, size--;
        add_escaped(out, (uint32_t)character);
    }
    json_raw(out, "\"");
}

static void add_digits(struct json_out *out, uint64_t number, size_t least)
{
    char digits[20];
    size_t at = sizeof digits;
    for (; number || sizeof digits - at < least; number /= 10)
        digits[--at] = (char)('0' + number % 10);
    add(out, digits + at, sizeof digits - at);
}

void json_integer(struct json_out *out, uint64_t number)
{
    add_digits(out, number, 1);
}

void json_microseconds(struct json_out *out, uint64_t ns)
{
    add_digits(out, ns / MICROSECOND, 1);
    json_raw(out, ".");
    add_digits(out, ns % MICROSECOND, 3);
}

void json_double(struct json_out *out, double number)
{
    char text[32];
    locale_t own = uselocale(out->c_locale);
    snprintf(text, sizeof text, "%.15g", number);
    uselocale(own);
    json_raw(out, text);
}

void json_out_event(struct json_out *out)
{
    size_t size = out->event_size + strlen(",\n");
    if (out->size + size + PAGE > sizeof out->buffer)
        json_out_flush(out);
    /* A crash can end a write between two pages, so no event that fits in one lies across them. */
    size_t left = PAGE - (out->written + out->size) % PAGE;
    if (size > left && size <= PAGE) {
        memset(out->buffer + out->size, ' ', left);
        out->size += left;
    }
    append(out, out->has_events ? ",\n" : " \n", strlen(",\n"));
    append(out, out->event, out->event_size);
    out->has_events = true;
    out->event_size = 0;
}

/* SIGPIPE and SIGXFSZ would end the program. They are blocked here, and taken if raised. */
static void take_write_signal(void)
{
    sigset_t raised;
    sigemptyset(&raised);
    sigaddset(&raised, errno == EPIPE ? SIGPIPE : SIGXFSZ);
    if (errno == EPIPE || errno == EFBIG)
        sigtimedwait(&raised, NULL, &(struct timespec){0});
}

void json_out_flush(struct json_out *out)
{
    out->failed |= out->size && !owns_file(out);
    for (size_t done = 0; done < out->size && !out->failed;) {
        ssize_t size = write(out->fd, out->buffer + done, out->size - done);
        out->failed = size <= 0;
        done += (size_t)size;
        if (size < 0)
            take_write_signal();
    }
    out->written += out->size;
    out->size = 0;
}

bool json_out_finish(struct json_out *out)
{
    json_out_flush(out);
    /* A pipe has already passed its start on, and stays an array. */
    bool is_object = !out->failed && owns_file(out) &&
                     pwrite(out->fd, object_start, strlen(object_start), 0) > 0;
    append(out, "\n]", strlen("\n]"));
    if (is_object) {
        append(out, out->event, out->event_size);
        append(out, "}", 1);
    }
    append(out, "\n", 1);
    json_out_flush(out);
    return !out->failed;
}
