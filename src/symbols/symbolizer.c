#include "symbols/symbolizer.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/numbers.h"
#include "base/threads.h"
#include "symbols/kernel_names.h"
#include "symbols/resolver.h"

/* Requests are taken in batches, so that the sampling thread never pays for waking the worker. It
 * looks less often while few come. */
#define BATCH_INTERVAL_NS (25 * MILLISECOND)
#define IDLE_INTERVAL_NS (250 * MILLISECOND)
#define JIT_INTERVAL_NS (250 * MILLISECOND)

enum {
    FEW_REQUESTS = 256
};

struct symbol_source {
    struct elf_file file; /* zeroed for JIT code */
    char *path;
    pid_t pid;
    struct jit_owner jit_owner;
    /* The worker makes one of these on the first request. */
    struct resolver *resolver;
    struct jit *jit;
    uint64_t file_number; /* of the last results file in which it named a frame */
};

struct request {
    enum {
        START_FILE,
        NAME_FRAME,
        NAME_KERNEL_FRAME,
        NAME_SOURCE_FRAME,
        NAME_LOCK,
        ADD_JITDUMP,
        RETIRE_SOURCE,
        END_FILE,
    } kind;
    uint32_t id; /* of the frame or lock */
    int fd;
    uint64_t time_ns; /* when the file starts, or when a JIT frame was asked for */
    struct frame frame;
    union {
        struct symbol_source *source;
        struct spr_writer *writer;
        char *text;
        struct source_frame *names;
    };
};

typedef VEC(struct request) request_list;

struct symbolizer {
    pthread_t thread;
    struct debug_search search;

    /* The asking thread's */
    VEC(struct symbol_source *) sources;
    uint64_t asked_count;
    uint64_t next_start_ns;

    /* The worker's */
    uint64_t file_number, start_ns;
    uint32_t jit_module; /* the first in this file, which has the notes of all */
    struct catalog catalog;
    struct kernel_names kernel;
    struct source_names source_names;
    VEC(struct jit *) jits; /* those with frames in this file */
    _Atomic uint64_t answered_count;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t wake, answered;
    request_list requests;
    bool finishing;
};

static void source_destroy(struct symbolizer *symbolizer, struct symbol_source *source)
{
    for (size_t i = symbolizer->jits.count; i-- > 0;) {
        if (symbolizer->jits.items[i] == source->jit) {
            jit_end_file(source->jit, symbolizer->jit_module);
            vec_swap_remove(&symbolizer->jits, i);
        }
    }
    jit_destroy(source->jit);
    resolver_destroy(source->resolver);
    elf_file_deinit(&source->file);
    free(source->jit_owner.advice);
    free(source->path);
    free(source);
}

/* For a source's first frame in each results file. */
static void prepare_source(struct symbolizer *symbolizer, struct symbol_source *source,
                           uint32_t module)
{
    source->file_number = symbolizer->file_number;
    if (source->resolver) {
        resolver_restart(source->resolver, module);
    } else if (source->file.elf) {
        struct debug_search search = symbolizer->search;
        search.path = source->path;
        search.pid = source->pid;
        source->resolver = resolver_create(&symbolizer->catalog, module, &source->file, search);
    } else {
        if (!source->jit)
            source->jit = jit_create(&symbolizer->catalog, &source->jit_owner);
        jit_start_file(source->jit, module, symbolizer->start_ns);
        symbolizer->jit_module = symbolizer->jit_module ?: module;
        vec_push(&symbolizer->jits, source->jit);
    }
}

static bool is_overwritten(const struct symbol_source *source)
{
    return source->file.elf && !elf_file_is_intact(&source->file);
}

static void name_frame(struct symbolizer *symbolizer, const struct request *request)
{
    struct symbol_source *source = request->source;
    if (is_overwritten(source)) {
        spr_write_note(symbolizer->catalog.builder.writer, request->frame.module,
                       "%s was overwritten before its names were read; remove the old file before "
                       "writing the new one",
                       source->path);
        return;
    }
    if (source->file_number != symbolizer->file_number)
        prepare_source(symbolizer, source, request->frame.module);
    if (request->frame.kind == FRAME_JIT)
        jit_add_frame(source->jit, request->id, request->frame.address, request->time_ns);
    else
        SPR_WRITE(symbolizer->catalog.builder.writer, SPR_FRAME_SITE, frame_site,
                  .frame = request->id,
                  .site = resolver_site(source->resolver, request->frame.address));
}

static void name_kernel_frame(struct symbolizer *symbolizer, const struct request *request)
{
    struct catalog *catalog = &symbolizer->catalog;
    struct frame frame = request->frame;
    AUTO_FREE char *text = request->text;
    uint32_t site =
        text ? kernel_site_of_text(&symbolizer->kernel, catalog, frame.module, text)
             : kernel_site_of_address(&symbolizer->kernel, catalog, frame.module, frame.address);
    SPR_WRITE(catalog->builder.writer, SPR_FRAME_SITE, frame_site, .frame = request->id,
              .site = site);
}

