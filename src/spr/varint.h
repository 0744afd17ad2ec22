/* Unsigned LEB128 numbers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_VARINT_SIZE = 10
};

struct cursor {
    const uint8_t *at, *end;
};

/* Makes a signed number unsigned, so that one near zero stays small. */
static inline uint64_t zigzag_encode(uint64_t number)
{
    return number << 1 ^ -(number >> 63);
}

static inline uint64_t zigzag_decode(uint64_t number)
{
    return number >> 1 ^ -(number & 1);
}

/* Gives the number of bytes written. */
static inline size_t varint_put(uint8_t *out, uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        out[size++] = (uint8_t)(value | 0x80);
    out[size++] = (uint8_t)value;
    return size;
}

static inline bool cursor_varint(struct cursor *cursor, uint64_t *value)
{
    if (cursor->at < cursor->end && *cursor->at < 0x80) {
        *value = *cursor->at++;
        return true;
    }
    *value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}
