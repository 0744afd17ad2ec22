#include "viewer/page.h"

#include <inttypes.h>

#include "base/map.h"
#include "base/numbers.h"
#include "export/slices.h"
#include "profile/sources.h"
#include "report/diff.h"
#include "report/facts.h"
#include "viewer/payload.h"

enum {
    MOST_SOURCE_BYTES = 32 << 20
};

static double milliseconds(uint64_t ns)
{
    return (double)ns / 1e6;
}

/* The lines that end a report, with its notes. */
static void add_quality(struct payload *payload, const struct view *view)
{
    AUTO_FREE char *text = NULL;
    FILE *out = open_memstream(&text, &(size_t){0});
    facts_print_quality(&(struct style){out}, view);
    AUTO_FREE char *shortfall = profile_shortfall(view->profile);
    if (shortfall)
        fprintf(out, "note: %s\n", shortfall);
    fclose(out);
    cJSON_AddStringToObject(payload->facts, "quality", text + 1);
}

static void add_source(cJSON *entry, const struct view *view, uint32_t file,
                       const char *source_path, size_t *room)
{
    CLEANUP(source_deinit) struct source source = source_find(view->profile, file, source_path);
    if (!source.text || strlen(source.text) > *room)
        return;
    *room -= strlen(source.text);
    cJSON_AddStringToObject(entry, "text", source.text);
    cJSON_AddStringToObject(entry, "warning", source.warning ? source.warning : "");
}

/* Gives the number of each file that has time, by its string id. The hottest come first. */
static uint32_t *add_files(struct payload *payload, const struct view *view,
                           const struct page_request *request)
{
    uint32_t *numbers = ecalloc(view->profile->strings.count, sizeof *numbers);
    cJSON *files = cJSON_AddArrayToObject(payload->facts, "files");
    cJSON_AddItemToArray(files, cJSON_Parse("{\"path\":\"\"}"));
    row_list lines = rows_grouped(view, BY_LINE, STATE_ALL);
    size_t room = request->with_source ? MOST_SOURCE_BYTES : 0;
    uint32_t count = 0;
    vec_each(line, &lines) {
        if (numbers[line->file_id])
            continue;
        numbers[line->file_id] = ++count;
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "path", line->file);
        if (room)
            add_source(entry, view, line->file_id, request->source_path, &room);
        cJSON_AddItemToArray(files, entry);
    }
    vec_deinit(&lines);
    return numbers;
}

static void add_nodes(struct payload *payload, const struct view *view,
                      const uint32_t *file_numbers)
{
    const struct node *nodes = view->nodes.items;
    vec_each(function, &view->functions)
        payload_add_function(payload, function);
    PAYLOAD_IDS(payload, "nodeParent", view->nodes.count, nodes[i].parent);
    PAYLOAD_IDS(payload, "nodeFunction", view->nodes.count, nodes[i].function);
    PAYLOAD_IDS(payload, "nodeFile", view->nodes.count, file_numbers[nodes[i].file]);
    PAYLOAD_IDS(payload, "nodeLine", view->nodes.count, nodes[i].line);
    PAYLOAD_IDS(payload, "nodeColumn", view->nodes.count, nodes[i].column);
}

static void add_thread(cJSON *threads, const char *name, const char *process, uint64_t tid,
                       uint64_t pid, size_t end)
{
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "name", name);
    cJSON_AddStringToObject(entry, "process", process);
    cJSON_AddNumberToObject(entry, "tid", (double)tid);
    cJSON_AddNumberToObject(entry, "pid", (double)pid);
    cJSON_AddNumberToObject(entry, "end", (double)end);
    cJSON_AddItemToArray(threads, entry);
}

static double signed_weight(const struct view *view, const struct profile_sample *sample)
{
    struct weight weight = view_weigh(view, sample);
    return milliseconds(weight.cpu_ns) - milliseconds(weight.wait_ns);
}

