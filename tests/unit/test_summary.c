/* What only the summary and the live views say, from made-up profiles. */
#include "unit.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "profile/row_programs.h"
#include "report/summary.h"
#include "spr/writer.h"

struct script {
    FILE *file;
    struct spr_writer *writer;
    struct filter filter;
    struct profile profile;
    struct view view;
};

static void begin(struct script *script, const char *counter)
{
    *script = (struct script){.file = fdopen(memfd_create("spr", 0), "r"),
                              .filter = {.state = STATE_APART, .to_ns = NEVER}};
    script->writer = spr_writer_create(fileno(script->file),
                                       counter ? SPR_VERSION_OF_COUNTS : SPR_VERSION_OF_TIME);
    SPR_WRITE(script->writer, SPR_RUN, run, .period_ns = counter ? 1 : MILLISECOND, .pid = 1);
    if (counter)
        SPR_WRITE(script->writer, SPR_UNIT, unit, spr_write_string(script->writer, counter));
}

static void load(struct script *script)
{
    SPR_WRITE(script->writer, SPR_TOTALS, totals, .time_ns = SECOND, .has_all_states = true);
    assert_int_equal(spr_writer_finish(script->writer), 0);
    assert_null(profile_read(&script->profile, script->file, SUM_ALL));
    assert_null(view_init(&script->view, &script->profile, &script->filter));
}

static void script_deinit(struct script *script)
{
    view_deinit(&script->view);
    profile_deinit(&script->profile);
}

static char *summary_of(struct script *script)
{
    load(script);
    char *text;
    size_t size;
    FILE *out = eopen_memstream(&text, &size);
    summary_print(&(struct style){.out = out}, &script->view, "x.spr");
    fclose(out);
    return text;
}

static uint32_t thread_of(struct script *script, const char *program, uint64_t pid)
{
    struct spr_writer *writer = script->writer;
    uint32_t name = spr_write_string(writer, program);
    uint32_t process = SPR_WRITE(writer, SPR_PROCESS, process, .pid = pid, .name = name);
    return SPR_WRITE(writer, SPR_THREAD, thread, .process = process, .tid = pid, .name = name);
}

static uint32_t stack_of(struct script *script, const char *path, const char *name)
{
    struct spr_writer *writer = script->writer;
    uint32_t module = SPR_WRITE(writer, SPR_MODULE, module, .path = spr_write_string(writer, path));
    uint32_t function = SPR_WRITE(writer, SPR_FUNCTION, function, .module = module,
                                  .name = spr_write_string(writer, name));
    uint32_t site = SPR_WRITE(writer, SPR_SITE, site, .function = function);
    uint32_t frame = SPR_WRITE(writer, SPR_FRAME, frame, .module = module);
    SPR_WRITE(writer, SPR_FRAME_SITE, frame_site, .frame = frame, .site = site);
    return SPR_WRITE(writer, SPR_STACK, stack, .frame = frame);
}

static char *summary_with_kernel_part(const char *counter, uint64_t kernel_weight)
{
    CLEANUP(script_deinit) struct script script;
    begin(&script, counter);
    uint32_t thread = thread_of(&script, "app", 1);
    uint32_t stack = stack_of(&script, "app", "main");
    uint32_t kernel_stack = stack_of(&script, KERNEL_MODULE_PATH, "clear_page");
    SPR_WRITE(script.writer, SPR_SAMPLE, sample, .thread = thread, .stack = stack,
              .weight_ns = 1000 - kernel_weight);
    SPR_WRITE(script.writer, SPR_SAMPLE, sample, .thread = thread, .stack = stack,
              .weight_ns = kernel_weight, .flags = SPR_IN_KERNEL, .kernel_stack = kernel_stack);
    return summary_of(&script);
}

TEST(kernel_functions_are_listed_if_they_matter)
{
    AUTO_FREE char *much = summary_with_kernel_part(NULL, 250);
    assert_non_null(strstr(much, "25.0%   250 ns   25.0%   250 ns  ###         clear_page"));
    assert_non_null(strstr(much, "--kernel"));
    AUTO_FREE char *little = summary_with_kernel_part(NULL, 20);
    assert_null(strstr(little, "clear_page"));
}

