/* Patched functions come here with their vector registers unsaved, so this calls nothing in libc.
 */
#include "preload/aside.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "preload/hooks.h"
#include "runtime/thread_state.h"
#include "runtime/uplink.h"

enum {
    MAX_STACKS = 1024, /* in use at once */
    STACK_SIZE = 64 << 10,
    GUARD_SIZE = ARCH_LARGEST_PAGE_BYTES,
};

static struct side_stack {
    _Alignas(64) atomic_bool is_taken;
    char *top; /* NULL until its first use */
} stacks[MAX_STACKS];
static _Atomic size_t stack_count; /* none beyond has been taken */

/* It is tried first, so that busy threads do not meet at one stack. */
static INITIAL_TLS struct side_stack *last_stack;

static bool try_take(struct side_stack *stack)
{
    return !RELAXED(stack->is_taken) && !atomic_exchange(&stack->is_taken, true);
}

static struct side_stack *take_stack(void)
{
    if (last_stack && try_take(last_stack))
        return last_stack;
    for (size_t i = 0; i < MAX_STACKS; i++) {
        if (!try_take(&stacks[i]))
            continue;
        size_t count = stack_count;
        while (count <= i && !atomic_compare_exchange_weak(&stack_count, &count, i + 1))
            continue;
        last_stack = &stacks[i];
        return last_stack;
    }
    return NULL;
}

static bool map_stack(struct side_stack *stack)
{
    long start = arch_syscall(SYS_mmap, 0, GUARD_SIZE + STACK_SIZE, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (start < 0)
        return false;
    arch_syscall(SYS_mprotect, start, GUARD_SIZE, PROT_NONE, 0, 0, 0);
    stack->top = (char *)start + GUARD_SIZE + STACK_SIZE;
    return true;
}

static void set_mask(int how, const uint64_t *mask, uint64_t *old)
{
    arch_syscall(SYS_rt_sigprocmask, how, (long)mask, (long)old, sizeof *mask, 0, 0);
}

static void call_plainly(void (*function)(void *), void *argument)
{
    KEEP_ERRNO();
    this_thread.quiet++;
    function(argument);
    this_thread.quiet--;
}

struct job {
    void (*function)(void *);
    void *argument;
};

static void run_job(void *job)
{
    call_plainly(((struct job *)job)->function, ((struct job *)job)->argument);
}

static void call_saving(void (*function)(void *), void *argument)
{
    arch_call_saving(run_job, &(struct job){function, argument});
}

/* A handler must not run here: it may need more room, or scan the stack that it finds itself on. */
static bool call_through(void (*caller)(void (*)(void *), void *), void (*function)(void *),
                         void *argument)
{
    /* The kernel kills a thread that blocks the signal of its own fault. */
    static const uint64_t blocked =
        ~(1U << (SIGSEGV - 1) | 1U << (SIGBUS - 1) | UINT64_C(1) << (SIGSYS - 1));
    if (uplink_is_cut()) {
        uplink_note(LOSS_FILTERED);
        return false;
    }
    if (this_thread.is_aside) {
        caller(function, argument);
        return true;
    }
    uint64_t mask = 0;
    set_mask(SIG_BLOCK, &blocked, &mask);
    struct side_stack *stack = take_stack();
    /* Whoever cuts the link waits for the stacks that were taken before. */
    bool can_call = stack && !uplink_is_cut() && (stack->top || map_stack(stack));
    if (can_call) {
        this_thread.is_aside = true;
        arch_call_on_stack(function, argument, caller, stack->top);
        this_thread.is_aside = false;
    } else {
        uplink_note(uplink_is_cut() ? LOSS_FILTERED : LOSS_NO_MEMORY);
    }
    if (stack)
        atomic_store_explicit(&stack->is_taken, false, memory_order_release);
    set_mask(SIG_SETMASK, &mask, NULL);
    return can_call;
}

bool aside_call(void (*function)(void *), void *argument)
{
    return call_through(call_plainly, function, argument);
}

bool aside_call_saving(void (*function)(void *), void *argument)
{
    return call_through(call_saving, function, argument);
}

bool aside_is_busy(void)
{
    for (size_t i = 0; i < stack_count; i++)
        if (stacks[i].is_taken)
            return true;
    return false;
}

void aside_forget_after_fork(void)
{
    for (size_t i = 0; i < stack_count; i++)
        stacks[i].is_taken = false;
}
