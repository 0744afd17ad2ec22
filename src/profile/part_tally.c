#include "profile/part_tally.h"

struct standing part_tally_add(struct part_tally *tally, uint32_t sum, uint32_t part, uint64_t form,
                               uint64_t ns)
{
    const uint64_t key[] = {map_pair(sum, part), form};
    struct standing standing;
    uint32_t number = intern(&tally->forms, key, sizeof key, &standing.is_new);
    vec_extend(&tally->form_ns, number);
    uint64_t *form_ns = &tally->form_ns.items[number - 1];
    *form_ns += ns;
    standing.sum = *form_ns;
    standing.leads = *form_ns > map_get(&tally->most_ns, key[0]).number;
    if (standing.leads)
        map_put_number(&tally->most_ns, key[0], *form_ns);
    return standing;
}

void part_tally_deinit(struct part_tally *tally)
{
    intern_deinit(&tally->forms);
    vec_deinit(&tally->form_ns);
    map_deinit(&tally->most_ns);
}
