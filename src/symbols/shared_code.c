#include "symbols/shared_code.h"

#include <ctype.h>

#include "base/numbers.h"
#include "base/text.h"

enum {
    MOST_BRIEF_NAMES = 4,
    MOST_FULL_NAMES = 200,
};

/* C libraries give one function several names on purpose, and make those weak or reserved. */
static bool may_be_folded(const struct symbol *symbol)
{
    const char *name = symbol->name;
    bool is_reserved = name[0] == '_' && (name[1] == '_' || isupper((unsigned char)name[1]));
    return symbol_has_size(symbol) &&
           (symbol_is_mangled(name) || (!symbol->is_alias && !is_reserved));
}

void shared_code_init(struct shared_code *shared, struct symtab *symbols)
{
    *shared = (struct shared_code){0};
    vec_sort(&symbols->symbols, compare_starts);
    const struct symbol *first = NULL;
    vec_each(symbol, &symbols->symbols) {
        if (!may_be_folded(symbol))
            continue;
        if (!first || first->start != symbol->start) {
            first = symbol;
            continue;
        }
        if (!shared->symbols.count || vec_last(&shared->symbols)->start != first->start)
            vec_push(&shared->symbols, *first);
        vec_push(&shared->symbols, *symbol);
    }
}

void shared_code_deinit(struct shared_code *shared)
{
    vec_deinit(&shared->symbols);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void sort_distinct(string_list *names)
{
    vec_sort(names, compare_names);
    size_t kept = 0;
    vec_each(name, names) {
        if (kept && text_equal(*name, names->items[kept - 1]))
            free(*name);
        else
            names->items[kept++] = *name;
    }
    names->count = kept;
}

static char *join(const string_list *names, size_t most)
{
    char *text = estrdup(names->items[0]);
    for (size_t i = 1; i < min_u64(names->count, most + 1); i++) {
        AUTO_FREE char *before = text;
        text = i < most ? easprintf("%s | %s", before, names->items[i])
                        : easprintf("%s | %zu more", before, names->count - most);
    }
    return text;
}

struct function_name shared_code_name(const struct shared_code *shared, uint64_t start,
                                      enum dialect dialect)
{
    CLEANUP(string_list_deinit) string_list names = {0};
    const struct symbol *last = vec_floor(&shared->symbols, start);
    size_t count = last ? (size_t)(last - shared->symbols.items) + 1 : 0;
    for (; count && shared->symbols.items[count - 1].start == start; count--) {
        CLEANUP(function_name_deinit)
        struct function_name name =
            function_name_from_symbol(shared->symbols.items[count - 1].name, dialect);
        vec_push(&names, TAKE(name.brief));
    }
    sort_distinct(&names);
    if (names.count < 2)
        return (struct function_name){0};
    return (struct function_name){
        .brief = join(&names, MOST_BRIEF_NAMES),
        .full = names.count > MOST_BRIEF_NAMES ? join(&names, MOST_FULL_NAMES) : NULL};
}
