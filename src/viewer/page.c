#include "viewer/page.h"

#include "base/intern.h"
#include "profile/sources.h"
#include "report/facts.h"
#include "viewer/payload.h"

enum {
    MOST_SOURCE_BYTES = 32 << 20
};

/* The lines that end a report, with its notes. */
static void add_quality(struct payload *payload, const struct view *view)
{
    AUTO_FREE char *text = NULL;
    FILE *out = eopen_memstream(&text, &(size_t){0});
    facts_print_quality(&(struct style){.out = out}, view);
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
static uint32_t *add_files(struct payload *payload, const struct view *view, bool with_source,
                           const char *source_path)
{
    uint32_t *numbers = ecalloc(view->profile->strings.count, sizeof *numbers);
    cJSON_AddStringToObject(payload_add_entry(payload, "files"), "path", "");
    row_list lines = rows_grouped(view, BY_LINE, &wall_time);
    size_t room = with_source ? MOST_SOURCE_BYTES : 0;
    uint32_t count = 0;
    vec_each(line, &lines) {
        if (numbers[line->file_id])
            continue;
        numbers[line->file_id] = ++count;
        cJSON *entry = payload_add_entry(payload, "files");
        cJSON_AddStringToObject(entry, "path", line->file);
        if (room)
            add_source(entry, view, line->file_id, source_path, &room);
    }
    vec_deinit(&lines);
    return numbers;
}

/* The view has full names, and the page shortens them itself. */
static void add_functions(struct payload *payload, const struct view *view)
{
    const struct profile *profile = view->profile;
    CLEANUP(map_deinit) struct map short_names = {0}; /* string ids, by the full name's address */
    vec_each(record, &profile->functions)
        if (record->full_name && record->name)
            map_put_number(&short_names, (uintptr_t)profile_text(profile, record->full_name),
                           record->name);
    vec_each(function, &view->functions) {
        cJSON *entry = payload_add_function(payload, function);
        uint64_t name = map_get(&short_names, (uintptr_t)function->name).number;
        if (name)
            cJSON_AddStringToObject(entry, "shortName", profile_text(profile, name));
    }
}

/* A site is a node without its path. Site 0 is the root's. */
static void add_nodes(struct payload *payload, const struct view *view,
                      const uint32_t *file_numbers)
{
    const struct node *nodes = view->nodes.items;
    AUTO_FREE uint32_t *site_of = ecalloc(view->nodes.count, sizeof *site_of);
    AUTO_FREE uint32_t *firsts = ecalloc(view->nodes.count, sizeof *firsts); /* by site: a node */
    struct intern_table keys = {0};
    size_t count = 0;
    for (uint32_t id = 0; id < view->nodes.count; id++) {
        const struct node *node = &nodes[id];
        const uint32_t key[] = {node->function, node->is_inlined, node->file, node->line,
                                node->column};
        site_of[id] = intern(&keys, key, sizeof key, NULL) - 1;
        if (site_of[id] == count)
            firsts[count++] = id;
    }
    intern_deinit(&keys);
    PAYLOAD_IDS(payload, "nodeParent", view->nodes.count, nodes[i].parent);
    PAYLOAD_IDS(payload, "nodeSite", view->nodes.count, site_of[i]);
    PAYLOAD_IDS(payload, "siteFunction", count, nodes[firsts[i]].function);
    PAYLOAD_IDS(payload, "siteIsInlined", count, nodes[firsts[i]].is_inlined);
    PAYLOAD_IDS(payload, "siteFile", count, file_numbers[nodes[firsts[i]].file]);
    PAYLOAD_IDS(payload, "siteLine", count, nodes[firsts[i]].line);
    PAYLOAD_IDS(payload, "siteColumn", count, nodes[firsts[i]].column);
}

static void add_tasks(struct payload *payload, const struct view *view)
{
    const struct profile *profile = view->profile;
    for (size_t id = 0; id < profile->processes.count; id++) {
        const struct spr_process *process = &profile->processes.items[id];
        cJSON *entry = payload_add_entry(payload, "processes");
        cJSON_AddStringToObject(entry, "name", profile_text(profile, process->name));
        cJSON_AddStringToObject(entry, "command", profile_text(profile, process->command));
        cJSON_AddStringToObject(entry, "gist", view->gists.items[id] ?: "");
        cJSON_AddStringToObject(entry, "host", profile_text(profile, process->host));
        cJSON_AddNumberToObject(entry, "pid", (double)process->pid);
        cJSON_AddNumberToObject(entry, "parentPid", (double)process->parent_pid);
        cJSON_AddNumberToObject(entry, "rank", (double)process->rank - 1);
    }
    for (size_t id = 0; id < profile->threads.count; id++) {
        const struct spr_thread *thread = &profile->threads.items[id];
        cJSON *entry = payload_add_entry(payload, "threads");
        cJSON_AddStringToObject(entry, "name", profile_text(profile, thread->name));
        cJSON_AddNumberToObject(entry, "process", (double)thread->process);
        cJSON_AddNumberToObject(entry, "tid", (double)thread->tid);
        cJSON_AddBoolToObject(entry, "isShown", view->thread_is_shown.items[id]);
    }
}

static void add_measures(struct payload *payload, const struct view *view)
{
    const struct measure *const measures[] = {
        &running_time, measure_of(VALUE_KERNEL), measure_of(VALUE_RUNNABLE), measure_of(VALUE_WAIT),
        &wall_time,    measure_of(VALUE_IDLE)};
    for (size_t i = 0; i < COUNT_OF(measures); i++) {
        bool is_known = profile_knows(view->profile, measures[i]) || measures[i] == view->measure;
        if (is_known && !(measures[i]->kinds & ~view->kinds))
            payload_add_measure(payload, view->profile, measures[i]);
    }
    cJSON_AddStringToObject(payload->facts, "firstMeasure", view->measure->key);
}

/* The page applies some filters itself. This says which of them are on at first, and gives the
 * filter that leaves them to it. */
static struct filter add_switches(struct payload *payload, const struct view *view)
{
    const struct profile *profile = view->profile;
    struct filter rest = *view->filter;
    cJSON *switches = cJSON_AddObjectToObject(payload->facts, "switches");
    cJSON_AddBoolToObject(switches, "kernel", rest.kernel_frames);
    cJSON_AddBoolToObject(switches, "hideRuntime", rest.hide_runtime);
    cJSON_AddBoolToObject(switches, "foldInlines", rest.fold_inlines);
    cJSON_AddBoolToObject(switches, "ignoreIdle", rest.ignore_idle);
    cJSON_AddBoolToObject(switches, "fullNames", rest.full_names);
    rest.full_names = true;
    rest.kernel_frames |= profile->has_kernel_stacks || profile->totals.has_all_states;
    rest.hide_runtime = rest.fold_inlines = rest.ignore_idle = false;
    return rest;
}

void page_print(FILE *out, const struct view *view, bool with_source, const char *source_path)
{
    const struct profile *profile = view->profile;
    struct payload payload =
        payload_create(profile_text(profile, profile->run.command), &profile->unit);
    cJSON_AddNumberToObject(payload.facts, "start",
                            (double)min_u64(view->filter->from_ns, profile->duration_ns));
    cJSON_AddNumberToObject(payload.facts, "end",
                            (double)min_u64(view->filter->to_ns, profile->duration_ns));
    cJSON_AddNumberToObject(payload.facts, "period", (double)profile->run.period_ns);
    cJSON_AddBoolToObject(payload.facts, "isMerged", profile->run.merged != 0);
    add_quality(&payload, view);
    add_tasks(&payload, view);
    add_measures(&payload, view);
    struct filter filter = add_switches(&payload, view);
    CLEANUP(view_deinit) struct view unswitched = {0};
    /* It shows all that `view` does, so it cannot fail where that did not. */
    error_destroy(view_init(&unswitched, profile, &filter));
    AUTO_FREE uint32_t *file_numbers = add_files(&payload, &unswitched, with_source, source_path);
    add_functions(&payload, &unswitched);
    add_nodes(&payload, &unswitched, file_numbers);
    payload_add_samples(&payload, &unswitched);
    payload_add_events(&payload, view);
    payload_print(out, &payload);
}
