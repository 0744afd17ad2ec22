#include "unit.h"

#include "base/cpus.h"
#include "base/intern.h"
#include "base/numbers.h"
#include "base/text.h"

TEST(map_agrees_with_an_array)
{
    uint64_t expected[500] = {0};
    uint64_t random = 1;
    struct map map = {0};
    for (uint64_t step = 1; step < 100000; step++) {
        uint64_t key = random_below(&random, COUNT_OF(expected));
        assert_int_equal(map_get(&map, key << 20).number, expected[key]);
        expected[key] = random_below(&random, 2) * step;
        if (expected[key])
            map_put_number(&map, key << 20, step);
        else
            map_remove(&map, key << 20);
    }
    map_deinit(&map);
}

TEST(interning_numbers_distinct_keys)
{
    struct intern_table table = {0};
    bool added;
    assert_int_equal(intern(&table, "ab", 2, &added), 1);
    assert_true(added);
    assert_int_equal(intern(&table, "ab", 3, NULL), 2);
    assert_int_equal(intern(&table, "", 0, NULL), 3);
    assert_int_equal(intern(&table, "ab", 2, &added), 1);
    assert_false(added);
    intern_deinit(&table);
}

TEST(text_becomes_valid_and_printable)
{
    assert_gives(text_valid_utf8("a\0\xc3\xa9\xc3", 5), "a\ufffd\u00e9\ufffd");
    assert_gives(text_valid_utf8("\xed\xa0\x80\xc0\x80", 5), "\ufffd\ufffd\ufffd\ufffd\ufffd");
    assert_gives(text_printable("\033[0m\xc2\x9b\xc2\xa0\n"), "\\x1b[0m\\x9b\u00a0\\x0a");
    assert_gives(text_command_line("a\0b c\0\0it's", 12), "a 'b c' '' 'it'\\''s'");
    assert_string_equal(text_duration(999600000).text, "1.00 s");
}

TEST(paths_are_normalized)
{
    assert_gives(path_normalized("/a/./b//../c"), "/a/c");
    assert_gives(path_normalized("./a/../../b"), "../b");
    assert_gives(path_normalized("../../b"), "../../b");
}

TEST(cpu_lists)
{
    cpu_set_t cpus;
    assert_null(cpus_parse(" 0 - 0 , 5000", &cpus));
    assert_gives(cpus_format(&cpus), "0");
    CPU_SET(2, &cpus);
    CPU_SET(3, &cpus);
    assert_gives(cpus_format(&cpus), "0,2-3");
    static const char *const bad[] = {"", "1-0", "0,", "0x1", "-1", "5000"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        AUTO_ERROR struct error *error = cpus_parse(bad[i], &cpus);
        assert_non_null(error);
    }
}

RUN_TESTS(cmocka_unit_test(map_agrees_with_an_array),
          cmocka_unit_test(interning_numbers_distinct_keys),
          cmocka_unit_test(text_becomes_valid_and_printable),
          cmocka_unit_test(paths_are_normalized), cmocka_unit_test(cpu_lists))
