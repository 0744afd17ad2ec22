#include "spr/builder.h"

void spr_builder_deinit(struct spr_builder *builder)
{
    for (size_t type = 0; type < SPR_TYPE_COUNT; type++)
        intern_deinit(&builder->known[type]);
    map_deinit(&builder->frame_origins);
    map_deinit(&builder->frame_areas);
    map_deinit(&builder->frame_ids);
    vec_deinit(&builder->next_frames);
    map_deinit(&builder->stack_ids);
}

void spr_builder_forget_stacks(struct spr_builder *builder)
{
    builder->next_frames.count = 0;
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

static uint32_t module_of(struct frame frame)
{
    return frame.kind == FRAME_MARKER ? 0 : frame.module;
}

uint32_t spr_find_frame(const struct spr_builder *builder, struct frame frame)
{
    uint32_t origin =
        (uint32_t)map_get(&builder->frame_origins, map_pair(module_of(frame), frame.site)).number;
    uint32_t area =
        (uint32_t)map_get(&builder->frame_areas, map_pair(origin, (uint32_t)(frame.address >> 32)))
            .number;
    return (uint32_t)map_get(&builder->frame_ids, map_pair(area, (uint32_t)frame.address)).number;
}

uint32_t spr_build_frame(struct spr_builder *builder, struct frame frame, bool *is_new)
{
    uint32_t module = module_of(frame);
    uint32_t origin = intern_u64(&builder->frame_origins, map_pair(module, frame.site));
    uint32_t area =
        intern_u64(&builder->frame_areas, map_pair(origin, (uint32_t)(frame.address >> 32)));
    size_t known_count = builder->frame_ids.count;
    uint32_t id = intern_u64(&builder->frame_ids, map_pair(area, (uint32_t)frame.address));
    bool added = id > known_count;
    if (added)
        SPR_WRITE(builder->writer, SPR_FRAME, frame, .module = module, .address = frame.address);
    if (added && frame.site)
        SPR_WRITE(builder->writer, SPR_FRAME_SITE, frame_site, .frame = id, .site = frame.site);
    if (is_new)
        *is_new = added;
    return id;
}

static bool is_latest_stack(const struct spr_builder *builder, uint32_t stack)
{
    return builder->next_frames.count &&
           stack == builder->first_stack + builder->next_frames.count - 1;
}

/* 0 if it is not known. */
static uint32_t find_stack(const struct spr_builder *builder, uint32_t caller, uint32_t frame)
{
    if (is_latest_stack(builder, caller))
        return 0;
    uint32_t index = caller - builder->first_stack;
    if (index < builder->next_frames.count && builder->next_frames.items[index] == frame)
        return caller + 1;
    return (uint32_t)map_get(&builder->stack_ids, map_pair(caller, frame)).number;
}

uint32_t spr_build_stack(struct spr_builder *builder, uint32_t caller, uint32_t frame)
{
    uint32_t id = find_stack(builder, caller, frame);
    if (id)
        return id;
    if (builder->most_stacks && builder->next_frames.count == builder->most_stacks)
        spr_builder_forget_stacks(builder);
    id = SPR_WRITE(builder->writer, SPR_STACK, stack, .caller = caller, .frame = frame);
    if (is_latest_stack(builder, caller))
        *vec_last(&builder->next_frames) = frame;
    else
        map_put_number(&builder->stack_ids, map_pair(caller, frame), id);
    if (!builder->next_frames.count)
        builder->first_stack = id;
    vec_push(&builder->next_frames, 0);
    return id;
}
