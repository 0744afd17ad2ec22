#include "profile/profile.h"

#include <errno.h>

#include "base/text.h"
#include "profile/loading.h"

/* Events are read more than once, which a pipe does not allow. */
static struct error *make_seekable(FILE **file)
{
    if (ftell(*file) >= 0)
        return NULL;
    AUTO_FCLOSE FILE *pipe = *file;
    *file = tmpfile();
    char bytes[1 << 16];
    while (*file && !ferror(*file) && !feof(pipe) && !ferror(pipe))
        fwrite(bytes, 1, fread(bytes, 1, sizeof bytes, pipe), *file);
    if (!*file || ferror(*file) || fseek(*file, 0, SEEK_SET) != 0)
        return error_from_errno(errno, "it is a pipe, and no copy can be made in /tmp: %m");
    return NULL;
}

void profile_init(struct profile *profile, FILE *file, enum summing sums)
{
    *profile = (struct profile){.unit = time_unit, .file = file, .sums = sums};
    vec_push(&profile->strings, estrdup(""));
    vec_extend(&profile->modules, 1);
    vec_extend(&profile->frames, 1);
    vec_extend(&profile->stacks, 1);
    vec_extend(&profile->functions, 1);
    vec_extend(&profile->sites, 1);
    vec_extend(&profile->processes, 1);
    vec_extend(&profile->threads, 1);
    vec_extend(&profile->labels, 1);
    vec_extend(&profile->tracks, 1);
    vec_extend(&profile->kernel_parts, 1);
}

struct error *profile_read(struct profile *profile, FILE *file, enum summing sums)
{
    profile_init(profile, file, sums);
    TRY(make_seekable(&profile->file));
    return profile_read_on(profile);
}

static struct error *read_records(struct profile *profile)
{
    struct error *error =
        spr_read_on(&profile->reader, profile->file, profile_add_record, profile, &profile->ending);
    profile_settle_samples(profile);
    return error;
}

struct error *profile_read_on(struct profile *profile)
{
    if (profile->ending == SPR_READ_DAMAGED)
        return NULL;
    profile_drop_stand_ins(profile);
    site_changes_undo(profile);
    TRY(read_records(profile));
    /* Sums have lost the times that tell which site a sample had. */
    if (profile->sums && profile->site_changes.changes.count) {
        FILE *file = TAKE(profile->file);
        profile_deinit(profile);
        profile_init(profile, file, SUM_NOTHING);
        TRY(read_records(profile));
    }
    if (!profile_is_ready(profile))
        return error_create("it is %s before its first sample; copy or record it again",
                            profile->ending == SPR_READ_DAMAGED ? "damaged" : "cut off");
    site_changes_apply(profile);
    profile_settle_names(profile);
    return NULL;
}

void profile_deinit(struct profile *profile)
{
    vec_each(string, &profile->strings)
        free(*string);
    void *tables[] = {profile->strings.items,   profile->modules.items,     profile->frames.items,
                      profile->stacks.items,    profile->functions.items,   profile->sites.items,
                      profile->processes.items, profile->threads.items,     profile->labels.items,
                      profile->tracks.items,    profile->samples.items,     profile->settings.items,
                      profile->notes.items,     profile->counters.items,    profile->markers.items,
                      profile->gaps.items,      profile->given_names.items, profile->calls.items,
                      profile->untraced.items,  profile->sources.items};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        free(tables[i]);
    vec_deinit(&profile->kernel_parts);
    vec_deinit(&profile->kept_spans);
    vec_deinit(&profile->unsummed);
    vec_deinit(&profile->sample_log.bytes);
    map_deinit(&profile->kernel_part_ids);
    map_deinit(&profile->sum_at);
    lock_records_deinit(&profile->locks);
    wake_records_deinit(&profile->wakes);
    site_changes_deinit(&profile->site_changes);
    cleanup_fclose(&profile->file);
    *profile = (struct profile){0};
}

struct function profile_function(const struct profile *profile, uint64_t id)
{
    const struct spr_function *record = &profile->functions.items[id];
    struct function function = {
        .name = profile_text(profile, record->name),
        .module = profile_text(profile, profile->modules.items[record->module].path),
        .file = profile_text(profile, record->file),
        .line = (unsigned)record->line};
    /* Without its frames, an interpreter is the program. */
    function.is_interpreter =
        profile->has_interpreted_frames && function_looks_like_interpreter(&function);
    return function;
}

size_t profile_kernel_sites(const struct profile *profile, uint32_t stack,
                            uint32_t sites[MOST_KERNEL_FRAMES])
{
    size_t count = 0;
    for (; stack && count < MOST_KERNEL_FRAMES; stack = profile->stacks.items[stack].caller)
        sites[count++] = profile->frames.items[profile->stacks.items[stack].frame].site;
    return count;
}

char *profile_shortfall(const struct profile *profile)
{
    if (profile->finished && profile->ending == SPR_READ_WHOLE)
        return NULL;
    static const char *const causes[] = {[SPR_READ_WHOLE] =
                                             "the recording was cut short or still runs",
                                         [SPR_READ_TORN] = "the file is cut off",
                                         [SPR_READ_DAMAGED] = "the file is damaged"};
    return easprintf("%s; this is its first %s", causes[profile->ending],
                     text_duration(profile->duration_ns).text);
}
