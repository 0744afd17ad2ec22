#include "export/flame_tree.h"

#include "base/intern.h"

void flame_tree_init(struct flame_tree *tree)
{
    *tree = (struct flame_tree){0};
    vec_extend(&tree->frames, 1);
}

void flame_tree_deinit(struct flame_tree *tree)
{
    vec_deinit(&tree->frames);
    map_deinit(&tree->ids);
}

uint32_t flame_tree_child(struct flame_tree *tree, uint32_t parent, uint32_t key)
{
    uint32_t id = intern_u64(&tree->ids, map_pair(parent, key));
    uint32_t depth = tree->frames.items[parent].depth + 1;
    if (id == tree->frames.count)
        vec_push(&tree->frames, (struct flame_frame){.parent = parent, .key = key, .depth = depth});
    return id;
}

void flame_tree_add_up(struct flame_tree *tree)
{
    for (size_t id = tree->frames.count; id-- > 0;) {
        struct flame_frame *frame = &tree->frames.items[id];
        for (enum side side = BEFORE; side <= AFTER; side++) {
            frame->total[side] += frame->self[side];
            if (id)
                tree->frames.items[frame->parent].total[side] += frame->total[side];
        }
    }
}

/* The place in `folded` of a frame whose parent is there already. */
static uint32_t fold_frame(struct flame_tree *folded, uint32_t parent,
                           const struct flame_frame *frame)
{
    for (uint32_t id = parent; id; id = folded->frames.items[id].parent) {
        if (folded->frames.items[id].key == frame->key)
            return id;
        if (frame->is_runtime && !folded->frames.items[id].is_runtime)
            break;
    }
    uint32_t id = flame_tree_child(folded, parent, frame->key);
    folded->frames.items[id].is_runtime = frame->is_runtime;
    return id;
}

bool flame_tree_fold_recursion(struct flame_tree *tree)
{
    struct flame_tree folded;
    flame_tree_init(&folded);
    AUTO_FREE uint32_t *new_ids = ecalloc(tree->frames.count, sizeof *new_ids);
    for (size_t id = 0; id < tree->frames.count; id++) {
        const struct flame_frame *frame = &tree->frames.items[id];
        if (id)
            new_ids[id] = fold_frame(&folded, new_ids[frame->parent], frame);
        for (enum side side = BEFORE; side <= AFTER; side++)
            folded.frames.items[new_ids[id]].self[side] += frame->self[side];
    }
    flame_tree_add_up(&folded);
    bool has_shrunk = folded.frames.count < tree->frames.count;
    flame_tree_deinit(tree);
    *tree = folded;
    return has_shrunk;
}
