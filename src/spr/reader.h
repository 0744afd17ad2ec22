/* Reads a .spr file, trusting nothing in it. */
#pragma once

#include "base/error.h"
#include "spr/format.h"

/* Gets each record of a known type, in order. Every id in it names an earlier record. A record's
 * bytes last until the call returns. Returning false marks the record as damaged. */
typedef bool spr_visitor(void *context, const struct spr_record *record);

/* Where reading stopped. Everything before that point was sound and has been visited. */
enum spr_ending {
    SPR_READ_WHOLE,
    SPR_READ_TORN,    /* the file ends inside a chunk */
    SPR_READ_DAMAGED, /* a chunk fails its checksum or makes no sense */
};

/* Reads from the start. Fails if the file cannot be read, is not a .spr file, or has a newer
 * version. */
MUST_USE struct error *spr_read(FILE *file, spr_visitor *visit, void *context,
                                enum spr_ending *ending);

/* The same in steps, for a file that is still being written. Zero it to start. */
struct spr_reader {
    uint32_t version;
    uint32_t counts[SPR_TYPE_COUNT];
    uint64_t time_ns;
    bool has_skipped; /* a chunk, record or field of a later sprof */
    long offset;      /* of the next chunk */
};

MUST_USE struct error *spr_read_on(struct spr_reader *reader, FILE *file, spr_visitor *visit,
                                   void *context, enum spr_ending *ending);
