#pragma once

#include <cjson/cJSON.h>
#include <stdlib.h>

/* The text of `item`, to be freed. Deletes `item`. */
static inline char *json_text(cJSON *item)
{
    char *text = cJSON_PrintUnformatted(item);
    if (!text)
        abort();
    cJSON_Delete(item);
    return text;
}
