#include "report/data.h"

#include <math.h>

#include "base/json.h"
#include "base/numbers.h"
#include "base/text.h"
#include "profile/table_filters.h"
#include "profile/waits.h"
#include "report/facts.h"
#include "report/sort.h"

struct field {
    const char *key;
    enum {
        FIELD_TEXT = 1,
        FIELD_NUMBER,
        FIELD_FLAG
    } type;
    size_t offset;
};

/* clang-format off */
#define TEXT(key, member) {key, FIELD_TEXT, offsetof(struct row, member)}
#define NUMBER(member) {#member, FIELD_NUMBER, offsetof(struct row, member)}
#define FUNCTION TEXT("name", name), TEXT("module", module), TEXT("file", file), NUMBER(line)
static const struct field fields[ROWS_NEIGHBOURS + 1][7] = {
    [BY_FUNCTION] = {FUNCTION},
    [BY_LINE] = {TEXT("file", file), NUMBER(line), NUMBER(column), TEXT("function", name)},
    [BY_FILE] = {TEXT("name", name)},
    [BY_MODULE] = {TEXT("name", name)},
    [BY_THREAD] = {TEXT("name", name), NUMBER(tid), NUMBER(pid), TEXT("process", process)},
    [BY_PROCESS] = {TEXT("name", name), NUMBER(pid), TEXT("command", command)},
    [BY_WAIT] = {TEXT("syscall", syscall), TEXT("function", name), TEXT("file", file), NUMBER(line),
                 {"idle", FIELD_FLAG, offsetof(struct row, idle)}},
    [BY_PROGRAM] = {TEXT("name", name), NUMBER(processes)},
    [ROWS_TREE] = {NUMBER(depth), FUNCTION},
    [ROWS_NEIGHBOURS] = {FUNCTION},
};
/* clang-format on */

/* The kinds that have keys of their own in every row. */
static const struct {
    enum value_kind kind;
    const char *self, *total;
} kind_keys[] = {{VALUE_WAIT, "wait_self", "wait_total"},
                 {VALUE_KERNEL, "kernel_self", "kernel_total"},
                 {VALUE_RUNNABLE, "runnable_self", "runnable_total"}};

static double hundredths(double value)
{
    return round(value * 100) / 100;
}

static double periods(const struct view *view, uint64_t ns)
{
    return hundredths((double)ns / (double)view->profile->run.period_ns);
}

/* What the file does not tell is null, since 0 would be a claim. */
static void add_if(cJSON *object, const char *key, bool is_known, double number)
{
    if (is_known)
        cJSON_AddNumberToObject(object, key, number);
    else
        cJSON_AddNullToObject(object, key);
}

void data_add_counter_name(cJSON *row, const struct value_unit *unit)
{
    if (!unit->is_time)
        cJSON_AddStringToObject(row, "unit", unit->name);
}

static cJSON *row_object(const struct view *view, const struct section *section,
                         const struct row *row)
{
    cJSON *object = cJSON_CreateObject();
    for (const struct field *field = fields[section->kind]; field->key; field++) {
        const void *value = (const char *)row + field->offset;
        if (field->type == FIELD_TEXT)
            cJSON_AddStringToObject(object, field->key, *(const char *const *)value);
        else if (field->type == FIELD_NUMBER)
            cJSON_AddNumberToObject(object, field->key, (double)*(const uint64_t *)value);
        else
            cJSON_AddBoolToObject(object, field->key, *(const bool *)value);
    }
    if (section->kind == BY_FUNCTION && view->profile->is_traced)
        cJSON_AddNumberToObject(object, "calls", (double)row->calls);
    uint64_t whole = values_sum(view->counts.whole, section->measure);
    uint64_t self = values_sum(row->self, section->measure);
    uint64_t total = values_sum(row->total, section->measure);
    cJSON_AddNumberToObject(object, "self", periods(view, self));
    cJSON_AddNumberToObject(object, "total", periods(view, total));
    cJSON_AddNumberToObject(object, "self_percent", hundredths(percent(self, whole)));
    cJSON_AddNumberToObject(object, "total_percent", hundredths(percent(total, whole)));
    for (size_t i = 0; i < COUNT_OF(kind_keys); i++) {
        enum value_kind kind = kind_keys[i].kind;
        bool is_known = profile_knows(view->profile, measure_of(kind));
        add_if(object, kind_keys[i].self, is_known, periods(view, row->self.of[kind]));
        add_if(object, kind_keys[i].total, is_known, periods(view, row->total.of[kind]));
    }
    if (section->kind == BY_WAIT) {
        AUTO_FREE char *callers = wait_callers_text(view, row);
        cJSON_AddStringToObject(object, "callers", callers);
    }
    data_add_counter_name(object, &view->profile->unit);
    return object;
}