TEST(a_counter_is_summed_in_its_unit)
{
    AUTO_FREE char *text = summary_with_kernel_part("page-faults", 250);
    assert_non_null(strstr(text, "1000 page-faults (750 user, 250 kernel)\n"));
    assert_non_null(strstr(text, "hottest kernel functions, by page-faults"));
    assert_null(strstr(text, " ns"));
}

static char *summary_with_wake(uint64_t flags, bool has_holder)
{
    CLEANUP(script_deinit) struct script script;
    begin(&script, NULL);
    struct spr_writer *writer = script.writer;
    uint32_t waiter = thread_of(&script, "client", 1);
    uint32_t waker = thread_of(&script, "server", 2);
    uint32_t take = stack_of(&script, "app", "take");
    uint32_t release = stack_of(&script, "app", "release");
    /* In pieces, which a live view must add up. */
    for (uint64_t end_ns = MILLISECOND; end_ns <= 500 * MILLISECOND; end_ns += MILLISECOND)
        SPR_WRITE(writer, SPR_WAKE, wake, .time_ns = end_ns, .span_ns = MILLISECOND,
                  .weight_ns = MILLISECOND, .thread = waiter, .stack = take, .flags = flags,
                  .waker = SPR_WAKER_THREAD, .waker_thread = waker, .waker_stack = release);
    if (has_holder) {
        uint32_t lock = SPR_WRITE(writer, SPR_LOCK, lock, .process = 1, .address = 8);
        uint32_t hold = SPR_WRITE(writer, SPR_HOLD, hold, .lock = lock, .kind = SPR_MUTEX,
                                  .state = SPR_HOLDER_RUNNING, .thread = waker, .stack = release);
        SPR_WRITE(writer, SPR_LOCK_WAIT, lock_wait, .time_ns = SECOND, .span_ns = SECOND,
                  .weight_ns = SECOND / 2, .thread = waiter, .stack = take, .hold = hold);
    }
    char *text = summary_of(&script);
    assert_int_equal(script.profile.wakes.wakes.count, 1);
    return text;
}

TEST(a_waker_is_named_where_no_holder_is)
{
    AUTO_FREE char *unexplained = summary_with_wake(0, false);
    assert_non_null(strstr(unexplained, "client (1) in take"));
    assert_non_null(strstr(unexplained, "woken by server (2) in release\n"));
    AUTO_FREE char *idle = summary_with_wake(SPR_IDLE, false);
    assert_null(strstr(idle, "woken by"));
    AUTO_FREE char *held = summary_with_wake(0, true);
    assert_non_null(strstr(held, "held by release"));
    assert_null(strstr(held, "woken by"));
}

TEST(a_row_names_the_program_with_most_of_its_time)
{
    CLEANUP(script_deinit) struct script script;
    begin(&script, NULL);
    uint32_t stack = stack_of(&script, "libc.so.6", "memcpy");
    const struct {
        const char *program;
        uint64_t weight_ns;
    } processes[] = {{"cc", 3}, {"ld", 5}, {"cc", 3}};
    for (size_t i = 0; i < COUNT_OF(processes); i++) {
        uint32_t thread = thread_of(&script, processes[i].program, i + 1);
        SPR_WRITE(script.writer, SPR_SAMPLE, sample, .thread = thread, .stack = stack,
                  .weight_ns = processes[i].weight_ns);
    }
    load(&script);
    row_list rows = rows_grouped(&script.view, BY_FUNCTION, &running_time);
    rows_name_programs(&script.view, BY_FUNCTION, &running_time, &rows);
    assert_string_equal(rows.items[0].process, "cc");
    assert_int_equal(rows.items[0].processes, 2);
    vec_deinit(&rows);
}

RUN_TESTS(cmocka_unit_test(kernel_functions_are_listed_if_they_matter),
          cmocka_unit_test(a_counter_is_summed_in_its_unit),
          cmocka_unit_test(a_waker_is_named_where_no_holder_is),
          cmocka_unit_test(a_row_names_the_program_with_most_of_its_time))
