#include "profile/path_names.h"

#include "base/intern.h"
#include "filter/wait_names.h"
#include "profile/holders.h"

enum {
    LEAST_CALLERS = 2, /* that do more than wait */
    MOST_CALLERS = 6,
    MOST_STEPS = 64,
};

/* The next one outward that is outside the runtime; or 0. */
static uint32_t own_caller(const struct view *view, uint32_t node)
{
    uint32_t caller = view->nodes.items[node].parent;
    while (caller && (!*view_function(view, caller)->module ||
                      function_is_runtime(view_function(view, caller))))
        caller = view->nodes.items[caller].parent;
    return caller;
}

static uint64_t step_key(const struct path_names *names, uint32_t start, uint32_t node)
{
    return map_pair(start, names->view->nodes.items[node].function);
}

void path_names_add(struct path_names *names, uint32_t node)
{
    uint32_t start = 0;
    for (int step = 0; step < MOST_STEPS; step++) {
        size_t known = names->starts.count;
        uint32_t longer = intern_u64(&names->starts, step_key(names, start, node));
        vec_extend(&names->ways_on, names->starts.count + 1);
        names->ways_on.items[start] += longer > known;
        if (!node)
            break;
        start = longer;
        node = own_caller(names->view, node);
    }
}

char *path_names_text(const struct path_names *names, uint32_t node)
{
    const struct view *view = names->view;
    char *text = node_text(view, &view->nodes.items[node]);
    uint32_t start = 0;
    size_t shown = 0;
    bool has_skipped = false;
    for (int step = 1; step < MOST_STEPS && shown < MOST_CALLERS; step++) {
        start = (uint32_t)map_get(&names->starts, step_key(names, start, node)).number;
        node = own_caller(view, node);
        if (!node)
            break;
        const struct function *caller = view_function(view, node);
        bool tells_apart = names->ways_on.items[start] > 1;
        if (!tells_apart && (shown >= LEAST_CALLERS || function_only_waits(caller))) {
            has_skipped = true;
            continue;
        }
        AUTO_FREE char *inner = text;
        text = easprintf("%s < %s%s", inner, has_skipped ? "... < " : "", caller->name);
        has_skipped = false;
        shown++;
    }
    return text;
}

void path_names_deinit(struct path_names *names)
{
    map_deinit(&names->starts);
    vec_deinit(&names->ways_on);
}
