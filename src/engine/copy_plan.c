#include "engine/copy_plan.h"

#include "base/numbers.h"
#include "target/memory_image.h"

enum {
    PAGE_BYTES = 4096,
    FIRST_GUESS_BYTES = 128 << 10,
    LEAST_GUESS_BYTES = 16 << 10,
    SAME_STACK_BYTES = 1 << 20,
    NEAR_BYTES = 256 << 10,
    ROOT_FRAME_BYTES = 256,
};

static uint64_t planned_size(const struct copy_plan *plan, uint64_t sp)
{
    uint64_t guess =
        plan->deepest ? max_u64(2 * plan->deepest, LEAST_GUESS_BYTES) : FIRST_GUESS_BYTES;
    bool on_same_stack = plan->top_repeats && sp < plan->top &&
                         plan->top - sp <= max_u64(2 * guess, SAME_STACK_BYTES);
    return min_u64(on_same_stack ? plan->top - sp : guess, COPY_MAX_BYTES);
}

static bool wants_far(const struct copy_plan *plan, uint64_t sp)
{
    return plan->far_size && sp - plan->far_for_sp + NEAR_BYTES < (uint64_t)2 * NEAR_BYTES;
}

static void read_window(pid_t tid, struct stack_buffer *buffer, size_t index, uint8_t *bytes,
                        uint64_t start, uint64_t size)
{
    size_t got = size ? memory_read(tid, start, bytes, size) : 0;
    buffer->copy.windows[index] = (struct stack_window){start, got, bytes};
    buffer->filled[index] = got == size;
}

bool copy_plan_read(const struct copy_plan *plan, pid_t tid, uint64_t sp,
                    struct stack_buffer *buffer)
{
    /* The page below may be a guard, so the red zone is copied only as far as this one goes. */
    uint64_t below = min_u64(sp % PAGE_BYTES, ARCH_RED_ZONE);
    uint64_t size = below + planned_size(plan, sp);
    uint64_t far_size = wants_far(plan, sp) ? plan->far_size : 0;
    vec_reserve(&buffer->bytes, size + far_size);
    read_window(tid, buffer, 1, buffer->bytes.items + size, plan->far_start, far_size);
    read_window(tid, buffer, 0, buffer->bytes.items, sp - below, size);
    return buffer->copy.windows[0].size;
}

static void learn_from_whole(struct copy_plan *plan, uint64_t sp, const struct stack_buffer *buffer,
                             const struct walk *walk)
{
    if (!stack_window_holds(&buffer->copy.windows[0], walk->last_sp) || walk->last_sp < sp) {
        plan->top_repeats = false;
        if (stack_window_holds(&buffer->copy.windows[1], walk->last_sp))
            plan->far_size = walk->last_sp - plan->far_start + ROOT_FRAME_BYTES;
        return;
    }
    uint64_t top = walk->last_sp + ROOT_FRAME_BYTES;
    plan->top_repeats = top == plan->top;
    plan->top = top;
    plan->deepest = max_u64(plan->deepest, top - sp);
}

/* Whether a larger window would have held what the walk wanted. */
static bool could_grow(const struct stack_buffer *buffer, size_t index, const struct walk *walk)
{
    const struct stack_window *window = &buffer->copy.windows[index];
    return window->size && buffer->filled[index] && window->size < COPY_MAX_BYTES &&
           walk->last_sp - window->start <= window->size &&
           walk->wanted - window->start < COPY_MAX_BYTES;
}

bool copy_plan_learn(struct copy_plan *plan, uint64_t sp, const struct stack_buffer *buffer,
                     const struct walk *walk)
{
    if (walk->end == WALK_ROOT)
        learn_from_whole(plan, sp, buffer, walk);
    if (walk->end != WALK_COPY_ENDED)
        return false;
    if (could_grow(buffer, 0, walk)) {
        plan->top_repeats = false;
        plan->deepest = max_u64(plan->deepest, 4 * excess(walk->wanted, sp));
        return true;
    }
    if (could_grow(buffer, 1, walk)) {
        plan->far_size = min_u64(8 * (walk->wanted - plan->far_start) + PAGE_BYTES, COPY_MAX_BYTES);
        return true;
    }
    const struct stack_window *near = &buffer->copy.windows[0];
    uint64_t start = walk->last_sp - walk->last_sp % PAGE_BYTES;
    if (walk->last_sp - near->start <= near->size ||
        (wants_far(plan, sp) && start - plan->far_start < plan->far_size))
        return false;
    bool goes_deeper = wants_far(plan, sp) && plan->far_start - start < COPY_MAX_BYTES / 2;
    plan->far_size = goes_deeper
                         ? min_u64(plan->far_size + (plan->far_start - start), COPY_MAX_BYTES)
                         : FIRST_GUESS_BYTES;
    plan->far_start = start;
    plan->far_for_sp = sp;
    return true;
}