/* By thread and then by time. A wait has a negative weight. */
static void add_samples(struct payload *payload, const struct view *view)
{
    const struct profile *profile = view->profile;
    CLEANUP(timeline_deinit) struct timeline timeline;
    timeline_init(&timeline, view);
    cJSON *threads = cJSON_AddArrayToObject(payload->facts, "threads");
    for (size_t id = 0; id < profile->threads.count; id++) {
        const struct spr_process *process = profile_process_of(profile, id);
        const char *name = profile_text(profile, profile->threads.items[id].name);
        AUTO_FREE char *ranked =
            process->rank ? easprintf("rank %" PRIu64 ": %s", process->rank - 1, name) : NULL;
        add_thread(threads, ranked ? ranked : name, profile_text(profile, process->name),
                   profile->threads.items[id].tid, process->pid, timeline.first_of[id + 1]);
    }
    size_t count = timeline.first_of[profile->threads.count];
    const struct profile_sample *samples = profile->samples.items;
    const uint32_t *order = timeline.order;
    PAYLOAD_REALS(payload, "sampleEnd", count,
                  milliseconds(min_u64(samples[order[i]].time_ns, view->filter->to_ns)));
    PAYLOAD_REALS(payload, "sampleWeight", count, signed_weight(view, &samples[order[i]]));
    PAYLOAD_IDS(payload, "sampleNode", count, view_node(view, &samples[order[i]]));
}

void page_print(FILE *out, const struct view *view, const struct page_request *request)
{
    const struct profile *profile = view->profile;
    struct payload payload = payload_create();
    cJSON_AddStringToObject(payload.facts, "title", profile_text(profile, profile->run.command));
    cJSON_AddNumberToObject(payload.facts, "start",
                            milliseconds(min_u64(view->filter->from_ns, profile->duration_ns)));
    cJSON_AddNumberToObject(payload.facts, "end",
                            milliseconds(min_u64(view->filter->to_ns, profile->duration_ns)));
    cJSON_AddBoolToObject(payload.facts, "isMerged", profile->run.merged != 0);
    add_quality(&payload, view);
    AUTO_FREE uint32_t *file_numbers = add_files(&payload, view, request);
    add_nodes(&payload, view, file_numbers);
    add_samples(&payload, view);
    payload_add_events(&payload, view);
    payload_print(out, &payload);
}

/* Each side is a thread, with one sample for each call. */
void page_print_diff(FILE *out, const struct diff *diff)
{
    const struct profile *profiles[] = {diff->views[BEFORE]->profile, diff->views[AFTER]->profile};
    struct payload payload = payload_create();
    AUTO_FREE char *title =
        easprintf("%s → %s", profile_text(profiles[BEFORE], profiles[BEFORE]->run.command),
                  profile_text(profiles[AFTER], profiles[AFTER]->run.command));
    cJSON_AddStringToObject(payload.facts, "title", title);
    cJSON *changes = cJSON_AddArrayToObject(payload.facts, "changes");
    vec_each(change, &diff->changes) {
        payload_add_function(&payload, &(struct function){change->name, change->module, ""});
        cJSON_AddItemToArray(changes,
                             change_object(change == diff->changes.items ? &diff->whole : change));
    }
    size_t count = diff->calls.count;
    const struct changed_call *calls = diff->calls.items;
    PAYLOAD_IDS(&payload, "nodeParent", count, calls[i].parent);
    PAYLOAD_IDS(&payload, "nodeFunction", count, calls[i].function);
    PAYLOAD_REALS(&payload, "sampleWeight", 2 * count,
                  milliseconds(calls[i % count].self_ns[i / count]));
    PAYLOAD_IDS(&payload, "sampleNode", 2 * count, i % count);
    cJSON *threads = cJSON_AddArrayToObject(payload.facts, "threads");
    add_thread(threads, "before", "", 0, 0, count);
    add_thread(threads, "after", "", 1, 0, 2 * count);
    payload_print(out, &payload);
}
