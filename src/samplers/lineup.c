#include "samplers/lineup.h"

#include <errno.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "samplers/perf.h"
#include "samplers/polling.h"
#include "samplers/ptrace.h"
#include "samplers/succession.h"
#include "symbols/kallsyms.h"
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

/* For a timer that sees the kernel, and copies no stack itself. */
static struct perf_config timer_config(const struct lineup_request *request)
{
    uint64_t period_ns = SECOND / request->rate_hz;
    return (struct perf_config){.period_ns = request->counter ? period_ns : detuned(period_ns),
                                .counter = request->counter,
                                .count_kernel = true,
                                .with_kernel_frames = kallsyms_shows_addresses(),
                                .follow_children = request->host->tasks->follow_children,
                                .start_at_exec = request->launched};
}

/* sprof stops only threads that the user has pointed at, and only the clock can stand in for a
 * timer. */
static bool may_use_ptrace(const struct lineup_request *request)
{
    return request->kind == ENGINE_AUTO && !request->counter &&
           request->host->tasks->scope != SCOPE_MACHINE;
}

/* Gives 0 or an errno. */
static int open_perf(struct lineup *lineup, string_list *caveats,
                     const struct lineup_request *request, struct perf_config config)
{
    config.stack_bytes = PERF_STACK_BYTES;
    int errnum = perf_sampler_create(request->host, &config, &lineup->first);
    /* An ordinary user's buffers are mostly small, and ptrace can take the larger stacks. */
    bool may_copy_less = !config.count_kernel && may_use_ptrace(request);
    if (!errnum && may_copy_less)
        errnum = fit_copies_to_buffers(lineup, request->host, &config);
    if (!errnum && perf_sampler_is_cramped(lineup->first) && !may_copy_less)
        vec_push(caveats, estrdup("the sample buffers are small for want of locked memory; if "
                                  "samples are lost, raise ulimit -l"));
    return errnum;
}

static int open_fullest_perf(struct lineup *lineup, string_list *caveats,
                             const struct lineup_request *request, struct perf_config config)
{
    int errnum = open_perf(lineup, caveats, request, config);
    if (errnum != EACCES && errnum != EPERM)
        return errnum;
    config.count_kernel = false;
    return open_perf(lineup, caveats, request, config);
}

static struct error *explain_perf_failure(const struct lineup_request *request, int errnum)
{
    if (request->host->tasks->scope == SCOPE_MACHINE && errnum == EACCES && geteuid() != 0)
        return error_from_errno(errnum, "cannot follow every process: that needs root, or "
                                        "kernel.perf_event_paranoid at 0; name processes with -p");
    AUTO_FREE char *cause = access_explain_perf(errnum);
    bool has_choice = !request->counter && request->host->tasks->scope != SCOPE_MACHINE;
    return error_from_errno(errnum, "cannot use perf events: %s%s", cause,
                            has_choice ? ", or use --engine ptrace" : "");
}

static struct error *open_perf_alone(struct lineup *lineup, string_list *caveats,
                                     const struct lineup_request *request,
                                     struct perf_config config)
{
    int errnum = open_fullest_perf(lineup, caveats, request, config);
    if (errnum)
        return explain_perf_failure(request, errnum);
    if (!lineup->first->is_blind_to_kernel)
        return NULL;
    if (request->counter)
        vec_push(caveats, easprintf("%s in the kernel were not counted, as "
                                    "kernel.perf_event_paranoid forbids it",
                                    request->counter->name));
    else
        vec_push(caveats, estrdup("time in the kernel was not sampled, as "
                                  "kernel.perf_event_paranoid forbids it; --engine auto sees it"));
    return NULL;
}

static struct error *open_bpf(struct lineup *lineup, const struct lineup_request *request,
                              struct perf_config config)
{
    struct bpf_programs *programs;
    TRY(bpf_programs_load(bpf_sampler_ring_bytes(config.period_ns), &programs));
    return bpf_sampler_create(request->host, programs, &config, &lineup->first);
}

static bool has_succeeded(struct error *error)
{
    bool is_fine = !error;
    error_destroy(error);
    return is_fine;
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
                               const struct lineup_request *request, struct perf_config config)
{
    /* Each thread has a CPU's counter to itself only under perf. */
    bool prefers_bpf = !request->counter || counter_is_software(request->counter) ||
                       request->host->tasks->scope == SCOPE_MACHINE;
    bool loads_at_once = !request->launched || request->may_start_tasks || request->counter;
    if (prefers_bpf && loads_at_once && has_succeeded(open_bpf(lineup, request, config)))
        return NULL;
    if (!may_use_ptrace(request))
        return open_perf_alone(lineup, caveats, request, config);
    int errnum = open_fullest_perf(lineup, caveats, request, config);
    if (!errnum && !loads_at_once && has_succeeded(bpf_programs_foresee_failure()))
        lineup->succession = succession_create(request->host, &config);
    if (!errnum)
        return NULL;
    /* Debian and Ubuntu allow an ordinary user nothing else, which needs no word. */
    if (errnum != EACCES || geteuid() == 0) {
        AUTO_FREE char *cause = access_explain_perf(errnum);
        vec_push(caveats, easprintf("ptrace was used instead of perf events: %s", cause));
    }
    return open_ptrace_alone(lineup, request);
}

static struct error *open_first(struct lineup *lineup, string_list *caveats,
                                const struct lineup_request *request, struct perf_config config)
{
    switch (request->kind) {
    case ENGINE_BPF:
        return error_wrap(open_bpf(lineup, request, config), "cannot use BPF");
    case ENGINE_PERF:
        return open_perf_alone(lineup, caveats, request, config);
    case ENGINE_PTRACE:
        return open_ptrace_alone(lineup, request);
    default:
        return open_best(lineup, caveats, request, config);
    }
}

static void add_caveats_of_proc(string_list *caveats, const struct lineup_request *request)
{
    if (!has_thread_files() && !request->counter)
        vec_push(caveats, estrdup("waits were not recorded: " NO_THREAD_FILES));
    const struct tasks *tasks = request->host->tasks;
    AUTO_CLOSE int children = procfs_open("thread-self/children");
    if (children < 0 && !request->launched && tasks->follow_children &&
        tasks->scope == SCOPE_FAMILY)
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
    struct perf_config config = timer_config(request);
    lineup->period_ns = config.period_ns;
    lineup->counter = request->counter ? request->counter->name : NULL;
    TRY(open_first(lineup, caveats, request, config));
    bool has_timer = sampler_has_timer(lineup->first);
    bool sees_kernel = has_timer && !lineup->first->is_blind_to_kernel;
    if (has_timer)
        request->host->at_stake = "the waits";
    if (has_timer && may_use_ptrace(request))
        lineup->second = ptrace_sampler_create(request->host, request->children);
    lineup->waits =
        polling_sampler_create(&request->host->host, request->host->interpreters, sees_kernel);
    if (sees_kernel && !config.with_kernel_frames && geteuid() == 0)
        vec_push(caveats, estrdup("running time has no kernel frames, as /proc/kallsyms hides its "
                                  "addresses; that needs CAP_SYSLOG, and kernel.kptr_restrict "
                                  "below 2"));
    return NULL;
}

void lineup_close(struct lineup *lineup)
{
    succession_destroy(lineup->succession);
    struct sampler *samplers[] = {lineup->first, lineup->second, lineup->waits};
    for (size_t i = 0; i < COUNT_OF(samplers); i++)
        if (samplers[i])
            samplers[i]->ops->destroy(samplers[i]);
}
