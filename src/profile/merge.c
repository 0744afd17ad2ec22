#include <inttypes.h>

#include "base/numbers.h"
#include "profile/merge_state.h"

struct merger *merger_create(struct spr_writer *writer)
{
    struct merger *merger = ecalloc(1, sizeof *merger);
    merger->builder.writer = writer;
    merger->totals.has_all_states = true;
    return merger;
}

#define BUILD(type, member, ...) SPR_BUILD(&input->merger->builder, type, member, __VA_ARGS__)
#define TEXT(string) merged_string(input, string)

uint32_t merged_string(const struct merge_input *input, uint64_t string)
{
    uint32_t *id = &input->ids[SPR_STRING][string];
    if (!*id)
        *id = spr_write_string(input->merger->builder.writer, profile_text(input->profile, string));
    return *id;
}

static uint32_t merge_frame(const struct merge_input *input, struct frame frame)
{
    frame.module = input->ids[SPR_MODULE][frame.module];
    frame.site = input->ids[SPR_SITE][frame.site];
    return spr_build_frame(&input->merger->builder, frame, NULL);
}

/* Sets the output's id for each `record` of a table but the blank. */
#define MAP_IDS(type, table, ...)                                                                  \
    ids[type] = ecalloc(profile->table.count, sizeof **ids);                                       \
    for (size_t id = 1; id < profile->table.count; id++) {                                         \
        const __auto_type record = &profile->table.items[id];                                      \
        ids[type][id] = __VA_ARGS__;                                                               \
    }

/* Merged processes and threads are numbered from 1, in place of their pids and tids. A stand-in
 * thread keeps its 0, and so does the process of the idle CPUs. */
static uint32_t merge_process(const struct merge_input *input, const struct spr_process *process)
{
    const uint64_t key[] = {TEXT(process->name), process->rank, !process->pid};
    bool added;
    uint32_t id = intern(&input->merger->process_keys, key, sizeof key, &added);
    if (added)
        SPR_WRITE(input->merger->builder.writer, SPR_PROCESS, process, .pid = process->pid ? id : 0,
                  .name = key[0], .command = TEXT(process->command), .rank = process->rank,
                  .host = TEXT(process->host ? process->host : input->profile->run.host));
    return id;
}

static uint32_t merge_thread(const struct merge_input *input, const struct spr_thread *thread)
{
    const uint64_t key[] = {input->ids[SPR_PROCESS][thread->process], TEXT(thread->name),
                            !thread->tid};
    bool added;
    uint32_t id = intern(&input->merger->thread_keys, key, sizeof key, &added);
    if (added)
        SPR_WRITE(input->merger->builder.writer, SPR_THREAD, thread, .process = key[0],
                  .tid = thread->tid ? id : 0, .name = key[1]);
    return id;
}

static void map_ids(struct merge_input *input)
{
    const struct profile *profile = input->profile;
    uint32_t **ids = input->ids;
    ids[SPR_STRING] = ecalloc(profile->strings.count, sizeof **ids);
    MAP_IDS(
        SPR_MODULE, modules,
        BUILD(SPR_MODULE, module, .path = TEXT(record->path), .build_id = TEXT(record->build_id)))
    MAP_IDS(SPR_FUNCTION, functions,
            BUILD(SPR_FUNCTION, function, .module = ids[SPR_MODULE][record->module],
                  .name = TEXT(record->name), .full_name = TEXT(record->full_name),
                  .file = TEXT(record->file), .line = record->line, .flags = record->flags))
    MAP_IDS(SPR_SITE, sites,
            BUILD(SPR_SITE, site, .inlined_at = ids[SPR_SITE][record->inlined_at],
                  .function = ids[SPR_FUNCTION][record->function], .file = TEXT(record->file),
                  .line = record->line, .column = record->column))
    MAP_IDS(SPR_FRAME, frames, merge_frame(input, *record))
    MAP_IDS(SPR_STACK, stacks,
            spr_build_stack(&input->merger->builder, ids[SPR_STACK][record->caller],
                            ids[SPR_FRAME][record->frame]))
    MAP_IDS(SPR_PROCESS, processes, merge_process(input, record))
    MAP_IDS(SPR_THREAD, threads, merge_thread(input, record))
    MAP_IDS(SPR_LABEL, labels,
            BUILD(SPR_LABEL, label, .phase = record->phase, .category = record->category,
                  .name = TEXT(record->name)))
}

