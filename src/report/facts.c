#include "report/facts.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"

enum {
    MOST_NOTES = 8,
    MOST_COMMAND_BYTES = 200,
};
/* A module's missing names matter once this share of the running time is in it. */
#define NOTABLE_PERCENT 5.0
#define WELL_COVERED_PERCENT 90.0
#define NOTABLE_RUNNABLE_PERCENT 10.0
#define NOTABLE_NS (30 * MILLISECOND)

char *facts_idle_text(const struct view *view)
{
    if (!view->counts.idle_ns && view->measure != measure_of(VALUE_IDLE))
        return estrdup("");
    return easprintf(", %s of idle CPUs", text_duration(view->counts.idle_ns).text);
}

static void print_values(FILE *out, const struct view *view)
{
    const struct value_unit *unit = &view->profile->unit;
    const uint64_t *values = view->counts.whole.of;
    bool has_all_states = view->profile->totals.has_all_states;
    if (view->kinds & RUNNING_KINDS) {
        AUTO_FREE char *name = text_printable(profile_measure_name(view->profile, &running_time));
        /* A size says already that it is of bytes. */
        fprintf(out, ", %s %s", unit->text(values_running(view->counts.whole)).text,
                name + (unit->is_bytes ? strlen("bytes ") : 0));
        if (has_all_states)
            fprintf(out, " (%s user, %s kernel)", unit->text(values[VALUE_USER]).text,
                    unit->text(values[VALUE_KERNEL]).text);
    }
    if (view->kinds & KIND_BIT(VALUE_RUNNABLE) && has_all_states)
        fprintf(out, ", %s runnable", text_duration(values[VALUE_RUNNABLE]).text);
    if (view->kinds & KIND_BIT(VALUE_WAIT) && (has_all_states || values[VALUE_WAIT]))
        fprintf(out, ", %s waiting", text_duration(values[VALUE_WAIT]).text);
    AUTO_FREE char *idle = facts_idle_text(view);
    fputs(idle, out);
}

void facts_print_heading(const struct style *style, const struct view *view)
{
    const struct profile *profile = view->profile;
    const char *whole = profile_text(profile, profile->run.command);
    AUTO_FREE char *cut = estrndup(whole, MOST_COMMAND_BYTES);
    AUTO_FREE char *command = text_printable(cut);
    style_print(style, BOLD, "%s%s", command, strlen(whole) > strlen(cut) ? "..." : "");
    if (profile->run.merged)
        fprintf(style->out, " (%" PRIu64 " merged)", profile->run.merged);
    fprintf(style->out, ": %s elapsed", text_duration(profile->duration_ns).text);
    print_values(style->out, view);
    fputc('\n', style->out);
}

uint64_t facts_program_cpu_ns(const struct profile *profile)
{
    return max_u64(profile->totals.program_cpu_ns, profile->totals.covered_cpu_ns);
}

double facts_runnable_percent(const struct view *view)
{
    uint64_t runnable_ns = view->counts.whole.of[VALUE_RUNNABLE];
    return percent(runnable_ns, runnable_ns + values_running(view->counts.whole));
}

bool facts_runnable_is_notable(const struct view *view)
{
    return view->profile->totals.has_all_states &&
           view->counts.whole.of[VALUE_RUNNABLE] >= NOTABLE_NS &&
           facts_runnable_percent(view) >= NOTABLE_RUNNABLE_PERCENT;
}

PRINTF_LIKE(2, 3) static void print_note(const struct style *style, const char *format, ...)
{
    style_print(style, ALERT, "note: ");
    va_list arguments;
    va_start(arguments, format);
    vfprintf(style->out, format, arguments);
    va_end(arguments);
    fputc('\n', style->out);
}

static bool module_matters(const struct view *view, const row_list *modules, uint64_t module)
{
    const char *path = profile_text(view->profile, view->profile->modules.items[module].path);
    vec_each(row, modules)
        if (text_equal(row->name, path))
            return percent(values_running(row->self), values_running(view->counts.whole)) >=
                   NOTABLE_PERCENT;
    return false;
}

