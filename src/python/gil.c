#include "python/gil.h"

#include <pthread.h>

#include "python/layout.h"
#include "target/memory_image.h"

enum {
    MOST_INTERPRETERS = 64,
    /* From `locked` on: that and a count, and then two conditions, each with its mutex. */
    GIL_BYTES = 16 + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t)),
};

/* 0 if it cannot be read. */
static uint64_t read_word(pid_t tid, uint64_t address)
{
    uint64_t word;
    return memory_read(tid, address, &word, sizeof word) == sizeof word ? word : 0;
}

uint64_t python_find_gil(const struct interpreter_guide *guide, pid_t tid, uint64_t word)
{
    const struct python_layout *layout = (const struct python_layout *)guide->words;
    bool is_in_runtime = layout->minor < 12;
    uint64_t owner =
        is_in_runtime ? guide->address : read_word(tid, guide->address + layout->first_interpreter);
    for (int i = 0; owner && i < MOST_INTERPRETERS; i++) {
        uint64_t locked = owner + layout->gil_locked;
        if (word - locked < GIL_BYTES)
            return locked;
        owner = is_in_runtime ? 0 : read_word(tid, owner + layout->next_interpreter);
    }
    return 0;
}

bool python_read_gil_holder(const struct interpreter_guide *guide, pid_t tid, uint64_t gil,
                            uint64_t *token)
{
    const struct python_layout *layout = (const struct python_layout *)guide->words;
    int32_t is_locked;
    if (memory_read(tid, gil, &is_locked, sizeof is_locked) != sizeof is_locked)
        return false;
    uint64_t state = read_word(tid, gil - layout->gil_locked + layout->gil_holder);
    *token = is_locked == 1 && state ? read_word(tid, state + layout->pthread) : 0;
    return *token || !is_locked;
}
