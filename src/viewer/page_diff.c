/* The page of a comparison. Each side stands in the place of a thread, with a sample for each call.
 * The diffs share one table of functions, and their trees hang from one root. */
#include "base/intern.h"
#include "report/diff.h"
#include "viewer/page.h"
#include "viewer/payload.h"

static void add_verdicts(struct payload *payload, const struct comparison *comparison)
{
    AUTO_FREE char *text = NULL;
    FILE *out = eopen_memstream(&text, &(size_t){0});
    diff_print_verdicts(&(struct style){.out = out}, comparison);
    fclose(out);
    cJSON_AddStringToObject(payload->facts, "verdicts", text);
}

struct joiner {
    struct payload *payload;
    cJSON *changes;
    struct intern_table names;
    VEC(struct changed_call) calls;
};

static uint32_t function_id(struct joiner *joiner, const struct change *change)
{
    AUTO_FREE char *key = easprintf("%s/%s", change->file ?: "", change->name);
    bool is_new;
    uint32_t id = intern(&joiner->names, key, strlen(key), &is_new) - 1;
    if (is_new)
        payload_add_function(
            joiner->payload,
            &(struct function){.name = change->name, .module = change->module, .file = ""});
    return id;
}

static void add_diff(struct joiner *joiner, const struct diff *diff)
{
    const struct measure *measure = diff->subject.measure;
    payload_add_measure(joiner->payload, diff->views[BEFORE]->profile, measure);
    cJSON *rows = cJSON_AddArrayToObject(joiner->changes, measure->key);
    AUTO_FREE uint32_t *ids = ecalloc(diff->changes.count, sizeof *ids);
    for (size_t i = 0; i < diff->changes.count; i++) {
        const struct change *change = &diff->changes.items[i];
        cJSON *row = change_object(i ? change : &diff->whole, "");
        ids[i] = function_id(joiner, change);
        cJSON_AddNumberToObject(row, "func", ids[i]);
        cJSON_AddItemToArray(rows, row);
    }
    uint32_t offset = (uint32_t)joiner->calls.count - 1;
    for (size_t i = 1; i < diff->calls.count; i++) {
        struct changed_call *call = vec_push(&joiner->calls, diff->calls.items[i]);
        call->parent += call->parent ? offset : 0;
        call->function = ids[call->function];
    }
    for (enum side side = BEFORE; side <= AFTER; side++) {
        struct series series = {.thread = side,
                                .kind = (enum value_kind)__builtin_ctz(measure->kinds)};
        for (uint32_t i = 1; i < diff->calls.count; i++)
            series_add(&series, offset + i, 0, diff->calls.items[i].self[side], 0);
        payload_add_series(joiner->payload, &series);
    }
}

static void add_diffs(struct payload *payload, const struct comparison *comparison)
{
    struct joiner joiner = {.payload = payload,
                            .changes = cJSON_AddObjectToObject(payload->facts, "changes")};
    vec_extend(&joiner.calls, 1);
    for (size_t i = 0; i < comparison->count; i++)
        add_diff(&joiner, &comparison->diffs[i]);
    size_t count = joiner.calls.count;
    PAYLOAD_IDS(payload, "siteFunction", joiner.names.ends.count, i);
    PAYLOAD_IDS(payload, "nodeParent", count, joiner.calls.items[i].parent);
    PAYLOAD_IDS(payload, "nodeSite", count, joiner.calls.items[i].function);
    PAYLOAD_IDS(payload, "stackLeaf", count, i);
    PAYLOAD_IDS(payload, "stackUserLeaf", count, i);
    intern_deinit(&joiner.names);
    vec_deinit(&joiner.calls);
}

void page_print_diff(FILE *out, const struct comparison *comparison)
{
    const struct diff *diff = comparison->leading;
    const struct profile *before = diff->views[BEFORE]->profile;
    const struct profile *after = diff->views[AFTER]->profile;
    AUTO_FREE char *title = easprintf("%s → %s", profile_text(before, before->run.command),
                                      profile_text(after, after->run.command));
    struct payload payload = payload_create(title, diff_unit(diff));
    cJSON_AddStringToObject(payload.facts, "firstMeasure", diff->subject.measure->key);
    add_verdicts(&payload, comparison);
    add_diffs(&payload, comparison);
    payload_print(out, &payload);
}
