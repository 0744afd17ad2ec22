#include "unwind/jit_code.h"

#include "base/numbers.h"

enum {
    MOST_RULES = 1 << 15,
    WALKS_BETWEEN_CHECKS = 64,
    EXCERPT_BYTES = 32,
    LONGEST_CALL_BYTES = 8,
    KEPT_PAGES = 4,
    MOST_PAGE_READS = 16, /* for one rule */
};

/* The code around an address, by which to tell that it has been replaced. */
struct excerpt {
    uint8_t bytes[EXCERPT_BYTES];
};

struct jit_rule {
    struct rule rule;
    struct excerpt excerpt;
    uint64_t checked_in_walk;
};

/* What has been read while one rule is made. */
struct pages {
    const struct jit_code *jit;
    const struct code_region *region;
    struct code kept[KEPT_PAGES];
    uint8_t bytes[KEPT_PAGES][2 * ARCH_PAGE_BYTES];
    size_t reads;
};

void jit_code_deinit(struct jit_code *jit)
{
    for (size_t use = 0; use < RULE_USE_COUNT; use++)
        map_deinit(&jit->rules[use]);
    vec_each(rule, &jit->all_rules)
        free(*rule);
    vec_deinit(&jit->all_rules);
}

void jit_code_begin_walk(struct jit_code *jit)
{
    jit->walks++;
    if (jit->all_rules.count >= MOST_RULES)
        jit_code_deinit(jit);
}

static uint64_t page_of(uint64_t address)
{
    return address - address % ARCH_PAGE_BYTES;
}

static struct code read_pages(void *context, uint64_t address, size_t size)
{
    struct pages *pages = context;
    for (size_t i = 0; i < min_u64(pages->reads, KEPT_PAGES); i++)
        if (address >= pages->kept[i].start && address + size <= pages->kept[i].end)
            return pages->kept[i];
    if (address < pages->region->start || address >= pages->region->end ||
        pages->reads == MOST_PAGE_READS)
        return (struct code){0};
    size_t index = pages->reads++ % KEPT_PAGES;
    uint64_t start = page_of(address);
    uint64_t end = min_u64(page_of(address + size - 1) + ARCH_PAGE_BYTES, pages->region->end);
    size_t got = pages->jit->read(pages->jit->context, start, pages->bytes[index], end - start);
    pages->kept[index] = (struct code){pages->bytes[index], start, start + got};
    return pages->kept[index];
}

static struct rule make_rule(const struct jit_code *jit, const struct code_region *region,
                             uint64_t address, enum rule_use use)
{
    struct pages pages;
    pages.jit = jit;
    pages.region = region;
    pages.reads = 0;
    struct rule rule = {.kind = RULE_FRAME_POINTER};
    if (use == RULE_FOR_RETURN) {
        uint64_t from = max_u64(saturating_sub(address, LONGEST_CALL_BYTES), region->start);
        struct code code = read_pages(&pages, from, address - from);
        rule.planted = code.end >= address && !arch_follows_call(&code, address);
    }
    /* An interpreter pushes return addresses of its own, and sets its stack pointer after them. */
    struct code_reader reader = {.read = read_pages, .context = &pages};
    if (!rule.planted &&
        arch_follow_to_return(&reader, address, use == RULE_FOR_RETURN, 0, &rule.layout))
        rule.kind = RULE_INFERRED;
    return rule;
}

static bool read_excerpt(const struct jit_code *jit, uint64_t address, struct excerpt *excerpt)
{
    uint64_t page = page_of(address);
    uint64_t start = max_u64(saturating_sub(address, LONGEST_CALL_BYTES), page);
    start = min_u64(start, page + ARCH_PAGE_BYTES - EXCERPT_BYTES);
    return jit->read(jit->context, start, excerpt->bytes, EXCERPT_BYTES) == EXCERPT_BYTES;
}

const struct rule *jit_code_rule(struct jit_code *jit, const struct code_region *region,
                                 uint64_t address, enum rule_use use)
{
    struct jit_rule *known = map_get(&jit->rules[use], address).pointer;
    if (known && jit->walks - known->checked_in_walk < WALKS_BETWEEN_CHECKS)
        return &known->rule;
    bool is_new = !known;
    if (is_new) {
        known = ecalloc(1, sizeof *known);
        known->rule.kind = RULE_FRAME_POINTER;
        vec_push(&jit->all_rules, known);
        map_put_pointer(&jit->rules[use], address, known);
    }
    known->checked_in_walk = jit->walks;
    struct excerpt now;
    if (!read_excerpt(jit, use == RULE_FOR_RETURN ? address - 1 : address, &now))
        return &known->rule; /* the process may have exited since the sample */
    if (is_new || memcmp(&now, &known->excerpt, sizeof now) != 0) {
        known->excerpt = now;
        known->rule = make_rule(jit, region, address, use);
    }
    return &known->rule;
}