static void add_samples(const struct merge_input *input)
{
    struct merger *merger = input->merger;
    vec_each(sample, &input->profile->samples) {
        struct spr_sample key = {
            .thread = input->ids[SPR_THREAD][sample->thread],
            .stack = input->ids[SPR_STACK][sample->stack],
            .state = value_kinds[sample->kind].state,
            .syscall = TEXT(sample_syscall(input->profile, sample)),
            .flags = sample_flags(sample),
            .kernel_stack = input->ids[SPR_STACK][sample_kernel_stack(input->profile, sample)]};
        uint32_t number = intern(&merger->sample_keys, &key, sizeof key, NULL);
        struct spr_sample *sum = number > merger->samples.count
                                     ? vec_push(&merger->samples, key)
                                     : &merger->samples.items[number - 1];
        sum->weight_ns += sample->value;
        sum->count += sample->count;
    }
}

static void add_calls(const struct merge_input *input)
{
    struct merger *merger = input->merger;
    const struct profile *profile = input->profile;
    vec_each(calls, &profile->calls) {
        struct spr_calls key = {input->ids[SPR_THREAD][calls->thread],
                                input->ids[SPR_STACK][calls->stack]};
        uint32_t number = intern(&merger->call_keys, &key, sizeof key, NULL);
        struct spr_calls *sum = number > merger->calls.count ? vec_push(&merger->calls, key)
                                                             : &merger->calls.items[number - 1];
        sum->count += calls->count;
        sum->total_ns += calls->total_ns;
        sum->self_ns += calls->self_ns;
        if (calls->shortest && (!sum->shortest || calls->shortest < sum->shortest))
            sum->shortest = calls->shortest;
        sum->longest_ns = max_u64(sum->longest_ns, calls->longest_ns);
    }
    vec_each(entry, &profile->untraced)
        BUILD(SPR_UNTRACED, untraced, .module = TEXT(entry->module), .name = TEXT(entry->name),
              .reason = TEXT(entry->reason));
    if (profile->is_traced)
        spr_write(merger->builder.writer,
                  &(struct spr_record){SPR_TRACING, .tracing = profile->tracing});
}

static void add_facts(const struct merge_input *input)
{
    struct merger *merger = input->merger;
    const struct profile *profile = input->profile;
    vec_each(source, &profile->sources)
        BUILD(SPR_SOURCE, source, .file = TEXT(source->file), .size = source->size,
              .checksum = source->checksum, .is_newer = source->is_newer);
    vec_each(note, &profile->notes)
        spr_write_note(merger->builder.writer, input->ids[SPR_MODULE][note->module], "%s",
                       profile_text(profile, note->text));
    vec_each(setting, &profile->settings)
        if (!merger->file_count)
            SPR_WRITE(merger->builder.writer, SPR_SETTING, setting, TEXT(setting->key),
                      TEXT(setting->value));
    uint64_t engine = TEXT(profile->run.engine);
    if (!merger->file_count)
        merger->run = (struct spr_run){.unix_time_ns = profile->run.unix_time_ns,
                                       .pid = profile->run.pid ? 1 : 0,
                                       .command = TEXT(profile->run.command),
                                       .engine = engine};
    merger->unit =
        profile->unit.is_time ? 0 : spr_write_string(merger->builder.writer, profile->unit.name);
    if (engine != merger->run.engine)
        merger->run.engine = spr_write_string(merger->builder.writer, "mixed");
    /* The mean period keeps the sum of the files' counts of periods. */
    merger->period_sum_ns +=
        (double)profile->run.period_ns * (double)max_u64(profile->running_count, 1);
    merger->sample_count += max_u64(profile->running_count, 1);
    merger->totals.discarded += profile->totals.discarded;
    merger->totals.lost += profile->totals.lost;
    merger->totals.program_cpu_ns += profile->totals.program_cpu_ns;
    merger->totals.covered_cpu_ns += profile->totals.covered_cpu_ns;
    merger->totals.profiler_cpu_ns += profile->totals.profiler_cpu_ns;
    merger->totals.single_thread |= profile->totals.single_thread;
    if (!profile->totals.has_all_states)
        merger->totals.has_all_states = false;
    merger->event_totals.lost += profile->event_totals.lost;
    merger->event_totals.waits += profile->event_totals.waits;
    merger->event_totals.wait_ns += profile->event_totals.wait_ns;
    merger->event_totals.allocations += profile->event_totals.allocations;
    merger->event_totals.allocated_bytes += profile->event_totals.allocated_bytes;
    merger->unfinished_count += !profile->finished || profile->ending != SPR_READ_WHOLE;
    merger->file_count += max_u64(profile->run.merged, 1);
    merger->duration_ns += profile->duration_ns;
}

