#include "base/intern.h"
#include "base/numbers.h"
#include "profile/loading.h"

enum {
    MAX_SAMPLE_COUNT = (1 << 30) - 1,
    BATCH_SAMPLES = 128,
};

static uint64_t sum_key(const struct profile_sample *sample)
{
    uint64_t state =
        map_pair(sample->kernel_part, sample_flags(sample) * VALUE_KIND_COUNT + sample->kind);
    return map_pair(sample->thread, sample->stack) ^ state * 0x9e3779b97f4a7c15U;
}

/* NULL if there is none yet. */
static struct profile_sample *find_sum(const struct profile *profile, uint64_t key)
{
    size_t number = map_get(&profile->sum_at, key).number;
    return number ? &profile->samples.items[number - 1] : NULL;
}

/* Adds a sample to the earlier one that is like it, if there is one with room. Gives that sum. */
static struct profile_sample *add_to_sums(struct profile *profile,
                                          const struct profile_sample *sample)
{
    uint64_t key = sum_key(sample);
    struct profile_sample *sum = find_sum(profile, key);
    if (!sum || sum->thread != sample->thread || sum->stack != sample->stack ||
        sum->count + sample->count > MAX_SAMPLE_COUNT || sum->value > INT64_MAX / 2) {
        map_put_number(&profile->sum_at, key, profile->samples.count + 1);
        return vec_push(&profile->samples, *sample);
    }
    sum->count += sample->count;
    sum->value += sample->value;
    sum->time_ns = max_u64(sample->time_ns, sample_span_ns(profile, sum));
    return sum;
}

/* Each sample would miss the cache twice in a row. A batch lets those misses overlap. */
void profile_settle_samples(struct profile *profile)
{
    vec_each(sample, &profile->unsummed)
        map_prefetch(&profile->sum_at, sum_key(sample));
    vec_each(sample, &profile->unsummed)
        __builtin_prefetch(find_sum(profile, sum_key(sample)));
    vec_each(sample, &profile->unsummed) {
        const struct profile_sample *sum = add_to_sums(profile, sample);
        struct logged_sample logged = {.id = (uint32_t)(sum - profile->samples.items),
                                       .time_ns = sample->time_ns,
                                       .value = sample->value};
        if (profile->sums == SUM_SAMPLES)
            sample_log_add(&profile->sample_log, logged);
    }
    profile->unsummed.count = 0;
}

void profile_store_sample(struct profile *profile, const struct profile_sample *sample)
{
    if (!profile->sums) {
        vec_push(&profile->samples, *sample);
        return;
    }
    vec_push(&profile->unsummed, *sample);
    if (profile->unsummed.count == BATCH_SAMPLES)
        profile_settle_samples(profile);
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

bool profile_find_kernel_part(struct profile *profile, struct kernel_part part, uint32_t *id)
{
    uint64_t key = map_pair(part.syscall, part.stack);
    *id = key ? intern_u64(&profile->kernel_part_ids, key) : 0;
    if (*id == profile->kernel_parts.count) {
        vec_push(&profile->kernel_parts, part);
        profile->has_kernel_stacks |= part.stack != 0;
    }
    return *id <= MAX_KERNEL_PART;
}

static bool is_understood(const struct profile *profile, const struct spr_sample *record)
{
    enum value_kind kind = kind_of(record);
    return kind != VALUE_KIND_COUNT && (profile->unit.is_time || kind_is_running(kind));
}

static struct profile_sample sample_of(const struct profile *profile,
                                       const struct spr_sample *record, uint32_t part_id)
{
    enum value_kind kind = kind_of(record);
    struct profile_sample sample = {
        .time_ns = record->time_ns,
        .value = record->weight_ns ? record->weight_ns : profile->run.period_ns,
        .thread = (uint32_t)record->thread,
        .stack = (uint32_t)record->stack,
        .count = (uint32_t)min_u64(max_u64(record->count, 1), MAX_SAMPLE_COUNT),
        .kernel_part = part_id & MAX_KERNEL_PART,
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
    return sample;
}

bool profile_add_sample(struct profile *profile, const struct spr_sample *record)
{
    struct kernel_part part = {.syscall = (uint32_t)record->syscall,
                               .stack = (uint32_t)record->kernel_stack};
    uint32_t part_id;
    if (!profile_is_ready(profile) || record->weight_ns > SPR_MAX_WEIGHT_NS ||
        !profile_find_kernel_part(profile, part, &part_id))
        return false;
    if (!profile->run.merged)
        profile->duration_ns = max_u64(profile->duration_ns, record->time_ns);
    profile->sample_record_count++;
    if (!is_understood(profile, record))
        return true;
    struct profile_sample sample = sample_of(profile, record, part_id);
    if (kind_is_running(sample.kind) && !sample.unsampled) {
        profile->running_count += sample.count;
        profile->running_sum += sample.value;
    }
    profile_store_sample(profile, &sample);
    return true;
}

char *profile_state_name(const struct profile *profile, const struct profile_sample *sample)
{
    if (sample->kind == VALUE_USER)
        return NULL;
    const char *state = measure_of(sample->kind)->name;
    const char *cause =
        sample->in_fault ? "page fault" : profile_text(profile, sample_syscall(profile, sample));
    if (!*cause || sample->kind == VALUE_RUNNABLE)
        return easprintf("[%s]", state);
    return easprintf("[%s: %s]", state, cause);
}
