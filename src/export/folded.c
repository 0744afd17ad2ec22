#include <inttypes.h>

#include "base/intern.h"
#include "base/text.h"
#include "export/export.h"
#include "profile/calls.h"

struct folded_line {
    uint32_t process_name, call;
    const struct profile_sample *state; /* one whose state ends the stack; or NULL */
    uint64_t value;
};

typedef VEC(struct folded_line) line_list;

static line_list sum_lines(const struct view *view, const struct call_tree *tree)
{
    line_list lines = {0};
    struct intern_table keys = {0};
    vec_each(sample, &view->profile->samples) {
        uint64_t value = view_value(view, sample);
        if (!value || !(view->measure->kinds & KIND_BIT(sample->kind)))
            continue;
        struct folded_line line = {
            .process_name = (uint32_t)profile_process_of(view->profile, sample->thread)->name,
            .call = tree->of_node[view_node(view, sample)],
            .state = kind_is_running(sample->kind) || sample->kind == VALUE_IDLE ? NULL : sample};
        const uint64_t key[] = {line.process_name, line.call,
                                line.state ? sample_state_key(view->profile, sample) : 0};
        uint32_t number = intern(&keys, key, sizeof key, NULL);
        vec_extend(&lines, number);
        line.value = lines.items[number - 1].value + value;
        lines.items[number - 1] = line;
    }
    intern_deinit(&keys);
    return lines;
}

/* The format has no escapes, so its separator cannot stay in a name. */
static char *frame_text(const char *name)
{
    char *text = text_printable(*name ? name : "[unnamed]");
    for (char *at = strchr(text, ';'); at; at = strchr(at, ';'))
        *at = ':';
    return text;
}

static void print_frames(FILE *out, const struct view *view, const struct call_tree *tree,
                         const struct folded_line *line, char **names)
{
    size_t depth = tree->calls.items[line->call].depth;
    AUTO_FREE uint32_t *path = ecalloc(depth, sizeof *path);
    for (uint32_t call = line->call; call; call = tree->calls.items[call].parent)
        path[tree->calls.items[call].depth - 1] = tree->calls.items[call].function;
    AUTO_FREE char *process = frame_text(profile_text(view->profile, line->process_name));
    fputs(process, out);
    for (size_t i = 0; i < depth; i++) {
        if (!names[path[i]])
            names[path[i]] = frame_text(view->functions.items[path[i]].name);
        fputc(';', out);
        fputs(names[path[i]], out);
    }
    if (line->state) {
        AUTO_FREE char *raw = profile_state_name(view->profile, line->state);
        AUTO_FREE char *state = frame_text(raw);
        fprintf(out, ";%s", state);
    }
}

void export_folded(FILE *out, const struct view *view)
{
    CLEANUP(call_tree_deinit) struct call_tree tree;
    call_tree_init(&tree, view);
    line_list lines = sum_lines(view, &tree);
    AUTO_FREE char **names = ecalloc(view->functions.count, sizeof *names);
    /* Weights must be whole. What rounding takes from one line goes to the next, so sums hold. */
    uint64_t period_ns = view->profile->run.period_ns;
    uint64_t carried_ns = period_ns / 2;
    vec_each(line, &lines) {
        uint64_t weight = (carried_ns + line->value) / period_ns;
        carried_ns = (carried_ns + line->value) % period_ns;
        if (!weight)
            continue;
        print_frames(out, view, &tree, line, names);
        fprintf(out, " %" PRIu64 "\n", weight);
    }
    for (size_t i = 0; i < view->functions.count; i++)
        free(names[i]);
    vec_deinit(&lines);
}
