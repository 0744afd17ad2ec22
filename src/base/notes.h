/* Takes what the user should know of a recording, for parts that know no results file. */
#pragma once

#include "base/memory.h"

struct notes {
    void (*add)(void *context, const char *text);
    void *context;
};

#define notes_add(notes, ...)                                                                      \
    do {                                                                                           \
        AUTO_FREE char *text_ = easprintf(__VA_ARGS__);                                            \
        (notes)->add((notes)->context, text_);                                                     \
    } while (0)
