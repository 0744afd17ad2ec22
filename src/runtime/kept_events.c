#include "runtime/kept_events.h"

#include <stdlib.h>
#include <string.h>

/* base/vec.h would abort the program. */
static bool make_room(struct kept_list *list)
{
    if (list->count < list->capacity)
        return true;
    size_t capacity = 2 * list->capacity + 16;
    struct kept_event *items = reallocarray(list->items, capacity, sizeof *items);
    if (!items)
        return false;
    list->items = items;
    list->capacity = capacity;
    return true;
}

static size_t size_of(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

bool kept_push(struct kept_list *list, enum sprof_phase phase, const struct chrome_event *event)
{
    size_t name_size = strlen(event->name) + 1;
    size_t detail_size = size_of(event->detail);
    size_t stack_size = size_of(event->stack);
    char *text = make_room(list) ? malloc(name_size + detail_size + stack_size) : NULL;
    if (!text)
        return false;
    struct kept_event *kept = &list->items[list->count++];
    *kept =
        (struct kept_event){.shown = *event, .phase = phase, .order = list->added++, .text = text};
    kept->shown.name = memcpy(text, event->name, name_size);
    if (event->detail)
        kept->shown.detail = memcpy(text + name_size, event->detail, detail_size);
    if (event->stack)
        kept->shown.stack = memcpy(text + name_size + detail_size, event->stack, stack_size);
    return true;
}

void kept_deinit(struct kept_event *kept)
{
    free(kept->text);
    free(kept->content);
}
