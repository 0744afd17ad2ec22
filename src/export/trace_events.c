#include "export/trace_events.h"

#include "base/numbers.h"
#include "base/text.h"
#include "export/catapult.h"

enum {
    SCOPE_TRACK = 1,
    CALL_TRACK = 2,
    FIRST_GIVEN_TRACK = 3,
    /* Spans with given times may overlap, so each category has this many tracks for them. */
    GIVEN_TRACKS = 8,
};

struct arguments {
    uint64_t bytes;
    uint32_t detail, content, stack;
    bool unfinished;
};

/* A scope or a traced call, held until those around it are known. */
struct scope {
    uint64_t start_ns, duration_ns;
    uint32_t thread, track, depth;
    uint32_t label;     /* for a call, its function */
    uint32_t arguments; /* the number of its entry there, or 0 */
};

struct printer {
    struct trace *trace;
    const struct event_plan *plan;
    uint64_t *seen;                       /* by label */
    char **stack_texts;                   /* by stack; each is made when it is first needed */
    struct map track_ends;                /* of the last span with given times on each, plus one */
    struct map id_owners[CATEGORY_COUNT]; /* by async id: the first name that had it */
    VEC(struct scope) scopes;
    VEC(struct arguments) arguments;
    uint64_t pairs, dumps;
};

static struct arguments arguments_of(const struct event *event)
{
    return (struct arguments){.bytes = event->size,
                              .detail = event->detail,
                              .content = event->content,
                              .stack = event->stack,
                              .unfinished = event->unfinished};
}

static void add_arguments(struct printer *printer, struct chrome_event *shown,
                          struct arguments arguments)
{
    const struct view *view = printer->trace->view;
    char **stack = &printer->stack_texts[arguments.stack];
    if (arguments.stack && !*stack)
        *stack = event_stack_text(view, view->stacks.items[arguments.stack].node);
    shown->stack = *stack;
    shown->detail = arguments.detail ? profile_text(view->profile, arguments.detail) : NULL;
    shown->content = arguments.content ? profile_text(view->profile, arguments.content) : NULL;
    shown->bytes = arguments.bytes;
    shown->unfinished = arguments.unfinished;
}

/* Puts it on a track of the thread, and names that if need be. */
static void place(struct printer *printer, struct chrome_event *shown, uint32_t thread,
                  unsigned track, const char *suffix)
{
    shown->pid = profile_process_of(printer->trace->view->profile, thread)->pid;
    shown->tid = trace_name_track(printer->trace, thread, track, suffix);
}

/* With no arguments, and on no track yet. */
static struct chrome_event bare_event(const struct event *event, uint64_t time_ns)
{
    return (struct chrome_event){
        .name = event->name, .category = event->category, .time_ns = time_ns, .id = event->id};
}

/* Gives the name that keeps this id for itself. */
static const char *claim_id(struct printer *printer, const struct chrome_event *span)
{
    struct map *owners = &printer->id_owners[span->category];
    if (!map_get(owners, span->id).pointer)
        map_put_pointer(owners, span->id, (void *)span->name);
    return map_get(owners, span->id).pointer;
}

static void print_pair(struct printer *printer, const struct event *event)
{
    struct trace *trace = printer->trace;
    bool is_object = event->phase == SPROF_PHASE_DESTROY && trace->dialect == DIALECT_CATAPULT;
    struct chrome_event begin = bare_event(event, event->start_ns);
    struct chrome_event end = bare_event(event, event->start_ns + event->duration_ns);
    if (event->phase == SPROF_PHASE_COMPLETE || event->phase == SPROF_PHASE_FRAME)
        begin.id = end.id = chrome_made_up_id(++printer->pairs);
    else if (!is_object)
        begin.shares_id = end.shares_id = !text_equal(claim_id(printer, &begin), begin.name);
    add_arguments(printer, &begin, arguments_of(event));
    place(printer, &begin, event->thread, 0, "");
    /* A fork has its parent's addresses, and so the same ids. */
    bool is_scoped = begin.pid != trace->view->profile->run.pid;
    chrome_async(&trace->json, &begin, is_object ? "N" : "b", is_scoped);
    if (is_object && event->unfinished)
        return;
    place(printer, &end, event->end_thread, 0, "");
    chrome_async(&trace->json, &end, is_object ? "D" : "e", is_scoped);
}

