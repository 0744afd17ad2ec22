/* Reads many small objects from a process while one of its threads stands still. Each system call
 * makes that stop longer, so the parts of pages that it needed last time are fetched in one. */
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "base/vec.h"

struct page_part {
    uint64_t start, end;
};

typedef VEC(struct page_part) page_list;

/* Zero it once; it may be used again. */
struct page_cache {
    pid_t tid;
    struct map numbers; /* by address */
    VEC(struct cached_page) pages;
};

/* Forgets what it had, and fetches the parts that are likely to be read. */
void page_cache_start(struct page_cache *cache, pid_t tid, const page_list *likely);

bool page_cache_read(struct page_cache *cache, void *place, uint64_t address, size_t size);

/* Replaces the list with the parts that have been read from since the start. */
void page_cache_list_used(const struct page_cache *cache, page_list *used);

void page_cache_deinit(struct page_cache *cache);
