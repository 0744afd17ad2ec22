#include "preload/address_set.h"

#include "runtime/own_memory.h"
#include "runtime/quiet.h"

/* NULL if there is none, and no memory for one. */
static void *find_or_map(void *_Atomic *child, size_t size)
{
    if (*child)
        return *child;
    LOCKED();
    if (!*child)
        *child = own_map_zeros(size);
    return *child;
}

bool address_set_add(struct address_set *set, const void *block)
{
    struct address_path path = address_path_of(block);
    struct address_set *node = find_or_map(&set->children[path.node], sizeof *node);
    _Atomic uint64_t *words =
        node ? find_or_map(&node->children[path.leaf], (1 << ADDRESS_SET_LEAF_BITS) / 8) : NULL;
    if (words)
        words[path.word] |= path.bit;
    return words;
}
