/* Writes each distinct frame, stack and other record of a results file once, and gives its id. The
 * recorder, the symbolizer and merge all build with this. */
#pragma once

#include "base/intern.h"
#include "spr/frame.h"
#include "spr/writer.h"

/* Set the first two members, and zero the rest. A builder serves one thread. Several may share a
 * writer, if one of them writes all the records of each type. */
struct spr_builder {
    struct spr_writer *writer;
    /* A recursive program finds new stacks for ever. Past this many, the builder starts afresh, and
     * writes again those that come back. 0 is no limit. */
    size_t most_stacks;
    struct intern_table known[SPR_TYPE_COUNT];
    /* A frame's key is too long for a map, so its first parts are numbered first. */
    struct map frame_origins, frame_areas, frame_ids;
    /* A new stack is mostly one frame more than the last that was written. For each since
     * `first_stack`, this is the frame that the next added to it, or else 0. The map has the rest.
     */
    VEC(uint32_t) next_frames;
    uint32_t first_stack;
    struct map stack_ids;
};

void spr_builder_deinit(struct spr_builder *builder);

/* Their ids stay good, but each is written again if it comes back. */
void spr_builder_forget_stacks(struct spr_builder *builder);

/* For a record with no bytes. `is_new` may be NULL, here and below. */
uint32_t spr_build(struct spr_builder *builder, const struct spr_record *record, bool *is_new);

#define SPR_BUILD(builder, type_, member, ...)                                                     \
    spr_build(builder, &(struct spr_record){.type = (type_), .member = {__VA_ARGS__}}, NULL)

/* JIT code has the same addresses under other names, so a frame is known by its site too. */
uint32_t spr_build_frame(struct spr_builder *builder, struct frame frame, bool *is_new);

/* 0 if it has not been built. Threads may call this together, while nothing is being built. */
uint32_t spr_find_frame(const struct spr_builder *builder, struct frame frame);

/* `caller` is the stack around the frame, or 0. `frame` is an id, and so never 0. */
uint32_t spr_build_stack(struct spr_builder *builder, uint32_t caller, uint32_t frame);
