#include "target/attachments.h"

#include "base/memory.h"

struct attachment {
    const struct attachment_type *type;
    struct attachment *next;
    max_align_t state[];
};

void *attachment_find(const struct attachments *list, const struct attachment_type *type)
{
    for (struct attachment *attachment = list->first; attachment; attachment = attachment->next)
        if (attachment->type == type)
            return attachment->state;
    return NULL;
}

void *attachment_get(struct attachments *list, const struct attachment_type *type)
{
    void *state = attachment_find(list, type);
    if (state)
        return state;
    struct attachment *attachment = ecalloc(1, sizeof *attachment + type->size);
    attachment->type = type;
    attachment->next = list->first;
    list->first = attachment;
    return attachment->state;
}

static void remove_at(struct attachment **link)
{
    struct attachment *attachment = *link;
    *link = attachment->next;
    if (attachment->type->deinit)
        attachment->type->deinit(attachment->state);
    free(attachment);
}

void attachments_end_at_exec(struct attachments *list)
{
    for (struct attachment **link = &list->first; *link;) {
        if ((*link)->type->ends_at_exec)
            remove_at(link);
        else
            link = &(*link)->next;
    }
}

void attachments_deinit(struct attachments *list)
{
    while (list->first)
        remove_at(&list->first);
}
