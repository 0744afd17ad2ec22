/* Works inside the C library, on a second thread. */
#include "target.h"

static int compare(const void *left, const void *right)
{
    return strcmp(left, right);
}

NOINLINE void *format_and_sort(void *unused)
{
    static char texts[2000][32];
    for (int round = 0; cpu_ms() < 400; round++) {
        for (int i = 0; i < 2000; i++)
            snprintf(texts[i], sizeof texts[i], "%f %d", strtod(texts[i], NULL) / 3 + i, round);
        qsort(texts, 2000, sizeof texts[0], compare);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, format_and_sort, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    return 0;
}
