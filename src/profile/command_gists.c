#include "profile/command_gists.h"

#include "base/intern.h"
#include "base/numbers.h"

enum {
    MOST_WORDS = 5,
    MOST_PROCESSES = 100000, /* past that, reading every command would make each report slow */
};

struct word {
    const char *text;
    size_t length;
};

struct choice {
    struct word words[MOST_WORDS];
    size_t count;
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

/* A compiler's temporary files differ too, and say nothing. */
static bool is_telling(struct word word)
{
    return word.length < strlen("/tmp/cc") || !text_starts_with(word.text, "/tmp/cc");
}

/* The first of a command's rarest words; none if its namesakes all have the same. */
static struct choice choose_words(const struct profile *profile, const struct map *counts,
                                  const struct spr_process *process)
{
    const char *command = profile_text(profile, process->command);
    uint64_t all = count_of(counts, process, (struct word){"", 0});
    uint64_t least = all;
    struct word word;
    for (const char *rest = command; take_word(&rest, &word);)
        least = is_telling(word) ? min_u64(least, count_of(counts, process, word)) : least;
    struct choice choice = {0};
    for (const char *rest = command;
         least < all && choice.count < MOST_WORDS && take_word(&rest, &word);)
        if (is_telling(word) && count_of(counts, process, word) == least)
            choice.words[choice.count++] = word;
    return choice;
}

/* Takes the outermost folder off a path. False if it has none. */
static bool drop_folder(struct word *path)
{
    const char *slash = memchr(path->text, '/', path->length - 1);
    if (slash)
        *path = (struct word){slash + 1, (size_t)(path->text + path->length - slash - 1)};
    return slash;
}

static void count_endings(struct map *endings, const struct profile *profile, uint32_t id,
                          struct word path)
{
    do
        count_word(endings, key_of(&profile->processes.items[id], path), id);
    while (drop_folder(&path));
}

/* Keeps only the folders that tell a path from those of other processes. */
static struct word shortened(const struct map *endings, const struct spr_process *process,
                             struct word path)
{
    uint64_t count = count_of(endings, process, path);
    for (struct word shorter = path;
         drop_folder(&shorter) && count_of(endings, process, shorter) == count;)
        path = shorter;
    return path;
}

static char *gist_of(const struct map *endings, const struct spr_process *process,
                     const struct choice *choice)
{
    if (!choice->count)
        return NULL;
    VEC(char) gist = {0};
    vec_append(&gist, "...", 3);
    for (size_t i = 0; i < choice->count; i++) {
        struct word brief = shortened(endings, process, choice->words[i]);
        if (memmem(gist.items, gist.count, brief.text, brief.length))
            continue;
        vec_push(&gist, ' ');
        vec_append(&gist, brief.text, brief.length);
    }
    vec_push(&gist, '\0');
    return gist.items;
}

static struct map count_words(const struct profile *profile)
{
    struct map counts = {0};
    for (uint32_t id = 1; id < profile->processes.count; id++) {
        const struct spr_process *process = &profile->processes.items[id];
        count_word(&counts, key_of(process, (struct word){"", 0}), id);
        struct word word;
        for (const char *rest = profile_text(profile, process->command); take_word(&rest, &word);)
            count_word(&counts, key_of(process, word), id);
    }
    return counts;
}

string_list command_gists(const struct profile *profile)
{
    const struct spr_process *processes = profile->processes.items;
    size_t count = profile->processes.count;
    string_list gists = {0};
    vec_extend(&gists, count);
    if (count > MOST_PROCESSES)
        return gists;
    CLEANUP(map_deinit) struct map counts = count_words(profile);
    CLEANUP(map_deinit) struct map endings = {0};
    AUTO_FREE struct choice *choices = ecalloc(count, sizeof *choices);
    for (uint32_t id = 1; id < count; id++) {
        choices[id] = choose_words(profile, &counts, &processes[id]);
        for (size_t i = 0; i < choices[id].count; i++)
            count_endings(&endings, profile, id, choices[id].words[i]);
    }
    for (size_t id = 1; id < count; id++)
        gists.items[id] = gist_of(&endings, &processes[id], &choices[id]);
    return gists;
}
