#include "live/live.h"

#include "spr/writer.h"

void live_deinit(struct live *live)
{
    view_deinit(&live->view);
    profile_deinit(&live->profile);
    *live = (struct live){.filter = live->filter};
}

void live_open(struct live *live, int fd)
{
    live_deinit(live);
    /* Opened again, to get a position of its own. */
    AUTO_FREE char *path = easprintf("/proc/self/fd/%d", fd);
    FILE *file = fopen(path, "re");
    if (file)
        profile_init(&live->profile, file, SUM_ALL);
    live->is_open = file;
}

bool live_update(struct live *live, bool reads)
{
    if (live->is_open && reads)
        error_destroy(profile_read_on(&live->profile));
    view_deinit(&live->view);
    live->has_view = profile_is_ready(&live->profile);
    if (live->has_view) {
        AUTO_ERROR struct error *error = view_init(&live->view, &live->profile, &live->filter);
        live->has_view = !error;
    }
    return live->has_view;
}

static bool copy_record(void *writer, const struct spr_record *record)
{
    spr_write(writer, record);
    return true;
}

int live_save(struct live *live, int fd)
{
    live_update(live, true);
    struct spr_writer *writer =
        spr_writer_create(fd, live->profile.reader.version ?: SPR_VERSION_OF_TIME);
    error_destroy(spr_read(live->profile.file, copy_record, writer, &(enum spr_ending){0}));
    if (!live->profile.finished)
        SPR_WRITE(writer, SPR_END, end, live->profile.duration_ns);
    return spr_writer_finish(writer);
}
