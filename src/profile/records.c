#include "base/numbers.h"
#include "base/text.h"
#include "chrome/categories.h"
#include "profile/loading.h"

static bool add_stack(struct profile *profile, const struct spr_stack *record)
{
    const struct stack *caller = &profile->stacks.items[record->caller];
    const struct frame *frame = &profile->frames.items[record->frame];
    bool truncated =
        caller->truncated || (frame->kind == FRAME_MARKER && frame->address == SPR_FRAME_TRUNCATED);
    bool is_interpreted = frame->kind == FRAME_INTERPRETED;
    if (caller->depth == SPR_MAX_STACK_DEPTH)
        return false;
    vec_push(&profile->stacks,
             (struct stack){.caller = (uint32_t)record->caller,
                            .frame = (uint32_t)record->frame,
                            .depth = (uint16_t)(caller->depth + 1),
                            .truncated = truncated,
                            .is_interpreted = caller->is_interpreted || is_interpreted,
                            .lacks_interpreted =
                                caller->lacks_interpreted || (is_interpreted && !frame->address)});
    profile->has_interpreted_frames |= is_interpreted && frame->address;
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

static bool add_run(struct profile *profile, const struct spr_run *record)
{
    if (profile->run.period_ns || !record->period_ns || record->period_ns > SPR_MAX_WEIGHT_NS)
        return false;
    profile->run = *record;
    return true;
}

static bool add_unit(struct profile *profile, const struct spr_unit *record)
{
    const char *name = profile_text(profile, record->name);
    if (profile->run.period_ns != 1 || profile->sample_record_count || !profile->unit.is_time ||
        !*name)
        return false;
    profile->unit = counter_unit(name);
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
    if (label.phase > SPROF_PHASE_DUMP && label.phase != SPR_PHASE_CALL &&
        label.phase != SPR_PHASE_HEAP_SAMPLE)
        label.phase = SPROF_PHASE_END;
    label.category = label.category < CATEGORY_COUNT ? label.category : SPROF_CAT_FUNCTION;
    return label;
}

static void add_label(struct profile *profile, struct spr_label label)
{
    vec_push(&profile->labels, label);
    profile->has_heap |= label.phase == SPR_PHASE_HEAP_SAMPLE ||
                         (label.phase == SPROF_PHASE_CREATE && label.category == SPROF_CAT_MEMORY);
}

static struct frame typed_frame(const struct profile *profile, const struct spr_frame *record)
{
    const char *path = profile_text(profile, profile->modules.items[record->module].path);
    struct frame frame = {
        .kind = FRAME_MARKER, .module = (uint32_t)record->module, .address = record->address};
    if (module_is_kernel(path))
        frame.kind = FRAME_KERNEL;
    else if (text_equal(path, PYTHON_MODULE_PATH))
        frame.kind = FRAME_INTERPRETED;
    else if (record->module)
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
        APPEND(SPR_THREAD, threads, record->thread);
        APPEND(SPR_NOTE, notes, record->note);
        APPEND(SPR_COUNTER, counters, record->counter);
        APPEND(SPR_MARKER, markers, record->marker);
        APPEND(SPR_GAP, gaps, record->gap);
        APPEND(SPR_TRACK, tracks, record->track);
        APPEND(SPR_GIVEN_NAME, given_names, record->given_name);
        APPEND(SPR_CALLS, calls, record->calls);
        APPEND(SPR_UNTRACED, untraced, record->untraced);
        APPEND(SPR_SOURCE, sources, record->source);
    case SPR_LABEL:
        add_label(profile, known_label(record->label));
        break;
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

static void add_tracing(struct profile *profile, const struct spr_tracing *record)
{
    profile->is_traced = true;
    profile->tracing.calls += record->calls;
    profile->tracing.overhead_ns += record->overhead_ns;
    profile->tracing.untimed += record->untimed;
    profile->tracing.lost += record->lost;
}

bool profile_add_record(void *context, const struct spr_record *record)
{
    struct profile *profile = context;
    switch (record->type) {
    case SPR_RUN:
        return add_run(profile, &record->run);
    case SPR_UNIT:
        return add_unit(profile, &record->unit);
    case SPR_PROCESS:
        vec_push(&profile->processes, record->process);
        profile->has_idle_cpus |= !record->process.pid;
        return true;
    case SPR_ENGINE:
        profile->run.engine = record->engine.name;
        return true;
    case SPR_STACK:
        return add_stack(profile, &record->stack);
    case SPR_SITE:
        return add_site(profile, &record->site);
    case SPR_SAMPLE:
        return profile_add_sample(profile, &record->sample);
    case SPR_FRAME_SITE:
        profile->frames.items[record->frame_site.frame].site = (uint32_t)record->frame_site.site;
        return true;
    case SPR_SITE_CHANGE:
        site_changes_add(&profile->site_changes, &record->site_change);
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
        add_tracing(profile, &record->tracing);
        return true;
    case SPR_LOCK:
    case SPR_LOCK_NAME:
    case SPR_HOLD:
    case SPR_LOCK_WAIT:
    case SPR_DEADLOCK:
        return lock_records_add(profile, record);
    case SPR_WAKE:
        return wake_records_add(profile, &record->wake);
    case SPR_END:
        profile->duration_ns = max_u64(profile->duration_ns, record->end.time_ns);
        profile->finished = true;
        return true;
    default:
        add_plain(profile, record);
        return true;
    }
}
