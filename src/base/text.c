#include "base/text.h"

#include <fnmatch.h>
#include <libgen.h>
#include <unistr.h>

#include "base/vec.h"

typedef VEC(char) text_buffer;

static char *buffer_finish(text_buffer *buffer)
{
    vec_push(buffer, '\0');
    return buffer->items;
}

char *text_valid_utf8(const char *bytes, size_t size)
{
    text_buffer valid = {0};
    for (size_t at = 0; at < size;) {
        int length = u8_mblen((const uint8_t *)bytes + at, size - at);
        if (length > 0)
            vec_append(&valid, bytes + at, (size_t)length);
        else
            vec_append(&valid, "\xef\xbf\xbd", 3);
        at += length > 0 ? (size_t)length : 1;
    }
    return buffer_finish(&valid);
}

char *text_printable(const char *text)
{
    AUTO_FREE char *valid = text_valid_utf8(text, strlen(text));
    text_buffer shown = {0};
    for (const unsigned char *at = (const unsigned char *)valid; *at; at++) {
        bool c1_control = at[0] == 0xc2 && at[1] < 0xa0;
        at += c1_control;
        if (c1_control || *at < 0x20 || *at == 0x7f) {
            char escape[5];
            snprintf(escape, sizeof escape, "\\x%02x", *at);
            vec_append(&shown, escape, 4);
        } else {
            vec_push(&shown, (char)*at);
        }
    }
    return buffer_finish(&shown);
}

static void append_word(text_buffer *line, const char *word)
{
    bool quoted = !*word || strpbrk(word, " \t\n'\"\\$`&|;<>()*?[]{}#~!");
    if (quoted)
        vec_push(line, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            vec_append(line, "'\\'", 3);
        vec_push(line, *word);
    }
    if (quoted)
        vec_push(line, '\'');
}

char *text_command_line(const char *words, size_t size)
{
    text_buffer line = {0};
    for (size_t at = 0; at < size;) {
        AUTO_FREE char *word = estrndup(words + at, size - at);
        if (at)
            vec_push(&line, ' ');
        append_word(&line, word);
        at += strlen(word) + 1;
    }
    return buffer_finish(&line);
}

static struct short_text three_digits(double value, const char *unit)
{
    struct short_text out;
    int decimals = value >= 99.95 || value == 0 ? 0 : value >= 9.995 ? 1 : 2;
    snprintf(out.text, sizeof out.text, "%.*f %s", decimals, value, unit);
    return out;
}

static struct short_text whole(uint64_t number, const char *unit)
{
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%u %s", (unsigned)number, unit);
    return result;
}

struct short_text text_duration(uint64_t ns)
{
    return ns >= 999500000       ? three_digits((double)ns / 1e9, "s")
           : ns >= 999500 || !ns ? three_digits((double)ns / 1e6, "ms")
           : ns >= 1000          ? three_digits((double)ns / 1e3, "us")
                                 : whole(ns, "ns");
}

struct short_text text_size(uint64_t bytes)
{
    return bytes >= 999500000 ? three_digits((double)bytes / 1e9, "GB")
           : bytes >= 999500  ? three_digits((double)bytes / 1e6, "MB")
           : bytes >= 1000    ? three_digits((double)bytes / 1e3, "kB")
                              : whole(bytes, "B");
}

char *path_folder(const char *path)
{
    AUTO_FREE char *copy = estrdup(path);
    return estrdup(dirname(copy));
}

char *path_normalized(const char *path)
{
    text_buffer out = {0};
    size_t removable = 0;
    for (const char *part = path; *(part += strspn(part, "/")); part += strcspn(part, "/")) {
        size_t length = strcspn(part, "/");
        bool is_up = length == 2 && text_starts_with(part, "..");
        if (is_up && removable) {
            removable--;
            while (out.count && out.items[--out.count] != '/')
                continue;
        } else if (length != 1 || *part != '.') {
            removable += !is_up;
            if (out.count || *path == '/')
                vec_push(&out, '/');
            vec_append(&out, part, length);
        }
    }
    return buffer_finish(&out);
}

bool glob_matches(const char *pattern, const char *text)
{
    return text_equal(pattern, text) || fnmatch(pattern, text, 0) == 0;
}

bool task_name_matches(const char *pattern, const char *name)
{
    return glob_matches(pattern, name) || (strlen(name) == 15 && text_starts_with(pattern, name));
}

bool any_matches(const char *const *globs, const char *text)
{
    while (*globs && fnmatch(*globs, text, 0) != 0)
        globs++;
    return *globs;
}

bool text_is_among(const char *text, const char *words)
{
    AUTO_FREE char *copy = estrdup(words);
    for (char *rest = copy; rest;)
        if (text_equal(text, strsep(&rest, "|")))
            return true;
    return false;
}
