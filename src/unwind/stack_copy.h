/* Copied parts of a thread's memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct stack_window {
    uint64_t start;
    size_t size;
    const uint8_t *bytes;
};

struct stack_copy {
    struct stack_window first; /* from the stack pointer up */
    /* For a stack that continues elsewhere. */
    const struct stack_window *others;
    size_t other_count;
    /* Set only while the thread stands still: adds a window that holds `address`, if it can. */
    bool (*extend)(void *context, uint64_t address);
    void *context;
};

static inline bool stack_window_holds(const struct stack_window *window, uint64_t address)
{
    return window->size >= 8 && address - window->start <= window->size - 8;
}

static inline bool stack_window_read(const struct stack_window *window, uint64_t address,
                                     uint64_t *word)
{
    if (!stack_window_holds(window, address))
        return false;
    memcpy(word, window->bytes + (address - window->start), sizeof *word);
    return true;
}

static inline void stack_window_prefetch(const struct stack_window *window, uint64_t address)
{
    if (stack_window_holds(window, address))
        __builtin_prefetch(window->bytes + (address - window->start));
    __asm__ volatile(""); /* gcc deletes code that does nothing but prefetch */
}

/* Reads what has been copied so far. */
static inline bool stack_copy_read(const struct stack_copy *copy, uint64_t address, uint64_t *word)
{
    if (stack_window_read(&copy->first, address, word))
        return true;
    for (size_t i = copy->other_count; i-- > 0;)
        if (stack_window_read(&copy->others[i], address, word))
            return true;
    return false;
}

/* The same, but extends the copy if it has to. */
static inline bool stack_copy_fetch(const struct stack_copy *copy, uint64_t address, uint64_t *word)
{
    if (stack_copy_read(copy, address, word))
        return true;
    return copy->extend && copy->extend(copy->context, address) &&
           stack_copy_read(copy, address, word);
}
