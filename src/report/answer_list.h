/* What the parts that find answers share. */
#pragma once

#include "base/text.h"
#include "profile/workers.h"

enum {
    MOST_NAME_CHARACTERS = 80 /* of a function or place in a sentence */
};

struct answer {
    uint64_t value; /* the time that it accounts for, over all threads */
    char *text;     /* with no full stop */
    const char *command;
    char *options; /* of that, after the file; as a shell would need them typed */
};

typedef VEC(struct answer) answer_list;

/* answers_running.c */
void answers_add_running(answer_list *answers, const struct view *view);

/* answers_off_cpu.c */
void answers_add_off_cpu(answer_list *answers, const struct view *view,
                         const struct workers *workers);

/* Such as [jit], which would answer nothing. */
static inline bool function_is_placeholder(const struct function *function)
{
    return *function->name == '[' && text_ends_with(function->name, "]");
}
