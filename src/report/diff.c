#include "report/diff.h"

#include "base/json.h"
#include "base/numbers.h"
#include "base/text.h"
#include "report/data.h"
#include "report/facts.h"

static char *signed_text(const struct value_unit *unit, int64_t value)
{
    return easprintf("%s%s", value < 0 ? "-" : "+", unit->text((uint64_t)llabs(value)).text);
}

char *change_text(const struct value_unit *unit, const struct change *change)
{
    AUTO_FREE char *amount = signed_text(unit, change_amount(change));
    return change->self[BEFORE]
               ? easprintf("%s (%+.0f%%)", amount,
                           100 * (double)change_amount(change) / (double)change->self[BEFORE])
               : easprintf("%s (new)", amount);
}

char *change_label(const struct change *change)
{
    unsigned before = change->line[BEFORE];
    unsigned after = change->line[AFTER];
    if (before && after && before != after)
        return easprintf("%s (%s:%u, was %u)", change->name, change->file, after, before);
    if (before || after)
        return easprintf("%s (%s:%u)", change->name, change->file, after ?: before);
    return change->file && *change->file ? easprintf("%s (%s)", change->name, change->file)
                                         : estrdup(change->name);
}

static const char *row_noun(const struct diff *diff)
{
    return diff->subject.by_line ? "line" : "function";
}

const char *change_verdict(const struct value_unit *unit, const struct change *change)
{
    if (!change->is_flagged)
        return "";
    if (change_amount(change) > 0)
        return unit->is_time ? "slower" : "more";
    return unit->is_time ? "faster" : "fewer";
}

static void print_row(const struct style *style, const struct value_unit *unit,
                      const struct change *change)
{
    AUTO_FREE char *own = change_text(unit, change);
    AUTO_FREE char *total =
        signed_text(unit, (int64_t)(change->total[AFTER] - change->total[BEFORE]));
    AUTO_FREE char *name = text_fitted(
        change_label(change), style->width ? max_u64(saturating_sub(style->width, 70), 30) : 0);
    fprintf(style->out, "%9s %9s ", unit->text(change->self[BEFORE]).text,
            unit->text(change->self[AFTER]).text);
    enum emphasis direction = change_amount(change) > 0 ? HOT : COLD;
    style_print(style, change->is_flagged ? direction : PLAIN, "%18s %9s %-6s", own,
                unit->text(change->noise).text, change_verdict(unit, change));
    fprintf(style->out, " %10s  %s\n", total, name);
}

static void print_table(const struct style *style, const struct diff *diff, size_t limit)
{
    const struct measure *measure = diff->subject.measure;
    const struct value_unit *unit = diff_unit(diff);
    AUTO_FREE char *name =
        text_printable(profile_measure_name(diff->views[BEFORE]->profile, measure));
    style_print(style, BOLD, "\n%9s %9s %18s %9s %-6s %10s  %ss, %s\n", "before", "after", "change",
                "noise", "", "total", row_noun(diff), name);
    size_t row_number = 0;
    vec_each(id, &diff->order) {
        const struct change *change = &diff->changes.items[*id];
        if (!change->self[BEFORE] && !change->self[AFTER])
            continue;
        row_number++;
        if (!limit || row_number <= limit)
            print_row(style, unit, change);
    }
    print_left_out(style, limit ? saturating_sub(row_number, limit) : 0);
}

static void print_verdict(const struct style *style, const struct diff *diff, bool follows_table)
{
    const struct measure *measure = diff->subject.measure;
    const struct value_unit *unit = diff_unit(diff);
    size_t flagged = 0;
    vec_each(id, &diff->order)
        flagged += diff->changes.items[*id].is_flagged;
    AUTO_FREE char *whole = change_text(unit, &diff->whole);
    AUTO_FREE char *name =
        text_printable(profile_measure_name(diff->views[BEFORE]->profile, measure));
    if (follows_table && measure == diff->views[BEFORE]->measure)
        fputs("\nin all", style->out);
    else
        fprintf(style->out, "\n%s changed by", name);
    fprintf(style->out, " %s, with a noise of %s%s%s; ", whole, unit->text(diff->whole.noise).text,
            diff->whole.is_flagged ? ": " : "", change_verdict(unit, &diff->whole));
    if (flagged)
        fprintf(style->out, "%zu %s%s changed by more than noise\n", flagged, row_noun(diff),
                flagged == 1 ? "" : "s");
    else
        fprintf(style->out, "no %s changed by more than noise\n", row_noun(diff));
}

