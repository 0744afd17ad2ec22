/* A program's own events in a trace. Spans lie on tracks beside the thread's samples. */
#include <inttypes.h>

#include "base/numbers.h"
#include "export/trace_out.h"
#include "profile/events.h"
#include "wire/categories.h"

enum {
    SCOPE_TRACK = 1,
    CALL_TRACK = 2,
    /* Spans with given times may overlap, so each category has this many tracks for them. */
    LANES = 8,
};

/* A scope or a traced call, held until those around it are known. */
struct scope {
    uint64_t start_ns, duration_ns;
    uint32_t thread, track, depth;
    uint32_t label;     /* for a call, its function after the labels */
    uint32_t arguments; /* the number of its entry there, or 0 */
};

struct printer {
    struct trace *trace;
    const struct event_plan *plan;
    uint64_t *seen; /* by label */
    char **slice_starts;
    struct map lane_ends;
    VEC(struct scope) scopes;
    VEC(char *) arguments;
    uint64_t pairs, dumps;
};

static double microseconds(uint64_t ns)
{
    return (double)ns / 1e3;
}

static uint64_t pid_of(const struct printer *printer, uint32_t thread)
{
    return profile_process_of(printer->trace->view->profile, thread)->pid;
}

/* NULL if it has none. */
static cJSON *arguments_of(const struct view *view, const struct event *event)
{
    bool has_id = event->id && event->phase == SPROF_PHASE_INSTANT;
    if (!event->detail && !event->size && !event->stack && !event->unfinished && !has_id)
        return NULL;
    cJSON *arguments = cJSON_CreateObject();
    if (event->detail)
        cJSON_AddStringToObject(arguments, categories[event->category].detail,
                                profile_text(view->profile, event->detail));
    if (event->size)
        cJSON_AddNumberToObject(arguments, "bytes", (double)event->size);
    if (has_id)
        cJSON_AddNumberToObject(arguments, instant_id_key(event->category, event->name),
                                (double)event->id);
    if (event->content)
        cJSON_AddStringToObject(arguments, "content", profile_text(view->profile, event->content));
    AUTO_FREE char *stack = event_stack_text(view, view->stacks.items[event->stack].node, SIZE_MAX);
    if (*stack)
        cJSON_AddStringToObject(arguments, "stack", stack);
    if (event->unfinished)
        cJSON_AddTrueToObject(arguments, "unfinished");
    return arguments;
}

static cJSON *json_of(const struct printer *printer, const struct event *event, const char *phase)
{
    cJSON *json = trace_event(event->name, categories[event->category].name, phase);
    cJSON_AddItemToObject(json, "args", arguments_of(printer->trace->view, event));
    return json;
}

static void print_on_thread(struct printer *printer, cJSON *json, uint32_t thread, uint64_t time_ns)
{
    uint64_t tid = trace_name_track(printer->trace, thread, 0, "");
    trace_print(printer->trace, json, pid_of(printer, thread), tid, microseconds(time_ns));
}

static void print_pair(struct printer *printer, const struct event *event)
{
    bool is_object =
        event->phase == SPROF_PHASE_DESTROY && printer->trace->dialect == DIALECT_CATAPULT;
    uint64_t number = event->phase == SPROF_PHASE_COMPLETE ? ++printer->pairs : event->id;
    AUTO_FREE char *id = easprintf("0x%" PRIx64, number);
    for (int end = 0; end < (is_object && event->unfinished ? 1 : 2); end++) {
        const char *phase = is_object ? end ? "D" : "N" : end ? "e" : "b";
        cJSON *json = end ? trace_event(event->name, categories[event->category].name, phase)
                          : json_of(printer, event, phase);
        cJSON_AddStringToObject(json, "id", id);
        /* Viewers match ids across processes, and a fork has its parent's addresses. */
        AUTO_FREE char *scope = easprintf("%" PRIu64, pid_of(printer, event->thread));
        if (pid_of(printer, event->thread) != printer->trace->view->profile->run.pid)
            cJSON_AddStringToObject(json, "scope", scope);
        print_on_thread(printer, json, end ? event->end_thread : event->thread,
                        event->start_ns + (end ? event->duration_ns : 0));
    }
}

static void print_complete(struct printer *printer, const struct event *event)
{
    bool is_io = event->category >= SPROF_CAT_IO && event->category <= SPROF_CAT_IOFLUSH;
    unsigned group = is_io ? SPROF_CAT_IO : event->category;
    for (unsigned track = CALL_TRACK + 1 + group * LANES, left = LANES; left; track++, left--) {
        uint64_t key = map_pair(event->thread, track);
        if (map_get(&printer->lane_ends, key).number > event->start_ns + 1)
            continue;
        map_put_number(&printer->lane_ends, key, event->start_ns + event->duration_ns + 1);
        cJSON *json = json_of(printer, event, "X");
        cJSON_AddNumberToObject(json, "dur", microseconds(event->duration_ns));
        uint64_t tid = trace_name_track(printer->trace, event->thread, track,
                                        group ? categories[group].name : "spans");
        trace_print(printer->trace, json, pid_of(printer, event->thread), tid,
                    microseconds(event->start_ns));
        return;
    }
    print_pair(printer, event);
}

