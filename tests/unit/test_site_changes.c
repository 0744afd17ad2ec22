/* A file that is read while it grows, and whose frame changes its site after the samples. */
#include "unit.h"

#include <sys/mman.h>

#include "profile/profile.h"
#include "spr/writer.h"

static uint32_t write_site(struct spr_writer *writer, const char *name)
{
    uint32_t function =
        SPR_WRITE(writer, SPR_FUNCTION, function, .name = spr_write_string(writer, name));
    return SPR_WRITE(writer, SPR_SITE, site, .function = function);
}

static const char *name_in(const struct profile *profile, uint32_t stack)
{
    uint32_t site = profile->frames.items[profile->stacks.items[stack].frame].site;
    return profile_function(profile, profile->sites.items[site].function).name;
}

/* Each name is one letter, and `expected` has one for each sample. */
static void assert_reads_on(struct profile *profile, struct spr_writer *writer,
                            const char *expected)
{
    spr_writer_flush(writer);
    assert_null(profile_read_on(profile));
    assert_int_equal(profile->samples.count, strlen(expected));
    vec_each(sample, &profile->samples)
        assert_int_equal(*name_in(profile, sample->stack), *expected++);
}

TEST(changes_that_come_late_move_earlier_samples)
{
    AUTO_CLOSE int fd = memfd_create("spr", 0);
    AUTO_FREE char *path = easprintf("/proc/self/fd/%d", fd);
    struct spr_writer *writer = spr_writer_create(fd, SPR_VERSION_OF_TIME);
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, fopen(path, "r"), SUM_ALL);
    SPR_WRITE(writer, SPR_RUN, run, .period_ns = 1);
    SPR_WRITE(writer, SPR_THREAD, thread, SPR_WRITE(writer, SPR_PROCESS, process, .pid = 1), 1);
    SPR_WRITE(writer, SPR_MODULE, module, spr_write_string(writer, JIT_MODULE_PATH));
    SPR_WRITE(writer, SPR_STACK, stack, .frame = SPR_WRITE(writer, SPR_FRAME, frame, 1, 0x10));
    SPR_WRITE(writer, SPR_FRAME_SITE, frame_site, 1, write_site(writer, "a"));
    for (uint64_t time_ns = 10; time_ns <= 30; time_ns += 10)
        SPR_WRITE(writer, SPR_SAMPLE, sample, time_ns, .thread = 1, .stack = 1);
    assert_reads_on(&profile, writer, "a");

    SPR_WRITE(writer, SPR_SITE_CHANGE, site_change, 1, 20, write_site(writer, "b"));
    assert_reads_on(&profile, writer, "abb");
    assert_string_equal(name_in(&profile, 1), "[jit]+0x10");

    /* These take the ids that the clones have had. */
    SPR_WRITE(writer, SPR_STACK, stack, .frame = SPR_WRITE(writer, SPR_FRAME, frame, 1, 0x20));
    SPR_WRITE(writer, SPR_FRAME_SITE, frame_site, 2, write_site(writer, "d"));
    SPR_WRITE(writer, SPR_SAMPLE, sample, 40, .thread = 1, .stack = 2);
    SPR_WRITE(writer, SPR_SITE_CHANGE, site_change, 1, 25, write_site(writer, "c"));
    assert_reads_on(&profile, writer, "abcd");
    assert_int_equal(spr_writer_finish(writer), 0);
}

RUN_TESTS(cmocka_unit_test(changes_that_come_late_move_earlier_samples))
