/* The page of a comparison. Each side stands in the place of a thread, with a sample for each call.
 */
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

static void add_changes(struct payload *payload, const struct diff *diff)
{
    cJSON *changes = cJSON_AddArrayToObject(payload->facts, "changes");
    vec_each(change, &diff->changes) {
        struct function function = {.name = change->name, .module = change->module, .file = ""};
        payload_add_function(payload, &function);
        cJSON_AddItemToArray(
            changes, change_object(change == diff->changes.items ? &diff->whole : change, ""));
    }
    PAYLOAD_IDS(payload, "siteFunction", diff->changes.count, i);
}

static void add_calls(struct payload *payload, const struct diff *diff)
{
    size_t count = diff->calls.count;
    const struct changed_call *calls = diff->calls.items;
    PAYLOAD_IDS(payload, "nodeParent", count, calls[i].parent);
    PAYLOAD_IDS(payload, "nodeSite", count, calls[i].function);
    PAYLOAD_IDS(payload, "stackLeaf", count, i);
    PAYLOAD_IDS(payload, "stackUserLeaf", count, i);
    for (enum side side = BEFORE; side <= AFTER; side++) {
        struct series series = {
            .thread = side, .kind = (enum value_kind)__builtin_ctz(diff->subject.measure->kinds)};
        for (uint32_t id = 0; id < count; id++)
            series_add(&series, id, 0, calls[id].self[side], 0);
        payload_add_series(payload, &series);
    }
}

void page_print_diff(FILE *out, const struct comparison *comparison)
{
    const struct diff *diff = comparison->leading;
    const struct profile *before = diff->views[BEFORE]->profile;
    const struct profile *after = diff->views[AFTER]->profile;
    AUTO_FREE char *title = easprintf("%s → %s", profile_text(before, before->run.command),
                                      profile_text(after, after->run.command));
    struct payload payload = payload_create(title, diff_unit(diff));
    payload_add_measure(&payload, before, diff->subject.measure);
    add_verdicts(&payload, comparison);
    add_changes(&payload, diff);
    add_calls(&payload, diff);
    payload_print(out, &payload);
}