static void add_times(cJSON *time, const struct view *view)
{
    const struct profile *profile = view->profile;
    bool is_time = profile->unit.is_time;
    cJSON_AddNumberToObject(time, "elapsed", (double)profile->duration_ns);
    add_if(time, running_time.key, is_time, (double)values_running(view->counts.whole));
    each_kind(kind, THREAD_KINDS)
        add_if(time, measure_of(kind)->key, is_time && profile_knows(profile, measure_of(kind)),
               (double)view->counts.whole.of[kind]);
    if (is_time && profile->has_idle_cpus)
        cJSON_AddNumberToObject(time, measure_of(VALUE_IDLE)->key, (double)view->counts.idle_ns);
    add_if(time, "wait_truncated", is_time,
           (double)view->counts.in_truncated_stacks.of[VALUE_WAIT]);
    cJSON_AddNumberToObject(time, "program_cpu", (double)facts_program_cpu_ns(profile));
    add_if(time, "covered_cpu", is_time, (double)profile->totals.covered_cpu_ns);
    cJSON_AddNumberToObject(time, "profiler_cpu", (double)profile->totals.profiler_cpu_ns);
}

static void add_counts(cJSON *counts, const struct view *view)
{
    cJSON_AddNumberToObject(counts, "total", (double)values_running(view->counts.whole));
    each_kind(kind, RUNNING_KINDS)
        add_if(counts, measure_of(kind)->key, profile_knows(view->profile, measure_of(kind)),
               (double)view->counts.whole.of[kind]);
}

static const struct row blank_row = {
    .name = "", .module = "", .file = "", .process = "", .command = "", .syscall = ""};

struct described_section {
    const struct view *view;
    const struct section *section;
};

static cJSON *describe_row(const void *context, const void *row)
{
    const struct described_section *described = context;
    return row_object(described->view, described->section, row);
}

bool section_sort(const struct view *view, struct section *section, const char *word,
                  string_list *words)
{
    cJSON *blank = row_object(view, section, &blank_row);
    bool has_column = false;
    for (const cJSON *cell = blank->child; cell; cell = cell->next) {
        if (cJSON_IsNull(cell))
            continue;
        sort_add_word(words, cell->string);
        if (!sort_word_names(word, cell->string))
            continue;
        has_column = true;
        sort_rows((struct sortable){.rows = section->rows.items,
                                    .count = section->rows.count,
                                    .row_size = sizeof(struct row),
                                    .describe = describe_row,
                                    .context = &(struct described_section){view, section}},
                  cell->string);
    }
    cJSON_Delete(blank);
    return has_column;
}

/* The tables that show more than the filters chose, each with a filter that it cannot follow. */
static void add_unfiltered(cJSON *object, const struct view *view,
                           const struct event_tables *events)
{
    for (enum event_table table = 0; table < EVENT_TABLE_COUNT; table++) {
        const char *option = table_unfit_selection(table, view->filter).option;
        if (option && events->rows[table].count)
            cJSON_AddStringToObject(object, event_table_key(table), option);
    }
}

static cJSON *facts_object(const struct view *view)
{
    const struct profile *profile = view->profile;
    const struct spr_totals *totals = &profile->totals;
    cJSON *facts = cJSON_CreateObject();
    cJSON_AddStringToObject(facts, "command", profile_text(profile, profile->run.command));
    cJSON_AddStringToObject(facts, "engine", profile_text(profile, profile->run.engine));
    cJSON_AddBoolToObject(facts, "complete",
                          profile->finished && profile->ending == SPR_READ_WHOLE);
    cJSON_AddStringToObject(facts, "unit", profile->unit.name);
    add_if(facts, "period_ns", profile->unit.is_time, (double)profile->run.period_ns);
    add_times(cJSON_AddObjectToObject(facts, "time_ns"), view);
    if (!profile->unit.is_time)
        add_counts(cJSON_AddObjectToObject(facts, "counts"), view);
    cJSON *samples = cJSON_AddObjectToObject(facts, "samples");
    cJSON_AddNumberToObject(samples, "cpu", (double)view->counts.running);
    cJSON_AddNumberToObject(samples, "wait",
                            round(periods(view, view->counts.whole.of[VALUE_WAIT])));
    cJSON_AddNumberToObject(samples, "discarded", (double)totals->discarded);
    cJSON_AddNumberToObject(samples, "lost", (double)totals->lost);
    cJSON_AddNumberToObject(samples, "truncated", (double)view->counts.truncated);
    cJSON_AddNumberToObject(samples, "python", (double)view->counts.interpreted);
    cJSON_AddNumberToObject(samples, "python_missing", (double)view->counts.lacking_interpreted);
    cJSON *events = cJSON_AddObjectToObject(facts, "events");
    cJSON_AddNumberToObject(events, "lost", (double)profile->event_totals.lost);
    cJSON_AddNumberToObject(events, "waits", (double)profile->event_totals.waits);
    cJSON_AddNumberToObject(events, "wait_ns", (double)profile->event_totals.wait_ns);
    if (profile->event_totals.allocations) {
        cJSON *allocations = cJSON_AddObjectToObject(facts, "allocations");
        cJSON_AddNumberToObject(allocations, "calls", (double)profile->event_totals.allocations);
        cJSON_AddNumberToObject(allocations, "bytes",
                                (double)profile->event_totals.allocated_bytes);
    }
    if (profile->is_traced) {
        cJSON *tracing = cJSON_AddObjectToObject(facts, "tracing");
        cJSON_AddNumberToObject(tracing, "calls", (double)profile->tracing.calls);
        cJSON_AddNumberToObject(tracing, "overhead_ns", (double)profile->tracing.overhead_ns);
        cJSON_AddNumberToObject(tracing, "untimed", (double)profile->tracing.untimed);
        cJSON_AddNumberToObject(tracing, "lost", (double)profile->tracing.lost);
    }
    cJSON *notes = cJSON_AddArrayToObject(facts, "notes");
    vec_each(note, &profile->notes)
        cJSON_AddItemToArray(notes, cJSON_CreateString(profile_text(profile, note->text)));
    return facts;
}

