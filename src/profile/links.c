#include "profile/links.h"

#include "base/numbers.h"
#include "chrome/categories.h"

enum {
    LINKS_PER_RING = 1 << 16, /* so one ring can be no further behind another */
    MOST_RINGS_AWAITED = 64,
    AUTOMATIC_DUMPS = 20,
    HEAP_COUNTER_STEP = 64 << 10, /* sampled blocks must add up to this to move the counter */
};

static const struct spr_label *label_of(const struct links *links, const struct link *link)
{
    return &links->profile->labels.items[link->label];
}

static enum sprof_phase phase_of(const struct links *links, const struct link *link)
{
    return link->weight ? SPROF_PHASE_CREATE : (enum sprof_phase)label_of(links, link)->phase;
}

/* One process can have several records, which its pid and name tie together. */
static uint32_t process_of(struct links *links, uint32_t thread)
{
    const struct spr_process *process = profile_process_of(links->profile, thread);
    uint64_t key = map_pair((uint32_t)process->pid, (uint32_t)process->name);
    uint32_t id = (uint32_t)map_get(&links->process_at, key).number;
    if (!id) {
        id = (uint32_t)links->profile->threads.items[thread].process;
        map_put_number(&links->process_at, key, id);
    }
    return id;
}

/* A heap block and an object may have the same id; async spans may if their names differ. */
static uint64_t key_of(struct links *links, const struct link *link)
{
    const struct spr_label *label = label_of(links, link);
    bool is_object = phase_is_of_object(phase_of(links, link));
    const uint64_t key[] = {process_of(links, link->thread), link->id, is_object,
                            is_object ? label->category == SPROF_CAT_MEMORY : label->name};
    return hash_bytes(key, sizeof key);
}

static struct event event_of(const struct links *links, const struct link *link)
{
    const struct spr_label *label = label_of(links, link);
    return (struct event){.phase = phase_of(links, link),
                          .category = (enum sprof_category)label->category,
                          .label = link->label,
                          .name = profile_text(links->profile, label->name),
                          .thread = link->thread,
                          .end_thread = link->thread,
                          .detail = link->detail,
                          .stack = link->stack,
                          .start_ns = link->time_ns,
                          .id = link->id,
                          .size = link->size,
                          .weight = link->weight};
}

static struct process_memory *memory_of(struct links *links, uint32_t thread)
{
    vec_extend(&links->memory, links->profile->processes.count);
    return &links->memory.items[process_of(links, thread)];
}

static void dump(struct links *links, uint32_t thread, uint64_t time_ns)
{
    struct process_memory *memory = memory_of(links, thread);
    memory->dump_due_ns = time_ns + links->profile->duration_ns / AUTOMATIC_DUMPS + 1;
    links->visit(links->context, &(struct event){.phase = SPROF_PHASE_DUMP,
                                                 .category = SPROF_CAT_MEMORY,
                                                 .name = MEMORY_DUMP_NAME,
                                                 .thread = thread,
                                                 .start_ns = time_ns,
                                                 .id = process_of(links, thread),
                                                 .size = memory->live_bytes,
                                                 .types = links->types.items,
                                                 .type_count = links->types.count});
}

static void count_live(struct links *links, const char *name, uint32_t thread, uint64_t bytes,
                       uint64_t time_ns)
{
    links->visit(links->context, &(struct event){.phase = SPROF_PHASE_COUNTER,
                                                 .category = SPROF_CAT_MEMORY,
                                                 .name = name,
                                                 .thread = thread,
                                                 .start_ns = time_ns,
                                                 .value = (double)bytes});
}

static void account(struct links *links, const struct link *object, int sign, uint64_t time_ns)
{
    struct process_memory *memory = memory_of(links, object->thread);
    if (label_of(links, object)->category == SPROF_CAT_MEMORY) {
        memory->heap_bytes += (uint64_t)sign * object->size;
        uint64_t change = max_u64(memory->heap_bytes, memory->counted_heap_bytes) -
                          min_u64(memory->heap_bytes, memory->counted_heap_bytes);
        if (object->weight && change < HEAP_COUNTER_STEP)
            return;
        memory->counted_heap_bytes = memory->heap_bytes;
        count_live(links, LIVE_HEAP_COUNTER, object->thread, memory->heap_bytes, time_ns);
        return;
    }
    struct live_type blank = {process_of(links, object->thread),
                              (uint32_t)label_of(links, object)->name};
    uint64_t key = map_pair(blank.process, blank.name);
    if (!map_get(&links->type_at, key).number) {
        vec_push(&links->types, blank);
        map_put_number(&links->type_at, key, links->types.count);
    }
    struct live_type *type = &links->types.items[map_get(&links->type_at, key).number - 1];
    type->count += (uint64_t)sign;
    type->bytes += (uint64_t)sign * object->size;
    memory->live_bytes += (uint64_t)sign * object->size;
    memory->thread = object->thread;
    count_live(links, LIVE_BYTES_COUNTER, object->thread, memory->live_bytes, time_ns);
    if (time_ns >= memory->dump_due_ns)
        dump(links, object->thread, time_ns);
}

