#include <inttypes.h>

#include "base/text.h"
#include "export/export.h"
#include "export/stack_sums.h"

/* The format has no escapes, so its separator cannot stay in a name. */
static char *frame_text(const char *name)
{
    char *text = text_printable(*name ? name : "[unnamed]");
    for (char *at = strchr(text, ';'); at; at = strchr(at, ';'))
        *at = ':';
    return text;
}

static void print_frames(FILE *out, const struct view *view, const struct call_tree *tree,
                         const struct stack_sum *line, char **names)
{
    size_t depth = tree->calls.items[line->call].depth;
    AUTO_FREE uint32_t *path = call_tree_path(tree, line->call);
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
    stack_sum_list lines = stack_sums(view, &tree);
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
