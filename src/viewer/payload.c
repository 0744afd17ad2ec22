#include "viewer/payload.h"

#include <resolv.h>

#include "base/gzip.h"
#include "base/json.h"

/* embed.sh makes this from the viewer's files. The data goes in place of DATA_MARK. */
extern const char viewer_template[];
#define DATA_MARK "@DATA@"

struct payload payload_create(void)
{
    struct payload payload = {.facts = cJSON_CreateObject()};
    payload.places = cJSON_AddObjectToObject(payload.facts, "columns");
    return payload;
}

cJSON *payload_add_column(struct payload *payload, const void *items, size_t count, size_t size)
{
    cJSON *place = cJSON_CreateObject();
    cJSON_AddNumberToObject(place, "offset", (double)payload->columns.count);
    cJSON_AddNumberToObject(place, "count", (double)count);
    vec_append(&payload->columns, items, count * size);
    vec_extend(&payload->columns, (payload->columns.count + 7) / 8 * 8);
    return place;
}

cJSON *payload_add_entry(struct payload *payload, const char *array)
{
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddItemToArray(cJSON_GetObjectItem(payload->facts, array)
                             ?: cJSON_AddArrayToObject(payload->facts, array),
                         entry);
    return entry;
}

void payload_add_function(struct payload *payload, const struct function *function)
{
    cJSON *entry = payload_add_entry(payload, "functions");
    cJSON_AddStringToObject(entry, "name", function->name);
    cJSON_AddStringToObject(entry, "module", function->module);
    cJSON_AddStringToObject(entry, "file", function->file);
    cJSON_AddNumberToObject(entry, "line", function->line);
    cJSON_AddBoolToObject(entry, "isRuntime", function_is_runtime(function));
    cJSON_AddBoolToObject(entry, "isKernel", function_is_kernel(function));
}

/* The columns, the facts, and the size of the columns in 8 bytes; gzipped, and then in base 64. So
 * no name can be taken for a part of the page. */
void payload_print(FILE *out, struct payload *payload)
{
    AUTO_FREE char *facts = json_text(payload->facts);
    double columns_size = (double)payload->columns.count;
    vec_append(&payload->columns, facts, strlen(facts));
    vec_append(&payload->columns, &columns_size, sizeof columns_size);
    size_t size;
    AUTO_FREE uint8_t *packed = gzip_bytes(payload->columns.items, payload->columns.count, &size);
    vec_deinit(&payload->columns);
    AUTO_FREE char *text = ecalloc(size / 3 * 4 + 8, 1);
    b64_ntop(packed, size, text, size / 3 * 4 + 8);
    const char *mark = strstr(viewer_template, DATA_MARK);
    fwrite(viewer_template, 1, (size_t)(mark - viewer_template), out);
    fputs(text, out);
    fputs(mark + strlen(DATA_MARK), out);
}
