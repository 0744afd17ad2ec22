#include "stacks/workers.h"

#include <pthread.h>

#include "base/vec.h"

enum {
    STACK_BYTES = 1 << 20 /* the default follows `ulimit -s` */
};

struct workers {
    VEC(pthread_t) threads;
    bool cannot_grow;
    pthread_mutex_t lock;
    pthread_cond_t wake, idle;
    /* Under the lock: */
    worker_job *job;
    void *context;
    size_t vacancies; /* how many more may join the job */
    size_t joined, busy;
    bool is_ending;
};

struct workers *workers_create(void)
{
    struct workers *workers = ecalloc(1, sizeof *workers);
    *workers = (struct workers){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .wake = PTHREAD_COND_INITIALIZER,
                                .idle = PTHREAD_COND_INITIALIZER};
    return workers;
}

void workers_destroy(struct workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->is_ending = true;
    pthread_cond_broadcast(&workers->wake);
    pthread_mutex_unlock(&workers->lock);
    vec_each(thread, &workers->threads)
        pthread_join(*thread, NULL);
    vec_deinit(&workers->threads);
    free(workers);
}

/* Called with the lock held, which it drops while it works. */
static void join_job(struct workers *workers)
{
    workers->vacancies--;
    workers->busy++;
    size_t number = ++workers->joined;
    pthread_mutex_unlock(&workers->lock);
    workers->job(workers->context, number);
    pthread_mutex_lock(&workers->lock);
    workers->vacancies = 0; /* the work has run out */
    if (--workers->busy == 0)
        pthread_cond_signal(&workers->idle);
}

static void *serve(void *argument)
{
    struct workers *workers = argument;
    pthread_mutex_lock(&workers->lock);
    while (!workers->is_ending) {
        if (workers->vacancies)
            join_job(workers);
        else
            pthread_cond_wait(&workers->wake, &workers->lock);
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

/* The caller may be visiting one CPU, which a new thread must not inherit. */
static void add_thread(struct workers *workers, const cpu_set_t *cpus)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setaffinity_np(&attributes, sizeof *cpus, cpus);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, serve, workers) == 0)
        vec_push(&workers->threads, thread);
    else
        workers->cannot_grow = true;
    pthread_attr_destroy(&attributes);
}

void workers_run(struct workers *workers, size_t helpers, const cpu_set_t *cpus, worker_job *job,
                 void *context)
{
    while (workers->threads.count < helpers && !workers->cannot_grow)
        add_thread(workers, cpus);
    pthread_mutex_lock(&workers->lock);
    workers->job = job;
    workers->context = context;
    workers->vacancies = helpers;
    workers->joined = 0;
    pthread_mutex_unlock(&workers->lock);
    for (size_t i = 0; i < helpers; i++)
        pthread_cond_signal(&workers->wake);

    job(context, 0);

    pthread_mutex_lock(&workers->lock);
    workers->vacancies = 0;
    while (workers->busy)
        pthread_cond_wait(&workers->idle, &workers->lock);
    pthread_mutex_unlock(&workers->lock);
}
