#include "samplers/succession.h"

#include <stdatomic.h>

#include "base/threads.h"

#define GRACE_NS (3 * MILLISECOND)

struct succession {
    struct proc_host *host;
    struct perf_config config;
    enum {
        NOT_BEGUN,
        LOADING,
        OVER,
    } stage;
    pthread_t loader;
    atomic_bool is_loaded;
    struct bpf_programs *programs; /* NULL if they have failed */
};

struct succession *succession_create(struct proc_host *host, const struct perf_config *config)
{
    struct succession *succession = ecalloc(1, sizeof *succession);
    succession->host = host;
    succession->config = *config;
    succession->config.start_at_exec = false;
    return succession;
}

static void *load(void *argument)
{
    struct succession *succession = argument;
    /* A batch thread does not push the program off a CPU when it wakes. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    error_destroy(bpf_programs_load(bpf_sampler_ring_bytes(succession->config.period_ns),
                                    &succession->programs));
    succession->is_loaded = true;
    return NULL;
}

struct sampler *succession_poll(struct succession *succession, uint64_t running_ns)
{
    if (succession->stage == NOT_BEGUN && running_ns >= GRACE_NS) {
        succession->loader = thread_start(load, succession);
        succession->stage = LOADING;
    }
    if (succession->stage != LOADING || !succession->is_loaded)
        return NULL;
    pthread_join(succession->loader, NULL);
    succession->stage = OVER;
    struct sampler *sampler = NULL;
    if (succession->programs)
        error_destroy(bpf_sampler_create(succession->host, TAKE(succession->programs),
                                         &succession->config, &sampler));
    return sampler;
}

void succession_destroy(struct succession *succession)
{
    if (!succession)
        return;
    if (succession->stage == LOADING)
        pthread_join(succession->loader, NULL);
    bpf_programs_destroy(succession->programs);
    free(succession);
}
