#include "viewer/payload.h"

#include <resolv.h>

#include "base/gzip.h"
#include "base/json.h"

/* embed.sh makes this from the viewer's files. */
extern const char viewer_template[];

struct payload payload_create(const char *title, const struct value_unit *unit)
{
    struct payload payload = {.facts = cJSON_CreateObject()};
    payload.places = cJSON_AddObjectToObject(payload.facts, "columns");
    cJSON_AddStringToObject(payload.facts, "title", title);
    cJSON_AddStringToObject(payload.facts, "counter", unit->is_time ? "" : unit->name);
    cJSON_AddBoolToObject(payload.facts, "isBytes", unit->is_bytes);
    cJSON_AddBoolToObject(payload.facts, "isOfHeap", unit->is_of_heap);
    return payload;
}

void payload_add_column(struct payload *payload, const char *name, const void *items, size_t count,
                        size_t size)
{
    cJSON *place = cJSON_AddObjectToObject(payload->places, name);
    cJSON_AddNumberToObject(place, "offset", (double)payload->columns.count);
    cJSON_AddNumberToObject(place, "count", (double)count);
    vec_append(&payload->columns, items, count * size);
    vec_extend(&payload->columns, (payload->columns.count + 7) / 8 * 8);
}

cJSON *payload_add_entry(struct payload *payload, const char *array)
{
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddItemToArray(cJSON_GetObjectItem(payload->facts, array)
                             ?: cJSON_AddArrayToObject(payload->facts, array),
                         entry);
    return entry;
}

static const char *origin_of(const struct function *function)
{
    if (function_is_kernel(function))
        return "kernel";
    if (!*function->module)
        return "marker";
    if (function_is_interpreted(function))
        return "interpreted";
    return function_is_runtime(function) ? "runtime" : "own";
}

cJSON *payload_add_function(struct payload *payload, const struct function *function)
{
    cJSON *entry = payload_add_entry(payload, "functions");
    cJSON_AddStringToObject(entry, "name", function->name);
    cJSON_AddStringToObject(entry, "module", function->module);
    cJSON_AddStringToObject(entry, "file", function->file);
    cJSON_AddNumberToObject(entry, "line", function->line);
    cJSON_AddStringToObject(entry, "origin", origin_of(function));
    return entry;
}

void payload_add_measure(struct payload *payload, const struct profile *profile,
                         const struct measure *measure)
{
    cJSON *entry = payload_add_entry(payload, "measures");
    cJSON_AddStringToObject(entry, "key", measure->key);
    cJSON_AddStringToObject(entry, "name", profile_measure_name(profile, measure));
    cJSON *kinds = cJSON_AddArrayToObject(entry, "kinds");
    each_kind(kind, measure->kinds)
        cJSON_AddItemToArray(kinds, cJSON_CreateString(measure_of(kind)->key));
}

void series_add(struct series *series, uint32_t stack, uint64_t end_ns, uint64_t value,
                uint64_t span_ns)
{
    /* The step in time is then the gap before the sample's span, which is mostly small. */
    series->log.last.time_ns += span_ns;
    sample_log_add(&series->log, (struct logged_sample){stack, end_ns, value});
    series->count++;
}

void payload_add_series(struct payload *payload, struct series *series)
{
    cJSON *entry = payload_add_entry(payload, "series");
    cJSON_AddNumberToObject(entry, "thread", series->thread);
    cJSON_AddStringToObject(entry, "kind", measure_of(series->kind)->key);
    cJSON_AddBoolToObject(entry, "isInterval", value_kinds[series->kind].is_interval);
    cJSON_AddBoolToObject(entry, "isIdle", series->is_idle);
    cJSON_AddNumberToObject(entry, "count", (double)series->count);
    vec_push(&payload->samples, series->log);
}

/* Prints the page from `*rest` to a mark, and moves past that. */
static void print_up_to(FILE *out, const char **rest, const char *mark)
{
    const char *place = strstr(*rest, mark);
    fwrite(*rest, 1, (size_t)(place - *rest), out);
    *rest = place + strlen(mark);
}

/* In this form, no name can be taken for a part of the page. */
static void print_base64(FILE *out, const uint8_t *bytes, size_t size)
{
    char text[(1 << 16) + 1];
    const size_t piece = sizeof text / 4 * 3;
    for (size_t at = 0; at < size; at += piece) {
        int length = b64_ntop(bytes + at, min_u64(piece, size - at), text, sizeof text);
        fwrite(text, 1, (size_t)length, out);
    }
}

/* The data are the columns, the facts, and the size of the columns in 8 bytes; all gzipped. */
static void print_data(FILE *out, struct payload *payload)
{
    AUTO_FREE char *facts = json_text(payload->facts);
    double columns_size = (double)payload->columns.count;
    vec_append(&payload->columns, facts, strlen(facts));
    vec_append(&payload->columns, &columns_size, sizeof columns_size);
    size_t size;
    AUTO_FREE uint8_t *packed = gzip_bytes(payload->columns.items, payload->columns.count, &size);
    vec_deinit(&payload->columns);
    print_base64(out, packed, size);
}

/* Each series is a line. They seldom repeat themselves, so gzip would be slow and gain little. */
static void print_samples(FILE *out, struct payload *payload)
{
    vec_each(log, &payload->samples) {
        print_base64(out, log->bytes.items, log->bytes.count);
        fputc('\n', out);
        vec_deinit(&log->bytes);
    }
    vec_deinit(&payload->samples);
}

void payload_print(FILE *out, struct payload *payload)
{
    const char *rest = viewer_template;
    print_up_to(out, &rest, "@DATA@");
    print_data(out, payload);
    print_up_to(out, &rest, "@SAMPLES@");
    print_samples(out, payload);
    fputs(rest, out);
}
