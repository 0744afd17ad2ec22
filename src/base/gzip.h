#pragma once

#include <stdint.h>
#include <zlib.h>

#include "base/memory.h"

/* To be freed. At most 4 GB go in. */
static inline uint8_t *gzip_bytes(const uint8_t *bytes, size_t size, size_t *packed_size)
{
    const int with_gzip_header = MAX_WBITS + 16;
    z_stream stream = {.next_in = (Bytef *)bytes, .avail_in = (uInt)size};
    if (deflateInit2(&stream, 3, Z_DEFLATED, with_gzip_header, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) !=
        Z_OK)
        out_of_memory();
    stream.avail_out = (uInt)deflateBound(&stream, size);
    uint8_t *packed = stream.next_out = ecalloc(stream.avail_out, 1);
    if (deflate(&stream, Z_FINISH) != Z_STREAM_END)
        out_of_memory();
    *packed_size = stream.total_out;
    deflateEnd(&stream);
    return packed;
}
