#include "export/trace_out.h"

#include "base/clock.h"
#include "wire/categories.h"

static void begin_event(struct trace *trace)
{
    fputs_unlocked(trace->has_events ? ",\n" : "\n", trace->out);
    trace->has_events = true;
}

cJSON *trace_event(const char *name, const char *category, const char *phase)
{
    cJSON *event = cJSON_CreateObject();
    cJSON_AddStringToObject(event, "name", name);
    cJSON_AddStringToObject(event, "cat", category);
    cJSON_AddStringToObject(event, "ph", phase);
    return event;
}

void trace_print(struct trace *trace, cJSON *event, uint64_t pid, uint64_t tid, double time_us)
{
    cJSON_AddNumberToObject(event, "pid", (double)pid);
    cJSON_AddNumberToObject(event, "tid", (double)tid);
    cJSON_AddNumberToObject(event, "ts", time_us);
    AUTO_FREE char *text = json_text(event);
    begin_event(trace);
    fputs_unlocked(text, trace->out);
}

static void print_name(struct trace *trace, const char *kind, const char *key, const char *text,
                       uint64_t pid, uint64_t tid)
{
    cJSON *event = trace_event(kind, "__metadata", "M");
    cJSON_AddStringToObject(cJSON_AddObjectToObject(event, "args"), key, text);
    trace_print(trace, event, pid, tid, 0);
}

static bool is_first_use(struct trace *trace, uint64_t pid, uint64_t tid)
{
    uint64_t key = map_pair((uint32_t)pid, (uint32_t)tid);
    if (map_get(&trace->named, key).number)
        return false;
    map_put_number(&trace->named, key, 1);
    return true;
}

uint64_t trace_name_track(struct trace *trace, uint32_t thread, unsigned track, const char *suffix)
{
    const struct profile *profile = trace->view->profile;
    const struct spr_process *process = profile_process_of(profile, thread);
    uint64_t pid = process->pid;
    uint64_t tid = profile->threads.items[thread].tid + ((uint64_t)track << TRACK_SHIFT);
    if (!is_first_use(trace, pid, tid))
        return tid;
    if (!tid || is_first_use(trace, pid, 0)) {
        print_name(trace, "process_name", "name", profile_text(profile, process->name), pid, pid);
        print_name(trace, "process_labels", "labels", profile_text(profile, process->command), pid,
                   pid);
    }
    AUTO_FREE char *name =
        easprintf("%s%s%s", profile_text(profile, profile->threads.items[thread].name),
                  *suffix ? ": " : "", suffix);
    print_name(trace, "thread_name", "name", name, pid, tid);
    return tid;
}

char *trace_slice_start(const char *name, const char *category)
{
    char *text = json_text(trace_event(name, category, "X"));
    text[strlen(text) - 1] = '\0'; /* the object stays open */
    return text;
}

static void print_number(FILE *out, const char *key, uint64_t number, size_t least_digits)
{
    char digits[20];
    size_t at = sizeof digits;
    for (; number || sizeof digits - at < least_digits; number /= 10)
        digits[--at] = (char)('0' + number % 10);
    fputs_unlocked(key, out);
    fwrite_unlocked(digits + at, 1, sizeof digits - at, out);
}

static void print_microseconds(FILE *out, const char *key, uint64_t ns)
{
    print_number(out, key, ns / MICROSECOND, 1);
    if (ns % MICROSECOND)
        print_number(out, ".", ns % MICROSECOND, 3);
}

void trace_print_slice(struct trace *trace, const char *start, uint64_t pid, uint64_t tid,
                       uint64_t start_ns, uint64_t duration_ns)
{
    begin_event(trace);
    fputs_unlocked(start, trace->out);
    print_number(trace->out, ",\"pid\":", pid, 1);
    print_number(trace->out, ",\"tid\":", tid, 1);
    print_microseconds(trace->out, ",\"ts\":", start_ns);
    print_microseconds(trace->out, ",\"dur\":", duration_ns);
    fputc_unlocked('}', trace->out);
}
