#pragma once

#include <cjson/cJSON.h>

#include "base/memory.h"

static inline void *json_allocate(size_t size)
{
    return ereallocarray(NULL, size, 1);
}

/* cJSON would leave out in silence whatever it has no memory for. */
static inline void json_check_allocations(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){.malloc_fn = json_allocate, .free_fn = free});
}

/* The text of `item`, to be freed. Deletes `item`. */
static inline char *json_text(cJSON *item)
{
    char *text = cJSON_PrintUnformatted(item);
    if (!text)
        out_of_memory();
    cJSON_Delete(item);
    return text;
}
