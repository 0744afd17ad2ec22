/* Copies a thread's interpreted frames through system calls. */
#include "interpreters/interpreters.h"
#include "target/inner_ids.h"

struct habits {
    struct thread_hint hint;
    page_list pages;
};

static void habits_deinit(void *habits)
{
    vec_deinit(&((struct habits *)habits)->pages);
}

static const struct attachment_type habits_type = {
    .size = sizeof(struct habits), .deinit = habits_deinit, .ends_at_exec = true};

static struct interpreters *owner_of(struct copier *copier)
{
    return (struct interpreters *)((char *)copier - offsetof(struct interpreters, copier));
}

bool copier_read(struct copier *copier, void *place, __u64 room, __u64 address, __u64 size)
{
    return size <= room && page_cache_read(&owner_of(copier)->pages, place, address, size);
}

bool copier_knows_code(struct copier *copier, __u64 key)
{
    return codes_find(&owner_of(copier)->codes, key);
}

bool copier_send_piece(struct copier *copier, __u64 address)
{
    uint8_t bytes[CODE_PIECE_BYTES];
    if (!copier_read(copier, bytes, sizeof bytes, address, copier->piece.size))
        return false;
    codes_add_piece(&owner_of(copier)->codes, &copier->piece, bytes);
    return true;
}

/* Of the windows that follow the first without a gap. */
static uint64_t end_of(const struct stack_copy *stack)
{
    uint64_t end = stack->first.start + stack->first.size;
    for (size_t i = 0; i < stack->other_count; i++) {
        const struct stack_window *window = &stack->others[i];
        if (window->start <= end && end < window->start + window->size)
            end = window->start + window->size;
    }
    return end;
}

/* NULL if the process has no interpreter that can be read. It lasts until the next call. */
static const struct copier *run_copier(struct interpreters *interpreters, struct thread *thread,
                                       const struct stack_copy *stack)
{
    const struct interpreter *interpreter = interpreters_find(interpreters, thread->process);
    if (!interpreter || interpreter->obstacle)
        return NULL;
    struct habits *habits = attachment_get(&thread->attachments, &habits_type);
    struct copier *copier = &interpreters->copier;
    copier->guide = interpreter->guide;
    copier->stack_start = stack->first.start;
    copier->stack_end = end_of(stack);
    copier->tid = (uint32_t)thread_inner_id(thread);
    copier->hint = habits->hint;
    copier->head = (struct interpreted_head){0};
    page_cache_start(&interpreters->pages, thread->tid, &habits->pages);
    interpreter->language->copy(copier);
    page_cache_list_used(&interpreters->pages, &habits->pages);
    habits->hint = copier->hint;
    return copier;
}

const struct interpreted_copy *interpreters_copy(struct interpreters *interpreters,
                                                 struct thread *thread,
                                                 const struct stack_copy *stack,
                                                 struct interpreted_buffer *buffer)
{
    const struct copier *copier = run_copier(interpreters, thread, stack);
    if (!copier)
        return NULL;
    buffer->frames.count = 0;
    vec_append(&buffer->frames, copier->frames, copier->head.count);
    buffer->copy = (struct interpreted_copy){copier->head, buffer->frames.items};
    return &buffer->copy;
}

const struct interpreted_copy *interpreters_copy_twice(struct interpreters *interpreters,
                                                       struct thread *thread,
                                                       const struct stack_copy *stack,
                                                       struct interpreted_buffer *buffer)
{
    const struct interpreted_copy *first = interpreters_copy(interpreters, thread, stack, buffer);
    if (!first)
        return NULL;
    const struct copier *second = run_copier(interpreters, thread, stack);
    if (memcmp(&first->head, &second->head, sizeof first->head) != 0 ||
        memcmp(first->frames, second->frames, first->head.count * sizeof *first->frames) != 0)
        buffer->copy.head.quality = COPY_FAILED;
    return first;
}
