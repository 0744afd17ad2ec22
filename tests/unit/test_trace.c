#include "unit.h"

#include <math.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/numbers.h"
#include "base/text.h"
#include "chrome/json_writer.h"
#include "export/export.h"
#include "spr/writer.h"

/* 20,000 samples that alternate between two callees of one root. */
static void load_alternating(struct profile *profile)
{
    FILE *file = fdopen(memfd_create("spr", 0), "r");
    struct spr_writer *writer = spr_writer_create(fileno(file), SPR_VERSION_OF_TIME);
    SPR_WRITE(writer, SPR_RUN, run, .period_ns = MILLISECOND);
    SPR_WRITE(writer, SPR_MODULE, module, .path = spr_write_string(writer, "m"));
    SPR_WRITE(writer, SPR_THREAD, thread,
              .process = SPR_WRITE(writer, SPR_PROCESS, process, .pid = 1));
    for (uint64_t i = 0; i < 3; i++)
        SPR_WRITE(writer, SPR_STACK, stack, .caller = i > 0,
                  .frame = SPR_WRITE(writer, SPR_FRAME, frame, 1, i));
    for (uint64_t i = 1; i <= 20000; i++)
        SPR_WRITE(writer, SPR_SAMPLE, sample, .time_ns = i * MILLISECOND, .thread = 1,
                  .stack = 2 + i % 2);
    assert_int_equal(spr_writer_finish(writer), 0);
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    assert_null(profile_read(profile, file, SUM_NOTHING));
}

static void check_trace(size_t max_bytes, bool is_coarse)
{
    CLEANUP(profile_deinit) struct profile profile;
    load_alternating(&profile);
    struct filter filter = {.state = STATE_APART, .to_ns = NEVER};
    CLEANUP(view_deinit) struct view view;
    assert_null(view_init(&view, &profile, &filter));
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    AUTO_FREE char *losses = export_trace(out, &view, DIALECT_COMMON, max_bytes);
    assert_int_equal(losses != NULL, is_coarse);
    fclose(out);
    assert_true(size <= max_bytes);
    assert_int_equal(strstr(text, "timeline coarsened") != NULL, is_coarse);
    cJSON *trace = cJSON_Parse(text);
    double root_us = 0;
    double callees_us = 0;
    for (const cJSON *event = cJSON_GetObjectItem(trace, "traceEvents")->child; event;
         event = event->next) {
        const cJSON *duration = cJSON_GetObjectItem(event, "dur");
        bool is_root = text_equal(cJSON_GetObjectItem(event, "name")->valuestring, "m+0x0");
        *(is_root ? &root_us : &callees_us) += duration ? duration->valuedouble + 1 : 0;
    }
    assert_true(root_us == 20e6 && callees_us == 20e6);
    cJSON_Delete(trace);
}

TEST(slices_keep_all_the_time)
{
    check_trace(TRACE_MAX_BYTES, false);
}

TEST(a_large_trace_is_coarsened_and_says_so)
{
    check_trace(100000, true);
}

/* What a writer with the smallest buffer gives for the calls on `json`; to be freed. */
#define WRITTEN(...)                                                                               \
    ({                                                                                             \
        char buffer[JSON_MIN_BUFFER_SIZE];                                                         \
        char *written_;                                                                            \
        size_t size_;                                                                              \
        FILE *file = open_memstream(&written_, &size_);                                            \
        struct json_writer json = {buffer, sizeof buffer, json_drain_to_file, file};               \
        __VA_ARGS__;                                                                               \
        json_flush(&json);                                                                         \
        fclose(file);                                                                              \
        written_;                                                                                  \
    })

TEST(any_bytes_become_the_text_that_a_report_shows)
{
    /* The bytes at which a rule of JSON or of UTF-8 changes */
    static const char edges[] = "\x01\n\x1f !\"#[\\]\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf"
                                "\xe0\xed\xef\xf0\xf4\xf5\xf8\xff";
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char bytes[3 * JSON_MIN_BUFFER_SIZE] = "";
        size_t size = random_below(&seed, sizeof bytes);
        uint64_t one_in = round % 2 ? 1 : 200;
        memset(bytes, 'a', size);
        for (size_t i = 0; i < size; i++)
            if (!random_below(&seed, one_in))
                bytes[i] = edges[random_below(&seed, strlen(edges))];
        AUTO_FREE char *text = WRITTEN(json_string(&json, NULL, bytes));
        assert_null(strpbrk(text, "\x01\n\x1f"));
        cJSON *parsed = cJSON_ParseWithOpts(text, NULL, true);
        AUTO_FREE char *expected = text_valid_utf8(bytes, size);
        assert_non_null(parsed);
        assert_string_equal(parsed->valuestring, expected);
        cJSON_Delete(parsed);
    }
}

static void write_numbers(struct json_writer *json)
{
    static const double doubles[] = {4, -1.5, 0.1, 1e100, 1234567890123456, NAN};
    json_begin_array(json, NULL);
    json_integer(json, NULL, 0);
    json_integer(json, NULL, UINT64_MAX);
    json_thousandths(json, NULL, 7);
    json_thousandths(json, NULL, 12000);
    json_thousandths(json, NULL, 12340);
    for (size_t i = 0; i < COUNT_OF(doubles); i++)
        json_double(json, NULL, doubles[i]);
    json_end_array(json);
}

TEST(numbers_keep_their_digits)
{
    AUTO_FREE char *text = WRITTEN(write_numbers(&json));
    assert_string_equal(text, "[0,18446744073709551615,0.007,12,12.340,"
                              "4,-1.5,0.1,1e+100,1234567890123456,null\n]");
}

RUN_TESTS(cmocka_unit_test(any_bytes_become_the_text_that_a_report_shows),
          cmocka_unit_test(numbers_keep_their_digits), cmocka_unit_test(slices_keep_all_the_time),
          cmocka_unit_test(a_large_trace_is_coarsened_and_says_so))
