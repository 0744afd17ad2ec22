/* Searches a loaded module's .eh_frame_hdr. It calls nothing. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* As linkers write it. The offsets count from its start. */
struct fde_table {
    uint32_t format;
    int32_t eh_frame;
    uint32_t count;
    struct {
        int32_t function, fde;
    } entries[];
};

/* An FDE with addresses of four bytes, which all but the large code model have. */
struct fde {
    uint32_t length, cie;
    int32_t function; /* from this field */
    int32_t size;
};

enum fde_finding {
    FDE_FOUND,
    FDE_MISSING,
    FDE_NOT_UNDERSTOOD,
};

static inline const char *fde_function(const struct fde *fde)
{
    return (const char *)&fde->function + fde->function;
}

/* How many of the functions start at or below the address. */
static inline size_t fde_table_count_up_to(const struct fde_table *table, const char *address)
{
    size_t low = 0;
    for (size_t high = table->count; low < high;) {
        size_t middle = (low + high) / 2;
        if ((const char *)table + table->entries[middle].function <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline enum fde_finding fde_table_find(const struct fde_table *table, const char *address,
                                              const struct fde **fde)
{
    /* From the low byte: version 1, then the encodings pcrel sdata4, udata4 and datarel sdata4. */
    const uint32_t usual_format = 0x3b031b01;
    if (table->format != usual_format)
        return FDE_NOT_UNDERSTOOD;
    size_t count = fde_table_count_up_to(table, address);
    if (!count)
        return FDE_MISSING;
    const char *function = (const char *)table + table->entries[count - 1].function;
    *fde = (const void *)((const char *)table + table->entries[count - 1].fde);
    if (fde_function(*fde) != function || (*fde)->size <= 0)
        return FDE_NOT_UNDERSTOOD;
    return address < function + (*fde)->size ? FDE_FOUND : FDE_MISSING;
}
