#include "report/sort.h"

#include "base/text.h"

struct entry {
    cJSON *cell;
    size_t index;
    size_t parent, first_child, next_sibling; /* a row's index plus one; 0 is the root, or none */
};

static bool rises(const char *key)
{
    static const char *const keys[] = {"*pid",   "*tid",     "*line",      "column",
                                       "depth",  "rank",     "cycle",      "number",
                                       "parent", "start_ns", "created_ns", NULL};
    return any_matches(keys, key);
}

static double number_of(const cJSON *cell)
{
    return cJSON_IsNumber(cell) ? cell->valuedouble : cJSON_IsTrue(cell);
}

static int compare_entries(const void *left, const void *right, void *is_rising)
{
    const struct entry *a = *(const struct entry *const *)left;
    const struct entry *b = *(const struct entry *const *)right;
    int order;
    if (cJSON_IsString(a->cell) && cJSON_IsString(b->cell))
        order = strverscmp(a->cell->valuestring, b->cell->valuestring);
    else if (*(const bool *)is_rising)
        order = COMPARE(number_of(a->cell), number_of(b->cell));
    else
        order = COMPARE(number_of(b->cell), number_of(a->cell));
    return order ?: COMPARE(a->index, b->index);
}

/* Entry 0 is the root. */
static struct entry *make_entries(struct sortable table, const char *key)
{
    struct entry *entries = ecalloc(table.count + 1, sizeof *entries);
    VEC(size_t) ancestors = {0};
    for (size_t i = 0; i < table.count; i++) {
        cJSON *object =
            table.describe(table.context, (const char *)table.rows + i * table.row_size);
        size_t depth = (size_t)number_of(cJSON_GetObjectItemCaseSensitive(object, "depth"));
        if (depth < ancestors.count)
            ancestors.count = depth;
        entries[i + 1] =
            (struct entry){.cell = cJSON_DetachItemFromObjectCaseSensitive(object, key),
                           .index = i,
                           .parent = ancestors.count ? *vec_last(&ancestors) : 0};
        vec_push(&ancestors, i + 1);
        cJSON_Delete(object);
    }
    vec_deinit(&ancestors);
    return entries;
}

static void link_in_order(struct entry *entries, size_t count, bool is_rising)
{
    AUTO_FREE struct entry **order = ecalloc(count, sizeof(void *));
    for (size_t i = 0; i < count; i++)
        order[i] = &entries[i + 1];
    qsort_r(order, count, sizeof(void *), compare_entries, &is_rising);
    for (size_t i = count; i-- > 0;) {
        struct entry *parent = &entries[order[i]->parent];
        order[i]->next_sibling = parent->first_child;
        parent->first_child = order[i]->index + 1;
    }
}

static size_t next_in_reading_order(const struct entry *entries, size_t at)
{
    if (entries[at].first_child)
        return entries[at].first_child;
    while (at && !entries[at].next_sibling)
        at = entries[at].parent;
    return entries[at].next_sibling;
}

void sort_rows(struct sortable table, const char *key)
{
    if (!table.count)
        return;
    AUTO_FREE struct entry *entries = make_entries(table, key);
    link_in_order(entries, table.count, rises(key));
    AUTO_FREE char *before = ecalloc(table.count, table.row_size);
    memcpy(before, table.rows, table.count * table.row_size);
    char *out = table.rows;
    for (size_t at = entries->first_child; at; at = next_in_reading_order(entries, at)) {
        out = mempcpy(out, before + entries[at].index * table.row_size, table.row_size);
        cJSON_Delete(entries[at].cell);
    }
}

static char *word_for(const char *name)
{
    char *word = estrndup(name, strlen(name) - (text_ends_with(name, "_ns") ? strlen("_ns") : 0));
    for (char *at = word; *at; at++)
        if (*at == ' ' || *at == '_')
            *at = '-';
    return word;
}

bool sort_word_names(const char *word, const char *name)
{
    AUTO_FREE char *given = word_for(word);
    AUTO_FREE char *known = word_for(name);
    return strcasecmp(given, known) == 0;
}

void sort_add_word(string_list *words, const char *name)
{
    vec_each(word, words)
        if (sort_word_names(*word, name))
            return;
    vec_push(words, word_for(name));
}
