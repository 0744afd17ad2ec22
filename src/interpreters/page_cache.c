#include "interpreters/page_cache.h"

#include <sys/uio.h>

#include "base/numbers.h"
#include "target/memory_image.h"

enum {
    PAGE_BYTES = 4096, /* it divides every size that a kernel uses */
    MOST_LIKELY_PAGES = 512,
    MARGIN_BYTES = 256, /* of a part, to which it is rounded out */
};

struct cached_page {
    struct page_part held, used; /* the second is empty at first */
    uint8_t bytes[PAGE_BYTES];
};

static uint64_t page_of(uint64_t address)
{
    return address - address % PAGE_BYTES;
}

static struct cached_page *add_page(struct page_cache *cache, struct page_part held)
{
    vec_reserve(&cache->pages, cache->pages.count + 1);
    struct cached_page *page = &cache->pages.items[cache->pages.count++];
    page->held = held;
    page->used = (struct page_part){.start = UINT64_MAX};
    map_put_number(&cache->numbers, page_of(held.start), cache->pages.count);
    return page;
}

void page_cache_start(struct page_cache *cache, pid_t tid, const page_list *likely)
{
    cache->tid = tid;
    cache->pages.count = 0;
    map_clear(&cache->numbers);
    vec_reserve(&cache->pages, likely->count);
    struct iovec own[MOST_LIKELY_PAGES];
    struct iovec its[MOST_LIKELY_PAGES];
    for (size_t i = 0; i < likely->count; i++) {
        struct page_part part = likely->items[i];
        uint8_t *place = cache->pages.items[i].bytes + part.start % PAGE_BYTES;
        own[i] = (struct iovec){place, part.end - part.start};
        its[i] = (struct iovec){(void *)part.start, part.end - part.start};
    }
    ssize_t got =
        likely->count ? process_vm_readv(tid, own, likely->count, its, likely->count, 0) : 0;
    for (size_t i = 0; i < likely->count && got >= (ssize_t)own[i].iov_len; i++) {
        add_page(cache, likely->items[i]);
        got -= (ssize_t)own[i].iov_len;
    }
}

/* NULL if it cannot be read. */
static struct cached_page *page_with(struct page_cache *cache, struct page_part part)
{
    uint64_t start = page_of(part.start);
    uint64_t number = map_get(&cache->numbers, start).number;
    struct cached_page *page = number ? &cache->pages.items[number - 1]
                                      : add_page(cache, (struct page_part){start, start});
    if (page->held.start <= part.start && part.end <= page->held.end)
        return page;
    page->held.start = start;
    page->held.end = start + memory_read(cache->tid, start, page->bytes, PAGE_BYTES);
    return part.end <= page->held.end ? page : NULL;
}

bool page_cache_read(struct page_cache *cache, void *place, uint64_t address, size_t size)
{
    if (address > INT64_MAX)
        return false;
    for (uint64_t at = address; at < address + size;) {
        struct page_part part = {at, min_u64(address + size, page_of(at) + PAGE_BYTES)};
        struct cached_page *page = page_with(cache, part);
        if (!page)
            return false;
        memcpy((uint8_t *)place + (at - address), page->bytes + at % PAGE_BYTES, part.end - at);
        page->used.start = min_u64(page->used.start, part.start);
        page->used.end = max_u64(page->used.end, part.end);
        at = part.end;
    }
    return true;
}

void page_cache_list_used(const struct page_cache *cache, page_list *used)
{
    used->count = 0;
    vec_each(page, &cache->pages) {
        uint64_t start = page->used.start / MARGIN_BYTES * MARGIN_BYTES;
        uint64_t end = (page->used.end + MARGIN_BYTES - 1) / MARGIN_BYTES * MARGIN_BYTES;
        if (start < end && used->count < MOST_LIKELY_PAGES)
            vec_push(used, (struct page_part){start, end});
    }
}

void page_cache_deinit(struct page_cache *cache)
{
    map_deinit(&cache->numbers);
    vec_deinit(&cache->pages);
}
