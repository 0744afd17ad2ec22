#include "spr/writer.h"

#include <endian.h>
#include <errno.h>
#include <stdarg.h>
#include <zstd.h>

#include "base/intern.h"
#include "base/threads.h"
#include "spr/varint.h"

enum {
    CHUNK_GOAL = 256 << 10,
    PACKING_LEVEL = 3,
    /* With this many chunks waiting, the thread wakes early and packs for speed. */
    HURRY_CHUNKS = 4,
    HURRIED_PACKING_LEVEL = -1,
    MOST_PASSING_BYTES = 256 << 10,
};
#define FLUSH_INTERVAL_NS (500 * MILLISECOND)

typedef VEC(uint8_t) byte_buffer;
typedef VEC(byte_buffer) chunk_list;

struct string_table {
    struct intern_table texts;
    VEC(uint32_t) ids;
};

struct spr_writer {
    int fd;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake, written;
    /* Under the lock: */
    chunk_list pending;
    uint32_t counts[SPR_TYPE_COUNT];
    uint64_t time_ns;
    struct string_table strings, passing_strings;
    struct map notes;
    uint64_t flushes_asked, flushes_done;
    bool finishing;
    int errnum;
};

static void string_table_deinit(struct string_table *table)
{
    intern_deinit(&table->texts);
    vec_deinit(&table->ids);
}

static void u32_put(uint8_t *out, size_t value)
{
    uint32_t little = htole32((uint32_t)value);
    memcpy(out, &little, sizeof little);
}

static int write_all(int fd, const uint8_t *bytes, size_t size)
{
    while (size) {
        ssize_t done = write(fd, bytes, size);
        if (done < 0)
            return errno;
        bytes += done;
        size -= (size_t)done;
    }
    return 0;
}

static int write_chunk(int fd, ZSTD_CCtx *packer, const byte_buffer *records, int level)
{
    size_t room = ZSTD_compressBound(records->count);
    AUTO_FREE uint8_t *chunk = ereallocarray(NULL, SPR_CHUNK_HEADER_SIZE + room, 1);
    uint8_t *payload = chunk + SPR_CHUNK_HEADER_SIZE;
    size_t size = ZSTD_compressCCtx(packer, payload, room, records->items, records->count, level);
    if (ZSTD_isError(size))
        return ENOMEM;
    /* Readers refuse chunks that unpack too far, so that a small file cannot fill memory. */
    for (; size * SPR_MAX_RATIO < records->count; size++)
        payload[size] = 0;
    u32_put(chunk, SPR_CHUNK_RECORDS);
    u32_put(chunk + 4, size);
    u32_put(chunk + 8, records->count);
    u32_put(chunk + 12, spr_chunk_checksum(chunk, payload, size));
    return write_all(fd, chunk, SPR_CHUNK_HEADER_SIZE + size);
}

/* Called with the lock held, which it drops while it works. */
static void write_pending(struct spr_writer *writer, ZSTD_CCtx *packer)
{
    chunk_list chunks = writer->pending;
    writer->pending = (chunk_list){0};
    uint64_t flushes = writer->flushes_asked;
    int errnum = writer->errnum;
    pthread_mutex_unlock(&writer->lock);
    vec_each(chunk, &chunks) {
        if (!errnum)
            errnum =
                write_chunk(writer->fd, packer, chunk,
                            chunks.count < HURRY_CHUNKS ? PACKING_LEVEL : HURRIED_PACKING_LEVEL);
        vec_deinit(chunk);
    }
    vec_deinit(&chunks);
    pthread_mutex_lock(&writer->lock);
    writer->errnum = errnum;
    writer->flushes_done = flushes;
    pthread_cond_broadcast(&writer->written);
}

static void *writer_run(void *argument)
{
    struct spr_writer *writer = argument;
    ZSTD_CCtx *packer = ZSTD_createCCtx();
    if (!packer)
        out_of_memory();
    pthread_mutex_lock(&writer->lock);
    while (!writer->finishing || writer->pending.count) {
        if (!writer->finishing && writer->flushes_done == writer->flushes_asked &&
            writer->pending.count < HURRY_CHUNKS)
            condition_wait_until(&writer->wake, &writer->lock, clock_now_ns() + FLUSH_INTERVAL_NS);
        write_pending(writer, packer);
    }
    pthread_mutex_unlock(&writer->lock);
    ZSTD_freeCCtx(packer);
    return NULL;
}

struct spr_writer *spr_writer_create(int fd, uint32_t version)
{
    struct spr_writer *writer = ecalloc(1, sizeof *writer);
    *writer = (struct spr_writer){.fd = fd, .lock = PTHREAD_MUTEX_INITIALIZER};
    condition_init(&writer->wake);
    condition_init(&writer->written);
    uint8_t header[SPR_HEADER_SIZE] = SPR_MAGIC;
    u32_put(header + SPR_MAGIC_SIZE, version);
    writer->errnum = write_all(fd, header, sizeof header);
    writer->thread = thread_start(writer_run, writer);
    return writer;
}

