/* The frames of a flame graph, of one profile or of two that are compared. */
#pragma once

#include "profile/diff.h"

struct flame_frame {
    uint32_t parent;
    uint32_t key; /* what it stands for, as its maker numbers those */
    uint32_t depth;
    bool is_runtime;
    uint64_t self[2], total[2]; /* by enum side; one profile has only the first */
};

/* Parents come before children; frame 0 is the root, and has the key 0. */
struct flame_tree {
    VEC(struct flame_frame) frames;
    struct map ids;
};

void flame_tree_init(struct flame_tree *tree);
void flame_tree_deinit(struct flame_tree *tree);

/* The child with this key, which is added if it is new. */
uint32_t flame_tree_child(struct flame_tree *tree, uint32_t parent, uint32_t key);

/* Works out the totals. Call it once, when every frame has its own value. */
void flame_tree_add_up(struct flame_tree *tree);

/* Adds each frame to the caller above it that has the same key, if there is one. False if there was
 * no such recursion. A runtime's frame is not moved past any of the program's: every call in an
 * interpreted program goes through the same ones. */
bool flame_tree_fold_recursion(struct flame_tree *tree);

static inline uint64_t flame_frame_size(const struct flame_frame *frame)
{
    return frame->total[BEFORE] + frame->total[AFTER];
}
