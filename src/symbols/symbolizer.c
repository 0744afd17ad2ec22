#include "symbols/symbolizer.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/numbers.h"
#include "base/threads.h"
#include "symbols/resolver.h"

/* Requests are taken in batches, so that the sampling thread never pays for waking the worker. It
 * looks less often while few come. */
#define BATCH_INTERVAL_NS (25 * MILLISECOND)
#define IDLE_INTERVAL_NS (250 * MILLISECOND)
#define JIT_INTERVAL_NS (250 * MILLISECOND)

enum {
    FEW_REQUESTS = 8
};

struct symbol_source {
    uint32_t module;
    struct elf_file file;
    char *path, *root;
    struct jit_owner jit_owner;
    /* The worker makes one of these on the first request. */
    struct resolver *resolver;
    struct jit *jit;
    bool is_stale; /* it has yet to hear of a new results file */
};

struct request {
    struct symbol_source *source;
    uint32_t frame; /* 0 retires the source */
    uint64_t address;
};

typedef VEC(struct request) request_list;

struct symbolizer {
    pthread_t thread;
    VEC(struct symbol_source *) sources; /* the caller's */
    struct catalog catalog;              /* the worker's */
    VEC(struct jit *) jits;              /* the worker's: those with frames in this file */
    atomic_size_t open_requests;

    pthread_mutex_t lock;
    pthread_cond_t wake, answered;
    request_list requests;
    bool finishing;
};

static void source_destroy(struct symbolizer *symbolizer, struct symbol_source *source)
{
    for (size_t i = symbolizer->jits.count; i-- > 0;) {
        if (symbolizer->jits.items[i] == source->jit) {
            jit_end_file(source->jit);
            vec_swap_remove(&symbolizer->jits, i);
        }
    }
    jit_destroy(source->jit);
    resolver_destroy(source->resolver);
    elf_file_deinit(&source->file);
    free(source->path);
    free(source->root);
    free(source);
}

static void answer(struct symbolizer *symbolizer, const struct request *request)
{
    struct symbol_source *source = request->source;
    if (!request->frame) {
        source_destroy(symbolizer, source);
        return;
    }
    if (!source->file.elf) {
        if (!source->jit)
            source->jit = jit_create(&symbolizer->catalog, source->jit_owner);
        if (source->is_stale)
            jit_start_file(*vec_push(&symbolizer->jits, source->jit), source->module);
        source->is_stale = false;
        jit_add_frame(source->jit, request->frame, request->address);
        return;
    }
    if (!source->resolver)
        source->resolver = resolver_create(&symbolizer->catalog, source->module, &source->file,
                                           source->path, source->root);
    else if (source->is_stale)
        resolver_restart(source->resolver, source->module);
    source->is_stale = false;
    SPR_WRITE(symbolizer->catalog.writer, SPR_FRAME_SITE, frame_site, .frame = request->frame,
              .site = resolver_site(source->resolver, request->address));
}

/* False once there will be no more. */
static bool take_batch(struct symbolizer *symbolizer, uint64_t interval_ns, request_list *batch)
{
    pthread_mutex_lock(&symbolizer->lock);
    pthread_cond_signal(&symbolizer->answered);
    if (!symbolizer->finishing && !symbolizer->requests.count)
        condition_wait_until(&symbolizer->wake, &symbolizer->lock, clock_now_ns() + interval_ns);
    *batch = symbolizer->requests;
    symbolizer->requests = (request_list){0};
    bool more = !symbolizer->finishing || batch->count;
    pthread_mutex_unlock(&symbolizer->lock);
    return more;
}

