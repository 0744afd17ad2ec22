#include "report/diff.h"

#include "base/json.h"
#include "base/numbers.h"
#include "base/text.h"
#include "report/data.h"
#include "report/facts.h"

static char *signed_duration(int64_t ns)
{
    return easprintf("%s%s", ns < 0 ? "-" : "+", text_duration((uint64_t)llabs(ns)).text);
}

char *change_text(const struct change *change)
{
    AUTO_FREE char *time = signed_duration(change_ns(change));
    return change->self_ns[BEFORE]
               ? easprintf("%s (%+.0f%%)", time,
                           100 * (double)change_ns(change) / (double)change->self_ns[BEFORE])
               : easprintf("%s (new)", time);
}

static const char *verdict(const struct change *change)
{
    const char *direction = change_ns(change) > 0 ? "slower" : "faster";
    return change->is_flagged ? direction : "";
}

static void print_row(const struct style *style, const struct change *change)
{
    AUTO_FREE char *own = change_text(change);
    AUTO_FREE char *total =
        signed_duration((int64_t)(change->total_ns[AFTER] - change->total_ns[BEFORE]));
    AUTO_FREE char *name = text_fitted(
        estrdup(change->name), style->width ? max_u64(saturating_sub(style->width, 70), 30) : 0);
    fprintf(style->out, "%9s %9s ", text_duration(change->self_ns[BEFORE]).text,
            text_duration(change->self_ns[AFTER]).text);
    enum emphasis direction = change_ns(change) > 0 ? HOT : COLD;
    style_print(style, change->is_flagged ? direction : PLAIN, "%18s %9s %-6s", own,
                text_duration(change->noise_ns).text, verdict(change));
    fprintf(style->out, " %10s  %s\n", total, name);
}

static void print_table(const struct style *style, const struct diff *diff, size_t limit)
{
    const struct measure *measure = diff->subject.measure;
    style_print(style, BOLD, "\n%9s %9s %18s %9s %-6s %10s  functions, %s\n", "before", "after",
                "change", "noise", "", "total", measure->name);
    size_t row_number = 0;
    size_t flagged = 0;
    vec_each(id, &diff->order) {
        const struct change *change = &diff->changes.items[*id];
        flagged += change->is_flagged;
        if (!change->self_ns[BEFORE] && !change->self_ns[AFTER])
            continue;
        row_number++;
        if (!limit || row_number <= limit)
            print_row(style, change);
    }
    print_left_out(style, limit ? saturating_sub(row_number, limit) : 0);
    AUTO_FREE char *whole = change_text(&diff->whole);
    if (measure == diff->views[BEFORE]->measure)
        fputs("\nin all", style->out);
    else
        fprintf(style->out, "\n%s changed by", measure->name);
    fprintf(style->out, " %s, with a noise of %s%s%s; ", whole,
            text_duration(diff->whole.noise_ns).text, diff->whole.is_flagged ? ": " : "",
            verdict(&diff->whole));
    if (flagged)
        fprintf(style->out, "%zu %s changed by more than noise\n", flagged,
                flagged == 1 ? "function" : "functions");
    else
        fputs("no function changed by more than noise\n", style->out);
}

/* A client that polls for a slower server has no other sign of it. */
static void print_skipped_waits(const struct style *style, const struct comparison *comparison,
                                const struct diff *waits)
{
    uint64_t before_ns =
        waits->views[BEFORE]->counts.whole.of[VALUE_WAIT] - waits->whole.self_ns[BEFORE];
    uint64_t after_ns =
        waits->views[AFTER]->counts.whole.of[VALUE_WAIT] - waits->whole.self_ns[AFTER];
    struct change skipped = {.self_ns = {before_ns, after_ns}};
    AUTO_FREE char *grown = signed_duration(change_ns(&skipped));
    if (change_size_ns(&skipped) > comparison->diffs[0].whole.noise_ns + before_ns / 10)
        fprintf(style->out, "idle waits and joins changed by %s, which --state wait counts too\n",
                grown);
}

void diff_print_text(const struct style *style, const struct comparison *comparison, size_t limit)
{
    for (enum side side = BEFORE; side <= AFTER; side++) {
        fputs(side == BEFORE ? "before  " : "after   ", style->out);
        facts_print_heading(style, comparison->leading->views[side]);
    }
    print_table(style, comparison->leading, limit);
    const struct diff *end = comparison->diffs + comparison->count;
    for (const struct diff *diff = comparison->diffs; diff < end; diff++)
        if (diff != comparison->leading &&
            (diff == comparison->diffs || comparison_shows(comparison, diff)))
            print_table(style, diff, limit);
    for (const struct diff *diff = comparison->diffs + 1; diff < end; diff++)
        if (diff->subject.measure == measure_of(VALUE_WAIT))
            print_skipped_waits(style, comparison, diff);
}

cJSON *change_object(const struct change *change)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "name", change->name);
    cJSON_AddStringToObject(object, "module", change->module);
    cJSON_AddNumberToObject(object, "before_ns", (double)change->self_ns[BEFORE]);
    cJSON_AddNumberToObject(object, "after_ns", (double)change->self_ns[AFTER]);
    cJSON_AddNumberToObject(object, "change_ns", (double)change_ns(change));
    cJSON_AddNumberToObject(object, "noise_ns", (double)change->noise_ns);
    cJSON_AddBoolToObject(object, "flagged", change->is_flagged);
    cJSON_AddNumberToObject(object, "total_before_ns", (double)change->total_ns[BEFORE]);
    cJSON_AddNumberToObject(object, "total_after_ns", (double)change->total_ns[AFTER]);
    return object;
}

static size_t row_count(const struct diff *diff, size_t limit)
{
    return limit ? min_u64(limit, diff->order.count) : diff->order.count;
}

static void print_members(FILE *out, const struct diff *diff, size_t limit)
{
    AUTO_FREE char *whole = json_text(change_object(&diff->whole));
    fprintf(out, "\"whole\":%s,\n\"functions\":[", whole);
    for (size_t i = 0; i < row_count(diff, limit); i++)
        data_print_element(out, change_object(&diff->changes.items[diff->order.items[i]]), !i);
    fputc(']', out);
}

void diff_print_json(FILE *out, const struct diff *diff, const struct comparison *comparison,
                     size_t limit)
{
    fputc('{', out);
    print_members(out, diff, limit);
    for (size_t i = 1; i < comparison->count; i++) {
        fprintf(out, ",\n\"%s\":{", comparison->diffs[i].subject.measure->key);
        print_members(out, &comparison->diffs[i], limit);
        fputc('}', out);
    }
    if (comparison->count > 1)
        fprintf(out, ",\n\"leading\":\"%s\"", comparison->leading->subject.measure->key);
    fputs("}\n", out);
}

void diff_print_csv(FILE *out, const struct diff *diff, size_t limit)
{
    data_print_csv_line(out, NULL, change_object(&diff->whole), true);
    for (size_t i = 0; i < row_count(diff, limit); i++)
        data_print_csv_line(out, NULL, change_object(&diff->changes.items[diff->order.items[i]]),
                            false);
}
