#include "report/answers.h"

#include "report/answer_list.h"

enum {
    MOST_ANSWERS = 3,
    LEAST_SAMPLES = 20, /* that an answer stands for; a share of fewer is mostly chance */
};
#define LEAST_PERCENT 10.0 /* of the working threads' time, for any but the first */

static int compare_answers(const void *left, const void *right)
{
    const struct answer *a = left;
    const struct answer *b = right;
    return COMPARE(b->value, a->value) ?: strcmp(a->text, b->text);
}

static void print_answer(const struct style *style, const struct answer *answer, const char *path)
{
    AUTO_FREE char *text = text_printable(answer->text);
    AUTO_FREE char *file = text_command_line(path, strlen(path));
    AUTO_FREE char *raw = easprintf("sprof %s %s%s%s", answer->command, file,
                                    *answer->options ? " " : "", answer->options);
    AUTO_FREE char *command = text_printable(raw);
    fprintf(style->out, "%s.\n", text);
    style_print(style, DIM, "    %s", command);
    fputc('\n', style->out);
}

void answers_print(const struct style *style, const struct view *view, const char *path)
{
    CLEANUP(workers_deinit) struct workers workers = workers_find(view);
    answer_list answers = {0};
    answers_add_running(&answers, view);
    if (view->profile->unit.is_time)
        answers_add_off_cpu(&answers, view, &workers);
    vec_sort(&answers, compare_answers);
    uint64_t whole = values_running(view->counts.whole) + workers.time.of[VALUE_WAIT] +
                     workers.time.of[VALUE_RUNNABLE];
    uint64_t least = LEAST_SAMPLES * profile_sample_weight(view->profile);
    for (size_t i = 0; i < min_u64(answers.count, MOST_ANSWERS); i++) {
        const struct answer *answer = &answers.items[i];
        if (answer->value < least || (i && percent(answer->value, whole) < LEAST_PERCENT))
            break;
        if (!i)
            fputc('\n', style->out);
        print_answer(style, answer, path);
    }
    vec_each(answer, &answers) {
        free(answer->text);
        free(answer->options);
    }
    vec_deinit(&answers);
}
