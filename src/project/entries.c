#include "project/entries.h"

#include <ctype.h>

#include "base/text.h"

static const char byte_order_mark[] = "\xef\xbb\xbf";

static char *trimmed(const char *start, const char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    return estrndup(start, (size_t)(end - start));
}

/* False unless the line is blank, a comment, a section's heading, or a key with its value. */
static bool parse_line(entry_list *entries, char **section, const char *line, int number)
{
    if (!*line || *line == '#' || *line == ';')
        return true;
    if (*line == '[') {
        const char *bracket = strchr(line, ']');
        if (!bracket)
            return false;
        free(*section);
        *section = trimmed(line + 1, bracket);
        return true;
    }
    const char *separator = strpbrk(line, "=:");
    if (!separator)
        return false;
    vec_push(entries, (struct entry){.section = estrdup(*section),
                                     .key = trimmed(line, separator),
                                     .value = trimmed(separator + 1, strchr(line, '\0')),
                                     .line = number});
    return true;
}

/* inih cannot do this. As most systems build it, it cuts lines at 200 bytes and values at " ;", and
 * joins indented lines. */
struct error *entries_parse(entry_list *entries, const char *path, const char *text, size_t size)
{
    if (memchr(text, '\0', size))
        return error_create("%s: it is not plain text, and may be UTF-16; save it as UTF-8", path);
    AUTO_FREE char *whole = estrndup(text, size);
    AUTO_FREE char *section = estrdup("");
    const char *at = whole;
    if (text_starts_with(at, byte_order_mark))
        at += strlen(byte_order_mark);
    for (int number = 1; *at; number++) {
        const char *end = at + strcspn(at, "\r\n");
        AUTO_FREE char *line = trimmed(at, end);
        if (!parse_line(entries, &section, line, number))
            return error_create(
                "%s:%d: this is neither KEY = VALUE nor [sprof]; start a comment with #", path,
                number);
        at = text_starts_with(end, "\r\n") ? end + 2 : end + (*end != '\0');
    }
    return NULL;
}

void entries_deinit(entry_list *entries)
{
    vec_each(entry, entries) {
        free(entry->section);
        free(entry->key);
        free(entry->value);
    }
    vec_deinit(entries);
}

bool value_is_quoted(const char *value)
{
    const char *partner = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    return partner && !partner[1];
}

char *value_unquoted(const char *value)
{
    return value_is_quoted(value) ? estrndup(value + 1, strlen(value) - 2) : estrdup(value);
}
