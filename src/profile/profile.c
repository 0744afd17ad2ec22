#include "profile/profile.h"

#include <errno.h>
#include <inttypes.h>

#include "base/numbers.h"
#include "base/text.h"
#include "chrome/categories.h"

enum {
    MAX_SAMPLE_COUNT = (1 << 30) - 1
};

static bool add_stack(struct profile *profile, const struct spr_stack *record)
{
    const struct stack *caller = &profile->stacks.items[record->caller];
    const struct frame *frame = &profile->frames.items[record->frame];
    bool truncated =
        caller->truncated || (frame->kind == FRAME_MARKER && frame->address == SPR_FRAME_TRUNCATED);
    if (caller->depth == SPR_MAX_STACK_DEPTH)
        return false;
    vec_push(&profile->stacks, (struct stack){.caller = (uint32_t)record->caller,
                                              .frame = (uint32_t)record->frame,
                                              .depth = (uint16_t)(caller->depth + 1),
                                              .truncated = truncated});
    return true;
}

static bool add_site(struct profile *profile, const struct spr_site *record)
{
    uint32_t depth = profile->sites.items[record->inlined_at].depth + 1;
    if (depth > SPR_MAX_INLINE_DEPTH)
        return false;
    vec_push(&profile->sites, (struct site){.inlined_at = (uint32_t)record->inlined_at,
                                            .function = (uint32_t)record->function,
                                            .file = (uint32_t)record->file,
                                            .line = (uint32_t)record->line,
                                            .column = (uint32_t)record->column,
                                            .depth = depth});
    return true;
}

/* Adds a sample to the earlier one that is like it, if there is one with room. */
static void add_to_sums(struct profile *profile, const struct profile_sample *sample)
{
    uint64_t state =
        map_pair(sample->syscall, sample_flags(sample) * VALUE_KIND_COUNT + sample->kind);
    uint64_t key = map_pair(sample->thread, sample->stack) ^ state * 0x9e3779b97f4a7c15U;
    size_t number = map_get(&profile->sum_at, key).number;
    struct profile_sample *sum = number ? &profile->samples.items[number - 1] : NULL;
    if (!sum || sum->thread != sample->thread || sum->stack != sample->stack ||
        sum->count + sample->count > MAX_SAMPLE_COUNT || sum->value > INT64_MAX / 2) {
        vec_push(&profile->samples, *sample);
        map_put_number(&profile->sum_at, key, profile->samples.count);
        return;
    }
    sum->count += sample->count;
    sum->value += sample->value;
    sum->time_ns = max_u64(sample->time_ns, sample_span_ns(sum));
}

/* VALUE_KIND_COUNT for a state that only a later writer knows. */
static enum value_kind kind_of(const struct spr_sample *record)
{
    if (record->state == SPR_RUNNING)
        return record->flags & SPR_IN_KERNEL ? VALUE_KERNEL : VALUE_USER;
    enum value_kind kind = 0;
    while (kind < VALUE_KIND_COUNT && value_kinds[kind].state != record->state)
        kind++;
    return kind;
}

static bool add_sample(struct profile *profile, const struct spr_sample *record)
{
    if (!profile->run.period_ns || record->weight_ns > SPR_MAX_WEIGHT_NS ||
        record->syscall >> SAMPLE_SYSCALL_BITS)
        return false;
    if (!profile->run.merged)
        profile->duration_ns = max_u64(profile->duration_ns, record->time_ns);
    enum value_kind kind = kind_of(record);
    if (kind == VALUE_KIND_COUNT)
        return true;
    struct profile_sample sample = {
        .time_ns = record->time_ns,
        .value = record->weight_ns ? record->weight_ns : profile->run.period_ns,
        .thread = (uint32_t)record->thread,
        .stack = (uint32_t)record->stack,
        .count = (uint32_t)min_u64(max_u64(record->count, 1), MAX_SAMPLE_COUNT),
        .syscall = record->syscall & ((1U << SAMPLE_SYSCALL_BITS) - 1),
        .kind = kind & ((1U << SAMPLE_KIND_BITS) - 1),
        .idle = record->flags & SPR_IDLE,
        .in_fault = kind == VALUE_KERNEL && record->flags & SPR_IN_FAULT,
        .unsampled = kind_is_running(kind) && record->flags & SPR_UNSAMPLED,
    };
    if (sample.unsampled)
        sample.count = 0;
    /* No interval begins before the recording. */
    if (value_kinds[kind].is_interval)
        sample.value = min_u64(sample.value, sample.time_ns);
    if (kind_is_running(kind))
        profile->running_count += sample.count;
    if (profile->sums)
        add_to_sums(profile, &sample);
    else
        vec_push(&profile->samples, sample);
    return true;
}