static void name_source_frame(struct symbolizer *symbolizer, const struct request *request)
{
    struct catalog *catalog = &symbolizer->catalog;
    struct source_frame *names = request->names;
    SPR_WRITE(catalog->builder.writer, SPR_FRAME_SITE, frame_site, .frame = request->id,
              .site = source_names_site(&symbolizer->source_names, catalog, request->frame.module,
                                        names));
    free(names->name);
    free(names->file);
    free(names);
}

static void name_lock(struct symbolizer *symbolizer, const struct request *request)
{
    struct symbol_source *source = request->source;
    struct spr_writer *writer = symbolizer->catalog.builder.writer;
    if (is_overwritten(source))
        return;
    if (source->file_number != symbolizer->file_number)
        prepare_source(symbolizer, source, request->frame.module);
    AUTO_FREE char *name = resolver_variable(source->resolver, request->frame.address);
    if (name)
        SPR_WRITE(writer, SPR_LOCK_NAME, lock_name, .lock = request->id,
                  .name = spr_write_string(writer, name));
}

static void add_jitdump(struct symbolizer *symbolizer, const struct request *request)
{
    if (request->source->file_number != symbolizer->file_number)
        prepare_source(symbolizer, request->source, request->frame.module);
    jit_add_dump(request->source->jit, request->fd);
}

static void end_file(struct symbolizer *symbolizer)
{
    vec_each(jit, &symbolizer->jits)
        jit_end_file(*jit, symbolizer->jit_module);
    vec_deinit(&symbolizer->jits);
    AUTO_FREE char *trouble = debuginfod_trouble(symbolizer->search.servers);
    if (trouble && symbolizer->catalog.builder.writer)
        spr_write_note(symbolizer->catalog.builder.writer, 0, "%s", trouble);
    kernel_names_end_file(&symbolizer->kernel);
    source_names_deinit(&symbolizer->source_names);
    catalog_deinit(&symbolizer->catalog);
    symbolizer->catalog.builder.writer = NULL;
}

static void answer(struct symbolizer *symbolizer, const struct request *request)
{
    switch (request->kind) {
    case START_FILE:
        symbolizer->catalog = (struct catalog){.builder.writer = request->writer};
        symbolizer->file_number++;
        symbolizer->start_ns = request->time_ns;
        symbolizer->jit_module = 0;
        break;
    case NAME_FRAME:
        name_frame(symbolizer, request);
        break;
    case NAME_KERNEL_FRAME:
        name_kernel_frame(symbolizer, request);
        break;
    case NAME_SOURCE_FRAME:
        name_source_frame(symbolizer, request);
        break;
    case NAME_LOCK:
        name_lock(symbolizer, request);
        break;
    case ADD_JITDUMP:
        add_jitdump(symbolizer, request);
        break;
    case RETIRE_SOURCE:
        source_destroy(symbolizer, request->source);
        break;
    case END_FILE:
        end_file(symbolizer);
        break;
    }
    symbolizer->answered_count++;
}

/* False once there will be no more. */
static bool take_batch(struct symbolizer *symbolizer, uint64_t interval_ns, request_list *batch)
{
    pthread_mutex_lock(&symbolizer->lock);
    pthread_cond_broadcast(&symbolizer->answered);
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
        vec_each(request, &batch)
            answer(symbolizer, request);
        vec_deinit(&batch);
        if (clock_now_ns() < jit_due_ns)
            continue;
        vec_each(jit, &symbolizer->jits)
            jit_resolve(*jit);
        jit_due_ns = clock_now_ns() + JIT_INTERVAL_NS;
    }
    end_file(symbolizer);
    return NULL;
}

struct symbolizer *symbolizer_create(struct debug_search search)
{
    struct symbolizer *symbolizer = ecalloc(1, sizeof *symbolizer);
    *symbolizer = (struct symbolizer){.search = search, .lock = PTHREAD_MUTEX_INITIALIZER};
    condition_init(&symbolizer->wake);
    condition_init(&symbolizer->answered);
    symbolizer->thread = thread_start(symbolizer_run, symbolizer);
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    pthread_mutex_lock(&symbolizer->lock);
    symbolizer->finishing = true;
    pthread_cond_signal(&symbolizer->wake);
    pthread_mutex_unlock(&symbolizer->lock);
    pthread_join(symbolizer->thread, NULL);
    vec_each(source, &symbolizer->sources)
        source_destroy(symbolizer, *source);
    vec_deinit(&symbolizer->sources);
    kernel_names_deinit(&symbolizer->kernel);
    free(symbolizer);
}

