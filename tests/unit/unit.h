/* CMocka, with the headers that it needs first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#define RUN_TESTS(...)                                                                             \
    int main(void)                                                                                 \
    {                                                                                              \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return cmocka_run_group_tests(tests, NULL, NULL);                                          \
    }

/* Checks a string that a call has allocated, and frees it. */
#define assert_gives(call, expected)                                                               \
    do {                                                                                           \
        char *given = (call);                                                                      \
        assert_string_equal(given, expected);                                                      \
        free(given);                                                                               \
    } while (0)

/* CMocka's own has another name in each version. */
static inline void assert_within(uint64_t value, uint64_t least, uint64_t most)
{
    assert_true(value >= least && value <= most);
}
