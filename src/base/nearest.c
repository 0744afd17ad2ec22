#include "base/nearest.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

enum {
    MAX_LENGTH = 64,
    LEAST_LENGTH = 3, /* a shorter word is near to too many others */
    LETTERS_PER_SLIP = 4,
};

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* A slip adds, drops or changes a letter, or swaps two neighbours. */
static size_t count_slips(const char *a, const char *b)
{
    size_t a_length = strnlen(a, MAX_LENGTH);
    size_t b_length = strnlen(b, MAX_LENGTH);
    uint8_t slips[MAX_LENGTH + 1][MAX_LENGTH + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t least = i + j;
            if (i && j) {
                least = min_u64(slips[i - 1][j], slips[i][j - 1]) + 1;
                least = min_u64(least, slips[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                least = min_u64(least, slips[i - 2][j - 2] + 1);
            slips[i][j] = (uint8_t)least;
        }
    }
    return slips[a_length][b_length];
}

void nearest_offer(struct nearest *nearest, const char *word)
{
    size_t length = strlen(nearest->typed);
    if (length < LEAST_LENGTH)
        return;
    bool is_abbreviation = strncasecmp(word, nearest->typed, length) == 0;
    size_t slips = count_slips(nearest->typed, word);
    if (!is_abbreviation && slips > max_u64(length, strlen(word)) / LETTERS_PER_SLIP)
        return;
    /* An abbreviation is closer than any slip of the hand. */
    size_t distance = is_abbreviation ? slips : MAX_LENGTH + slips;
    if (!nearest->word || distance < nearest->distance) {
        nearest->word = word;
        nearest->distance = distance;
    }
}

char *nearest_question(const struct nearest *nearest)
{
    return nearest->word ? easprintf("; did you mean %s?", nearest->word) : estrdup("");
}
