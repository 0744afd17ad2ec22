/* What V8's name for a piece of code tells, as in "JS:*hot /srv/app.js:12:7". */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct v8_name {
    const char *script; /* within the name; NULL if it has none */
    size_t script_size;
    uint32_t line, column;
    uint64_t function; /* a hash that is the same for all of a function's code */
    bool is_baseline;
    /* The entries of interpreted and baseline code have offsets into the bytecode. Those of Maglev
     * look up an inlined function's positions in its caller's script. */
    bool has_false_lines;
};

struct v8_name v8_name_parse(const char *name);

/* Turns a module's "file://" URL into its path, in place. Other texts stay as they are. */
void v8_url_to_path(char *text);
