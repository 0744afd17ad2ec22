/* A sampler gets raw samples from one facility of the kernel. It keeps its state to itself, and
 * knows no file and no other sampler. No call here blocks on the program. */
#pragma once

#include "interpreters/interpreters.h"
#include "spr/format.h"
#include "target/copy_plan.h"
#include "target/host.h"

/* The kernel's own frames, innermost first, in one of two forms. A zeroed one is empty. */
struct kernel_trace {
    const uint64_t *addresses;
    size_t count;
    const char *text; /* as in /proc/PID/stack */
};

/* Everything in it is borrowed for the one call. */
struct raw_sample {
    struct thread *thread; /* NULL for the last two kinds of contents */
    uint64_t time_ns;
    enum thread_state state;
    enum raw_contents {
        RAW_USER_STACK,
        RAW_KERNEL_ONLY, /* the thread has no user registers */
        RAW_JUST_EXECED, /* the time was spent in an exec that has now ended */
        RAW_EXITING,     /* the thread has given up its memory */
        RAW_FOREIGN,     /* a 32-bit program */
        RAW_IDLE_CPU,
        RAW_HIDDEN_TASK, /* one outside sprof's PID namespace */
    } contents;
    /* From a timer: it stands for `odds` ticks, of which the others were left out. Under a counter,
     * each of those stands for so many events. */
    unsigned odds;
    uint64_t events;
    struct kernel_trace kernel;
    const struct regs *regs;
    const struct stack_copy *stack;
    const struct stack_buffer *buffer; /* holds `stack`, if the thread's copy plan made that */
    /* NULL if its process has no known interpreter, or the sampler cannot read one. */
    const struct interpreted_copy *interpreted;
    int cpu;             /* or -1 */
    bool may_be_in_exec; /* so the registers may be those of the program before */
    long syscall;        /* that it is in, or -1 */
    enum cpu_mode mode;  /* of a running thread */
    /* It was not stopped, since it may be in this call. With IN_KERNEL, all that is known is that
     * some thread of its process is in a call. */
    bool is_presumed;
    bool follows_miss; /* since its last sample it was seen outside that call, and not stopped in
                          time */
    bool was_queued;   /* it had no CPU when the sample was asked for */
    bool is_restarted; /* that call will go on as restart_syscall */
    bool is_idle;      /* that call waits for input or work */
    uint64_t delay_ns; /* since the sample was asked for */
};

/* The end of a wait that a sampler was told to expect. */
struct raw_wake {
    struct thread *waiter;
    uint32_t slices; /* the low bits of those that it was told */
    uint64_t time_ns;
    enum spr_waker cause;
    const struct raw_sample *waker; /* with SPR_WAKER_THREAD */
};

struct sampler_event {
    enum {
        THREAD_STARTED,
        THREAD_EXITED,
        THREAD_IS_REPLACED, /* by an exec, of which the tasks hear next */
        SAMPLES_LOST,
    } kind;
    struct thread *thread; /* for the first three */
    uint64_t time_ns;
    uint64_t count;
};

struct sampler;

struct sampler_sink {
    void (*take_sample)(void *context, const struct sampler *from, const struct raw_sample *sample);
    void (*take_event)(void *context, const struct sampler_event *event);
    void (*take_wake)(void *context, const struct raw_wake *wake);
    /* These very samples come next, and no task or mapping changes until the last has. A run
     * of none follows them. */
    void (*foresee)(void *context, const struct raw_sample *samples, size_t count);
    void *context;
};

/* For a blocked thread, it also has what the poll has just read. */
struct sample_request {
    struct thread *thread;
    uint64_t time_ns;
    struct sched_times times;
    bool asks_if_queued; /* `times` is fresh, and the sample is to have `was_queued` */
    const struct blocked_call *call;
    long restarted_syscall; /* what restart_syscall stands for, or 0 */
};

