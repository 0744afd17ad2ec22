/* Builds an index. It copies every key for a moment, and never frees its pages. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *volatile last_key, *volatile last_page;

__attribute__((noinline)) static void add_key(const char *key)
{
    last_key = strdup(key);
    free(last_key);
    last_key = NULL;
}

__attribute__((noinline)) static void add_page(void)
{
    last_page = calloc(1, 16384);
}

int main(void)
{
    char key[32];
    for (int row = 0; row < 700000; row++) {
        snprintf(key, sizeof key, "customer-%06d", row);
        add_key(key);
        if (row % 1000 == 0)
            add_page();
    }
    return 0;
}
