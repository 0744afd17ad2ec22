#include "chrome/event_writer.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    MOST_ID_NAME_BYTES = 1024 /* the longest name that libsprof sends */
};

void chrome_begin(struct json_writer *json, const struct chrome_event *event, const char *phase)
{
    json_new_line(json);
    json_begin_object(json, NULL);
    json_string(json, "name", event->name);
    json_word(json, "cat", categories[event->category].name);
    json_word(json, "ph", phase);
    json_integer(json, "pid", event->pid);
    json_integer(json, "tid", event->tid);
    json_thousandths(json, "ts", event->time_ns);
}

/* As "0x7", or with a name as "0x7:decode". */
static void write_id(struct json_writer *json, const char *key, uint64_t id, const char *name)
{
    char text[sizeof "0x0123456789abcdef:" + MOST_ID_NAME_BYTES];
    if (name)
        snprintf(text, sizeof text, "0x%" PRIx64 ":%s", id, name);
    else
        snprintf(text, sizeof text, "0x%" PRIx64, id);
    json_string(json, key, text);
}

void chrome_add_id(struct json_writer *json, uint64_t id)
{
    write_id(json, "id", id, NULL);
}

void chrome_end(struct json_writer *json)
{
    json_end_object(json);
    json_flush(json);
}

static const char *instant_id_key(const struct chrome_event *event)
{
    if (event->category == SPROF_CAT_SIGNAL)
        return "number";
    return text_equal(event->name, THREAD_START_NAME) ? "parent" : "id";
}

static void end_with_arguments(struct json_writer *json, const struct chrome_event *event,
                               bool shows_id)
{
    if (event->detail || event->bytes || shows_id || event->stack || event->unfinished) {
        json_begin_object(json, "args");
        if (event->detail)
            json_string(json, categories[event->category].detail, event->detail);
        if (event->bytes)
            json_integer(json, "bytes", event->bytes);
        if (shows_id)
            json_integer(json, instant_id_key(event), event->id);
        if (event->content)
            json_string(json, "content", event->content);
        if (event->stack && *event->stack)
            json_string(json, "stack", event->stack);
        if (event->unfinished)
            json_true(json, "unfinished");
        json_end_object(json);
    }
    chrome_end(json);
}

void chrome_slice(struct json_writer *json, const struct chrome_event *event, uint64_t duration_ns)
{
    chrome_begin(json, event, "X");
    json_thousandths(json, "dur", duration_ns);
    end_with_arguments(json, event, false);
}

void chrome_edge(struct json_writer *json, const struct chrome_event *event, const char *phase)
{
    chrome_begin(json, event, phase);
    end_with_arguments(json, event, false);
}

void chrome_async(struct json_writer *json, const struct chrome_event *event, const char *phase,
                  bool is_scoped)
{
    const char *id_name = event->shares_id ? event->name : NULL;
    chrome_begin(json, event, phase);
    if (is_scoped) {
        char pid[24];
        snprintf(pid, sizeof pid, "%" PRIu64, event->pid);
        json_word(json, "scope", pid);
        /* Perfetto ignores the scope, and ignores "id2" as well if there is an "id". */
        json_begin_object(json, "id2");
        write_id(json, "local", event->id, id_name);
        json_end_object(json);
    } else {
        write_id(json, "id", event->id, id_name);
    }
    end_with_arguments(json, event, false);
}

static void begin_instant(struct json_writer *json, const struct chrome_event *event,
                          const char *scope)
{
    chrome_begin(json, event, "I");
    json_word(json, "s", scope);
}

void chrome_instant(struct json_writer *json, const struct chrome_event *event, const char *scope)
{
    begin_instant(json, event, scope);
    end_with_arguments(json, event, event->id != 0);
}

void chrome_frame(struct json_writer *json, const struct chrome_event *event)
{
    begin_instant(json, event, "p");
    end_with_arguments(json, event, false);
}

void chrome_counter(struct json_writer *json, const struct chrome_event *event, double value)
{
    chrome_begin(json, event, "C");
    json_begin_object(json, "args");
    json_double(json, "value", value);
    json_end_object(json);
    chrome_end(json);
}

static void write_metadata(struct json_writer *json, const char *kind, uint64_t pid, uint64_t tid,
                           const char *key, const char *text)
{
    struct chrome_event event = {
        .name = kind, .category = CATEGORY_METADATA, .pid = pid, .tid = tid};
    chrome_begin(json, &event, "M");
    json_begin_object(json, "args");
    json_string(json, key, text);
    json_end_object(json);
    chrome_end(json);
}

void chrome_name_process(struct json_writer *json, uint64_t pid, const char *name)
{
    write_metadata(json, "process_name", pid, pid, "name", name);
}

void chrome_label_process(struct json_writer *json, uint64_t pid, const char *label)
{
    write_metadata(json, "process_labels", pid, pid, "labels", label);
}

void chrome_name_thread(struct json_writer *json, uint64_t pid, uint64_t tid, const char *name)
{
    write_metadata(json, "thread_name", pid, tid, "name", name);
}

void chrome_begin_dump(struct json_writer *json, const struct chrome_event *event)
{
    begin_instant(json, event, "p");
    json_begin_object(json, "args");
    json_integer(json, "bytes", event->bytes);
}

void chrome_end_dump(struct json_writer *json)
{
    json_end_object(json);
    chrome_end(json);
}
