#include "base/numbers.h"
#include "profile/merge_state.h"

void merge_wakes(const struct merge_input *input)
{
    uint32_t *const *ids = input->ids;
    struct merger *merger = input->merger;
    vec_each(wake, &input->profile->wakes.wakes) {
        struct profile_sample wait = wake_as_sample(wake);
        struct spr_wake key = {.thread = ids[SPR_THREAD][wake->thread],
                               .stack = ids[SPR_STACK][wake->stack],
                               .syscall =
                                   merged_string(input, sample_syscall(input->profile, &wait)),
                               .flags = sample_flags(&wait),
                               .waker = wake->waker,
                               .waker_thread = ids[SPR_THREAD][wake->waker_thread],
                               .waker_stack = ids[SPR_STACK][wake->waker_stack]};
        uint32_t number = intern(&merger->wake_keys, &key, sizeof key, NULL);
        if (number > merger->wakes.count)
            vec_push(&merger->wakes, key);
        merger->wakes.items[number - 1].weight_ns += wake->weight_ns;
    }
}

void merge_wakes_finish(struct merger *merger)
{
    vec_each(sum, &merger->wakes) {
        struct spr_wake piece = *sum;
        for (uint64_t left_ns = sum->weight_ns; left_ns; left_ns -= piece.weight_ns) {
            piece.weight_ns = min_u64(left_ns, SPR_MAX_WEIGHT_NS);
            piece.time_ns = piece.span_ns = piece.weight_ns;
            spr_write(merger->builder.writer, &(struct spr_record){SPR_WAKE, .wake = piece});
        }
    }
    intern_deinit(&merger->wake_keys);
    vec_deinit(&merger->wakes);
}
