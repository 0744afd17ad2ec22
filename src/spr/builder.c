#include "spr/builder.h"

void spr_builder_deinit(struct spr_builder *builder)
{
    for (size_t type = 0; type < SPR_TYPE_COUNT; type++)
        intern_deinit(&builder->known[type]);
    map_deinit(&builder->stack_ids);
}

void spr_builder_forget_stacks(struct spr_builder *builder)
{
    map_clear(&builder->stack_ids);
}

static size_t field_count(enum spr_type type)
{
    size_t count = 0;
    while (count < SPR_MAX_FIELDS && spr_schema[type][count].coding)
        count++;
    return count;
}

uint32_t spr_build(struct spr_builder *builder, const struct spr_record *record, bool *is_new)
{
    bool added;
    uint32_t id = intern(&builder->known[record->type], record->fields,
                         field_count(record->type) * sizeof *record->fields, &added);
    if (added)
        spr_write(builder->writer, record);
    if (is_new)
        *is_new = added;
    return id;
}

uint32_t spr_build_frame(struct spr_builder *builder, struct frame frame, bool *is_new)
{
    uint32_t module = frame.kind == FRAME_MARKER ? 0 : frame.module;
    const uint64_t key[] = {map_pair(module, frame.site), frame.address};
    bool added;
    uint32_t id = intern(&builder->known[SPR_FRAME], key, sizeof key, &added);
    if (added)
        SPR_WRITE(builder->writer, SPR_FRAME, frame, .module = module, .address = frame.address);
    if (added && frame.site)
        SPR_WRITE(builder->writer, SPR_FRAME_SITE, frame_site, .frame = id, .site = frame.site);
    if (is_new)
        *is_new = added;
    return id;
}

uint32_t spr_build_stack(struct spr_builder *builder, uint32_t caller, uint32_t frame)
{
    uint32_t id = (uint32_t)map_get(&builder->stack_ids, map_pair(caller, frame)).number;
    if (id)
        return id;
    if (builder->most_stacks && builder->stack_ids.count == builder->most_stacks)
        spr_builder_forget_stacks(builder);
    id = SPR_WRITE(builder->writer, SPR_STACK, stack, .caller = caller, .frame = frame);
    map_put_number(&builder->stack_ids, map_pair(caller, frame), id);
    return id;
}
