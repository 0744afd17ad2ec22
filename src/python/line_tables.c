#include "python/line_tables.h"

enum {
    NO_LINE_STEP = -128, /* in 3.10 */
    ENTRY_START = 0x80,
    /* The forms of an entry. Those below the first stay on the line. */
    FORM_SAME_LINE = 10, /* and the next two go on by one and by two */
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
    FORM_NO_LINE = 15,
};

static unsigned as_line(int64_t line)
{
    return line > 0 && line <= INT32_MAX ? (unsigned)line : 0;
}

/* Pairs of a length in bytes and a signed step in lines. */
static unsigned line_in_pairs(const uint8_t *at, const uint8_t *end, int64_t line, int64_t position)
{
    for (int64_t left = 2 * position; at + 1 < end; at += 2) {
        int step = at[1] < 128 ? at[1] : at[1] - 256;
        line += step == NO_LINE_STEP ? 0 : step;
        left -= at[0];
        if (left < 0)
            return step == NO_LINE_STEP ? 0 : as_line(line);
    }
    return 0;
}

/* Groups of six bits, the lowest first. The lowest bit of all is the sign. */
static int64_t signed_number(const uint8_t *at, const uint8_t *end)
{
    uint64_t number = 0;
    for (unsigned shift = 0; at < end && shift < 36; shift += 6) {
        number |= (uint64_t)(*at & 63) << shift;
        if (!(*at++ & 64))
            break;
    }
    return number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
}

/* Only the first byte of an entry has its top bit set. The rest of that is a form and a length. */
static unsigned line_in_entries(const uint8_t *at, const uint8_t *end, int64_t line,
                                int64_t position)
{
    for (; at < end; at++) {
        if (!(*at & ENTRY_START))
            continue;
        int form = *at >> 3 & 15;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += signed_number(at + 1, end);
        else if (form >= FORM_SAME_LINE && form != FORM_NO_LINE)
            line += form - FORM_SAME_LINE;
        position -= (*at & 7) + 1;
        if (position < 0)
            return form == FORM_NO_LINE ? 0 : as_line(line);
    }
    return 0;
}

unsigned python_line_at(unsigned minor, const uint8_t *table, size_t size, unsigned first_line,
                        int64_t position)
{
    if (position < 0)
        return first_line;
    if (!size)
        return 0;
    return (minor == 10 ? line_in_pairs : line_in_entries)(table, table + size, first_line,
                                                           position);
}