void merger_add(struct merger *merger, const struct profile *profile)
{
    struct merge_input input = {merger, profile};
    map_ids(&input);
    add_samples(&input);
    add_calls(&input);
    merge_events(&input);
    merge_locks(&input);
    merge_wakes(&input);
    add_facts(&input);
    for (size_t type = 0; type < SPR_TYPE_COUNT; type++)
        free(input.ids[type]);
}

static int compare_samples(const void *left, const void *right)
{
    const struct spr_sample *a = left;
    const struct spr_sample *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->stack, b->stack);
}

/* Sums have no times, so each thread's lie end to end. */
static void write_samples(struct merger *merger)
{
    vec_sort(&merger->samples, compare_samples);
    struct spr_sample piece = {0};
    vec_each(sum, &merger->samples) {
        uint64_t start_ns = sum->thread == piece.thread ? piece.time_ns : 0;
        piece = *sum;
        piece.time_ns = start_ns;
        for (uint64_t left_ns = sum->weight_ns; left_ns; left_ns -= piece.weight_ns) {
            piece.weight_ns = min_u64(left_ns, SPR_MAX_WEIGHT_NS);
            piece.time_ns += piece.weight_ns;
            spr_write(merger->builder.writer, &(struct spr_record){SPR_SAMPLE, .sample = piece});
            piece.count = 0;
        }
    }
}

void merger_finish(struct merger *merger)
{
    struct spr_writer *writer = merger->builder.writer;
    merger->run.period_ns =
        (uint64_t)(merger->period_sum_ns / (double)max_u64(merger->sample_count, 1) + 0.5);
    merger->run.writer = spr_write_string(writer, "sprof " SPROF_VERSION);
    merger->run.merged = merger->file_count;
    spr_write(writer, &(struct spr_record){SPR_RUN, .run = merger->run});
    if (merger->unit)
        SPR_WRITE(writer, SPR_UNIT, unit, .name = merger->unit);
    write_samples(merger);
    merge_locks_finish(merger);
    merge_wakes_finish(merger);
    vec_each(calls, &merger->calls)
        spr_write(writer, &(struct spr_record){SPR_CALLS, .calls = *calls});
    if (merger->unfinished_count)
        spr_write_note(
            writer, 0,
            "%" PRIu64
            " of the merged files were cut short or damaged, and count as far as they go",
            merger->unfinished_count);
    spr_write(writer, &(struct spr_record){SPR_TOTALS, .totals = merger->totals});
    spr_write(writer, &(struct spr_record){SPR_EVENT_TOTALS, .event_totals = merger->event_totals});
    SPR_WRITE(writer, SPR_END, end, merger->duration_ns);
    spr_builder_deinit(&merger->builder);
    intern_deinit(&merger->process_keys);
    intern_deinit(&merger->thread_keys);
    intern_deinit(&merger->sample_keys);
    intern_deinit(&merger->call_keys);
    vec_deinit(&merger->samples);
    vec_deinit(&merger->calls);
    free(merger);
}
