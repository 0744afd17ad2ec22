#include "tracing/planner.h"

#include <stdatomic.h>

#include "base/threads.h"

struct planner {
    struct trace_choice choice;
    struct debug_search search;
    pthread_t thread;
    struct module *module;
    int fd;
    pid_t pid;
    struct trace_plan *_Atomic plan;
};

struct planner *planner_create(struct trace_choice choice, struct debug_search search)
{
    struct planner *planner = ecalloc(1, sizeof *planner);
    *planner = (struct planner){.choice = choice, .search = search};
    return planner;
}

void planner_destroy(struct planner *planner)
{
    if (planner && planner->module) {
        pthread_join(planner->thread, NULL);
        trace_plan_destroy(planner->plan);
    }
    free(planner);
}

bool planner_is_busy(const struct planner *planner)
{
    return planner->module && !planner->plan;
}

static void *make_plan(void *argument)
{
    struct planner *planner = argument;
    AUTO_CLOSE int fd = planner->fd;
    struct debug_search search = planner->search;
    search.path = planner->module->path;
    search.pid = planner->pid;
    planner->plan = trace_plan_create(planner->module, fd, search, &planner->choice);
    return NULL;
}

void planner_start(struct planner *planner, struct module *module, int fd, pid_t pid)
{
    planner->module = module;
    planner->fd = fd;
    planner->pid = pid;
    planner->thread = thread_start(make_plan, planner);
}

struct trace_plan *planner_take(struct planner *planner)
{
    struct trace_plan *plan = atomic_exchange(&planner->plan, NULL);
    if (plan) {
        pthread_join(planner->thread, NULL);
        planner->module = NULL;
    }
    return plan;
}

struct module *planner_module(const struct planner *planner)
{
    return planner->module;
}

const struct trace_choice *planner_choice(const struct planner *planner)
{
    return &planner->choice;
}
