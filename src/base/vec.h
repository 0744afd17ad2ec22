/* Growable arrays. A zeroed one is empty. Growing moves the items. */
#pragma once

#include <string.h>

#include "base/memory.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

static inline void *vec_grow_(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (items && wanted <= *capacity)
        return items;
    *capacity = wanted > 2 * *capacity ? wanted + 7 : 2 * *capacity;
    return ereallocarray(items, *capacity, item_size);
}

#define vec_reserve(vec, wanted)                                                                   \
    ((vec)->items = vec_grow_((vec)->items, &(vec)->capacity, (wanted), sizeof *(vec)->items))

/* Appends a value and gives its address. */
#define vec_push(vec, ...)                                                                         \
    ({                                                                                             \
        __typeof__(*(vec)->items) pushed_ = __VA_ARGS__;                                           \
        vec_reserve(vec, (vec)->count + 1);                                                        \
        (vec)->items[(vec)->count] = pushed_;                                                      \
        &(vec)->items[(vec)->count++];                                                             \
    })

#define vec_append(vec, source, added)                                                             \
    do {                                                                                           \
        size_t added_ = (added);                                                                   \
        vec_reserve(vec, (vec)->count + added_);                                                   \
        if (added_)                                                                                \
            memcpy((vec)->items + (vec)->count, (source), added_ * sizeof *(vec)->items);          \
        (vec)->count += added_;                                                                    \
    } while (0)

/* Adds zeroed items until there are at least `wanted`. */
#define vec_extend(vec, wanted)                                                                    \
    do {                                                                                           \
        size_t wanted_ = (wanted);                                                                 \
        vec_reserve(vec, wanted_);                                                                 \
        if (wanted_ > (vec)->count) {                                                              \
            memset((vec)->items + (vec)->count, 0,                                                 \
                   (wanted_ - (vec)->count) * sizeof *(vec)->items);                               \
            (vec)->count = wanted_;                                                                \
        }                                                                                          \
    } while (0)

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

/* Removes an item by moving the last one into its place. */
#define vec_swap_remove(vec, index) ((vec)->items[index] = *vec_last(vec), (void)(vec)->count--)

#define vec_sort(vec, compare)                                                                     \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

#define vec_deinit(vec) (free((vec)->items), (void)memset((vec), 0, sizeof *(vec)))

/* `item` points at each item in turn. The array must not grow meanwhile. */
#define vec_each(item, vec)                                                                        \
    for (__typeof__(*(vec)->items) *item = (vec)->items;                                           \
         item && item < (vec)->items + (vec)->count; item++)

/* For qsort: the order of two numbers. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* In an array sorted by its `start` member, the last item that starts at or before `key`, or
 * NULL. */
#define vec_floor(vec, key)                                                                        \
    ({                                                                                             \
        size_t low_ = 0, high_ = (vec)->count;                                                     \
        while (low_ < high_) {                                                                     \
            size_t middle_ = low_ + (high_ - low_) / 2;                                            \
            if ((vec)->items[middle_].start <= (key))                                              \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_ ? &(vec)->items[low_ - 1] : NULL;                                                     \
    })

/* The same for items with an `end` too: the one whose range holds `key`, or NULL. */
#define vec_find_range(vec, key)                                                                   \
    ({                                                                                             \
        __auto_type range_ = vec_floor(vec, key);                                                  \
        range_ && (key) < range_->end ? range_ : NULL;                                             \
    })

/* For qsort: orders structures whose first member is a 64-bit `start`. */
static inline int compare_starts(const void *a, const void *b)
{
    return COMPARE(*(const unsigned long *)a, *(const unsigned long *)b);
}

/* It owns its strings. */
typedef VEC(char *) string_list;

static inline void string_list_deinit(string_list *list)
{
    vec_each(item, list)
        free(*item);
    vec_deinit(list);
}
