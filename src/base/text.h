/* Names come from the target and may hold any bytes. These make them safe to show. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A copy, ended by NUL, with U+FFFD for each NUL and each byte that is not valid UTF-8. */
char *text_valid_utf8(const char *bytes, size_t size);

/* A valid UTF-8 copy with control characters spelt as \xNN, for a terminal or a line of text. */
char *text_printable(const char *text);

/* The words, which are separated by NUL, as a shell would need them typed. */
char *text_command_line(const char *words, size_t size);

struct short_text {
    char text[32];
};

struct short_text text_duration(uint64_t ns); /* "1.25 s", "310 ms" */
struct short_text text_size(uint64_t bytes);  /* "12.3 kB" */

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && text_equal(text + length - strlen(suffix), suffix);
}

/* Whether it is one of `words`, which are written as "a|b". */
bool text_is_among(const char *text, const char *words);

/* What follows the last slash. */
static inline const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* A copy of what precedes the last slash: "." if there is none. */
char *path_folder(const char *path);

/* A copy with "." and ".." worked out from the text alone. */
char *path_normalized(const char *path);

/* Whether `text` is the pattern itself, or matches it as a glob. */
bool glob_matches(const char *pattern, const char *text);

/* Whether one of the globs, which are ended by NULL, matches. */
bool any_matches(const char *const *globs, const char *text);

/* Like glob_matches, for the name of a thread or process, of which the kernel keeps 15 bytes. */
bool task_name_matches(const char *pattern, const char *name);