static void print_recorded_notes(const struct style *style, const struct view *view)
{
    row_list modules = rows_grouped(view, BY_MODULE, &running_time);
    size_t count = 0;
    vec_each(note, &view->profile->notes) {
        if (note->module && !module_matters(view, &modules, note->module))
            continue;
        AUTO_FREE char *text = text_printable(profile_text(view->profile, note->text));
        count++;
        if (count <= MOST_NOTES)
            print_note(style, "%s", text);
    }
    if (count > MOST_NOTES)
        fprintf(style->out, "and %zu more notes, which `sprof report --format json` lists\n",
                count - MOST_NOTES);
    vec_deinit(&modules);
}

static void print_gaps(const struct style *style, const struct profile *profile)
{
    uint64_t length_ns = 0;
    vec_each(gap, &profile->gaps)
        length_ns += gap->length_ns;
    if (length_ns)
        fprintf(style->out, "sampling was off or gated for %s of the %s\n",
                text_duration(length_ns).text, text_duration(profile->duration_ns).text);
}

static void print_event_totals(const struct style *style, const struct profile *profile)
{
    const struct spr_event_totals *totals = &profile->event_totals;
    if (!totals->lost && !totals->waits && (!profile->event_run_count || profile->is_traced))
        return;
    style_print(style, totals->lost ? ALERT : PLAIN, "%" PRIu64 " events lost", totals->lost);
    if (totals->waits)
        fprintf(style->out, "; threads waited %s for a full ring, %" PRIu64 " %s",
                text_duration(totals->wait_ns).text, totals->waits,
                totals->waits == 1 ? "time" : "times");
    fputc('\n', style->out);
}

static void print_allocations(FILE *out, const struct spr_event_totals *totals)
{
    if (totals->allocations)
        fprintf(out, "%" PRIu64 " allocations of %s in all were counted, before any filter\n",
                totals->allocations, text_size(totals->allocated_bytes).text);
}

static void print_tracing(const struct style *style, const struct profile *profile)
{
    const struct spr_tracing *tracing = &profile->tracing;
    if (!profile->is_traced)
        return;
    fprintf(
        style->out,
        "%" PRIu64
        " calls traced; the hooks took %s, with their start-up, and that is taken off the times\n",
        tracing->calls, text_duration(tracing->overhead_ns).text);
    size_t trivial = 0;
    size_t untimed = 0;
    vec_each(entry, &profile->untraced) {
        trivial += text_equal(profile_text(profile, entry->reason), SPR_TRIVIAL);
        untimed += text_starts_with(profile_text(profile, entry->reason), SPR_UNTIMED);
    }
    if (profile->untraced.count > untimed)
        fprintf(style->out,
                "functions not traced: %zu trivial, %zu not safe to patch; `sprof report --table "
                "untraced` lists them\n",
                trivial, profile->untraced.count - trivial - untimed);
    if (untimed)
        fprintf(style->out,
                "functions counted, but not safe to time: %zu; `sprof report --table untraced` "
                "lists them\n",
                untimed);
    if (tracing->untimed)
        print_note(style,
                   "%" PRIu64
                   " calls are counted under [truncated], with their time in their callers, "
                   "since there were too many paths; trace fewer with --methods",
                   tracing->untimed);
    if (tracing->lost)
        print_note(style, "%" PRIu64 " calls were not counted", tracing->lost);
}

static bool shows_any_function(const struct view *view)
{
    vec_each(node, &view->nodes)
        if (values_any(node->self) && *view->functions.items[node->function].module)
            return true;
    return false;
}

