#include "target/copy_plan.h"

#include "base/numbers.h"
#include "target/memory_image.h"

enum {
    FIRST_GUESS_BYTES = 128 << 10,
    LEAST_GUESS_BYTES = 16 << 10,
    SAME_STACK_BYTES = 1 << 20,
    RETAKE_COST = 100,
    ROOT_FRAME_BYTES = 256,
};

struct copy_plan {
    uint64_t top;     /* where the last whole stack ended */
    bool top_repeats; /* so the thread does not hop between coroutines */
    uint64_t deepest; /* the most bytes that a stack has needed */
    /* A stack that continues elsewhere, as from sigaltstack. A word of the first stack mostly says
     * where; if none does, it is taken to be where it was. */
    uint64_t link_address, far_sp, far_deepest;
    unsigned retakes; /* rises with each and falls with each walk */
};

static const struct attachment_type plan_type = {.size = sizeof(struct copy_plan)};

static uint64_t guessed_size(uint64_t deepest)
{
    return min_u64(deepest ? max_u64(2 * deepest, LEAST_GUESS_BYTES) : FIRST_GUESS_BYTES,
                   COPY_MAX_BYTES);
}

static uint64_t planned_size(const struct copy_plan *plan, uint64_t sp)
{
    uint64_t guess = guessed_size(plan->deepest);
    bool on_same_stack = plan->top_repeats && sp < plan->top &&
                         plan->top - sp <= max_u64(2 * guess, SAME_STACK_BYTES);
    return min_u64(on_same_stack ? plan->top - sp : guess, COPY_MAX_BYTES);
}

static void read_window(pid_t tid, struct stack_buffer *buffer, size_t index, uint64_t sp,
                        uint64_t size)
{
    /* The page below may be a guard, so the red zone is copied only as far as this one goes. */
    uint64_t below = min_u64(sp % ARCH_PAGE_BYTES, ARCH_RED_ZONE);
    vec_reserve(&buffer->bytes[index], below + size);
    size_t got = memory_read(tid, sp - below, buffer->bytes[index].items, below + size);
    buffer->copy.windows[index] =
        (struct stack_window){sp - below, got, buffer->bytes[index].items};
    buffer->filled[index] = got == below + size;
}

bool copy_plan_read(struct thread *thread, uint64_t sp, struct stack_buffer *buffer)
{
    const struct copy_plan *plan = attachment_get(&thread->attachments, &plan_type);
    buffer->copy = (struct stack_copy){0};
    read_window(thread->tid, buffer, 0, sp, planned_size(plan, sp));
    uint64_t far_sp = plan->link_address ? 0 : plan->far_sp;
    stack_copy_read(&buffer->copy, plan->link_address, &far_sp);
    if (far_sp && !stack_window_holds(&buffer->copy.windows[0], far_sp))
        read_window(thread->tid, buffer, 1, far_sp, guessed_size(plan->far_deepest));
    return buffer->copy.windows[0].size;
}

void stack_buffer_deinit(struct stack_buffer *buffer)
{
    vec_deinit(&buffer->bytes[0]);
    vec_deinit(&buffer->bytes[1]);
}

static void learn_from_whole(struct copy_plan *plan, uint64_t sp, const struct stack_buffer *buffer,
                             const struct walk *walk)
{
    uint64_t top = walk->last_sp + ROOT_FRAME_BYTES;
    if (walk->last_sp - sp > buffer->copy.windows[0].size) {
        plan->top_repeats = false;
        plan->far_deepest =
            max_u64(plan->far_deepest, saturating_sub(top, buffer->copy.windows[1].start));
        return;
    }
    plan->top_repeats = top == plan->top;
    plan->top = top;
    plan->deepest = max_u64(plan->deepest, top - sp);
}

static bool reaches(const struct stack_window *window, uint64_t address)
{
    return window->size && address - window->start <= window->size;
}

/* The outermost word that points at the frame where the stack continues, or 0. */
static uint64_t find_link(const struct stack_window *window, uint64_t far_sp)
{
    for (size_t at = window->size / 8 * 8; at >= 8; at -= 8) {
        uint64_t word;
        memcpy(&word, window->bytes + at - 8, sizeof word);
        if (word == far_sp)
            return window->start + at - 8;
    }
    return 0;
}

static bool learn_from_cut(struct copy_plan *plan, const struct stack_buffer *buffer,
                           const struct walk *walk)
{
    const struct stack_window *windows = buffer->copy.windows;
    for (size_t i = 0; i < 2; i++) {
        if (!reaches(&windows[i], walk->last_sp))
            continue;
        uint64_t needed = walk->wanted - windows[i].start;
        if (!buffer->filled[i] || windows[i].size >= COPY_MAX_BYTES || needed >= COPY_MAX_BYTES)
            return false;
        uint64_t *deepest = i ? &plan->far_deepest : &plan->deepest;
        *deepest = max_u64(*deepest, 4 * needed);
        plan->top_repeats = false;
        return true;
    }
    plan->far_sp = walk->last_sp;
    plan->link_address = find_link(&windows[0], walk->last_sp);
    return true;
}

bool copy_plan_learn(struct thread *thread, uint64_t sp, const struct stack_buffer *buffer,
                     const struct walk *walk)
{
    struct copy_plan *plan = attachment_get(&thread->attachments, &plan_type);
    plan->retakes -= plan->retakes > 0;
    if (walk->end == WALK_ROOT)
        learn_from_whole(plan, sp, buffer, walk);
    /* If learning does not help, truncated stacks say more than none. */
    if (walk->end != WALK_COPY_ENDED || !learn_from_cut(plan, buffer, walk) ||
        plan->retakes > 3 * RETAKE_COST)
        return false;
    plan->retakes += RETAKE_COST;
    return true;
}
