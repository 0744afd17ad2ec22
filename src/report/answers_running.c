/* Answers on running time, and on a counter's events. */
#include <inttypes.h>

#include "profile/holders.h"
#include "profile/rows.h"
#include "profile/running_causes.h"
#include "report/answer_list.h"
#include "report/table.h"

enum {
    MANY_PROCESSES = 10,
    MOST_PARTS = 3,
};
#define NEARLY_ALL_PERCENT 90.0
#define SOME_PERCENT 25.0   /* of a part, for its main line to be named */
#define SPREAD_PERCENT 10.0 /* if no part has this much, the time is spread out */

static char *with_option(const char *option, const char *value)
{
    AUTO_FREE char *quoted = text_command_line(value, strlen(value));
    return easprintf("%s%s", option, quoted);
}

static char *name_of(const struct view *view, uint32_t function)
{
    return text_fitted(estrdup(view->functions.items[function].name), MOST_NAME_CHARACTERS);
}

/* "41% of the running time is" */
static char *share_text(const struct view *view, uint64_t value)
{
    const struct value_unit *unit = &view->profile->unit;
    return easprintf("%.0f%% of the %s %s", percent(value, values_running(view->counts.whole)),
                     unit->is_time ? "running time" : unit->name, unit->is_time ? "is" : "are");
}

/* ", 60% of that from solve (app.c:12)"; or "" if no line stands out. */
static char *place_text(const struct view *view, const struct running_part *part)
{
    const struct node *node = &view->nodes.items[part->own_node];
    double share = percent(part->own_value, part->value);
    bool is_code = part->cause == CAUSE_CODE;
    if (!part->own_node || share < SOME_PERCENT || (is_code && !node->line))
        return estrdup("");
    AUTO_FREE char *place =
        is_code
            ? easprintf("at %s:%u", path_name(profile_text(view->profile, node->file)), node->line)
            : text_fitted(node_text(view, node), MOST_NAME_CHARACTERS);
    const char *joint = is_code ? "" : part->cause == CAUSE_FAULTS ? "in " : "called from ";
    return share >= NEARLY_ALL_PERCENT ? easprintf(", %s%s", joint, place)
                                       : easprintf(", %.0f%% of that %s%s", share, joint, place);
}

static struct answer answer_on_code(const struct view *view, const struct running_part *part,
                                    const char *share, const char *place)
{
    const struct function *function = &view->functions.items[part->subject];
    AUTO_FREE char *name = name_of(view, part->subject);
    bool has_lines = view->nodes.items[part->own_node].line;
    return (struct answer){.text = easprintf("%s in %s%s", share, name, place),
                           .command = has_lines ? "annotate" : "report",
                           .options = with_option(has_lines ? "" : "--callers ", function->name)};
}

static struct answer answer_on_allocator(const struct view *view, const struct running_part *part,
                                         const char *share, const char *place)
{
    const char *entry = view->functions.items[part->entry].name;
    bool is_counted = view->profile->event_totals.allocations;
    return (struct answer){.text = easprintf("%s in allocating and freeing memory%s", share, place),
                           .command = "report",
                           .options = is_counted ? estrdup("--table heap --sort calls")
                                                 : with_option("--callers ", entry)};
}

static struct answer answer_on_part(const struct view *view, const struct running_part *part,
                                    size_t process_count)
{
    AUTO_FREE char *share = share_text(view, part->value);
    AUTO_FREE char *place = place_text(view, part);
    const char *bottom_up = "--kernel --tree bottom-up";
    switch (part->cause) {
    case CAUSE_PROCESSES:
        return (struct answer){
            .text = easprintf("%s in starting and ending processes, of which sprof saw %zu", share,
                              process_count),
            .command = "report",
            .options = estrdup("--by program")};
    case CAUSE_ALLOCATOR:
        return answer_on_allocator(view, part, share, place);
    case CAUSE_FAULTS:
        return (struct answer){.text = easprintf("%s in page faults%s", share, place),
                               .command = "report",
                               .options = estrdup(bottom_up)};
    case CAUSE_SYSTEM_CALL:
        return (struct answer){.text = easprintf("%s in the system call %s%s", share,
                                                 profile_text(view->profile, part->subject), place),
                               .command = "report",
                               .options = estrdup(bottom_up)};
    default:
        return answer_on_code(view, part, share, place);
    }
}

static struct answer answer_on_spread(const struct view *view, const running_part_list *parts)
{
    uint64_t whole = values_running(view->counts.whole);
    struct answer answer = {.command = "report", .options = estrdup("--tree top-down")};
    size_t count = 0;
    while (count < parts->count && answer.value < whole / 2)
        answer.value += parts->items[count++].value;
    AUTO_FREE char *share = share_text(view, answer.value);
    answer.text = easprintf("%s spread over %zu functions, of which none has more than %.0f%%",
                            share, count, percent(parts->items[0].value, whole) + 0.5);
    return answer;
}

/* False unless several programs have run, and no part says more of the busiest. */
static bool add_program(answer_list *answers, const struct view *view, const row_list *programs,
                        uint64_t greatest_part)
{
    const struct row *program = programs->items;
    uint64_t value = programs->count > 1 ? values_running(program->self) : 0;
    if (greatest_part >= value / 2 || !values_running(program[1].self))
        return false;
    AUTO_FREE char *share = share_text(view, value);
    AUTO_FREE char *runs = program->processes > 1
                               ? easprintf("%" PRIu64 " runs of ", program->processes)
                               : estrdup("");
    vec_push(answers, (struct answer){.value = value,
                                      .text = easprintf("%s in %s%s", share, runs, program->name),
                                      .command = "report",
                                      .options = with_option("--process ", program->name)});
    return true;
}

/* An exec begins another record for the same process. */
static size_t count_processes(const struct profile *profile)
{
    struct map pids = {0};
    for (size_t id = 1; id < profile->processes.count; id++)
        map_put_number(&pids, profile->processes.items[id].pid, 1);
    size_t count = pids.count;
    map_deinit(&pids);
    return count;
}

void answers_add_running(answer_list *answers, const struct view *view)
{
    row_list programs = rows_grouped(view, BY_PROGRAM, &running_time);
    size_t process_count = count_processes(view->profile);
    running_part_list parts = running_parts(view, process_count >= MANY_PROCESSES);
    uint64_t greatest = parts.count ? parts.items[0].value : 0;
    bool names_program = add_program(answers, view, &programs, greatest);
    if (percent(greatest, values_running(view->counts.whole)) >= SPREAD_PERCENT) {
        for (size_t i = 0; i < min_u64(parts.count, MOST_PARTS); i++) {
            const struct running_part *part = &parts.items[i];
            if (part->cause != CAUSE_CODE ||
                !function_is_placeholder(&view->functions.items[part->subject]))
                vec_push(answers, answer_on_part(view, part, process_count))->value = part->value;
        }
    } else if (parts.count > MOST_PARTS && !names_program) {
        vec_push(answers, answer_on_spread(view, &parts));
    }
    vec_deinit(&parts);
    vec_deinit(&programs);
}
