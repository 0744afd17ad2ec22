/* The call stack of an event. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_FRAMES = 256,
    MAX_SEEN_MODULES = 512,
};

/* Zero it once, and reuse it. */
struct stack_sample {
    bool cut;
    size_t count;
    uint64_t module_changes; /* how often a frame lay in a module not seen before */
    struct seen_module {
        const void *start;
        uint64_t identity;
    } modules[MAX_SEEN_MODULES];
    void *frames[MAX_FRAMES];
};

/* From `caller` outward. It waits for no lock of the loader's that a fork could have left held. */
void stack_capture(struct stack_sample *stack, const void *caller);

/* Writes a string with a line for each frame. Gives its size with the NUL, or 0 for no frames. */
size_t stack_describe(const struct stack_sample *stack, char *text, size_t room);
