/* Writes JSON as it is made. It allocates nothing, cannot fail, and ignores the locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    JSON_MIN_BUFFER_SIZE = 256
};

/* Set the first four members, and zero the rest. */
struct json_writer {
    char *buffer;
    size_t capacity;
    /* Gets the text at each json_flush, and whenever the buffer is full. */
    void (*drain)(void *context, const char *bytes, size_t size);
    void *context;

    size_t size;
    bool needs_comma;
};

/* A `drain` whose context is a FILE. */
void json_drain_to_file(void *file, const char *bytes, size_t size);

void json_flush(struct json_writer *json);

/* A `key` is a short word of sprof's own, and is not escaped. It is NULL in an array, at the top,
 * and after json_key. */
void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json); /* on a new line */

/* Puts the next value, or the next key, on a new line. */
void json_new_line(struct json_writer *json);

/* The text may be any bytes. Each that is not valid UTF-8 becomes U+FFFD. */
void json_key(struct json_writer *json, const char *text);
void json_string(struct json_writer *json, const char *key, const char *text);

/* A string that, like a key, needs no escaping. */
void json_word(struct json_writer *json, const char *key, const char *word);

void json_true(struct json_writer *json, const char *key);
void json_integer(struct json_writer *json, const char *key, uint64_t number);

/* It may have a hundredth of a thousandth added, so that a reader who truncates gets it back. */
void json_thousandths(struct json_writer *json, const char *key, uint64_t thousandths);

/* It is null if it is not finite. */
void json_double(struct json_writer *json, const char *key, double number);
