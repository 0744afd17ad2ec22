/* pprof's profile.proto, gzipped. */

#include "base/gzip.h"
#include "base/intern.h"
#include "export/export.h"
#include "spr/varint.h"

/* The fields that are used, by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_DEFAULT_TYPE = 14,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,
    LOCATION_LINE = 4,
};

typedef VEC(uint8_t) message;

struct pprof {
    const struct view *view;
    message profile;
    struct intern_table strings, mappings, functions, locations;
    uint32_t *node_locations;
};

static void put_varint(message *out, uint64_t value)
{
    vec_reserve(out, out->count + MAX_VARINT_SIZE);
    out->count += varint_put(out->items + out->count, value);
}

static void put_number(message *out, uint64_t field, uint64_t value)
{
    put_varint(out, field << 3);
    put_varint(out, value);
}

static void put_bytes(message *out, uint64_t field, const void *bytes, size_t size)
{
    put_varint(out, field << 3 | 2);
    put_varint(out, size);
    vec_append(out, bytes, size);
}

/* Takes `inner`. */
static void put_message(message *out, uint64_t field, message inner)
{
    put_bytes(out, field, inner.items, inner.count);
    vec_deinit(&inner);
}

/* A message of numbers, whose fields count from 1. */
#define NUMBERS(...) numbers((uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})))

static message numbers(const uint64_t *values, size_t count)
{
    message out = {0};
    for (size_t i = 0; i < count; i++)
        if (values[i])
            put_number(&out, i + 1, values[i]);
    return out;
}

static uint64_t string_of(struct pprof *pprof, const char *text)
{
    bool added;
    uint32_t number = intern(&pprof->strings, text, strlen(text), &added);
    if (added)
        put_bytes(&pprof->profile, PROFILE_STRING, text, strlen(text));
    return number - 1;
}

/* The flags say that it has its names, so that pprof does not look for the binary. */
static uint64_t mapping_of(struct pprof *pprof, const char *path)
{
    bool added;
    uint64_t id = intern(&pprof->mappings, path, strlen(path), &added);
    if (added)
        put_message(&pprof->profile, PROFILE_MAPPING,
                    NUMBERS(id, id << 32, (id + 1) << 32, 0, string_of(pprof, path), 0, true, true,
                            true, true));
    return id;
}

static uint64_t location_of(struct pprof *pprof, uint32_t node_id)
{
    if (pprof->node_locations[node_id])
        return pprof->node_locations[node_id];
    const struct node *node = &pprof->view->nodes.items[node_id];
    const struct function *function = view_function(pprof->view, node_id);
    const uint64_t names[] = {string_of(pprof, function->name),
                              string_of(pprof, node->file
                                                   ? profile_text(pprof->view->profile, node->file)
                                                   : function->file),
                              function->line};
    bool added;
    const uint64_t place[] = {intern(&pprof->functions, names, sizeof names, &added), node->line,
                              mapping_of(pprof, function->module)};
    if (added)
        put_message(&pprof->profile, PROFILE_FUNCTION,
                    NUMBERS(place[0], names[0], 0, names[1], names[2]));
    uint32_t id = intern(&pprof->locations, place, sizeof place, &added);
    if (added) {
        message location = NUMBERS(id, place[2], (place[2] << 32) + id);
        put_message(&location, LOCATION_LINE, NUMBERS(place[0], place[1]));
        put_message(&pprof->profile, PROFILE_LOCATION, location);
    }
    return pprof->node_locations[node_id] = id;
}

static void put_sum(struct pprof *pprof, const struct stack_sum *sum)
{
    const struct view *view = pprof->view;
    const struct profile *profile = view->profile;
    message locations = {0};
    for (uint32_t node = sum->node; node; node = view->nodes.items[node].parent)
        put_varint(&locations, location_of(pprof, node));
    message sample = {0};
    put_message(&sample, SAMPLE_LOCATIONS, locations);
    put_number(&sample, SAMPLE_VALUES, sum->count);
    put_number(&sample, SAMPLE_VALUES, sum->weight.cpu_ns);
    put_number(&sample, SAMPLE_VALUES, sum->weight.wait_ns);
    put_number(&sample, SAMPLE_VALUES, weight_of(sum->weight, STATE_ALL));
    const char *labels[][2] = {
        {"process", profile_text(profile, profile_process_of(profile, sum->thread)->name)},
        {"thread", profile_text(profile, profile->threads.items[sum->thread].name)}};
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        put_message(&sample, SAMPLE_LABEL,
                    NUMBERS(string_of(pprof, labels[i][0]), string_of(pprof, labels[i][1])));
    put_message(&pprof->profile, PROFILE_SAMPLE, sample);
}

void export_pprof(FILE *out, const struct view *view)
{
    static const char *const types[] = {
        [STATE_CPU] = "cpu", [STATE_WAIT] = "wait", [STATE_ALL] = "wall", [STATE_APART] = "cpu"};
    const struct profile *profile = view->profile;
    AUTO_FREE uint32_t *node_locations = ecalloc(view->nodes.count, sizeof *node_locations);
    struct pprof pprof = {view, .node_locations = node_locations};
    string_of(&pprof, "");
    uint64_t nanoseconds = string_of(&pprof, "nanoseconds");
    put_message(&pprof.profile, PROFILE_SAMPLE_TYPE,
                NUMBERS(string_of(&pprof, "samples"), string_of(&pprof, "count")));
    for (int state = STATE_CPU; state <= STATE_ALL; state++)
        put_message(&pprof.profile, PROFILE_SAMPLE_TYPE,
                    NUMBERS(string_of(&pprof, types[state]), nanoseconds));
    put_message(&pprof.profile, PROFILE_PERIOD_TYPE,
                NUMBERS(string_of(&pprof, "cpu"), nanoseconds));
    put_number(&pprof.profile, PROFILE_DEFAULT_TYPE, string_of(&pprof, types[view->filter->state]));
    put_number(&pprof.profile, PROFILE_PERIOD, profile->run.period_ns);
    put_number(&pprof.profile, PROFILE_TIME, profile->run.unix_time_ns);
    put_number(&pprof.profile, PROFILE_DURATION, profile->duration_ns);
    stack_sum_list sums = view_sum_stacks(view);
    vec_each(sum, &sums)
        put_sum(&pprof, sum);
    size_t size;
    AUTO_FREE uint8_t *packed = gzip_bytes(pprof.profile.items, pprof.profile.count, &size);
    fwrite(packed, 1, size, out);
    vec_deinit(&sums);
    vec_deinit(&pprof.profile);
    intern_deinit(&pprof.strings);
    intern_deinit(&pprof.mappings);
    intern_deinit(&pprof.functions);
    intern_deinit(&pprof.locations);
}
