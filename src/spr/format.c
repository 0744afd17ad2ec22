#include "spr/format.h"

#include <zlib.h>

/* clang-format off */
#define NUMBER {SPR_NUMBER, 0}
#define TIME {SPR_TIME, 0}
#define TEXT {SPR_OPTIONAL, SPR_STRING}
#define MAYBE(type) {SPR_OPTIONAL, type}
#define ONE(type) {SPR_REQUIRED, type}
#define EARLIER {SPR_BACKWARDS, 0}
#define BYTES {SPR_BYTES, 0}
/* clang-format on */

const struct spr_field spr_schema[SPR_TYPE_COUNT][SPR_MAX_FIELDS] = {
    [SPR_STRING] = {BYTES},
    [SPR_RUN] = {NUMBER, NUMBER, NUMBER, TEXT, TEXT, TEXT, TEXT, NUMBER},
    [SPR_SETTING] = {TEXT, TEXT},
    [SPR_MODULE] = {TEXT, TEXT},
    [SPR_FRAME] = {MAYBE(SPR_MODULE), NUMBER},
    [SPR_STACK] = {EARLIER, ONE(SPR_FRAME)},
    [SPR_FUNCTION] = {MAYBE(SPR_MODULE), TEXT, TEXT, TEXT, NUMBER},
    [SPR_SITE] = {EARLIER, ONE(SPR_FUNCTION), TEXT, NUMBER, NUMBER},
    [SPR_FRAME_SITE] = {ONE(SPR_FRAME), ONE(SPR_SITE)},
    [SPR_PROCESS] = {NUMBER, NUMBER, TEXT, TEXT, NUMBER, TEXT},
    [SPR_THREAD] = {ONE(SPR_PROCESS), NUMBER, TEXT},
    [SPR_THREAD_NAME] = {ONE(SPR_THREAD), TEXT},
    [SPR_SAMPLE] = {TIME, ONE(SPR_THREAD), ONE(SPR_STACK), NUMBER, NUMBER, TEXT, NUMBER, NUMBER},
    [SPR_TOTALS] = {TIME, NUMBER, NUMBER, NUMBER, NUMBER, NUMBER, NUMBER},
    [SPR_NOTE] = {TEXT, MAYBE(SPR_MODULE)},
    [SPR_END] = {TIME},
    [SPR_COUNTER] = {TIME, TEXT, NUMBER, NUMBER},
    [SPR_MARKER] = {TIME, TEXT, NUMBER, NUMBER},
    [SPR_GAP] = {TIME, NUMBER, TEXT},
    [SPR_LABEL] = {NUMBER, NUMBER, TEXT},
    [SPR_TRACK] = {ONE(SPR_THREAD)},
    [SPR_EVENTS] = {ONE(SPR_TRACK), NUMBER, BYTES},
    [SPR_GIVEN_NAME] = {NUMBER, NUMBER, TEXT},
    [SPR_EVENT_TOTALS] = {NUMBER, NUMBER, NUMBER},
    [SPR_CALLS] = {ONE(SPR_THREAD), ONE(SPR_STACK), NUMBER, NUMBER, NUMBER, NUMBER, NUMBER},
    [SPR_UNTRACED] = {TEXT, TEXT, TEXT},
    [SPR_TRACING] = {NUMBER, NUMBER, NUMBER, NUMBER},
    [SPR_SOURCE] = {TEXT, NUMBER, NUMBER, NUMBER},
};

uint32_t spr_chunk_checksum(const uint8_t *header, const uint8_t *payload, size_t size)
{
    uLong sum = crc32_z(0, header, SPR_CHUNK_HEADER_SIZE - sizeof(uint32_t));
    return (uint32_t)(size ? crc32_z(sum, payload, size) : sum);
}
