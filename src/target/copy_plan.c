#include "target/copy_plan.h"

#include "base/numbers.h"
#include "target/memory_image.h"

enum {
    FIRST_GUESS_BYTES = 128 << 10,
    LEAST_GUESS_BYTES = 16 << 10,
    SAME_STACK_BYTES = 1 << 20,
    RETAKE_COST = 100,
    ROOT_FRAME_BYTES = 256,
    SCOUTED_COPIES = 1000, /* after the last that was in several pieces */
    MOST_WINDOWS = 1024,
};

struct copy_plan {
    uint64_t top;     /* where the last whole stack ended */
    bool top_repeats; /* so the thread does not hop between coroutines */
    uint64_t deepest; /* the most bytes that a stack has needed */
    /* For a stack that continues elsewhere, as from sigaltstack or a fiber. Only a walk can tell
     * where, and that makes the thread's stop longer. */
    struct stack_scout scout;
    unsigned copies_to_scout;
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

static void read_first(pid_t tid, struct stack_buffer *buffer, uint64_t sp, uint64_t size)
{
    /* The page below may be a guard, so the red zone is copied only as far as this one goes. */
    uint64_t below = min_u64(sp % ARCH_PAGE_BYTES, ARCH_RED_ZONE);
    vec_reserve(&buffer->bytes, below + size);
    size_t got = memory_read(tid, sp - below, buffer->bytes.items, below + size);
    buffer->copy = (struct stack_copy){.first = {sp - below, got, buffer->bytes.items}};
    buffer->filled = got == below + size;
    buffer->others.count = 0;
    buffer->other_bytes.count = 0;
}

struct extension {
    pid_t tid;
    struct stack_buffer *buffer;
};

/* Adds the page that holds `address`; or, where that lies just past the last window, twice as much
 * as that has. */
static bool extend(void *context, uint64_t address)
{
    const struct extension *extension = context;
    struct stack_buffer *buffer = extension->buffer;
    const struct stack_window *last =
        buffer->others.count ? vec_last(&buffer->others) : &buffer->copy.first;
    uint64_t start = address - address % ARCH_PAGE_BYTES;
    uint64_t size = max_u64(ARCH_PAGE_BYTES, address - start + sizeof(uint64_t));
    if (start > last->start && start - last->start <= 2 * last->size)
        size = max_u64(size, 2 * last->size);
    size_t used = buffer->other_bytes.count;
    size = min_u64(size, saturating_sub(COPY_MAX_BYTES, buffer->copy.first.size + used));
    if (!size || buffer->others.count == MOST_WINDOWS)
        return false;
    vec_reserve(&buffer->other_bytes, used + size);
    size_t got = memory_read(extension->tid, start, buffer->other_bytes.items + used, size);
    if (got)
        vec_push(&buffer->others, (struct stack_window){.start = start, .size = got});
    buffer->other_bytes.count += got;
    const uint8_t *bytes = buffer->other_bytes.items; /* they may have moved */
    vec_each(window, &buffer->others) {
        window->bytes = bytes;
        bytes += window->size;
    }
    buffer->copy.others = buffer->others.items;
    buffer->copy.other_count = buffer->others.count;
    return got;
}

bool copy_plan_read(struct thread *thread, const struct regs *regs, struct stack_buffer *buffer)
{
    const struct copy_plan *plan = attachment_get(&thread->attachments, &plan_type);
    uint64_t sp = regs->value[ARCH_REG_SP];
    buffer->was_scouted = plan->copies_to_scout;
    read_first(thread->tid, buffer, sp,
               buffer->was_scouted ? LEAST_GUESS_BYTES : planned_size(plan, sp));
    if (buffer->was_scouted && buffer->copy.first.size) {
        struct extension extension = {.tid = thread->tid, .buffer = buffer};
        buffer->copy.extend = extend;
        buffer->copy.context = &extension;
        plan->scout.walk(plan->scout.context, thread, regs, &buffer->copy);
        buffer->copy.extend = NULL;
        buffer->copy.context = NULL;
    }
    return buffer->copy.first.size;
}

void stack_buffer_deinit(struct stack_buffer *buffer)
{
    vec_deinit(&buffer->bytes);
    vec_deinit(&buffer->other_bytes);
    vec_deinit(&buffer->others);
}

static void learn_from_whole(struct copy_plan *plan, uint64_t sp, const struct stack_buffer *buffer,
                             const struct walk *walk)
{
    uint64_t top = walk->last_sp + ROOT_FRAME_BYTES;
    if (walk->last_sp - sp > buffer->copy.first.size) {
        plan->top_repeats = false;
        return;
    }
    plan->top_repeats = top == plan->top;
    plan->top = top;
    plan->deepest = max_u64(plan->deepest, top - sp);
}

/* True if the next copy may do better. */
static bool learn_from_cut(struct copy_plan *plan, const struct stack_buffer *buffer,
                           const struct walk *walk)
{
    const struct stack_window *first = &buffer->copy.first;
    if (buffer->was_scouted || !first->size || first->size >= COPY_MAX_BYTES)
        return false;
    uint64_t needed = walk->wanted - first->start;
    if (walk->last_sp - first->start > first->size || needed >= COPY_MAX_BYTES) {
        plan->copies_to_scout = SCOUTED_COPIES;
        return true;
    }
    if (!buffer->filled)
        return false;
    plan->deepest = max_u64(plan->deepest, 4 * needed);
    plan->top_repeats = false;
    return true;
}

bool copy_plan_learn(struct thread *thread, uint64_t sp, const struct stack_buffer *buffer,
                     const struct walk *walk, struct stack_scout scout)
{
    struct copy_plan *plan = attachment_get(&thread->attachments, &plan_type);
    plan->scout = scout;
    plan->retakes -= plan->retakes > 0;
    plan->copies_to_scout -= plan->copies_to_scout > 0;
    if (buffer->others.count)
        plan->copies_to_scout = SCOUTED_COPIES;
    if (walk->end == WALK_ROOT)
        learn_from_whole(plan, sp, buffer, walk);
    /* If learning does not help, truncated stacks say more than none. */
    if (walk->end != WALK_COPY_ENDED || !learn_from_cut(plan, buffer, walk) ||
        plan->retakes > 3 * RETAKE_COST)
        return false;
    plan->retakes += RETAKE_COST;
    return true;
}
