/* What people and programs type: option values and control messages. */
#include "unit.h"

#include "base/clock.h"
#include "project/values.h"
#include "wire/command.h"

static uint64_t duration_of(const char *text)
{
    uint64_t ns = NEVER;
    error_destroy(value_duration(text, 0, &ns));
    return ns;
}

TEST(durations)
{
    assert_int_equal(duration_of("1.5"), 1500 * MILLISECOND);
    assert_int_equal(duration_of("500 MS"), 500 * MILLISECOND);
    assert_int_equal(duration_of("2m"), 120 * SECOND);
    assert_int_equal(duration_of(".25s"), 250 * MILLISECOND);
    static const char *const bad[] = {"",    "-1",   "1,5",     "nan",
                                      "1e3", "0x10", "2 weeks", "99999999999h"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(duration_of(bad[i]), NEVER);
}

static uint64_t size_of(const char *text)
{
    uint64_t bytes = NEVER;
    error_destroy(value_size(text, &bytes));
    return bytes;
}

static uint64_t number_of(const char *text)
{
    uint64_t number = NEVER;
    error_destroy(value_number(text, 0, 0, &number));
    return number;
}

TEST(sizes_and_counts)
{
    assert_int_equal(size_of("0"), 0);
    assert_int_equal(size_of("512B"), 512);
    assert_int_equal(size_of("1k"), 1024);
    assert_int_equal(size_of("4 KiB"), 4096);
    assert_int_equal(size_of("1kB"), 1000);
    assert_int_equal(size_of("1.5M"), 3 << 19);
    assert_int_equal(number_of("1.1k"), 1100);
    assert_int_equal(number_of("2M"), 2000000);
    static const char *const bad[] = {"", "k", "-1k", "1.5", "1iB", "1kk", "5G", "1e3"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_int_equal(size_of(bad[i]), NEVER);
        assert_int_equal(number_of(bad[i]), NEVER);
    }
}

TEST(words_survive_joining_and_splitting)
{
    char *const words[] = {"", "a b", "it's", "\"", "\\", "\\'", "$x;", "\t"};
    AUTO_FREE char *line = words_joined(words, COUNT_OF(words));
    CLEANUP(string_list_deinit) string_list split = {0};
    assert_null(value_words(line, QUOTING_SHELL, &split));
    assert_int_equal(split.count, COUNT_OF(words));
    for (size_t i = 0; i < split.count; i++)
        assert_string_equal(split.items[i], words[i]);
}

static struct command parsed(const char *text)
{
    struct command command = {0};
    command_parse(&command, text, strlen(text));
    return command;
}

TEST(commands_and_markers)
{
    assert_int_equal(parsed("SAMPLING ON\r\n").kind, COMMAND_ON);
    assert_int_equal(parsed(" sampling\toff").kind, COMMAND_OFF);
    assert_int_equal(parsed("SAMPLING THREAD 42").thread, 42);
    assert_int_equal(parsed("SAMPLING THREAD -2").thread, 0);
    static const char *const markers[] = {"SAMPLING",           "SAMPLING ONE",
                                          "SAMPLING ON NOW",    "SAMPLING THREAD",
                                          "SAMPLING THREAD -1", "SAMPLING THREAD 99999999999"};
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        assert_int_equal(parsed(markers[i]).kind, COMMAND_MARKER);
}

/* Programs carry the header's code, so these bytes must be understood for ever. */
TEST(protocol_1)
{
    static const char bytes[] = "\1\0\1\0\7\0\0\0\0\1\0\0\0\0\0\0SAMPLING ON";
    struct command command = {0};
    assert_true(command_unpack(&command, bytes, sizeof bytes - 1));
    assert_true(command.kind == COMMAND_ON && command.wants_reply && command.sender_tid == 7 &&
                command.time_ns == 256);
    assert_false(command_unpack(&command, bytes, 15));
}

RUN_TESTS(cmocka_unit_test(durations), cmocka_unit_test(sizes_and_counts),
          cmocka_unit_test(words_survive_joining_and_splitting),
          cmocka_unit_test(commands_and_markers), cmocka_unit_test(protocol_1))
