#include "viewer/page.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "export/slices.h"
#include "profile/sources.h"
#include "report/diff.h"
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

static void add_nodes(struct payload *payload, const struct view *view,
                      const uint32_t *file_numbers)
{
    const struct node *nodes = view->nodes.items;
    vec_each(function, &view->functions)
        payload_add_function(payload, function);
    PAYLOAD_IDS(payload, payload->places, "nodeParent", view->nodes.count, nodes[i].parent);
    PAYLOAD_IDS(payload, payload->places, "nodeFunction", view->nodes.count, nodes[i].function);
    PAYLOAD_IDS(payload, payload->places, "nodeFile", view->nodes.count,
                file_numbers[nodes[i].file]);
    PAYLOAD_IDS(payload, payload->places, "nodeLine", view->nodes.count, nodes[i].line);
    PAYLOAD_IDS(payload, payload->places, "nodeColumn", view->nodes.count, nodes[i].column);
}

/* Where each node's own time goes while the switch for the kernel's frames is off. */
static void add_kernel_switch(struct payload *payload, const struct view *tree, bool is_on)
{
    AUTO_FREE uint32_t *user_leaves = ecalloc(tree->nodes.count, sizeof *user_leaves);
    vec_each(stack, &tree->stacks)
        user_leaves[stack->leaf_node] = stack->user_leaf_node;
    PAYLOAD_IDS(payload, payload->places, "nodeUserLeaf", tree->nodes.count, user_leaves[i] ?: i);
    cJSON_AddBoolToObject(payload->facts, "startsWithKernel", is_on);
}

static void add_threads(struct payload *payload, const struct profile *profile)
{
    vec_each(thread, &profile->threads) {
        const struct spr_process *process = &profile->processes.items[thread->process];
        const char *name = profile_text(profile, thread->name);
        AUTO_FREE char *ranked =
            process->rank ? easprintf("rank %" PRIu64 ": %s", process->rank - 1, name) : NULL;
        cJSON *entry = payload_add_entry(payload, "threads");
        cJSON_AddStringToObject(entry, "name", ranked ? ranked : name);
        cJSON_AddStringToObject(entry, "process", profile_text(profile, process->name));
        cJSON_AddNumberToObject(entry, "tid", (double)thread->tid);
        cJSON_AddNumberToObject(entry, "pid", (double)process->pid);
    }
}

/* A choice of what the page counts. `kinds` has a bit for each entry of "kinds" that it adds up. */
static void add_measure(struct payload *payload, const struct profile *profile,
                        const struct measure *measure, kind_set kinds)
{
    cJSON *entry = payload_add_entry(payload, "measures");
    cJSON_AddStringToObject(entry, "key", measure->key);
    cJSON_AddStringToObject(entry, "name", profile_measure_name(profile, measure));
    cJSON_AddNumberToObject(entry, "kinds", kinds);
}

static void add_measures(struct payload *payload, const struct view *view)
{
    const struct measure *const measures[] = {
        &running_time, measure_of(VALUE_KERNEL), measure_of(VALUE_RUNNABLE), measure_of(VALUE_WAIT),
        &wall_time,    measure_of(VALUE_IDLE)};
    for (size_t i = 0; i < COUNT_OF(measures); i++) {
        bool is_known = profile_knows(view->profile, measures[i]) || measures[i] == view->measure;
        if (is_known && !(measures[i]->kinds & ~view->kinds))
            add_measure(payload, view->profile, measures[i], measures[i]->kinds);
    }
}

/* Gives the entry, which is to own the columns of its samples. */
static cJSON *add_kind(struct payload *payload, const char *key)
{
    cJSON *entry = payload_add_entry(payload, "kinds");
    cJSON_AddStringToObject(entry, "key", key);
    return entry;
}

/* The samples of `view`, by thread and then by time, with their nodes in `tree`. */
static void add_samples(struct payload *payload, const struct view *view, const struct view *tree,
                        enum value_kind kind)
{
    const struct kind_spec *spec = &value_kinds[kind];
    bool is_known = profile_knows(view->profile, &spec->measure);
    cJSON *entry = add_kind(payload, kind_is_running(kind) && !is_known ? running_time.key
                                                                        : spec->measure.key);
    cJSON_AddBoolToObject(entry, "isInterval", spec->is_interval);
    struct view of_kind = *view;
    of_kind.kinds &= KIND_BIT(kind);
    CLEANUP(timeline_deinit) struct timeline timeline;
    timeline_init(&timeline, &of_kind);
    size_t count = timeline.first_of[view->profile->threads.count];
    const struct profile_sample *samples = view->profile->samples.items;
    const uint32_t *order = timeline.order;
    PAYLOAD_IDS(payload, entry, "firstOf", view->profile->threads.count + 1, timeline.first_of[i]);
    PAYLOAD_REALS(payload, entry, "ends", count,
                  milliseconds(view_end_ns(view, &samples[order[i]])));
    PAYLOAD_REALS(payload, entry, "values", count,
                  (double)view_value(view, &samples[order[i]]) / view->profile->unit.page_divisor);
    PAYLOAD_IDS(payload, entry, "nodes", count, view_node(tree, &samples[order[i]]));
}