/* On the first of its category's tracks that is free; or else as a pair. */
static void print_given(struct printer *printer, const struct event *event)
{
    bool is_io = event->category >= SPROF_CAT_IO && event->category <= SPROF_CAT_IOFLUSH;
    bool is_frame = event->phase == SPROF_PHASE_FRAME;
    unsigned group = is_frame ? CATEGORY_COUNT : is_io ? SPROF_CAT_IO : event->category;
    const char *suffix = is_frame ? "frames" : group ? categories[group].name : "spans";
    unsigned first = FIRST_GIVEN_TRACK + group * GIVEN_TRACKS;
    for (unsigned track = first; track < first + GIVEN_TRACKS; track++) {
        uint64_t key = map_pair(event->thread, track);
        if (map_get(&printer->track_ends, key).number > event->start_ns + 1)
            continue;
        map_put_number(&printer->track_ends, key, event->start_ns + event->duration_ns + 1);
        struct chrome_event shown = bare_event(event, event->start_ns);
        add_arguments(printer, &shown, arguments_of(event));
        place(printer, &shown, event->thread, track, suffix);
        chrome_slice(&printer->trace->json, &shown, event->duration_ns);
        return;
    }
    print_pair(printer, event);
}

static void print_dump(struct trace *trace, const struct chrome_event *shown,
                       const struct event *dump)
{
    chrome_begin_dump(&trace->json, shown);
    json_begin_object(&trace->json, "types");
    for (size_t i = 0; i < dump->type_count; i++) {
        const struct live_type *type = &dump->types[i];
        if (type->process != dump->id || !type->count)
            continue;
        json_key(&trace->json, profile_text(trace->view->profile, type->name));
        json_integer(&trace->json, NULL, type->bytes);
    }
    json_end_object(&trace->json);
    chrome_end_dump(&trace->json);
}

static void print_point(struct printer *printer, const struct event *event)
{
    struct trace *trace = printer->trace;
    struct chrome_event shown = bare_event(event, event->start_ns + event->duration_ns);
    add_arguments(printer, &shown, arguments_of(event));
    place(printer, &shown, event->thread, 0, "");
    if (event->phase == SPROF_PHASE_DUMP && trace->dialect == DIALECT_CATAPULT)
        catapult_print_dump(trace, &shown, event);
    else if (event->phase == SPROF_PHASE_DUMP)
        print_dump(trace, &shown, event);
    else if (event->phase == SPROF_PHASE_COUNTER)
        chrome_counter(&trace->json, &shown, event->value);
    else if (event->phase == SPROF_PHASE_FRAME)
        chrome_frame(&trace->json, &shown);
    else
        chrome_instant(&trace->json, &shown, "t");
}

static void hold_scope(struct printer *printer, const struct event *event)
{
    bool is_call = event->phase == EVENT_CALL;
    struct scope scope = {.start_ns = event->start_ns,
                          .duration_ns = event->duration_ns,
                          .thread = event->thread,
                          .track = is_call ? CALL_TRACK : SCOPE_TRACK,
                          .depth = event->depth,
                          .label = is_call ? (uint32_t)event->id : event->label};
    if (event->detail || event->size || event->stack || event->unfinished) {
        vec_push(&printer->arguments, arguments_of(event));
        scope.arguments = (uint32_t)printer->arguments.count;
    }
    vec_push(&printer->scopes, scope);
}

