/* Counts the different words in a made-up text, by searching a list. */
#include <stdint.h>
#include <stdio.h>

#ifndef WORDS
#define WORDS 4000
#endif

static uint64_t seen[WORDS];
static size_t seen_count;

__attribute__((noinline)) static uint64_t read_word(uint64_t position)
{
    uint64_t word = position * 7919 % WORDS;
    for (int round = 0; round < 150; round++)
        word = (word ^ word >> 7) * 31 + 1;
    return word;
}

__attribute__((noinline)) static size_t find(uint64_t word)
{
    size_t i;
    for (i = 0; i < seen_count && seen[i] != word; i++)
        continue;
    return i;
}

__attribute__((noinline)) static void count_words(uint64_t length)
{
    for (uint64_t position = 0; position < length; position++) {
        uint64_t word = read_word(position);
        if (find(word) == seen_count)
            seen[seen_count++] = word;
    }
}

int main(void)
{
    count_words(600000);
    printf("%zu different words\n", seen_count);
    return 0;
}
