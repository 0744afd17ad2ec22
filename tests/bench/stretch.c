/* Makes a long recording from a short one, by repeating its samples.
 * Usage: stretch IN.spr OUT.spr SAMPLES */
#include <fcntl.h>

#include "base/vec.h"
#include "spr/reader.h"
#include "spr/writer.h"

struct copy {
    struct spr_writer *writer;
    VEC(struct spr_sample) samples;
    uint64_t length_ns;
};

static bool take(void *context, const struct spr_record *record)
{
    struct copy *copy = context;
    if (record->type == SPR_STRING)
        spr_copy_string(copy->writer, record);
    else if (record->type == SPR_SAMPLE)
        vec_push(&copy->samples, record->sample);
    else if (record->type == SPR_END)
        copy->length_ns = record->end.time_ns;
    else if (record->type != SPR_TOTALS)
        spr_write(copy->writer, record);
    return true;
}

int main(int argc, char **argv)
{
    AUTO_FCLOSE FILE *in = argc == 4 ? fopen(argv[1], "re") : NULL;
    if (!in)
        return 2;
    AUTO_CLOSE int fd = creat(argv[2], 0666);
    struct copy copy = {spr_writer_create(fd, SPR_VERSION_OF_TIME)};
    enum spr_ending ending;
    AUTO_ERROR struct error *error = spr_read(in, take, &copy, &ending);
    if (error || !copy.samples.count)
        return 1;
    struct spr_record record = {SPR_SAMPLE};
    for (size_t i = 0, count = strtoul(argv[3], NULL, 10); i < count; i++) {
        record.sample = copy.samples.items[i % copy.samples.count];
        record.sample.time_ns += i / copy.samples.count * copy.length_ns;
        spr_write(copy.writer, &record);
    }
    SPR_WRITE(copy.writer, SPR_END, end, record.sample.time_ns);
    vec_deinit(&copy.samples);
    return spr_writer_finish(copy.writer) != 0;
}