static void take_event(void *context, const struct event *event)
{
    struct printer *printer = context;
    if (event->phase == SPROF_PHASE_FRAME &&
        event->duration_ns >= max_u64(printer->plan->least_ns, 1))
        print_given(printer, event);
    if (!event_is_span(event)) {
        uint64_t *seen =
            event->phase == SPROF_PHASE_DUMP ? &printer->dumps : &printer->seen[event->label];
        if (event->phase != SPROF_PHASE_CREATE && (*seen)++ % printer->plan->stride == 0)
            print_point(printer, event);
    } else if (event->duration_ns < printer->plan->least_ns) {
        return;
    } else if (event->phase == SPROF_PHASE_BEGIN || event->phase == EVENT_CALL) {
        hold_scope(printer, event);
    } else if (event->phase == SPROF_PHASE_COMPLETE) {
        print_given(printer, event);
    } else {
        print_pair(printer, event);
    }
}

static int compare_scopes(const void *left, const void *right)
{
    const struct scope *a = left;
    const struct scope *b = right;
    const uint64_t keys[][2] = {{a->track, b->track},
                                {a->thread, b->thread},
                                {a->start_ns, b->start_ns},
                                {b->duration_ns, a->duration_ns}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return COMPARE(keys[i][0], keys[i][1]);
    return COMPARE(a->depth, b->depth);
}

static void print_scope(struct printer *printer, const struct scope *scope, const char *phase)
{
    const struct view *view = printer->trace->view;
    struct chrome_event shown = {.time_ns = scope->start_ns};
    if (scope->track == CALL_TRACK) {
        shown.name = view->functions.items[scope->label].name;
        place(printer, &shown, scope->thread, CALL_TRACK, "calls");
    } else {
        const struct spr_label *label = &view->profile->labels.items[scope->label];
        shown.name = profile_text(view->profile, label->name);
        shown.category = (unsigned)label->category;
        place(printer, &shown, scope->thread, SCOPE_TRACK, "scopes");
    }
    if (*phase == 'E')
        shown.time_ns += scope->duration_ns;
    else if (scope->arguments)
        add_arguments(printer, &shown, printer->arguments.items[scope->arguments - 1]);
    if (*phase == 'X')
        chrome_slice(&printer->trace->json, &shown, scope->duration_ns);
    else
        chrome_edge(&printer->trace->json, &shown, phase);
}

/* B and E must come in order of time. */
static void print_scope_pairs(struct printer *printer)
{
    VEC(const struct scope *) open = {0};
    vec_each(scope, &printer->scopes) {
        for (; open.count; open.count--) {
            const struct scope *outer = *vec_last(&open);
            if (outer->thread == scope->thread && outer->track == scope->track &&
                outer->start_ns + outer->duration_ns >=
                    scope->start_ns + max_u64(scope->duration_ns, 1))
                break;
            print_scope(printer, outer, "E");
        }
        print_scope(printer, *vec_push(&open, scope), "B");
    }
    while (open.count)
        print_scope(printer, open.items[--open.count], "E");
    vec_deinit(&open);
}

void trace_print_events(struct trace *trace, const struct event_plan *plan)
{
    const struct profile *profile = trace->view->profile;
    AUTO_FREE uint64_t *seen = ecalloc(profile->labels.count, sizeof *seen);
    AUTO_FREE char **stack_texts = ecalloc(profile->stacks.count, sizeof *stack_texts);
    struct printer printer = {
        .trace = trace, .plan = plan, .seen = seen, .stack_texts = stack_texts};
    events_visit(trace->view, take_event, &printer);
    vec_sort(&printer.scopes, compare_scopes);
    if (trace->dialect == DIALECT_CATAPULT) {
        print_scope_pairs(&printer);
    } else {
        vec_each(scope, &printer.scopes)
            print_scope(&printer, scope, "X");
    }
    for (size_t i = 0; i < profile->stacks.count; i++)
        free(stack_texts[i]);
    vec_deinit(&printer.arguments);
    vec_deinit(&printer.scopes);
    map_deinit(&printer.track_ends);
    for (size_t i = 0; i < COUNT_OF(printer.id_owners); i++)
        map_deinit(&printer.id_owners[i]);
}
