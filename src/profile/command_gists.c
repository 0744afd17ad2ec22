#include "profile/command_gists.h"

#include "base/intern.h"
#include "base/numbers.h"

enum {
    MOST_WORDS = 4,
    MOST_PROCESSES = 100000, /* past that, reading every command would make each report slow */
};

struct word {
    const char *text;
    size_t length;
};

/* A quoted argument, such as that of sh -c, is taken apart too. */
static bool take_word(const char **rest, struct word *word)
{
    word->text = *rest + strspn(*rest, " '");
    word->length = strcspn(word->text, " '");
    *rest = word->text + word->length;
    return word->length;
}

static uint64_t key_of(const struct spr_process *process, struct word word)
{
    return hash_bytes(word.text, word.length) + process->name;
}

/* Each value is the number of processes that have the word, and the last of those. The empty word
 * counts them all. */
static void count_word(struct map *counts, uint64_t key, uint32_t process)
{
    uint64_t value = map_get(counts, key).number;
    if ((uint32_t)value != process)
        map_put_number(counts, key, map_pair((uint32_t)(value >> 32) + 1, process));
}

static uint64_t count_of(const struct map *counts, const struct spr_process *process,
                         struct word word)
{
    return map_get(counts, key_of(process, word)).number >> 32;
}

static struct word without_folder(struct word word)
{
    const char *slash = memrchr(word.text, '/', word.length - 1);
    if (!slash)
        return word;
    return (struct word){slash + 1, (size_t)(word.text + word.length - slash - 1)};
}

/* A compiler's temporary files differ too, and say nothing. */
static bool is_telling(struct word word)
{
    return word.length < strlen("/tmp/cc") || !text_starts_with(word.text, "/tmp/cc");
}

static char *gist_of(const struct profile *profile, const struct map *counts,
                     const struct spr_process *process)
{
    const char *command = profile_text(profile, process->command);
    uint64_t all = count_of(counts, process, (struct word){"", 0});
    uint64_t least = all;
    struct word word;
    for (const char *rest = command; take_word(&rest, &word);)
        least = is_telling(word) ? min_u64(least, count_of(counts, process, word)) : least;
    if (least == all)
        return NULL;
    VEC(char) gist = {0};
    vec_append(&gist, "...", 3);
    size_t taken = 0;
    for (const char *rest = command; taken < MOST_WORDS && take_word(&rest, &word);) {
        struct word brief = without_folder(word);
        if (!is_telling(word) || count_of(counts, process, word) != least ||
            memmem(gist.items, gist.count, brief.text, brief.length))
            continue;
        vec_push(&gist, ' ');
        vec_append(&gist, brief.text, brief.length);
        taken++;
    }
    vec_push(&gist, '\0');
    return gist.items;
}

string_list command_gists(const struct profile *profile)
{
    string_list gists = {0};
    vec_extend(&gists, profile->processes.count);
    if (profile->processes.count > MOST_PROCESSES)
        return gists;
    struct map counts = {0};
    for (uint32_t id = 1; id < profile->processes.count; id++) {
        const struct spr_process *process = &profile->processes.items[id];
        count_word(&counts, key_of(process, (struct word){"", 0}), id);
        struct word word;
        for (const char *rest = profile_text(profile, process->command); take_word(&rest, &word);)
            count_word(&counts, key_of(process, word), id);
    }
    for (size_t id = 1; id < profile->processes.count; id++)
        gists.items[id] = gist_of(profile, &counts, &profile->processes.items[id]);
    map_deinit(&counts);
    return gists;
}
