#include "chrome/json_writer.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

void json_drain_to_file(void *file, const char *bytes, size_t size)
{
    fwrite_unlocked(bytes, 1, size, file);
}

void json_flush(struct json_writer *json)
{
    json->drain(json->context, json->buffer, json->size);
    json->size = 0;
}

static inline void put(struct json_writer *json, const char *bytes, size_t size)
{
    if (size > json->capacity - json->size)
        json_flush(json);
    if (size > json->capacity) {
        json->drain(json->context, bytes, size);
        return;
    }
    memcpy(json->buffer + json->size, bytes, size);
    json->size += size;
}

/* Words are so short that a call of strlen and one of memcpy would cost more. */
static inline char *copy_word(char *at, const char *word)
{
    *at++ = '"';
    while (*word)
        *at++ = *word++;
    *at++ = '"';
    return at;
}

/* Writes the comma and the key. Gives where the value goes, with room for a word or a number. */
static inline char *begin_value(struct json_writer *json, const char *key)
{
    if (json->capacity - json->size < JSON_MIN_BUFFER_SIZE)
        json_flush(json);
    char *at = json->buffer + json->size;
    if (json->needs_comma)
        *at++ = ',';
    if (key) {
        at = copy_word(at, key);
        *at++ = ':';
    }
    return at;
}

static inline void end_value(struct json_writer *json, const char *end)
{
    json->size = (size_t)(end - json->buffer);
    json->needs_comma = true;
}

/* For a character that no comma may follow. */
static void put_opening(struct json_writer *json, const char *key, char opening)
{
    char *at = begin_value(json, key);
    *at = opening;
    end_value(json, at + 1);
    json->needs_comma = false;
}

void json_begin_object(struct json_writer *json, const char *key)
{
    put_opening(json, key, '{');
}

void json_begin_array(struct json_writer *json, const char *key)
{
    put_opening(json, key, '[');
}

void json_new_line(struct json_writer *json)
{
    put_opening(json, NULL, '\n');
}

void json_end_object(struct json_writer *json)
{
    put(json, "}", 1);
    json->needs_comma = true;
}

void json_end_array(struct json_writer *json)
{
    put(json, "\n]", 2);
    json->needs_comma = true;
}

static bool is_plain(unsigned char byte)
{
    return byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\';
}

/* The same for eight bytes at once, since C++ names are long. A subtraction borrows, and so sets a
 * byte's top bit, only if some byte is not plain. */
static bool are_plain(const char *bytes)
{
    const uint64_t each = 0x0101010101010101;
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    uint64_t controls = word - each * ' ';
    uint64_t quotes = (word ^ each * '"') - each;
    uint64_t backslashes = (word ^ each * '\\') - each;
    return !((word | controls | quotes | backslashes) & each * 0x80);
}

/* The length of the UTF-8 sequence that starts with a byte above ASCII; 0 if it is not valid. */
static size_t sequence_length(const unsigned char *bytes)
{
    static const uint32_t least_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*bytes < 0xc0 || *bytes >= 0xf8)
        return 0;
    size_t length = *bytes < 0xe0 ? 2 : *bytes < 0xf0 ? 3 : 4;
    uint32_t character = *bytes & 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        character = character << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = character >= 0xd800 && character <= 0xdfff;
    bool is_in_range = character >= least_of_length[length] && character <= 0x10ffff;
    return is_in_range && !is_surrogate ? length : 0;
}

/* Writes one character that is not plain, and gives the number of bytes that it took. */
static size_t put_special(struct json_writer *json, const char *text)
{
    static const char hex[] = "0123456789abcdef";
    unsigned char byte = (unsigned char)*text;
    size_t length = sequence_length((const unsigned char *)text);
    if (length)
        put(json, text, length);
    else if (byte >= 0x80)
        put(json, REPLACEMENT_CHARACTER, strlen(REPLACEMENT_CHARACTER));
    else if (byte >= ' ')
        put(json, (char[]){'\\', *text}, 2);
    else
        put(json, (char[]){'\\', 'u', '0', '0', hex[byte >> 4], hex[byte & 15]}, 6);
    return length ? length : 1;
}

void json_string(struct json_writer *json, const char *key, const char *text)
{
    put_opening(json, key, '"');
    for (const char *end = text + strlen(text); text < end;) {
        const char *special = text;
        while (end - special >= 8 && are_plain(special))
            special += 8;
        while (is_plain((unsigned char)*special))
            special++;
        put(json, text, (size_t)(special - text));
        text = special < end ? special + put_special(json, special) : end;
    }
    put(json, "\"", 1);
    json->needs_comma = true;
}

void json_key(struct json_writer *json, const char *text)
{
    json_string(json, NULL, text);
    put(json, ":", 1);
    json->needs_comma = false;
}

void json_word(struct json_writer *json, const char *key, const char *word)
{
    end_value(json, copy_word(begin_value(json, key), word));
}

void json_true(struct json_writer *json, const char *key)
{
    end_value(json, stpcpy(begin_value(json, key), "true"));
}

static inline char *copy_digits(char *at, uint64_t number)
{
    enum {
        MOST_DIGITS = 20
    };
    /* A copy of a fixed size needs no call. What it takes past the digits is overwritten. */
    char digits[2 * MOST_DIGITS] = "";
    char *first = digits + MOST_DIGITS;
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    memcpy(at, first, MOST_DIGITS);
    return at + (digits + MOST_DIGITS - first);
}

void json_integer(struct json_writer *json, const char *key, uint64_t number)
{
    end_value(json, copy_digits(begin_value(json, key), number));
}

/* Perfetto reads a time as a double, multiplies it by 1000 and truncates, so 2.034 gives 2033. A
 * slice that begins where another ends would then be drawn inside that one. */
static bool scales_back_short(uint64_t thousandths)
{
    double as_read = (double)thousandths / 1000;
    return as_read * 1000 < (double)thousandths;
}

void json_thousandths(struct json_writer *json, const char *key, uint64_t thousandths)
{
    char *at = copy_digits(begin_value(json, key), thousandths / 1000);
    if (thousandths % 1000) {
        char *point = at;
        at = copy_digits(point, 1000 + thousandths % 1000); /* the 1 keeps the zeros after it */
        *point = '.';
        if (scales_back_short(thousandths))
            at = stpcpy(at, "01");
    }
    end_value(json, at);
}

void json_double(struct json_writer *json, const char *key, double number)
{
    if (number >= 0 && number < 1e15 && number == (double)(uint64_t)number) {
        json_integer(json, key, (uint64_t)number);
        return;
    }
    char *at = begin_value(json, key);
    if (!isfinite(number)) {
        end_value(json, stpcpy(at, "null"));
        return;
    }
    /* Fifteen digits give 0.1 as it was typed. They do unless more than the last bit is lost. */
    char text[48];
    snprintf(text, sizeof text, "%.15g", number);
    if (fabs(strtod(text, NULL) - number) > fabs(number) * DBL_EPSILON)
        snprintf(text, sizeof text, "%.17g", number);
    /* The program's locale may have any bytes for a decimal point. */
    for (const char *from = text; *from; from++) {
        if (strchr("0123456789+-e", *from))
            *at++ = *from;
        else if (at[-1] != '.')
            *at++ = '.';
    }
    end_value(json, at);
}
