#include "profile/kernel_rows.h"

#include <assert.h>

#include "base/intern.h"

struct adder {
    const struct profile *profile;
    struct map numbers; /* of the rows, by the profile's functions */
    row_list rows;
    VEC(uint32_t) last_stacks; /* by row: the last that it was found in, so recursion counts once */
};

static void add_stack(struct adder *adder, uint32_t stack, uint64_t value)
{
    uint32_t sites[MOST_KERNEL_FRAMES];
    size_t count = profile_kernel_sites(adder->profile, stack, sites);
    for (size_t i = 0; i < count; i++) {
        uint32_t id = adder->profile->sites.items[sites[i]].function;
        uint32_t number = intern_u64(&adder->numbers, id);
        if (number > adder->rows.count) {
            struct function function = profile_function(adder->profile, id);
            vec_push(&adder->rows, row_for_function(&function));
            vec_push(&adder->last_stacks, 0);
        }
        assert(adder->rows.items && adder->last_stacks.items);
        struct row *row = &adder->rows.items[number - 1];
        if (i == 0)
            row->self.of[VALUE_KERNEL] += value;
        if (adder->last_stacks.items[number - 1] != stack)
            row->total.of[VALUE_KERNEL] += value;
        adder->last_stacks.items[number - 1] = stack;
    }
}

row_list rows_of_kernel_functions(const struct view *view)
{
    const struct profile *profile = view->profile;
    AUTO_FREE uint64_t *by_stack = ecalloc(profile->stacks.count, sizeof *by_stack);
    vec_each(sample, &profile->samples)
        if (sample->kind == VALUE_KERNEL)
            by_stack[sample_kernel_stack(profile, sample)] += view_value(view, sample);
    struct adder adder = {.profile = profile};
    for (uint32_t stack = 1; stack < profile->stacks.count; stack++)
        if (by_stack[stack])
            add_stack(&adder, stack, by_stack[stack]);
    map_deinit(&adder.numbers);
    vec_deinit(&adder.last_stacks);
    return rows_sorted(adder.rows, &running_time);
}
