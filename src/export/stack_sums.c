#include "export/stack_sums.h"

#include "base/intern.h"

stack_sum_list stack_sums(const struct view *view, const struct call_tree *tree)
{
    stack_sum_list sums = {0};
    struct intern_table keys = {0};
    vec_each(sample, &view->profile->samples) {
        uint64_t value = view_value(view, sample);
        if (!value || !(view->measure->kinds & KIND_BIT(sample->kind)))
            continue;
        struct stack_sum sum = {
            .process_name = (uint32_t)profile_process_of(view->profile, sample->thread)->name,
            .call = tree->of_node[view_node(view, sample)],
            .state = kind_is_running(sample->kind) || sample->kind == VALUE_IDLE ? NULL : sample};
        const uint64_t key[] = {sum.process_name, sum.call,
                                sum.state ? sample_state_key(view->profile, sample) : 0};
        uint32_t number = intern(&keys, key, sizeof key, NULL);
        vec_extend(&sums, number);
        sum.value = sums.items[number - 1].value + value;
        sums.items[number - 1] = sum;
    }
    intern_deinit(&keys);
    return sums;
}