/* A client that polls for a slower server has no other sign of it. */
static void print_skipped_waits(const struct style *style, const struct comparison *comparison,
                                const struct diff *waits)
{
    uint64_t before_ns =
        waits->views[BEFORE]->counts.whole.of[VALUE_WAIT] - waits->whole.self[BEFORE];
    uint64_t after_ns = waits->views[AFTER]->counts.whole.of[VALUE_WAIT] - waits->whole.self[AFTER];
    struct change skipped = {.self = {before_ns, after_ns}};
    AUTO_FREE char *grown = signed_text(&time_unit, change_amount(&skipped));
    if (change_size(&skipped) > comparison->diffs[0].whole.noise + before_ns / 10)
        fprintf(style->out, "idle waits and joins changed by %s, which --state wait counts too\n",
                grown);
}

/* Gives the number of the diffs that are shown, with the leading one first. */
static size_t find_shown(const struct comparison *comparison,
                         const struct diff *shown[VALUE_KIND_COUNT])
{
    size_t count = 0;
    shown[count++] = comparison->leading;
    for (size_t i = 0; i < comparison->count; i++) {
        const struct diff *diff = &comparison->diffs[i];
        if (diff != comparison->leading && (!i || comparison_shows(comparison, diff)))
            shown[count++] = diff;
    }
    return count;
}

static void print_diffs(const struct style *style, const struct comparison *comparison,
                        bool with_tables, size_t limit)
{
    const struct diff *shown[VALUE_KIND_COUNT];
    for (size_t i = 0, count = find_shown(comparison, shown); i < count; i++) {
        if (with_tables)
            print_table(style, shown[i], limit);
        print_verdict(style, shown[i], with_tables);
    }
    for (size_t i = 1; i < comparison->count; i++)
        if (comparison->diffs[i].subject.measure == measure_of(VALUE_WAIT))
            print_skipped_waits(style, comparison, &comparison->diffs[i]);
}

void diff_print_text(const struct style *style, const struct comparison *comparison, size_t limit)
{
    for (enum side side = BEFORE; side <= AFTER; side++) {
        fputs(side == BEFORE ? "before  " : "after   ", style->out);
        facts_print_heading(style, comparison->leading->views[side]);
    }
    print_diffs(style, comparison, true, limit);
}

void diff_print_verdicts(const struct style *style, const struct comparison *comparison)
{
    print_diffs(style, comparison, false, 0);
}

static void add_value(cJSON *object, const char *name, const char *suffix, double value)
{
    char key[32];
    snprintf(key, sizeof key, "%s%s", name, suffix);
    cJSON_AddNumberToObject(object, key, value);
}

cJSON *change_object(const struct change *change, const char *suffix)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "name", change->name);
    cJSON_AddStringToObject(object, "module", change->module);
    add_value(object, "before", suffix, (double)change->self[BEFORE]);
    add_value(object, "after", suffix, (double)change->self[AFTER]);
    add_value(object, "change", suffix, (double)change_amount(change));
    add_value(object, "noise", suffix, (double)change->noise);
    cJSON_AddBoolToObject(object, "flagged", change->is_flagged);
    add_value(object, "total_before", suffix, (double)change->total[BEFORE]);
    add_value(object, "total_after", suffix, (double)change->total[AFTER]);
    cJSON_AddStringToObject(object, "file", change->file ?: "");
    return object;
}

static cJSON *row_object(const struct diff *diff, const struct change *change)
{
    cJSON *object = change_object(change, diff_unit(diff)->is_time ? "_ns" : "_count");
    if (diff->subject.by_line) {
        cJSON_AddNumberToObject(object, "line_before", change->line[BEFORE]);
        cJSON_AddNumberToObject(object, "line_after", change->line[AFTER]);
    }
    data_add_counter_name(object, diff_unit(diff));
    return object;
}

static size_t row_count(const struct diff *diff, size_t limit)
{
    return limit ? min_u64(limit, diff->order.count) : diff->order.count;
}

static void print_members(FILE *out, const struct diff *diff, size_t limit)
{
    AUTO_FREE char *whole = json_text(row_object(diff, &diff->whole));
    fprintf(out, "\"whole\":%s,\n\"%ss\":[", whole, row_noun(diff));
    for (size_t i = 0; i < row_count(diff, limit); i++)
        data_print_element(out, row_object(diff, &diff->changes.items[diff->order.items[i]]), !i);
    fputc(']', out);
}

void diff_print_json(FILE *out, const struct diff *diff, const struct comparison *comparison,
                     size_t limit)
{
    AUTO_FREE char *unit = json_text(cJSON_CreateString(diff_unit(diff)->name));
    fprintf(out, "{\"unit\":%s,\n", unit);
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
    data_print_csv_line(out, NULL, row_object(diff, &diff->whole), true);
    for (size_t i = 0; i < row_count(diff, limit); i++)
        data_print_csv_line(out, NULL, row_object(diff, &diff->changes.items[diff->order.items[i]]),
                            false);
}
