#include "symbols/jit_frames.h"

#include <limits.h>

#include "base/clock.h"
#include "base/numbers.h"

#define NO_NAME "[jit]"

void jit_frames_add(struct jit_frames *frames, uint32_t id, uint64_t address, uint64_t seen_ns)
{
    vec_push(&frames->fresh, (struct jit_frame){.start = address, .seen_ns = seen_ns, .id = id});
    frames->nameless_count++;
}

static uint32_t add_function(struct jit_frames *frames, const char *text, uint32_t file,
                             unsigned line)
{
    struct function_name name = {.brief = (char *)text};
    return catalog_function(frames->catalog, frames->module, &name, file, line);
}

static uint32_t site_of_name(struct jit_frames *frames, const char *name)
{
    return catalog_site(frames->catalog,
                        (struct spr_site){.function = add_function(frames, name, 0, 0)});
}

static uint32_t add_source(struct jit_frames *frames, const struct jitdump *dump, uint32_t file)
{
    return file ? catalog_source(frames->catalog, jit_lines_path(&dump->lines, file), LONG_MAX) : 0;
}

static uint32_t site_in_load(struct jit_frames *frames, const struct jitdump *dump,
                             const struct jit_code_load *load, uint64_t address)
{
    const char *name = jitdump_name(dump, load);
    if (!name)
        return site_of_name(frames, NO_NAME);
    uint32_t file = add_source(frames, dump, load->lines.file);
    struct spr_site site = {.function = add_function(frames, name, file, load->lines.line)};
    const struct jit_line *line = jit_lines_find(&dump->lines, load->lines, address - load->start);
    if (line) {
        site.file = add_source(frames, dump, line->file);
        site.line = line->line;
        site.column = line->column;
    }
    return catalog_site(frames->catalog, site);
}

/* With the time of the frame's latest site, it replaces that one. */
static void write_site(struct jit_frames *frames, struct jit_frame *frame, uint64_t from_ns,
                       uint32_t site)
{
    struct spr_writer *writer = frames->catalog->builder.writer;
    if (site == frame->site)
        return;
    frames->nameless_count -= !frame->site;
    frame->site = site;
    frame->from_ns = max_u64(frame->from_ns, from_ns);
    if (frame->from_ns)
        SPR_WRITE(writer, SPR_SITE_CHANGE, site_change, .frame = frame->id,
                  .from_ns = frame->from_ns, .site = site);
    else
        SPR_WRITE(writer, SPR_FRAME_SITE, frame_site, .frame = frame->id, .site = site);
}

static void write_owed_site(struct jit_frames *frames, struct jit_frame *frame,
                            const struct jitdump *dump)
{
    if (!frame->owed_load)
        return;
    const struct jit_code_load *load = &dump->loads.items[frame->owed_load - 1];
    write_site(frames, frame, 0, site_in_load(frames, dump, load, frame->start));
    frame->owed_load = 0;
}

static void give_up(struct jit_frames *frames, struct jit_frame *frame)
{
    write_site(frames, frame, 0, site_of_name(frames, NO_NAME));
    frame->is_unnameable = true;
}

static void apply_untimed_load(struct jit_frames *frames, struct jit_frame *frame,
                               const struct jitdump *dump, const struct jit_code_load *load)
{
    write_owed_site(frames, frame, dump);
    uint32_t site = site_in_load(frames, dump, load, frame->start);
    if (!frame->has_load) {
        write_site(frames, frame, 0, site);
    } else if (site != frame->site) {
        give_up(frames, frame);
        frames->has_untimed_reuse = true;
    }
}

static void apply_timed_load(struct jit_frames *frames, struct jit_frame *frame,
                             const struct jitdump *dump, const struct jit_code_load *load,
                             uint64_t time_ns)
{
    /* Of the loads before the file, only the last is worth writing. */
    bool is_first = !frame->has_load && time_ns <= frame->seen_ns;
    if (!frame->from_ns && (is_first || time_ns <= frames->start_ns)) {
        frame->owed_load = (uint32_t)(load - dump->loads.items) + 1;
        return;
    }
    write_owed_site(frames, frame, dump);
    if (!frame->site)
        write_site(frames, frame, 0, site_of_name(frames, NO_NAME));
    write_site(frames, frame, saturating_sub(time_ns, frames->start_ns),
               site_in_load(frames, dump, load, frame->start));
}

/* NEVER if the time is not of the monotonic clock. One of another clock mostly lies ahead. */
static uint64_t time_of_load(const struct jit_frames *frames, const struct jitdump *dump,
                             const struct jit_code_load *load, uint64_t now_ns)
{
    uint64_t time_ns = load->time + frames->clock_shift_ns;
    return dump->has_tick_times || !load->time || time_ns > now_ns ? NEVER : time_ns;
}

static void apply_loads(struct jit_frames *frames, jit_frame_list *list, const struct jitdump *dump,
                        size_t first, size_t end)
{
    uint64_t now_ns = clock_now_ns();
    for (size_t i = first; list->count && i < end && frames->match_count <= JIT_MAX_MATCHES; i++) {
        const struct jit_code_load *load = &dump->loads.items[i];
        uint64_t time_ns = time_of_load(frames, dump, load, now_ns);
        struct jit_frame *before = load->start ? vec_floor(list, load->start - 1) : NULL;
        for (struct jit_frame *frame = before ? before + 1 : list->items;
             frame <= vec_last(list) && frame->start < load->end; frame++) {
            frames->match_count++;
            if (frame->is_unnameable)
                continue;
            if (time_ns == NEVER)
                apply_untimed_load(frames, frame, dump, load);
            else
                apply_timed_load(frames, frame, dump, load, time_ns);
            frame->has_load = true;
        }
    }
}

void jit_frames_apply_dump(struct jit_frames *frames, const struct jitdump *dump)
{
    if (!frames->fresh.count && frames->load_count == dump->loads.count)
        return;
    if (frames->fresh.count) {
        vec_sort(&frames->fresh, compare_starts);
        apply_loads(frames, &frames->fresh, dump, 0, frames->load_count);
        vec_append(&frames->known, frames->fresh.items, frames->fresh.count);
        vec_sort(&frames->known, compare_starts);
        frames->fresh.count = 0;
    }
    apply_loads(frames, &frames->known, dump, frames->load_count, dump->loads.count);
    frames->load_count = dump->loads.count;
    vec_each(frame, &frames->known) {
        write_owed_site(frames, frame, dump);
        if (frames->match_count > JIT_MAX_MATCHES && !frame->is_unnameable)
            give_up(frames, frame);
    }
}

void jit_frames_apply_map(struct jit_frames *frames, struct perf_map *map)
{
    vec_each(frame, &frames->known) {
        const char *name = frame->site ? NULL : perf_map_find(map, frame->start);
        if (name)
            write_site(frames, frame, 0, site_of_name(frames, name));
    }
}

void jit_frames_name_the_rest(struct jit_frames *frames)
{
    vec_each(frame, &frames->known)
        if (!frame->site)
            give_up(frames, frame);
}

void jit_frames_deinit(struct jit_frames *frames)
{
    vec_deinit(&frames->fresh);
    vec_deinit(&frames->known);
}
