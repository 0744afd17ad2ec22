#include "symbols/v8_names.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/intern.h"
#include "base/text.h"

#define FILE_SCHEME "file://"

/* The colon of a ":NUMBER" that ends at `end`, or NULL. */
static const char *number_before(const char *name, const char *end)
{
    const char *at = end;
    while (at > name && isdigit((unsigned char)at[-1]))
        at--;
    return at < end && at > name && at[-1] == ':' ? at - 1 : NULL;
}

struct v8_name v8_name_parse(const char *name)
{
    const char *colon = strchr(name, ':');
    const char *tier = colon && colon[1] ? colon + 1 : " ";
    struct v8_name parsed = {.function = hash_bytes(tier + 1, strlen(tier + 1)),
                             .is_baseline = *tier == '^',
                             .has_false_lines = strchr("~^+", *tier)};
    const char *last = number_before(name, name + strlen(name));
    if (!last)
        return parsed;
    const char *line = number_before(name, last) ?: last; /* older ones have no column */
    /* Both a function's name and a path may have spaces. */
    const char *space = strstr(name, " /") ?: strrchr(name, ' ');
    if (!space)
        return parsed;
    parsed.script = space + 1;
    parsed.script_size = (size_t)(line - parsed.script);
    parsed.line = (uint32_t)strtoul(line + 1, NULL, 10);
    parsed.column = line < last ? (uint32_t)strtoul(last + 1, NULL, 10) : 0;
    return parsed;
}

void v8_url_to_path(char *text)
{
    if (!text_starts_with(text, FILE_SCHEME "/"))
        return;
    for (const char *at = text + strlen(FILE_SCHEME); *at; text++) {
        if (*at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            *text = (char)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += strlen("%XX");
        } else {
            *text = *at++;
        }
    }
    *text = '\0';
}