/* The first that ends after a time, or NULL. In a merged file, each of its parts ends with one. */
static const struct spr_gap *gap_after(const struct profile *profile, uint64_t time_ns)
{
    size_t low = 0;
    for (size_t high = profile->gaps.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (profile->gaps.items[middle].time_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low < profile->gaps.count ? &profile->gaps.items[low] : NULL;
}

/* `end` is NULL if none came. */
static void end_life(struct links *links, const struct link *begin, const struct link *end)
{
    struct event event = event_of(links, begin);
    const struct spr_gap *part =
        !end && links->profile->run.merged ? gap_after(links->profile, begin->time_ns) : NULL;
    uint64_t end_ns = end ? end->time_ns : part ? part->time_ns : links->profile->duration_ns;
    event.duration_ns = event.self_ns = saturating_sub(end_ns, begin->time_ns);
    event.unfinished = !end;
    event.end_thread = end ? end->thread : begin->thread;
    if (event.phase == SPROF_PHASE_CREATE)
        event.phase = SPROF_PHASE_DESTROY;
    links->visit(links->context, &event);
    if (event.phase == SPROF_PHASE_DESTROY && end)
        account(links, begin, -1, end_ns);
}

/* By the rules in chrome/categories.h. */
static void pair(struct links *links, const struct link *link)
{
    uint64_t key = key_of(links, link);
    size_t number = map_get(&links->alive_at, key).number;
    if (number) {
        end_life(links, &links->alive.items[number - 1], link);
        map_put_number(&links->alive_at, key_of(links, vec_last(&links->alive)), number);
        vec_swap_remove(&links->alive, number - 1);
        map_remove(&links->alive_at, key);
    }
    struct event event = event_of(links, link);
    if (!phase_begins_pair(event.phase))
        return;
    vec_push(&links->alive, *link);
    map_put_number(&links->alive_at, key, links->alive.count);
    if (event.phase == SPROF_PHASE_CREATE) {
        links->visit(links->context, &event);
        account(links, link, 1, link->time_ns);
    }
}

/* A frame that spans a pause would count the pause, and every frame in it. */
static bool spans_gap(const struct profile *profile, uint64_t from_ns, uint64_t to_ns)
{
    const struct spr_gap *gap = gap_after(profile, from_ns);
    return gap && gap->time_ns <= to_ns && saturating_sub(gap->time_ns, gap->length_ns) >= from_ns;
}

static void mark_frame(struct links *links, const struct link *link)
{
    uint64_t key = map_pair(process_of(links, link->thread), link->label);
    uint64_t previous_ns = map_get(&links->frame_ends, key).number;
    map_put_number(&links->frame_ends, key, max_u64(link->time_ns, 1));
    struct event event = event_of(links, link);
    if (previous_ns && !spans_gap(links->profile, previous_ns, link->time_ns))
        event.duration_ns = event.self_ns = saturating_sub(link->time_ns, previous_ns);
    event.start_ns -= event.duration_ns;
    links->visit(links->context, &event);
}

static int compare_links(const void *left, const void *right)
{
    const struct link *a = left;
    const struct link *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->order, b->order);
}

static void take_earliest(struct links *links, size_t count)
{
    if (!count)
        return;
    vec_sort(&links->waiting, compare_links);
    struct link *items = links->waiting.items;
    for (const struct link *link = items; link < items + count; link++) {
        uint64_t phase = label_of(links, link)->phase;
        if (phase == SPROF_PHASE_FRAME)
            mark_frame(links, link);
        else if (phase == SPROF_PHASE_DUMP)
            dump(links, link->thread, link->time_ns);
        else
            pair(links, link);
    }
    links->waiting.count -= count;
    memmove(items, items + count, links->waiting.count * sizeof *items);
}

void links_add(struct links *links, struct link link)
{
    link.order = links->added++;
    vec_push(&links->waiting, link);
    size_t awaited = LINKS_PER_RING * min_u64(links->profile->tracks.count, MOST_RINGS_AWAITED);
    if (links->waiting.count >= 2 * awaited)
        take_earliest(links, awaited);
}

void links_finish(struct links *links)
{
    take_earliest(links, links->waiting.count);
    vec_each(memory, &links->memory)
        if (memory->thread)
            dump(links, memory->thread, links->profile->duration_ns);
    vec_sort(&links->alive, compare_links);
    vec_each(link, &links->alive)
        end_life(links, link, NULL);
    vec_deinit(&links->waiting);
    vec_deinit(&links->alive);
    vec_deinit(&links->types);
    vec_deinit(&links->memory);
    map_deinit(&links->alive_at);
    map_deinit(&links->type_at);
    map_deinit(&links->frame_ends);
    map_deinit(&links->process_at);
}