static bool add_run(struct profile *profile, const struct spr_run *record)
{
    if (profile->run.period_ns || !record->period_ns || record->period_ns > SPR_MAX_WEIGHT_NS)
        return false;
    profile->run = *record;
    return true;
}

static bool add_event_run(struct profile *profile, const struct spr_record *record)
{
    uint64_t time_ns = record->events.time_ns;
    struct cursor cursor = {.at = record->bytes,
                            .end = (const uint8_t *)record->bytes + record->size};
    for (struct spr_event event; cursor.at < cursor.end; time_ns += event.time_step_ns)
        if (time_ns > INT64_MAX || !spr_get_event(&cursor, &event) ||
            !profile_knows_event(profile, &event))
            return false;
    profile->duration_ns = max_u64(profile->duration_ns, min_u64(time_ns, INT64_MAX));
    profile->event_run_count++;
    return true;
}

/* A later writer may know more phases, which are skipped, and more categories. */
static struct spr_label known_label(struct spr_label label)
{
    if (label.phase > SPROF_PHASE_DUMP && label.phase != SPR_PHASE_CALL)
        label.phase = SPROF_PHASE_END;
    label.category = label.category < CATEGORY_COUNT ? label.category : SPROF_CAT_FUNCTION;
    return label;
}

static struct frame typed_frame(const struct profile *profile, const struct spr_frame *record)
{
    const char *path = profile_text(profile, profile->modules.items[record->module].path);
    struct frame frame = {
        .kind = FRAME_MARKER, .module = (uint32_t)record->module, .address = record->address};
    if (record->module)
        frame.kind = text_equal(path, JIT_MODULE_PATH) ? FRAME_JIT : FRAME_NATIVE;
    return frame;
}

/* Records that need no more checks than the reader has made. */
static void add_plain(struct profile *profile, const struct spr_record *record)
{
#define APPEND(type, table, ...)                                                                   \
    case type:                                                                                     \
        vec_push(&profile->table, __VA_ARGS__);                                                    \
        break
    switch (record->type) {
        APPEND(SPR_STRING, strings, text_valid_utf8(record->bytes, record->size));
        APPEND(SPR_SETTING, settings, record->setting);
        APPEND(SPR_MODULE, modules, record->module);
        APPEND(SPR_FRAME, frames, typed_frame(profile, &record->frame));
        APPEND(SPR_FUNCTION, functions, record->function);
        APPEND(SPR_PROCESS, processes, record->process);
        APPEND(SPR_THREAD, threads, record->thread);
        APPEND(SPR_NOTE, notes, record->note);
        APPEND(SPR_COUNTER, counters, record->counter);
        APPEND(SPR_MARKER, markers, record->marker);
        APPEND(SPR_GAP, gaps, record->gap);
        APPEND(SPR_LABEL, labels, known_label(record->label));
        APPEND(SPR_TRACK, tracks, record->track);
        APPEND(SPR_GIVEN_NAME, given_names, record->given_name);
        APPEND(SPR_CALLS, calls, record->calls);
        APPEND(SPR_UNTRACED, untraced, record->untraced);
        APPEND(SPR_SOURCE, sources, record->source);
    default:
        break;
    }
#undef APPEND
}