static void print_shortcomings(const struct style *style, const struct profile *profile)
{
    uint64_t program_ns = facts_program_cpu_ns(profile);
    uint64_t unsampled_ns = program_ns - profile->totals.covered_cpu_ns;
    if (unsampled_ns > max_u64(NOTABLE_NS, 3 * profile->run.period_ns) &&
        percent(profile->totals.covered_cpu_ns, program_ns) < WELL_COVERED_PERCENT)
        print_note(style, "%s of CPU time (%.0f%%) was not sampled; %s",
                   text_duration(unsampled_ns).text, percent(unsampled_ns, program_ns),
                   profile->totals.single_thread
                       ? "only the chosen thread was"
                       : "WHAT SAMPLES MISS in sprof-engines(7) has the causes");
    size_t taken = profile->running_count;
    uint64_t due = profile->totals.covered_cpu_ns / profile->run.period_ns;
    if (due > 100 && taken + profile->totals.discarded < due * 3 / 4)
        print_note(style,
                   "the rate was not reached: %zu samples of %" PRIu64
                   " due, each weighed by the CPU time that it stands for",
                   taken, due);
}

static void print_interpreted(const struct style *style, const struct view *view)
{
    const struct view_counts *counts = &view->counts;
    if (!counts->interpreted)
        return;
    fprintf(style->out, "%" PRIu64 " samples were in Python, ", counts->interpreted);
    style_print(style,
                percent(counts->lacking_interpreted, counts->interpreted) >= 1 ? ALERT : PLAIN,
                "%" PRIu64 " with frames not seen", counts->lacking_interpreted);
    fputc('\n', style->out);
}

static void print_engine(FILE *out, const struct profile *profile)
{
    AUTO_FREE char *engine = text_printable(profile_text(profile, profile->run.engine));
    AUTO_FREE char *unit = text_printable(profile->unit.name);
    fprintf(out, "\n%s engine", engine);
    if (profile->unit.is_time)
        fprintf(out, " at %.0f Hz", 1e9 / (double)profile->run.period_ns);
    else if (!profile->unit.is_of_heap)
        fprintf(out, " on %s, %s to a sample", unit,
                profile->unit.text(profile_sample_weight(profile)).text);
    fprintf(out, "; sprof used %s of CPU time\n",
            text_duration(profile->totals.profiler_cpu_ns).text);
}

void facts_print_quality(const struct style *style, const struct view *view)
{
    const struct profile *profile = view->profile;
    const struct spr_totals *totals = &profile->totals;
    fprintf(style->out, "\n%" PRIu64 " samples taken, %" PRIu64 " discarded, ",
            view->counts.running, totals->discarded);
    style_print(style, totals->lost ? ALERT : PLAIN, "%" PRIu64 " lost", totals->lost);
    fputs(", ", style->out);
    style_print(style, percent(view->counts.truncated, view->counts.running) >= 1 ? ALERT : PLAIN,
                "%" PRIu64 " truncated", view->counts.truncated);
    double truncated_waits =
        percent(view->counts.in_truncated_stacks.of[VALUE_WAIT], view->counts.whole.of[VALUE_WAIT]);
    if (truncated_waits >= 1)
        fprintf(style->out, " (and %.0f%% of waits)", truncated_waits);
    uint64_t program_ns = facts_program_cpu_ns(profile);
    if (program_ns && profile->unit.is_time)
        fprintf(style->out, "; %sthey cover %.1f%% of %s of CPU time",
                view->counts.running < profile->running_count ? "unfiltered, " : "",
                percent(totals->covered_cpu_ns, program_ns), text_duration(program_ns).text);
    print_engine(style->out, profile);
    print_interpreted(style, view);
    print_tracing(style, profile);
    print_allocations(style->out, &profile->event_totals);
    print_event_totals(style, profile);
    print_gaps(style, profile);
    print_recorded_notes(style, view);
    if (profile->unit.is_time)
        print_shortcomings(style, profile);
    const struct filter *filter = view->filter;
    if (profile->samples.count && (filter->methods || filter->modules || filter->from_ns) &&
        !shows_any_function(view))
        print_note(style, "the filters leave nothing to show; check their names and times against "
                          "a report without them");
}
