/* The shape of each kind of event in Chrome's trace JSON, for libsprof's own traces and for sprof's
 * export alike. Each event is one line of an array, and is flushed when it is whole. */
#pragma once

#include "chrome/categories.h"
#include "chrome/json_writer.h"

struct chrome_event {
    const char *name;
    unsigned category; /* an index of `categories` */
    bool unfinished;
    /* A span of another name has its async id too. Perfetto pairs ends by the id alone, so the
     * name is added to this one's. */
    bool shares_id;
    uint64_t pid, tid, time_ns;
    /* With `unfinished`, these make up its "args". What is NULL or 0 is left out. */
    const char *detail, *content, *stack;
    uint64_t bytes;
    uint64_t id; /* an argument of an instant; what ties an async begin to its end */
};

/* A thread's extra tracks have tids with bits above those of any real one. Track 0 is its own. */
static inline uint64_t chrome_track_tid(uint64_t tid, unsigned track)
{
    return tid + ((uint64_t)track << 22);
}

/* For the `number`th pair that has no id from the program. It is far from the ids that programs
 * use, which are counts and addresses. */
static inline uint64_t chrome_made_up_id(uint64_t number)
{
    return UINT64_C(0xfeed) << 48 | number;
}

void chrome_slice(struct json_writer *json, const struct chrome_event *event, uint64_t duration_ns);

/* One end of a slice. The phase is "B" or "E". */
void chrome_edge(struct json_writer *json, const struct chrome_event *event, const char *phase);

/* One end of an async span ("b" or "e") or of an object's life ("N" or "D"). Viewers match ids
 * across processes, unless `is_scoped` keeps this one to its own. */
void chrome_async(struct json_writer *json, const struct chrome_event *event, const char *phase,
                  bool is_scoped);

/* It is drawn across its thread ("t"), its process ("p") or the whole trace ("g"). */
void chrome_instant(struct json_writer *json, const struct chrome_event *event, const char *scope);

/* The mark at the end of a frame. */
void chrome_frame(struct json_writer *json, const struct chrome_event *event);

void chrome_counter(struct json_writer *json, const struct chrome_event *event, double value);

void chrome_name_process(struct json_writer *json, uint64_t pid, const char *name);
void chrome_label_process(struct json_writer *json, uint64_t pid, const char *label);
void chrome_name_thread(struct json_writer *json, uint64_t pid, uint64_t tid, const char *name);

/* A memory dump, whose `bytes` are the total. Between the two, the caller may add arguments. */
void chrome_begin_dump(struct json_writer *json, const struct chrome_event *event);
void chrome_end_dump(struct json_writer *json);

/* An event of any other phase, with no arguments. Between the two, the caller adds members. */
void chrome_begin(struct json_writer *json, const struct chrome_event *event, const char *phase);
void chrome_add_id(struct json_writer *json, uint64_t id);
void chrome_end(struct json_writer *json);
