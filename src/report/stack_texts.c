/* Each stack is spelt as a path: from the program's own code outward, then an end mark, then the
 * runtime's frames inward. The paths form a trie, and a frame is needed where that forks. */
#include "report/stack_texts.h"

#include "base/intern.h"

enum {
    LEAST_FRAMES = 3,
    END_MARK = 0, /* the root's node */
};

/* Each frame is three steps in the trie, so that a fork says how much of the frame to show. */
enum step {
    STEP_FUNCTION,
    STEP_LINE,
    STEP_COLUMN,
    STEP_COUNT
};

struct trie {
    const struct view *view;
    struct intern_table steps;
    VEC(uint32_t) child_counts; /* entry 0 is the root's */
};

typedef VEC(uint32_t) node_path;
typedef VEC(char) text_buffer;

static node_path path_of(const struct view *view, uint32_t leaf)
{
    node_path path = {0};
    uint32_t own = view_own_node(view, leaf);
    for (uint32_t node = own; node; node = view->nodes.items[node].parent)
        vec_push(&path, node);
    vec_push(&path, END_MARK);
    size_t inner_count = 0;
    for (uint32_t node = leaf; node != own; node = view->nodes.items[node].parent)
        inner_count++;
    vec_extend(&path, path.count + inner_count);
    for (size_t i = 1; i <= inner_count; i++, leaf = view->nodes.items[leaf].parent)
        path.items[path.count - i] = leaf;
    return path;
}

/* Moves `at` past a frame, which it adds if need be. Gives the number of the frame's steps that
 * must be shown: 0 if the trie does not fork here. */
static int trie_advance(struct trie *trie, uint32_t *at, uint32_t id)
{
    const struct node *node = &trie->view->nodes.items[id];
    const uint64_t values[STEP_COUNT] = {node->function, map_pair(node->file, node->line),
                                         node->column};
    int needed = 0;
    for (int step = 0; step < STEP_COUNT; step++) {
        const uint64_t key[] = {*at, values[step]};
        bool added;
        uint32_t child = intern(&trie->steps, key, sizeof key, &added);
        vec_extend(&trie->child_counts, child + 1);
        trie->child_counts.items[*at] += added;
        if (trie->child_counts.items[*at] > 1)
            needed = step + 1;
        *at = child;
    }
    return needed;
}

static void append(text_buffer *text, const char *more)
{
    vec_append(text, more, strlen(more));
}

static char *frame_text(const struct view *view, uint32_t id, int steps, bool is_first)
{
    const struct node *node = &view->nodes.items[id];
    const char *name = view_function(view, id)->name;
    if (steps <= STEP_LINE || !node->line)
        return estrdup(name);
    const char *file = path_name(profile_text(view->profile, node->file));
    AUTO_FREE char *place = steps > STEP_COLUMN
                                ? easprintf("%s:%u:%u", file, node->line, node->column)
                                : easprintf("%s:%u", file, node->line);
    return is_first ? easprintf("%s in %s", place, name) : easprintf("%s (%s)", name, place);
}

static char *path_text(struct trie *trie, const node_path *path)
{
    text_buffer text = {0};
    uint32_t at = 0;
    bool is_inward = false;
    size_t next = 0; /* the frame after the last one shown */
    for (size_t i = 0; i < path->count; i++) {
        int steps = trie_advance(trie, &at, path->items[i]);
        is_inward |= path->items[i] == END_MARK;
        if (path->items[i] == END_MARK || (!steps && (is_inward || i >= LEAST_FRAMES)))
            continue;
        if (i)
            append(&text, is_inward  ? INNER_FRAME_SEPARATOR
                          : i > next ? FRAME_SEPARATOR "..." FRAME_SEPARATOR
                                     : FRAME_SEPARATOR);
        else if (steps <= STEP_LINE)
            steps = STEP_LINE + 1;
        AUTO_FREE char *frame = frame_text(trie->view, path->items[i], steps, !i);
        /* The runtime's templates are long, and here it is the line that matters. */
        AUTO_FREE char *brief =
            is_inward && steps > STEP_LINE ? name_without_templates(frame, "<>") : NULL;
        append(&text, brief ? brief : frame);
        next = i + 1;
    }
    vec_push(&text, '\0');
    return text.items;
}

string_list stack_texts(const struct view *view, const uint32_t *nodes, size_t count)
{
    struct trie trie = {.view = view};
    VEC(node_path) paths = {0};
    for (size_t i = 0; i < count; i++) {
        uint32_t at = 0;
        const node_path *path = vec_push(&paths, path_of(view, nodes[i]));
        vec_each(node, path)
            trie_advance(&trie, &at, *node);
    }
    string_list texts = {0};
    vec_each(path, &paths) {
        vec_push(&texts, path_text(&trie, path));
        vec_deinit(path);
    }
    vec_deinit(&paths);
    intern_deinit(&trie.steps);
    vec_deinit(&trie.child_counts);
    return texts;
}

char *stack_text_with_lines(const struct view *view, uint32_t node)
{
    text_buffer text = {0};
    for (; node; node = view->nodes.items[node].parent) {
        AUTO_FREE char *frame = frame_text(view, node, STEP_LINE + 1, false);
        append(&text, text.count ? FRAME_SEPARATOR : "");
        append(&text, frame);
    }
    vec_push(&text, '\0');
    return text.items;
}
