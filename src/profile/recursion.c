#include "profile/recursion.h"

void tree_find_outermost(struct tree_entry *entries, size_t count, size_t key_count)
{
    for (uint32_t id = (uint32_t)count - 1; id > 0; id--) {
        entries[id].next_sibling = entries[entries[id].parent].first_child;
        entries[entries[id].parent].first_child = id;
    }
    AUTO_FREE uint32_t *on_path = ecalloc(key_count, sizeof *on_path);
    for (uint32_t id = entries[0].first_child; id;) {
        entries[id].is_outermost = !on_path[entries[id].key];
        on_path[entries[id].key]++;
        uint32_t next = entries[id].first_child;
        for (uint32_t left = id; left && !next; left = entries[left].parent) {
            on_path[entries[left].key]--;
            next = entries[left].next_sibling;
        }
        id = next;
    }
}