static void *symbolizer_run(void *argument)
{
    struct symbolizer *symbolizer = argument;
    /* A batch thread does not push the program off a CPU when it wakes. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    uint64_t jit_due_ns = 0;
    uint64_t interval_ns = BATCH_INTERVAL_NS;
    for (request_list batch; take_batch(symbolizer, interval_ns, &batch);) {
        interval_ns = batch.count > FEW_REQUESTS ? BATCH_INTERVAL_NS
                                                 : min_u64(2 * interval_ns, IDLE_INTERVAL_NS);
        vec_each(request, &batch) {
            answer(symbolizer, request);
            symbolizer->open_requests--;
        }
        vec_deinit(&batch);
        if (clock_now_ns() < jit_due_ns)
            continue;
        vec_each(jit, &symbolizer->jits)
            jit_resolve(*jit);
        jit_due_ns = clock_now_ns() + JIT_INTERVAL_NS;
    }
    vec_each(jit, &symbolizer->jits)
        jit_end_file(*jit);
    return NULL;
}

struct symbolizer *symbolizer_create(void)
{
    struct symbolizer *symbolizer = ecalloc(1, sizeof *symbolizer);
    *symbolizer = (struct symbolizer){.lock = PTHREAD_MUTEX_INITIALIZER};
    condition_init(&symbolizer->wake);
    condition_init(&symbolizer->answered);
    return symbolizer;
}

void symbolizer_start(struct symbolizer *symbolizer, struct spr_writer *writer)
{
    symbolizer->catalog = (struct catalog){.writer = writer};
    symbolizer->finishing = false;
    if (pthread_create(&symbolizer->thread, NULL, symbolizer_run, symbolizer) != 0)
        abort();
}

void symbol_source_renumber(struct symbol_source *source, uint32_t module)
{
    source->module = module;
}

static struct symbol_source *add_source(struct symbolizer *symbolizer, uint32_t module)
{
    struct symbol_source *source = ecalloc(1, sizeof *source);
    source->module = module;
    source->is_stale = true;
    return *vec_push(&symbolizer->sources, source);
}

struct symbol_source *symbolizer_add_file(struct symbolizer *symbolizer, uint32_t module,
                                          struct elf_file *file, const char *path, pid_t pid)
{
    struct symbol_source *source = add_source(symbolizer, module);
    source->file = *file;
    *file = (struct elf_file){0};
    source->path = estrdup(path);
    source->root = easprintf("/proc/%d/root", pid);
    return source;
}

struct symbol_source *symbolizer_add_jit(struct symbolizer *symbolizer, uint32_t module,
                                         struct jit_owner owner)
{
    struct symbol_source *source = add_source(symbolizer, module);
    source->jit_owner = owner;
    return source;
}

void symbolizer_request(struct symbolizer *symbolizer, struct symbol_source *source, uint32_t frame,
                        uint64_t address)
{
    symbolizer->open_requests++;
    pthread_mutex_lock(&symbolizer->lock);
    vec_push(&symbolizer->requests, (struct request){source, frame, address});
    pthread_mutex_unlock(&symbolizer->lock);
}

void symbolizer_retire(struct symbolizer *symbolizer, struct symbol_source *source)
{
    for (size_t i = symbolizer->sources.count; i-- > 0;)
        if (symbolizer->sources.items[i] == source)
            vec_swap_remove(&symbolizer->sources, i);
    symbolizer_request(symbolizer, source, 0, 0);
    pthread_cond_signal(&symbolizer->wake);
}

size_t symbolizer_wait(struct symbolizer *symbolizer, uint64_t timeout_ns)
{
    uint64_t deadline_ns = clock_now_ns() + timeout_ns;
    pthread_mutex_lock(&symbolizer->lock);
    pthread_cond_signal(&symbolizer->wake);
    while (symbolizer->open_requests &&
           condition_wait_until(&symbolizer->answered, &symbolizer->lock, deadline_ns))
        continue;
    pthread_mutex_unlock(&symbolizer->lock);
    return symbolizer->open_requests;
}

void symbolizer_stop(struct symbolizer *symbolizer)
{
    if (!symbolizer->catalog.writer)
        return;
    pthread_mutex_lock(&symbolizer->lock);
    symbolizer->finishing = true;
    pthread_cond_signal(&symbolizer->wake);
    pthread_mutex_unlock(&symbolizer->lock);
    pthread_join(symbolizer->thread, NULL);
    vec_each(source, &symbolizer->sources)
        (*source)->is_stale = true;
    vec_deinit(&symbolizer->jits);
    catalog_deinit(&symbolizer->catalog);
    symbolizer->catalog.writer = NULL;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    symbolizer_stop(symbolizer);
    vec_each(source, &symbolizer->sources)
        source_destroy(symbolizer, *source);
    vec_deinit(&symbolizer->sources);
    free(symbolizer);
}
