/* Finds unwind information for the private copy of libgcc's unwinder in a shared library; the
 * linker sends its calls here. A libgcc that was built before gcc 12 or glibc 2.35 would take the
 * loader's lock, whatever glibc it runs on. */
#include <stddef.h>
#include <string.h>

#include "runtime/loader.h"

/* libgcc's struct dwarf_eh_bases */
struct bases {
    const void *text, *data, *function;
};

/* .eh_frame_hdr as linkers write it. The offsets count from its start. */
struct fde_table {
    uint8_t format[4];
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

const void *__real__Unwind_Find_FDE(const char *address, struct bases *bases);
const void *__wrap__Unwind_Find_FDE(const char *address, struct bases *bases);

/* How many of the functions start at or below the address. */
static size_t count_up_to(const struct fde_table *table, const char *address)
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

const void *__wrap__Unwind_Find_FDE(const char *address, struct bases *bases)
{
    /* Version 1, then the encodings: pcrel sdata4, udata4, and datarel sdata4. */
    static const uint8_t usual_format[] = {1, 0x1b, 0x03, 0x3b};
    struct loaded_module module;
    if (!loader_find_module(address, &module) || !module.eh_frame_hdr)
        return NULL;
    const struct fde_table *table = (const void *)module.eh_frame_hdr;
    if (memcmp(table->format, usual_format, sizeof usual_format) != 0)
        return __real__Unwind_Find_FDE(address, bases);
    size_t count = count_up_to(table, address);
    if (!count)
        return NULL;
    const char *function = (const char *)table + table->entries[count - 1].function;
    const struct fde *fde = (const void *)((const char *)table + table->entries[count - 1].fde);
    if ((const char *)&fde->function + fde->function != function || fde->size <= 0)
        return __real__Unwind_Find_FDE(address, bases);
    *bases = (struct bases){.function = function};
    return address < function + fde->size ? fde : NULL;
}