enum request_outcome {
    SAMPLE_COMES, /* it has gone to the sink, or will */
    SAMPLE_DECLINED,
    SAMPLE_DENIED, /* the kernel keeps refusing this thread */
};

/* Any but `destroy` may be NULL. */
struct sampler_ops {
    /* Takes one sample. A sampler without this has a timer of its own, and each of its samples
     * stands for one period. */
    enum request_outcome (*request)(struct sampler *sampler, const struct sample_request *request);
    /* Whether the thread may be in a stop of the sampler's making, which is no wait. */
    bool (*holds)(struct sampler *sampler, struct thread *thread, uint64_t now_ns);
    /* Tells it where one of its threads has been seen to wait. */
    void (*see_wait)(struct sampler *sampler, struct thread *thread,
                     const struct blocked_call *call);
    /* Asks what ends the thread's wait, if it is in one and has had that many time slices. */
    void (*expect_wake)(struct sampler *sampler, const struct thread *thread, uint64_t slices);
    /* For a process that has joined the tasks from outside, or is to leave them while it lives. */
    void (*adopt)(struct sampler *sampler, struct process *process);
    void (*disown)(struct sampler *sampler, struct process *process);
    /* Under a counter: the events of the followed threads so far, sampled or not. */
    uint64_t (*count_events)(struct sampler *sampler);
    /* Passes to the sink what has come. One with a timer must have this, and stops at that time. */
    void (*collect)(struct sampler *sampler, uint64_t until_ns);
    /* Call before sleeping. Gives how long the sleep may be. */
    uint64_t (*prepare_to_sleep)(struct sampler *sampler, bool at_full_rate);
    /* Polls would find nothing new while each CPU keeps to one thread. The first starts to watch
     * for a change. If none has come since, the second gives true, and `ready_fd` then tells when
     * one has come and `due_ns` has too. */
    void (*watch_for_change)(struct sampler *sampler);
    bool (*await_change)(struct sampler *sampler, uint64_t due_ns);
    /* Gives the time from which the change holds. */
    uint64_t (*set_active)(struct sampler *sampler, bool is_active, uint64_t time_ns);
    /* Leaves every thread running; and, `for_good`, as if it had never been sampled. */
    void (*let_go)(struct sampler *sampler, bool for_good);
    /* Ends its work in mid-recording, and leaves the tasks as /proc shows them. */
    void (*retire)(struct sampler *sampler);
    void (*destroy)(struct sampler *sampler);
};

/* The first member of each sampler's own state. */
struct sampler {
    const struct sampler_ops *ops;
    const char *name;
    size_t most_stack_bytes;
    bool is_blind_to_kernel;    /* its timer gives no sample while a thread is in the kernel */
    bool ticks_by_cpu;          /* and not by thread, so it can hit the shortest of threads */
    const int *ready_fd;        /* may be NULL; readable when it should be collected from at once */
    bool reports_tasks;         /* it now keeps threads, names and mappings up to date */
    uint64_t reported_until_ns; /* it may yet tell of threads that ended after this */
    struct sampler_sink sink;   /* set by whoever uses it */
};

/* The samplers of one recording. */
struct lineup {
    uint64_t period_ns;
    const char *counter;    /* the name of one that is sampled in place of the clock; or NULL */
    struct sampler *first;  /* for running threads */
    struct sampler *second; /* for those that the first serves badly; or NULL */
    struct sampler *waits;  /* for blocked threads */
    struct succession *succession; /* may be NULL; it brings a better first sampler in a while */
};

static inline bool sampler_has_timer(const struct sampler *sampler)
{
    return !sampler->ops->request;
}

static inline void sampler_deliver(const struct sampler *sampler, const struct raw_sample *sample)
{
    sampler->sink.take_sample(sampler->sink.context, sampler, sample);
}

static inline void sampler_report(const struct sampler *sampler, struct sampler_event event)
{
    sampler->sink.take_event(sampler->sink.context, &event);
}