static void ask(struct symbolizer *symbolizer, struct request request)
{
    symbolizer->asked_count++;
    pthread_mutex_lock(&symbolizer->lock);
    vec_push(&symbolizer->requests, request);
    pthread_mutex_unlock(&symbolizer->lock);
}

void symbolizer_set_next_start(struct symbolizer *symbolizer, uint64_t start_ns)
{
    symbolizer->next_start_ns = start_ns;
}

void symbolizer_start_file(struct symbolizer *symbolizer, struct spr_writer *writer)
{
    ask(symbolizer,
        (struct request){START_FILE, .time_ns = symbolizer->next_start_ns, .writer = writer});
}

uint64_t symbolizer_end_file(struct symbolizer *symbolizer)
{
    ask(symbolizer, (struct request){END_FILE});
    return symbolizer->asked_count;
}

static struct symbol_source *add_source(struct symbolizer *symbolizer,
                                        struct symbol_source contents)
{
    struct symbol_source *source = ecalloc(1, sizeof *source);
    *source = contents;
    return *vec_push(&symbolizer->sources, source);
}

struct symbol_source *symbolizer_add_file(struct symbolizer *symbolizer, struct elf_file *file,
                                          const char *path, pid_t pid)
{
    struct symbol_source source = {.file = *file, .path = estrdup(path), .pid = pid};
    *file = (struct elf_file){0};
    return add_source(symbolizer, source);
}

struct symbol_source *symbolizer_add_jit(struct symbolizer *symbolizer, struct jit_owner owner)
{
    return add_source(symbolizer, (struct symbol_source){.jit_owner = owner});
}

void symbolizer_add_jitdump(struct symbolizer *symbolizer, struct symbol_source *source,
                            uint32_t module, int fd)
{
    ask(symbolizer,
        (struct request){ADD_JITDUMP, .fd = fd, .frame.module = module, .source = source});
}

void symbolizer_request(struct symbolizer *symbolizer, struct symbol_source *source, uint32_t id,
                        struct frame frame)
{
    uint64_t time_ns = frame.kind == FRAME_JIT ? clock_now_ns() : 0;
    ask(symbolizer, (struct request){NAME_FRAME, .id = id, .time_ns = time_ns, .frame = frame,
                                     .source = source});
}

void symbolizer_request_lock(struct symbolizer *symbolizer, struct symbol_source *source,
                             uint32_t id, struct frame place)
{
    ask(symbolizer, (struct request){NAME_LOCK, .id = id, .frame = place, .source = source});
}

void symbolizer_request_kernel(struct symbolizer *symbolizer, uint32_t id, struct frame frame,
                               char *text)
{
    ask(symbolizer, (struct request){NAME_KERNEL_FRAME, .id = id, .frame = frame, .text = text});
}

void symbolizer_request_named(struct symbolizer *symbolizer, uint32_t id, struct frame frame,
                              struct source_frame names)
{
    struct source_frame *copy = ecalloc(1, sizeof *copy);
    *copy = names;
    copy->name = estrdup(names.name);
    copy->file = estrdup(names.file);
    ask(symbolizer, (struct request){NAME_SOURCE_FRAME, .id = id, .frame = frame, .names = copy});
}

void symbolizer_retire(struct symbolizer *symbolizer, struct symbol_source *source)
{
    for (size_t i = symbolizer->sources.count; i-- > 0;)
        if (symbolizer->sources.items[i] == source)
            vec_swap_remove(&symbolizer->sources, i);
    ask(symbolizer, (struct request){RETIRE_SOURCE, .source = source});
    pthread_cond_signal(&symbolizer->wake);
}

static void await_answers(struct symbolizer *symbolizer, uint64_t count, uint64_t deadline_ns)
{
    pthread_mutex_lock(&symbolizer->lock);
    pthread_cond_signal(&symbolizer->wake);
    while (symbolizer->answered_count < count &&
           condition_wait_until(&symbolizer->answered, &symbolizer->lock, deadline_ns))
        continue;
    pthread_mutex_unlock(&symbolizer->lock);
}

void symbolizer_await(struct symbolizer *symbolizer, uint64_t ticket)
{
    /* The worker signals only between batches, and the ticket may lie in the middle of one. */
    while (symbolizer->answered_count < ticket)
        await_answers(symbolizer, ticket, clock_now_ns() + BATCH_INTERVAL_NS);
}

size_t symbolizer_wait(struct symbolizer *symbolizer, uint64_t timeout_ns)
{
    await_answers(symbolizer, symbolizer->asked_count, clock_now_ns() + timeout_ns);
    return symbolizer->asked_count - symbolizer->answered_count;
}
