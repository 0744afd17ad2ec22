#include "base/nearest.h"

#include <ctype.h>
#include <string.h>

#include "base/numbers.h"

enum {
    MAX_LENGTH = 64
};

static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, MAX_LENGTH);
    size_t b_length = strnlen(b, MAX_LENGTH);
    size_t row[MAX_LENGTH + 1];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced =
                diagonal + (tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = min_u64(replaced, min_u64(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

void nearest_offer(struct nearest *nearest, const char *word)
{
    /* An abbreviation is closer than any slip of the hand. */
    size_t length = strlen(nearest->typed);
    size_t distance = length >= 3 && strncasecmp(word, nearest->typed, length) == 0
                          ? strlen(word) - length
                          : MAX_LENGTH + edit_distance(nearest->typed, word);
    if (!nearest->word || distance < nearest->distance) {
        nearest->word = word;
        nearest->distance = distance;
    }
}
