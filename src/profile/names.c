/* Names that no single record gives. */
#include <inttypes.h>

#include "base/numbers.h"
#include "base/text.h"
#include "profile/loading.h"

static char *fallback_name(const struct profile *profile, const struct frame *frame)
{
    static const char *const pseudo_names[SPR_PSEUDO_FRAME_COUNT] = {
        [SPR_FRAME_UNKNOWN] = "[unknown]",
        [SPR_FRAME_TRUNCATED] = "[truncated]",
        [SPR_FRAME_EXEC] = "[exec]",
        [SPR_FRAME_KERNEL] = "[kernel]",
        [SPR_FRAME_NOT_SAMPLED] = "[not sampled]",
        [SPR_FRAME_SHORT_THREADS] = "[not sampled: short threads]",
        [SPR_FRAME_SHORT_CHILDREN] = "[not sampled: short children]",
        [SPR_FRAME_EXIT] = "[exit]",
        [SPR_FRAME_IDLE] = "[idle]",
    };
    if (frame->kind == FRAME_MARKER)
        return estrdup(pseudo_names[frame->address < SPR_PSEUDO_FRAME_COUNT ? frame->address : 0]);
    const char *path = profile_text(profile, profile->modules.items[frame->module].path);
    return easprintf("%.255s+0x%" PRIx64, path_name(path), frame->address);
}

static void name_nameless_frames(struct profile *profile)
{
    for (size_t id = 1; id < profile->frames.count; id++) {
        struct frame *frame = &profile->frames.items[id];
        if (frame->site)
            continue;
        AUTO_FREE char *name = fallback_name(profile, frame);
        vec_push(&profile->strings, text_valid_utf8(name, strlen(name)));
        vec_push(&profile->functions, (struct spr_function){.module = frame->module,
                                                            .name = profile->strings.count - 1});
        vec_push(&profile->sites,
                 (struct site){.function = (uint32_t)profile->functions.count - 1, .depth = 1});
        frame->site = (uint32_t)profile->sites.count - 1;
        profile->stand_in_count++;
    }
}

/* The file's next records will have their ids. */
void profile_drop_stand_ins(struct profile *profile)
{
    profile->functions.count -= profile->stand_in_count;
    profile->sites.count -= profile->stand_in_count;
    for (; profile->stand_in_count; profile->stand_in_count--)
        free(profile->strings.items[--profile->strings.count]);
    vec_each(frame, &profile->frames)
        frame->site = frame->site < profile->sites.count ? frame->site : 0;
}

/* The names that a program gave go before the kernel's. */
static void apply_given_names(struct profile *profile)
{
    struct map names = {0};
    vec_each(given, &profile->given_names)
        if (given->name)
            map_put_number(&names, map_pair((uint32_t)given->pid, (uint32_t)given->tid),
                           given->name);
    vec_each(process, &profile->processes)
        process->name =
            map_get(&names, map_pair((uint32_t)process->pid, 0)).number ?: process->name;
    vec_each(thread, &profile->threads) {
        uint32_t pid = (uint32_t)profile->processes.items[thread->process].pid;
        uint64_t given = map_get(&names, map_pair(pid, (uint32_t)thread->tid)).number;
        if (given && thread->tid)
            thread->name = given;
    }
    map_deinit(&names);
}

/* A launcher, and the script around it, may have a rank from an outer launcher. */
static void drop_outer_ranks(struct profile *profile)
{
    uint64_t lowest = UINT64_MAX;
    vec_each(process, &profile->processes)
        if (process->rank)
            lowest = min_u64(lowest, process->rank_level);
    vec_each(process, &profile->processes)
        if (process->rank_level > lowest)
            process->rank = 0;
}

void profile_settle_names(struct profile *profile)
{
    name_nameless_frames(profile);
    apply_given_names(profile);
    drop_outer_ranks(profile);
}
