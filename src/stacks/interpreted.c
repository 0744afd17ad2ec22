/* Each of an interpreter's loops keeps something on the native stack, its anchor. The native frame
 * that holds it is the one that runs those interpreted frames, whatever its name. */
#include "stacks/interpreted.h"

struct weaver {
    struct stacks *stacks;
    const struct interpreter *interpreter;
    const struct process *process;
    const struct interpreted_frame *next, *end; /* the frames that have no place yet */
    size_t gap_at;                              /* where the woven walk is to have one; or 0 */
    bool has_passed_loop, has_placed_any;
};

static bool is_in_interpreter(const struct weaver *weaver, uint64_t address)
{
    const struct mapping *mapping = address_space_find(&weaver->process->space, address);
    return mapping && mapping->module == weaver->interpreter->module;
}

static bool is_in_loop(const struct interpreter *interpreter, uint64_t address)
{
    return address >= interpreter->loop_start && address < interpreter->loop_end;
}

/* Of the next frames; 0 if they have none. */
static uint64_t next_anchor(const struct weaver *weaver)
{
    const struct interpreted_frame *frame = weaver->next;
    while (frame < weaver->end && !frame->anchor)
        frame++;
    return frame < weaver->end ? frame->anchor : 0;
}

/* Adds the frames up to the next anchor. False if one of them is not known. */
static bool add_group(struct weaver *weaver)
{
    struct stacks *stacks = weaver->stacks;
    weaver->has_placed_any = true;
    while (weaver->next < weaver->end) {
        const struct interpreted_frame *frame = weaver->next++;
        uint64_t address = frame->code
                               ? places_address_of(&stacks->places, &stacks->interpreters->codes,
                                                   weaver->interpreter, frame)
                               : UNSHOWN_PLACE;
        if (address == NO_PLACE)
            return false;
        if (address != UNSHOWN_PLACE)
            vec_push(&stacks->woven, address);
        if (frame->anchor)
            break;
    }
    return true;
}

static bool holds_anchor(const struct walk *walk, size_t index, uint64_t anchor)
{
    const uint64_t *pointers = walk->stack_pointers.items;
    return index + 1 < walk->addresses.count && pointers[index] <= anchor &&
           anchor < pointers[index + 1];
}

/* For one of the interpreter's loops that has no anchor. The innermost may be just starting or
 * ending. Those beyond the last anchor are the ones from which a greenlet was started. */
static bool see_unanchored_loop(struct weaver *weaver, enum copy_quality quality)
{
    struct stacks *stacks = weaver->stacks;
    bool is_innermost = !weaver->has_passed_loop;
    bool has_more = weaver->next < weaver->end;
    weaver->has_passed_loop = true;
    if (quality == COPY_CUT && has_more && !next_anchor(weaver)) {
        bool is_known = add_group(weaver);
        weaver->gap_at = stacks->woven.count;
        return is_known;
    }
    if (!weaver->has_placed_any && !has_more)
        return is_innermost && !stacks->woven.count;
    if (!is_innermost && has_more && !weaver->gap_at)
        weaver->gap_at = stacks->woven.count + 1;
    return true;
}

static bool add_anchored(struct weaver *weaver, uint64_t address)
{
    bool is_foreign = !weaver->next->code && weaver->next->position == FOREIGN_ANCHOR;
    weaver->has_passed_loop = true;
    return is_in_interpreter(weaver, address) != is_foreign && add_group(weaver);
}

/* Frames may lie beyond the end of a truncated walk, or have lost their anchor to a cut. */
static bool add_outermost(struct weaver *weaver, enum copy_quality quality)
{
    const struct walk *walk = &weaver->stacks->walk;
    while (weaver->next < weaver->end) {
        uint64_t anchor = next_anchor(weaver);
        bool fits =
            anchor ? walk->end != WALK_ROOT && anchor >= walk->last_sp : quality == COPY_CUT;
        if (!fits || !add_group(weaver))
            return false;
    }
    if (quality == COPY_CUT && !weaver->gap_at)
        weaver->gap_at = weaver->stacks->woven.count;
    return true;
}

/* False if the copy does not fit the walk. */
static bool weave_copy(struct weaver *weaver, const struct interpreted_copy *copy)
{
    struct stacks *stacks = weaver->stacks;
    const struct walk *walk = &stacks->walk;
    enum copy_quality quality = copy->head.quality;
    weaver->next = copy->frames;
    weaver->end = copy->head.count ? copy->frames + copy->head.count : copy->frames;
    uint64_t anchor = next_anchor(weaver);
    for (size_t i = 0; i < walk->addresses.count; i++) {
        uint64_t address = walk->addresses.items[i];
        if (anchor && holds_anchor(walk, i, anchor)) {
            if (!add_anchored(weaver, address))
                return false;
            anchor = next_anchor(weaver);
        } else if (is_in_loop(weaver->interpreter, address) &&
                   !see_unanchored_loop(weaver, quality)) {
            return false;
        }
        vec_push(&stacks->woven, address);
    }
    return add_outermost(weaver, quality);
}

/* The gap goes outside the outermost loop, so that each native function keeps its own time. */
static void weave_gap_alone(struct weaver *weaver)
{
    struct stacks *stacks = weaver->stacks;
    const struct interpreter *interpreter = weaver->interpreter;
    const struct walk *walk = &stacks->walk;
    stacks->woven.count = 0;
    vec_append(&stacks->woven, walk->addresses.items, walk->addresses.count);
    weaver->gap_at = 0;
    for (size_t i = 0; i < walk->addresses.count; i++) {
        uint64_t address = walk->addresses.items[i];
        if (interpreter->loop_end ? is_in_loop(interpreter, address)
                                  : is_in_interpreter(weaver, address))
            weaver->gap_at = i + 1;
    }
}

bool interpreted_weave(struct stacks *stacks, const struct raw_sample *sample,
                       const struct interpreter *interpreter)
{
    const struct interpreted_copy *copy = sample->interpreted;
    struct weaver weaver = {
        .stacks = stacks, .interpreter = interpreter, .process = sample->thread->process};
    stacks->woven.count = 0;
    if (!copy || copy->head.quality == COPY_FAILED || !weave_copy(&weaver, copy))
        weave_gap_alone(&weaver);
    else if (copy->head.thread_token)
        interpreters_see_token(sample->thread, copy->head.thread_token);

    struct walk *walk = &stacks->walk;
    walk->addresses.count = stacks->frame_ids.count = 0;
    vec_append(&walk->addresses, stacks->woven.items, weaver.gap_at);
    if (weaver.gap_at)
        vec_push(&walk->addresses, places_address_of_gap(&stacks->places, interpreter->language));
    vec_append(&walk->addresses, stacks->woven.items + weaver.gap_at,
               stacks->woven.count - weaver.gap_at);
    return weaver.gap_at && !copy;
}