static void add_late_command(struct profile *profile, const struct spr_late_command *record)
{
    struct spr_process *process = &profile->processes.items[record->process];
    process->command = record->command;
    process->rank = record->rank;
    process->rank_level = record->rank_level;
}

static bool add_record(void *context, const struct spr_record *record)
{
    struct profile *profile = context;
    switch (record->type) {
    case SPR_RUN:
        return add_run(profile, &record->run);
    case SPR_STACK:
        return add_stack(profile, &record->stack);
    case SPR_SITE:
        return add_site(profile, &record->site);
    case SPR_SAMPLE:
        return add_sample(profile, &record->sample);
    case SPR_FRAME_SITE:
        profile->frames.items[record->frame_site.frame].site = (uint32_t)record->frame_site.site;
        return true;
    case SPR_THREAD_NAME:
        profile->threads.items[record->thread_name.thread].name = record->thread_name.name;
        return true;
    case SPR_LATE_COMMAND:
        add_late_command(profile, &record->late_command);
        return true;
    case SPR_TOTALS:
        profile->totals = record->totals;
        profile->duration_ns = max_u64(profile->duration_ns, record->totals.time_ns);
        return true;
    case SPR_EVENTS:
        return add_event_run(profile, record);
    case SPR_EVENT_TOTALS:
        profile->event_totals = record->event_totals;
        return true;
    case SPR_TRACING:
        profile->is_traced = true;
        profile->tracing.calls += record->tracing.calls;
        profile->tracing.overhead_ns += record->tracing.overhead_ns;
        profile->tracing.untimed += record->tracing.untimed;
        profile->tracing.lost += record->tracing.lost;
        return true;
    case SPR_LOCK:
    case SPR_LOCK_NAME:
    case SPR_HOLD:
    case SPR_LOCK_WAIT:
    case SPR_DEADLOCK:
        return lock_records_add(profile, record);
    case SPR_END:
        profile->duration_ns = max_u64(profile->duration_ns, record->end.time_ns);
        profile->finished = true;
        return true;
    default:
        add_plain(profile, record);
        return true;
    }
}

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
static void drop_stand_ins(struct profile *profile)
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

void profile_init(struct profile *profile, FILE *file, bool sums)
{
    *profile = (struct profile){.file = file, .sums = sums};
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
}

struct error *profile_read(struct profile *profile, FILE *file, bool sums)
{
    profile_init(profile, file, sums);
    TRY(make_seekable(&profile->file));
    return profile_read_on(profile);
}

struct error *profile_read_on(struct profile *profile)
{
    if (profile->ending == SPR_READ_DAMAGED)
        return NULL;
    drop_stand_ins(profile);
    TRY(spr_read_on(&profile->reader, profile->file, add_record, profile, &profile->ending));
    if (!profile->run.period_ns)
        return error_create("it is %s before its first sample; copy or record it again",
                            profile->ending == SPR_READ_DAMAGED ? "damaged" : "cut off");
    name_nameless_frames(profile);
    apply_given_names(profile);
    drop_outer_ranks(profile);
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
    map_deinit(&profile->sum_at);
    lock_records_deinit(&profile->locks);
    cleanup_fclose(&profile->file);
    *profile = (struct profile){0};
}

char *profile_state_name(const struct profile *profile, const struct profile_sample *sample)
{
    if (sample->kind == VALUE_USER)
        return NULL;
    const char *state = measure_of(sample->kind)->name;
    const char *cause = sample->in_fault ? "page fault" : profile_text(profile, sample->syscall);
    if (!*cause || sample->kind == VALUE_RUNNABLE)
        return easprintf("[%s]", state);
    return easprintf("[%s: %s]", state, cause);
}

struct function profile_function(const struct profile *profile, uint64_t id)
{
    const struct spr_function *record = &profile->functions.items[id];
    return (struct function){.name = profile_text(profile, record->name),
                             .module =
                                 profile_text(profile, profile->modules.items[record->module].path),
                             .file = profile_text(profile, record->file),
                             .line = (unsigned)record->line};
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
