#include "unit.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "export/export.h"
#include "spr/writer.h"

/* 20,000 samples that alternate between two callees of one root. */
static void load_alternating(struct profile *profile)
{
    FILE *file = fdopen(memfd_create("spr", 0), "r");
    struct spr_writer *writer = spr_writer_create(fileno(file));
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
    assert_null(profile_read(profile, file, false));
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

RUN_TESTS(cmocka_unit_test(slices_keep_all_the_time),
          cmocka_unit_test(a_large_trace_is_coarsened_and_says_so))
