#include "project/entries.h"

#include <ini.h>

#include "base/text.h"

struct parse {
    entry_list *entries;
    const char *at, *end;
    int line;
};

static char *next_line(char *buffer, int room, void *context)
{
    struct parse *parse = context;
    if (parse->at == parse->end)
        return NULL;
    const char *next = parse->at;
    while (next < parse->end && *next != '\n' && *next != '\r')
        next++;
    snprintf(buffer, (size_t)room, "%.*s\n", (int)(next - parse->at), parse->at);
    next += parse->end - next > 1 && next[0] == '\r' && next[1] == '\n';
    next += next < parse->end;
    parse->at = next;
    parse->line++;
    return buffer;
}

static char *trimmed(const char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length && strchr(" \t", text[length - 1]))
        length--;
    return estrndup(text, length);
}

static int add_entry(void *context, const char *section, const char *key, const char *value)
{
    struct parse *parse = context;
    vec_push(parse->entries,
             (struct entry){trimmed(section), estrdup(key), estrdup(value), parse->line});
    return 1;
}

struct error *entries_parse(entry_list *entries, const char *path, const char *text, size_t size)
{
    if (memchr(text, '\0', size))
        return error_create("%s: it is not plain text, and may be UTF-16; save it as UTF-8", path);
    /* By default inih cuts lines at 200 bytes and values at " ;", and joins indented lines. */
    ini_use_stack = false;
    ini_allow_realloc = false;
    ini_max_line = ini_initial_alloc = (int)size + 4;
    ini_allow_inline_comments = false;
    ini_allow_multiline = false;
    struct parse parse = {entries, text, text + size, 0};
    int bad_line = ini_parse_stream(next_line, &parse, add_entry, &parse);
    if (bad_line)
        return error_create(
            "%s:%d: this is neither KEY = VALUE nor [sprof]; start a comment with #", path,
            bad_line);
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