static void add_title(struct payload *payload, const char *title, const struct value_unit *unit)
{
    cJSON_AddStringToObject(payload->facts, "title", title);
    cJSON_AddStringToObject(payload->facts, "counter", unit->is_time ? "" : unit->name);
}

void page_print(FILE *out, const struct view *view, bool with_source, const char *source_path)
{
    const struct profile *profile = view->profile;
    struct payload payload = payload_create();
    add_title(&payload, profile_text(profile, profile->run.command), &profile->unit);
    cJSON_AddNumberToObject(payload.facts, "start",
                            milliseconds(min_u64(view->filter->from_ns, profile->duration_ns)));
    cJSON_AddNumberToObject(payload.facts, "end",
                            milliseconds(min_u64(view->filter->to_ns, profile->duration_ns)));
    cJSON_AddBoolToObject(payload.facts, "isMerged", profile->run.merged != 0);
    cJSON_AddStringToObject(payload.facts, "firstMeasure", view->measure->key);
    add_quality(&payload, view);
    AUTO_FREE uint32_t *file_numbers = add_files(&payload, view, with_source, source_path);
    /* The page holds the kernel's frames even while it does not show them. */
    struct filter with_kernel = *view->filter;
    with_kernel.kernel_frames = true;
    CLEANUP(view_deinit) struct view view_with_kernel = {0};
    const struct view *tree = view;
    if (profile->has_kernel_stacks && !view->filter->kernel_frames) {
        error_destroy(view_init(&view_with_kernel, profile, &with_kernel));
        tree = &view_with_kernel;
    }
    add_nodes(&payload, tree, file_numbers);
    if (tree->filter->kernel_frames)
        add_kernel_switch(&payload, tree, view->filter->kernel_frames);
    add_threads(&payload, profile);
    add_measures(&payload, view);
    each_kind(kind, EVERY_KIND)
        add_samples(&payload, view, tree, kind);
    payload_add_events(&payload, view);
    payload_print(out, &payload);
}

/* Each side stands in the place of a thread, with one sample for each call. */
void page_print_diff(FILE *out, const struct diff *diff)
{
    const struct profile *profiles[] = {diff->views[BEFORE]->profile, diff->views[AFTER]->profile};
    struct payload payload = payload_create();
    AUTO_FREE char *title =
        easprintf("%s → %s", profile_text(profiles[BEFORE], profiles[BEFORE]->run.command),
                  profile_text(profiles[AFTER], profiles[AFTER]->run.command));
    add_title(&payload, title, diff_unit(diff));
    cJSON *changes = cJSON_AddArrayToObject(payload.facts, "changes");
    vec_each(change, &diff->changes) {
        struct function function = {.name = change->name, .module = change->module, .file = ""};
        payload_add_function(&payload, &function);
        cJSON_AddItemToArray(
            changes, change_object(change == diff->changes.items ? &diff->whole : change, ""));
    }
    size_t count = diff->calls.count;
    const struct changed_call *calls = diff->calls.items;
    PAYLOAD_IDS(&payload, payload.places, "nodeParent", count, calls[i].parent);
    PAYLOAD_IDS(&payload, payload.places, "nodeFunction", count, calls[i].function);
    add_measure(&payload, profiles[BEFORE], diff->subject.measure, 1);
    cJSON *kind = add_kind(&payload, diff->subject.measure->key);
    PAYLOAD_IDS(&payload, kind, "firstOf", 3, i * count);
    PAYLOAD_REALS(&payload, kind, "values", 2 * count,
                  (double)calls[i % count].self[i < count ? BEFORE : AFTER] /
                      diff_unit(diff)->page_divisor);
    PAYLOAD_IDS(&payload, kind, "nodes", 2 * count, i % count);
    payload_print(out, &payload);
}