void data_print_element(FILE *out, cJSON *object, bool is_first)
{
    AUTO_FREE char *text = json_text(object);
    fprintf(out, "%s\n%s", is_first ? "" : ",", text);
}

void data_print_json(FILE *out, const struct view *view, const section_list *sections,
                     const struct event_tables *events, bool with_slowest)
{
    cJSON *facts = facts_object(view);
    add_unfiltered(cJSON_AddObjectToObject(facts, "unfiltered"), view, events);
    for (const char *before = "{"; facts->child; before = ",") {
        fprintf(out, "%s\"%s\":", before, facts->child->string);
        AUTO_FREE char *value = json_text(cJSON_DetachItemFromArray(facts, 0));
        fputs(value, out);
    }
    cJSON_Delete(facts);
    vec_each(section, sections) {
        fprintf(out, ",\n\"%s\":[", section->key);
        vec_each(row, &section->rows)
            data_print_element(out, row_object(view, section, row), row == section->rows.items);
        fputc(']', out);
    }
    for (enum event_table table = 0; table < EVENT_TABLE_COUNT; table++) {
        if (table == TABLE_SLOWEST && !with_slowest)
            continue;
        fprintf(out, ",\n\"%s\":[", event_table_key(table));
        vec_each(row, &events->rows[table])
            data_print_element(out, event_row_object(view, table, row),
                               row == events->rows[table].items);
        fputc(']', out);
    }
    fputs("}\n", out);
}

static void print_csv_text(FILE *out, const char *raw)
{
    AUTO_FREE char *text = text_printable(raw);
    /* A spreadsheet would run a cell that starts like a formula. */
    const char *start = text + strspn(text, " ");
    bool looks_like_formula = *start && strchr("=+-@", *start);
    bool quoted = looks_like_formula || strpbrk(text, "\",; ");
    fputs(quoted ? "\"" : "", out);
    fputs(looks_like_formula ? "'" : "", out);
    for (const char *at = text; *at; at++) {
        if (*at == '"')
            fputc('"', out);
        fputc(*at, out);
    }
    fputs(quoted ? "\"" : "", out);
}

void data_print_csv_line(FILE *out, const char *first, cJSON *object, bool is_header)
{
    if (first)
        fprintf(out, "%s,", first);
    for (const cJSON *cell = object->child; cell; cell = cell->next) {
        if (is_header)
            fputs(cell->string, out);
        else if (cJSON_IsNumber(cell))
            fprintf(out, "%.15g", cell->valuedouble);
        else if (cJSON_IsString(cell))
            print_csv_text(out, cell->valuestring);
        else if (cJSON_IsBool(cell))
            fputs(cJSON_IsTrue(cell) ? "true" : "false", out);
        fputc(cell->next ? ',' : '\n', out);
    }
    cJSON_Delete(object);
}

void data_print_csv(FILE *out, const struct view *view, const section_list *sections)
{
    bool several = sections->count > 1;
    data_print_csv_line(out, several ? "table" : NULL,
                        row_object(view, &sections->items[0], &blank_row), true);
    vec_each(section, sections)
        vec_each(row, &section->rows)
            data_print_csv_line(out, several ? section->key : NULL, row_object(view, section, row),
                                false);
}

void data_print_events_csv(FILE *out, const struct view *view, enum event_table table,
                           const event_row_list *rows)
{
    data_print_csv_line(out, NULL, event_row_object(view, table, NULL), true);
    vec_each(row, rows)
        data_print_csv_line(out, NULL, event_row_object(view, table, row), false);
}
