#include "symbolize/copy.h"

#include "symbolize/old_names.h"

enum {
    MOST_BACKLOG_BYTES = 16 << 20
};

static uint32_t copy_function(struct copy *copy, uint64_t id)
{
    if (!id)
        return 0;
    struct spr_record record = {SPR_FUNCTION, .function = copy->profile->functions.items[id]};
    for (size_t i = 0; i < SPR_MAX_FIELDS; i++)
        if (spr_schema[SPR_FUNCTION][i].refers_to == SPR_STRING)
            record.fields[i] = copy->string_ids[record.fields[i]];
    return spr_build(&copy->catalog.builder, &record, NULL);
}

uint32_t copy_site(struct copy *copy, uint32_t site)
{
    if (!site || copy->site_ids[site])
        return copy->site_ids[site];
    const struct site *old = &copy->profile->sites.items[site];
    struct spr_site record = {.inlined_at = copy_site(copy, old->inlined_at),
                              .file = copy->string_ids[old->file],
                              .line = old->line,
                              .column = old->column};
    record.function = copy_function(copy, old->function);
    return copy->site_ids[site] = catalog_site(&copy->catalog, record);
}

/* False if it refers to a record that the new file may not have. */
static bool renumber(struct copy *copy, struct spr_record *record)
{
    for (size_t i = 0; i < SPR_MAX_FIELDS; i++) {
        enum spr_type target = spr_schema[record->type][i].refers_to;
        if (target == SPR_SITE)
            record->fields[i] = copy_site(copy, (uint32_t)record->fields[i]);
        else if (target == SPR_FUNCTION)
            record->fields[i] = copy_function(copy, record->fields[i]);
        else if (target == SPR_FRAME_SITE || target == SPR_NOTE || target == SPR_END)
            return false;
    }
    return true;
}

static bool is_left_for_later(const struct profile *profile, const struct spr_record *record)
{
    switch (record->type) {
    case SPR_FUNCTION:
    case SPR_SITE:
    case SPR_END:
        return true;
    case SPR_FRAME_SITE:
        return profile->frames.items[record->frame_site.frame].kind == FRAME_NATIVE;
    case SPR_NOTE:
        return note_is_on_names(profile, &record->note);
    default:
        return false;
    }
}

static void copy_string(struct copy *copy, const struct spr_record *record)
{
    uint32_t id = copy->counts[SPR_STRING];
    copy->string_ids[id] = spr_copy_string(copy->catalog.builder.writer, record);
    if (copy->paths[id]) {
        free(copy->paths[id]);
        copy->paths[id] = estrndup(record->bytes, record->size);
    }
}

static bool copy_record(void *context, const struct spr_record *old)
{
    struct copy *copy = context;
    struct spr_writer *writer = copy->catalog.builder.writer;
    /* A file that is still being recorded has grown since the profile read it. */
    if (copy->counts[old->type] == copy->profile->reader.counts[old->type])
        return false;
    copy->counts[old->type]++;
    if (old->type == SPR_END)
        copy->end = old->end;
    if (is_left_for_later(copy->profile, old))
        return true;
    if (spr_writer_backlog(writer) > MOST_BACKLOG_BYTES)
        spr_writer_flush(writer);
    if (old->type == SPR_STRING) {
        copy_string(copy, old);
        return true;
    }
    struct spr_record record = *old;
    if (!renumber(copy, &record)) {
        copy->counts[old->type]--;
        return false;
    }
    /* What a source file was at the recording goes before what it is now. */
    if (record.type == SPR_SOURCE) {
        record.source.file = copy->string_ids[record.source.file];
        map_put_number(&copy->catalog.sources, record.source.file, 1);
    }
    spr_write(writer, &record);
    return true;
}

struct error *copy_records(struct copy *copy)
{
    const struct profile *profile = copy->profile;
    copy->string_ids = ecalloc(profile->strings.count, sizeof *copy->string_ids);
    copy->site_ids = ecalloc(profile->sites.count, sizeof *copy->site_ids);
    copy->paths = ecalloc(profile->strings.count, sizeof *copy->paths);
    vec_each(module, &profile->modules)
        if (!copy->paths[module->path])
            copy->paths[module->path] = estrdup("");
    enum spr_ending ending;
    TRY(spr_read(profile->file, copy_record, copy, &ending));
    if (memcmp(copy->counts, profile->reader.counts, sizeof copy->counts) != 0)
        return error_create("not all of its records could be carried over");
    return NULL;
}

void copy_end(struct copy *copy)
{
    if (copy->counts[SPR_END])
        spr_write(copy->catalog.builder.writer, &(struct spr_record){SPR_END, .end = copy->end});
}

void copy_deinit(struct copy *copy)
{
    for (size_t id = 0; copy->paths && id < copy->profile->strings.count; id++)
        free(copy->paths[id]);
    free(copy->paths);
    free(copy->string_ids);
    free(copy->site_ids);
    catalog_deinit(&copy->catalog);
}