static cJSON *memory_dump(const struct printer *printer, const struct event *event)
{
    const struct profile *profile = printer->trace->view->profile;
    if (printer->trace->dialect == DIALECT_CATAPULT)
        return catapult_memory_dump(profile, event);
    cJSON *json = trace_event(event->name, "MEMORY", "I");
    cJSON_AddStringToObject(json, "s", "p");
    cJSON *arguments = cJSON_AddObjectToObject(json, "args");
    cJSON_AddNumberToObject(arguments, "bytes", (double)event->size);
    cJSON *types = cJSON_AddObjectToObject(arguments, "types");
    for (size_t i = 0; i < event->type_count; i++)
        if (event->types[i].process == event->id && event->types[i].count)
            cJSON_AddNumberToObject(types, profile_text(profile, event->types[i].name),
                                    (double)event->types[i].bytes);
    return json;
}

static void print_point(struct printer *printer, const struct event *event)
{
    cJSON *json;
    if (event->phase == SPROF_PHASE_DUMP) {
        json = memory_dump(printer, event);
    } else if (event->phase == SPROF_PHASE_COUNTER) {
        json = trace_event(event->name, categories[event->category].name, "C");
        cJSON_AddNumberToObject(cJSON_AddObjectToObject(json, "args"), "value", event->value);
    } else {
        json = json_of(printer, event, "I");
        cJSON_AddStringToObject(json, "s", event->phase == SPROF_PHASE_FRAME ? "p" : "t");
    }
    print_on_thread(printer, json, event->thread, event->start_ns + event->duration_ns);
}

static void hold_scope(struct printer *printer, const struct event *event)
{
    cJSON *arguments = arguments_of(printer->trace->view, event);
    if (arguments)
        vec_push(&printer->arguments, json_text(arguments));
    bool is_call = event->phase == EVENT_CALL;
    size_t label = is_call ? printer->trace->view->profile->labels.count + event->id : event->label;
    vec_push(&printer->scopes,
             (struct scope){event->start_ns, event->duration_ns, event->thread,
                            is_call ? CALL_TRACK : SCOPE_TRACK, event->depth, (uint32_t)label,
                            arguments ? (uint32_t)printer->arguments.count : 0});
}

static void take_event(void *context, const struct event *event)
{
    struct printer *printer = context;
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
        print_complete(printer, event);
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
    const struct profile *profile = printer->trace->view->profile;
    bool is_call = scope->track == CALL_TRACK;
    const struct spr_label *label = &profile->labels.items[is_call ? 0 : scope->label];
    const char *name =
        is_call ? printer->trace->view->functions.items[scope->label - profile->labels.count].name
                : profile_text(profile, label->name);
    uint64_t pid = pid_of(printer, scope->thread);
    uint64_t tid =
        trace_name_track(printer->trace, scope->thread, scope->track, is_call ? "calls" : "scopes");
    char **start = &printer->slice_starts[scope->label];
    if (*phase == 'X' && !scope->arguments) {
        *start = *start ? *start : trace_slice_start(name, categories[label->category].name);
        trace_print_slice(printer->trace, *start, pid, tid, scope->start_ns, scope->duration_ns);
        return;
    }
    cJSON *json = trace_event(name, categories[label->category].name, phase);
    if (*phase == 'X')
        cJSON_AddNumberToObject(json, "dur", microseconds(scope->duration_ns));
    if (*phase != 'E' && scope->arguments)
        cJSON_AddRawToObject(json, "args", printer->arguments.items[scope->arguments - 1]);
    trace_print(printer->trace, json, pid, tid,
                microseconds(scope->start_ns + (*phase == 'E' ? scope->duration_ns : 0)));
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
    size_t label_count = trace->view->profile->labels.count + trace->view->functions.count;
    AUTO_FREE uint64_t *seen = ecalloc(label_count, sizeof *seen);
    AUTO_FREE char **starts = ecalloc(label_count, sizeof *starts);
    struct printer printer = {trace, plan, seen, starts};
    events_visit(trace->view, take_event, &printer);
    vec_sort(&printer.scopes, compare_scopes);
    if (trace->dialect == DIALECT_CATAPULT) {
        print_scope_pairs(&printer);
    } else {
        vec_each(scope, &printer.scopes)
            print_scope(&printer, scope, "X");
    }
    for (size_t i = 0; i < label_count; i++)
        free(starts[i]);
    vec_each(text, &printer.arguments)
        free(*text);
    vec_deinit(&printer.arguments);
    vec_deinit(&printer.scopes);
    map_deinit(&printer.lane_ends);
}
