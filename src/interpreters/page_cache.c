#include "interpreters/page_cache.h"

#include <sys/uio.h>

#include "base/numbers.h"
#include "target/memory_image.h"

enum {
    PAGE_BYTES = 4096, /* it divides every size that a kernel uses */
    MOST_LIKELY_PAGES = 512,
};

struct cached_page {
    uint64_t address;
    bool is_used;
    uint8_t bytes[PAGE_BYTES];
};

static void add_page(struct page_cache *cache, uint64_t address)
{
    struct cached_page *page = &cache->pages.items[cache->pages.count++];
    page->address = address;
    page->is_used = false;
    map_put_number(&cache->numbers, address, cache->pages.count);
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
        own[i] = (struct iovec){cache->pages.items[i].bytes, PAGE_BYTES};
        its[i] = (struct iovec){(void *)likely->items[i], PAGE_BYTES};
    }
    ssize_t got =
        likely->count ? process_vm_readv(tid, own, likely->count, its, likely->count, 0) : 0;
    for (ssize_t i = 0; i < got / PAGE_BYTES; i++)
        add_page(cache, likely->items[i]);
}

/* NULL if it cannot be read. */
static struct cached_page *page_at(struct page_cache *cache, uint64_t address)
{
    uint64_t number = map_get(&cache->numbers, address).number;
    if (number)
        return &cache->pages.items[number - 1];
    vec_reserve(&cache->pages, cache->pages.count + 1);
    uint8_t *bytes = cache->pages.items[cache->pages.count].bytes;
    if (memory_read(cache->tid, address, bytes, PAGE_BYTES) != PAGE_BYTES)
        return NULL;
    add_page(cache, address);
    return vec_last(&cache->pages);
}

bool page_cache_read(struct page_cache *cache, void *place, uint64_t address, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % PAGE_BYTES;
        struct cached_page *page = page_at(cache, address + done - offset);
        if (!page)
            return false;
        size_t count = min_u64(size - done, PAGE_BYTES - offset);
        memcpy((uint8_t *)place + done, page->bytes + offset, count);
        page->is_used = true;
        done += count;
    }
    return true;
}

void page_cache_list_used(const struct page_cache *cache, page_list *used)
{
    used->count = 0;
    vec_each(page, &cache->pages)
        if (page->is_used && used->count < MOST_LIKELY_PAGES)
            vec_push(used, page->address);
}

void page_cache_deinit(struct page_cache *cache)
{
    map_deinit(&cache->numbers);
    vec_deinit(&cache->pages);
}