int spr_writer_finish(struct spr_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->finishing = true;
    pthread_cond_signal(&writer->wake);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->thread, NULL);
    int errnum = writer->errnum;
    string_table_deinit(&writer->strings);
    string_table_deinit(&writer->passing_strings);
    map_deinit(&writer->notes);
    free(writer);
    return errnum;
}

int spr_writer_errno(struct spr_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    int errnum = writer->errnum;
    pthread_mutex_unlock(&writer->lock);
    return errnum;
}

void spr_writer_flush(struct spr_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    uint64_t ticket = ++writer->flushes_asked;
    pthread_cond_signal(&writer->wake);
    while (writer->flushes_done < ticket)
        pthread_cond_wait(&writer->written, &writer->lock);
    pthread_mutex_unlock(&writer->lock);
}

size_t spr_writer_backlog(struct spr_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    size_t size = writer->pending.count * CHUNK_GOAL;
    pthread_mutex_unlock(&writer->lock);
    return size;
}

static uint32_t append(struct spr_writer *writer, const struct spr_record *record,
                       const uint8_t *fields, size_t size)
{
    if (!writer->pending.count || vec_last(&writer->pending)->count >= CHUNK_GOAL) {
        vec_push(&writer->pending, (byte_buffer){0});
        if (writer->pending.count == HURRY_CHUNKS)
            pthread_cond_signal(&writer->wake);
    }
    byte_buffer *chunk = vec_last(&writer->pending);
    vec_reserve(chunk, chunk->count + (size_t)2 * MAX_VARINT_SIZE);
    chunk->count += varint_put(chunk->items + chunk->count, record->type);
    chunk->count += varint_put(chunk->items + chunk->count, size + record->size);
    vec_append(chunk, fields, size);
    vec_append(chunk, record->bytes, record->size);
    return ++writer->counts[record->type];
}

static uint64_t field_encode(struct spr_writer *writer, const struct spr_record *record, size_t i)
{
    uint64_t value = record->fields[i];
    enum spr_coding coding = spr_schema[record->type][i].coding;
    if (coding == SPR_BACKWARDS)
        return value ? writer->counts[record->type] + 1 - value : 0;
    if (coding != SPR_TIME)
        return value;
    uint64_t step = value - writer->time_ns;
    writer->time_ns = value;
    return zigzag_encode(step);
}

uint32_t spr_write(struct spr_writer *writer, const struct spr_record *record)
{
    uint8_t body[SPR_MAX_FIELDS * MAX_VARINT_SIZE];
    size_t size = 0;
    size_t significant = 0;
    pthread_mutex_lock(&writer->lock);
    for (size_t i = 0; i < SPR_MAX_FIELDS && spr_schema[record->type][i].coding; i++) {
        if (spr_schema[record->type][i].coding == SPR_BYTES) {
            significant = size;
            break;
        }
        uint64_t stored = field_encode(writer, record, i);
        size += varint_put(body + size, stored);
        if (stored)
            significant = size;
    }
    uint32_t id = append(writer, record, body, significant);
    pthread_mutex_unlock(&writer->lock);
    return id;
}

static uint32_t write_string(struct spr_writer *writer, struct string_table *table,
                             const char *text)
{
    if (!text || !*text)
        return 0;
    size_t size = strnlen(text, SPR_MAX_STRING_SIZE);
    bool added;
    pthread_mutex_lock(&writer->lock);
    if (writer->passing_strings.texts.bytes.count > MOST_PASSING_BYTES)
        string_table_deinit(&writer->passing_strings);
    uint32_t number = intern(&table->texts, text, size, &added);
    if (added)
        vec_push(&table->ids,
                 append(writer, &(struct spr_record){SPR_STRING, text, size}, NULL, 0));
    uint32_t id = table->ids.items[number - 1];
    pthread_mutex_unlock(&writer->lock);
    return id;
}

uint32_t spr_write_string(struct spr_writer *writer, const char *text)
{
    return write_string(writer, &writer->strings, text);
}

uint32_t spr_write_passing_string(struct spr_writer *writer, const char *text)
{
    return write_string(writer, &writer->passing_strings, text);
}

uint32_t spr_copy_string(struct spr_writer *writer, const struct spr_record *record)
{
    struct string_table *table = &writer->strings;
    bool added;
    pthread_mutex_lock(&writer->lock);
    uint32_t id = append(writer, record, NULL, 0);
    uint32_t number = intern(&table->texts, record->bytes, record->size, &added);
    if (added)
        vec_push(&table->ids, id);
    id = table->ids.items[number - 1];
    pthread_mutex_unlock(&writer->lock);
    return id;
}

void spr_write_note(struct spr_writer *writer, uint32_t module, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    uint32_t string = spr_write_string(writer, text);
    pthread_mutex_lock(&writer->lock);
    bool known = map_get(&writer->notes, map_pair(module, string)).number;
    map_put_number(&writer->notes, map_pair(module, string), 1);
    pthread_mutex_unlock(&writer->lock);
    if (!known)
        SPR_WRITE(writer, SPR_NOTE, note, .text = string, .module = module);
}
