#include "spr/reader.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "spr/varint.h"

struct reader {
    spr_visitor *visit;
    void *context;
    struct spr_reader at;
};

static uint32_t u32_get(const uint8_t *bytes)
{
    uint32_t little;
    memcpy(&little, bytes, sizeof little);
    return le32toh(little);
}

static bool field_decode(struct reader *reader, enum spr_type type, struct spr_field field,
                         uint64_t *value)
{
    switch (field.coding) {
    case SPR_TIME:
        *value = reader->at.time_ns += zigzag_decode(*value);
        return *value <= INT64_MAX;
    case SPR_OPTIONAL:
        return *value <= reader->at.counts[field.refers_to];
    case SPR_REQUIRED:
        return *value && *value <= reader->at.counts[field.refers_to];
    case SPR_BACKWARDS:
        if (*value > reader->at.counts[type])
            return false;
        *value = *value ? reader->at.counts[type] + 1 - *value : 0;
        return true;
    default:
        return true;
    }
}

static bool read_record(struct reader *reader, enum spr_type type, struct cursor body)
{
    struct spr_record record = {.type = type};
    for (size_t i = 0; i < SPR_MAX_FIELDS && spr_schema[type][i].coding; i++) {
        if (spr_schema[type][i].coding == SPR_BYTES) {
            record.bytes = body.at;
            record.size = (size_t)(body.end - body.at);
            break;
        }
        if (body.at < body.end && !cursor_varint(&body, &record.fields[i]))
            return false;
        if (!field_decode(reader, type, spr_schema[type][i], &record.fields[i]))
            return false;
    }
    reader->at.has_skipped |= !record.bytes && body.at < body.end;
    if (type == SPR_STRING && record.size > SPR_MAX_STRING_SIZE)
        return false;
    return ++reader->at.counts[type] < INT32_MAX && reader->visit(reader->context, &record);
}

static bool read_records(struct reader *reader, struct cursor cursor)
{
    while (cursor.at < cursor.end) {
        uint64_t type;
        uint64_t size;
        if (!cursor_varint(&cursor, &type) || !cursor_varint(&cursor, &size) ||
            size > (size_t)(cursor.end - cursor.at))
            return false;
        struct cursor body = {cursor.at, cursor.at + size};
        cursor.at = body.end;
        if (!type || type >= SPR_TYPE_COUNT || !spr_schema[type][0].coding)
            reader->at.has_skipped = true;
        else if (!read_record(reader, (enum spr_type)type, body))
            return false;
    }
    return true;
}

static bool read_packed(struct reader *reader, const uint8_t *stored, size_t size, size_t unpacked)
{
    size_t frame_size = ZSTD_findFrameCompressedSize(stored, size);
    if (ZSTD_isError(frame_size) || unpacked > SPR_MAX_CHUNK_SIZE ||
        unpacked > size * SPR_MAX_RATIO)
        return false;
    AUTO_FREE uint8_t *records = ereallocarray(NULL, unpacked, 1);
    size_t result = ZSTD_decompress(records, unpacked, stored, frame_size);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        out_of_memory(); /* which is no damage to the file */
    return result == unpacked && read_records(reader, (struct cursor){records, records + unpacked});
}

static enum spr_ending read_chunks(struct reader *reader, FILE *file)
{
    for (;;) {
        uint8_t header[SPR_CHUNK_HEADER_SIZE];
        size_t got = fread(header, 1, sizeof header, file);
        if (got < sizeof header)
            return got ? SPR_READ_TORN : SPR_READ_WHOLE;
        size_t size = u32_get(header + 4);
        if (size > SPR_MAX_CHUNK_SIZE)
            return SPR_READ_DAMAGED;
        AUTO_FREE uint8_t *stored = ereallocarray(NULL, size, 1);
        if (fread(stored, 1, size, file) < size)
            return SPR_READ_TORN;
        if (spr_chunk_checksum(header, stored, size) != u32_get(header + 12))
            return SPR_READ_DAMAGED;
        if (u32_get(header) != SPR_CHUNK_RECORDS)
            reader->at.has_skipped = true;
        else if (!read_packed(reader, stored, size, u32_get(header + 8)))
            return SPR_READ_DAMAGED;
        reader->at.offset += (long)(sizeof header + size);
    }
}

static struct error *read_header(FILE *file, uint32_t *version)
{
    uint8_t header[SPR_HEADER_SIZE];
    size_t got = fread(header, 1, sizeof header, file);
    if (ferror(file))
        return error_from_errno(errno, "%m; name a .spr file");
    if (!got)
        return error_create("the file is empty; record it again");
    if (got < sizeof header || memcmp(header, SPR_MAGIC, SPR_MAGIC_SIZE) != 0)
        return error_create("it is not a sprof results file; name the .spr file that "
                            "`sprof PROGRAM` wrote");
    *version = u32_get(header + SPR_MAGIC_SIZE);
    if (*version > SPR_LATEST_VERSION)
        return error_create("it has format version %u and this sprof reads up to %d; use a newer "
                            "sprof",
                            *version, SPR_LATEST_VERSION);
    return NULL;
}

struct error *spr_read_on(struct spr_reader *at, FILE *file, spr_visitor *visit, void *context,
                          enum spr_ending *ending)
{
    fseek(file, at->offset, SEEK_SET);
    if (!at->offset) {
        TRY(read_header(file, &at->version));
        at->offset = SPR_HEADER_SIZE;
    }
    struct reader reader = {visit, context, *at};
    *ending = read_chunks(&reader, file);
    *at = reader.at;
    return ferror(file) ? error_from_errno(errno, "%m") : NULL;
}

struct error *spr_read(FILE *file, spr_visitor *visit, void *context, enum spr_ending *ending)
{
    return spr_read_on(&(struct spr_reader){0}, file, visit, context, ending);
}
