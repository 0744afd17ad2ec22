#include "samplers/lineup.h"

#include <errno.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "samplers/perf.h"
#include "samplers/polling.h"
#include "samplers/ptrace.h"
#include "target/access.h"
#include "target/memory_image.h"

#define NO_THREAD_FILES "this kernel has no /proc/PID/schedstat or /proc/PID/syscall"
#define LEAST_FILL_TIME_NS (50 * MILLISECOND)

enum {
    LEAST_STACK_BYTES = 16 << 10
};

/* Work that repeats at the asked rate must not always be caught in the same phase, and inherited
 * perf events cannot be retuned. So their period is off by 0.7 to 1.5 %. */
static uint64_t detuned(uint64_t period_ns)
{
    uint64_t random = hash_bytes(&(uint64_t){clock_now_ns()}, sizeof(uint64_t));
    uint64_t offset_ns = period_ns * (700 + random_below(&random, 800)) / 100000;
    return random_below(&random, 2) ? period_ns + offset_ns : period_ns - offset_ns;
}

/* proc(5): these files depend on how the kernel was built, and sandboxes leave them out. */
static bool has_thread_files(void)
{
    char text[256];
    struct sched_times times;
    return procfs_read(text, sizeof text, "self/syscall") &&
           procfs_read(text, sizeof text, "self/schedstat") &&
           procfs_parse_schedstat(text, &times) && times.slices;
}

/* Opens the perf sampler again with smaller copies, if its buffers would fill too soon. Gives 0 or
 * an errno. */
static int fit_copies_to_buffers(struct lineup *lineup, struct proc_host *host,
                                 struct perf_config *config)
{
    uint64_t fill_ns = perf_sampler_fill_time_ns(lineup->first);
    if (fill_ns >= LEAST_FILL_TIME_NS)
        return 0;
    uint64_t stack_bytes = config->stack_bytes * fill_ns / LEAST_FILL_TIME_NS;
    config->stack_bytes = (uint32_t)max_u64(stack_bytes, LEAST_STACK_BYTES) / 8 * 8;
    lineup->first->ops->destroy(lineup->first);
    lineup->first = NULL;
    return perf_sampler_create(host, config, &lineup->first);
}

/* Gives 0 or an errno. */
static int open_perf(struct lineup *lineup, string_list *caveats,
                     const struct lineup_request *request, bool count_kernel)
{
    struct perf_config config = {.period_ns = detuned(SECOND / request->rate_hz),
                                 .stack_bytes = PERF_STACK_BYTES,
                                 .count_kernel = count_kernel,
                                 .follow_children = request->host->tasks->follow_children,
                                 .start_at_exec = request->launched};
    int errnum = perf_sampler_create(request->host, &config, &lineup->first);
    /* An ordinary user's buffers are mostly small, and ptrace can take the larger stacks. */
    bool may_copy_less = !count_kernel && request->kind == ENGINE_AUTO;
    if (!errnum && may_copy_less)
        errnum = fit_copies_to_buffers(lineup, request->host, &config);
    if (errnum)
        return errnum;
    lineup->period_ns = config.period_ns;
    request->host->at_stake = "the waits";
    if (perf_sampler_is_cramped(lineup->first) && !may_copy_less)
        vec_push(caveats, estrdup("the sample buffers are small for want of locked memory; if "
                                  "samples are lost, raise ulimit -l"));
    return 0;
}

static int open_fullest_perf(struct lineup *lineup, string_list *caveats,
                             const struct lineup_request *request)
{
    int errnum = open_perf(lineup, caveats, request, true);
    return errnum == EACCES || errnum == EPERM ? open_perf(lineup, caveats, request, false)
                                               : errnum;
}

static struct error *open_perf_alone(struct lineup *lineup, string_list *caveats,
                                     const struct lineup_request *request)
{
    int errnum = open_fullest_perf(lineup, caveats, request);
    if (!errnum && lineup->first->is_blind_to_kernel)
        vec_push(caveats, estrdup("time in the kernel was not sampled, as "
                                  "kernel.perf_event_paranoid forbids it; --engine auto sees it"));
    if (!errnum)
        return NULL;
    AUTO_FREE char *cause = access_explain_perf(errnum);
    return error_from_errno(errnum, "cannot use perf events: %s, or use --engine ptrace", cause);
}

static struct error *open_ptrace_alone(struct lineup *lineup, const struct lineup_request *request)
{
    vec_each(process, &request->host->tasks->processes)
        if ((*process)->is_root)
            TRY(access_check_ptrace((*process)->pid));
    if (!has_thread_files())
        return error_create("cannot use ptrace: " NO_THREAD_FILES
                            "; use --engine perf, or a kernel with CONFIG_SCHED_INFO");
    lineup->period_ns = SECOND / request->rate_hz;
    lineup->first = ptrace_sampler_create(request->host, request->children);
    return NULL;
}

static struct error *open_best(struct lineup *lineup, string_list *caveats,
                               const struct lineup_request *request)
{
    int errnum = open_fullest_perf(lineup, caveats, request);
    if (!errnum) {
        lineup->second = ptrace_sampler_create(request->host, request->children);
        return NULL;
    }
    /* Debian and Ubuntu allow an ordinary user nothing else, which needs no word. */
    if (errnum != EACCES || geteuid() == 0) {
        AUTO_FREE char *cause = access_explain_perf(errnum);
        vec_push(caveats, easprintf("ptrace was used instead of perf events: %s", cause));
    }
    return open_ptrace_alone(lineup, request);
}

static void add_caveats_of_proc(string_list *caveats, const struct lineup_request *request)
{
    if (!has_thread_files())
        vec_push(caveats, estrdup("waits were not recorded: " NO_THREAD_FILES));
    AUTO_CLOSE int children = procfs_open("thread-self/children");
    if (children < 0 && !request->launched && request->host->tasks->follow_children)
        vec_push(caveats, estrdup("children from before the attach were not found: this kernel has "
                                  "no CONFIG_PROC_CHILDREN"));
    if (memory_call_is_denied())
        vec_push(caveats, estrdup("process_vm_readv is denied here, so stacks were read through "
                                  "/proc, which is slower"));
}

struct error *lineup_open(struct lineup *lineup, string_list *caveats,
                          const struct lineup_request *request)
{
    add_caveats_of_proc(caveats, request);
    lineup->waits = polling_sampler_create(&request->host->host);
    switch (request->kind) {
    case ENGINE_PERF:
        return open_perf_alone(lineup, caveats, request);
    case ENGINE_PTRACE:
        return open_ptrace_alone(lineup, request);
    default:
        return open_best(lineup, caveats, request);
    }
}

void lineup_close(struct lineup *lineup)
{
    struct sampler *samplers[] = {lineup->first, lineup->second, lineup->waits};
    for (size_t i = 0; i < COUNT_OF(samplers); i++)
        if (samplers[i])
            samplers[i]->ops->destroy(samplers[i]);
}
