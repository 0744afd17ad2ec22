/* Seeded properties of the file format. */
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/numbers.h"
#include "base/vec.h"
#include "spr/builder.h"
#include "spr/reader.h"
#include "spr/writer.h"

struct script {
    VEC(struct spr_record) records;
    VEC(char) file;
    size_t seen;
};

static uint64_t random_field(struct spr_field field, enum spr_type type, const uint32_t *counts,
                             uint64_t *random)
{
    if (field.coding == SPR_NUMBER || field.coding == SPR_TIME)
        return random_below(random, UINT64_MAX) >> random_below(random, 64) >>
               (field.coding == SPR_TIME);
    uint32_t count = counts[field.coding == SPR_BACKWARDS ? type : field.refers_to];
    return field.coding == SPR_REQUIRED ? 1 + random_below(random, count)
                                        : random_below(random, count + 1);
}

static void write_random(struct script *script, uint64_t random, size_t count)
{
    AUTO_CLOSE int fd = memfd_create("spr", 0);
    struct spr_writer *writer = spr_writer_create(fd, SPR_VERSION_OF_TIME);
    uint32_t counts[SPR_TYPE_COUNT] = {0};
    for (size_t i = 1; i <= count; i++) {
        /* One of each type comes first, in an order that gives every reference a target. */
        struct spr_record record = {
            .type = (enum spr_type)(
                i < SPR_TYPE_COUNT ? i : 1 + random_below(&random, SPR_TYPE_COUNT - 1))};
        for (size_t field = 0; field < SPR_MAX_FIELDS && spr_schema[record.type][field].coding;
             field++)
            record.fields[field] =
                random_field(spr_schema[record.type][field], record.type, counts, &random);
        AUTO_FREE char *text = easprintf("text %zu", i);
        assert_int_equal(record.type == SPR_STRING ? spr_write_string(writer, text)
                                                   : spr_write(writer, &record),
                         ++counts[record.type]);
        vec_push(&script->records, record);
        if (i % (count / 3) == 0)
            spr_writer_flush(writer);
    }
    assert_int_equal(spr_writer_finish(writer), 0);
    vec_extend(&script->file, (size_t)lseek(fd, 0, SEEK_END));
    assert_int_equal(pread(fd, script->file.items, script->file.count, 0), script->file.count);
}

static bool expect_record(void *context, const struct spr_record *record)
{
    struct script *script = context;
    assert_true(script->seen < script->records.count);
    const struct spr_record *expected = &script->records.items[script->seen++];
    assert_int_equal(record->type, expected->type);
    AUTO_FREE char *text = easprintf("text %zu", script->seen);
    if (record->type == SPR_STRING)
        assert_gives(estrndup(record->bytes, record->size), text);
    else
        assert_memory_equal(record->fields, expected->fields, sizeof record->fields);
    return true;
}

static enum spr_ending read_back(struct script *script, size_t size)
{
    AUTO_FCLOSE FILE *file = fmemopen(script->file.items, size, "r");
    enum spr_ending ending;
    script->seen = 0;
    assert_null(spr_read(file, expect_record, script, &ending));
    return ending;
}

static void script_deinit(struct script *script)
{
    vec_deinit(&script->records);
    vec_deinit(&script->file);
}

TEST(what_is_written_is_read)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        CLEANUP(script_deinit) struct script script = {0};
        write_random(&script, seed, seed ? 500 : 200000);
        assert_int_equal(read_back(&script, script.file.count), SPR_READ_WHOLE);
        assert_int_equal(script.seen, script.records.count);
    }
}

TEST(every_cut_and_every_flipped_bit_leaves_a_true_prefix)
{
    CLEANUP(script_deinit) struct script script = {0};
    write_random(&script, 7, 60);
    for (size_t at = SPR_HEADER_SIZE; at < script.file.count; at++) {
        read_back(&script, at);
        assert_true(script.seen < script.records.count);
        char sound = script.file.items[at];
        script.file.items[at] = (char)(sound ^ 1 << at % 8);
        assert_int_not_equal(read_back(&script, script.file.count), SPR_READ_WHOLE);
        script.file.items[at] = sound;
    }
}

static bool count_record(void *count, const struct spr_record *record)
{
    return ++*(size_t *)count && record->type == SPR_END;
}

TEST(records_that_pack_very_well_stay_within_the_ratio)
{
    AUTO_FCLOSE FILE *file = fdopen(memfd_create("spr", 0), "r");
    struct spr_writer *writer = spr_writer_create(fileno(file), SPR_VERSION_OF_TIME);
    for (int i = 0; i < 300000; i++)
        SPR_WRITE(writer, SPR_END, end, 0);
    assert_int_equal(spr_writer_finish(writer), 0);
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    size_t count = 0;
    enum spr_ending ending;
    assert_null(spr_read(file, count_record, &count, &ending));
    assert_int_equal(count, 300000);
}

TEST(a_full_disk_is_reported)
{
    AUTO_CLOSE int fd = open("/dev/full", O_WRONLY);
    assert_int_equal(spr_writer_finish(spr_writer_create(fd, SPR_VERSION_OF_TIME)), ENOSPC);
}

TEST(a_frame_is_known_by_its_module_its_site_and_all_of_its_address)
{
    const struct frame frames[] = {{.module = 1, .address = 7},
                                   {.module = 2, .address = 7},
                                   {.module = 1, .address = 7, .site = 1},
                                   {.module = 1, .address = 8},
                                   {.module = 1, .address = 7 + (UINT64_C(1) << 32)},
                                   {.kind = FRAME_MARKER, .address = 7}};
    struct spr_builder builder = {.writer = spr_writer_create(-1, SPR_VERSION_OF_TIME)};
    for (size_t i = 0; i < 2 * COUNT_OF(frames); i++) {
        size_t index = i % COUNT_OF(frames);
        bool is_new;
        assert_int_equal(spr_find_frame(&builder, frames[index]), i == index ? 0 : index + 1);
        assert_int_equal(spr_build_frame(&builder, frames[index], &is_new), index + 1);
        assert_int_equal(is_new, i == index);
    }
    spr_writer_finish(builder.writer);
    spr_builder_deinit(&builder);
}

TEST(a_stack_is_written_once_until_too_many_are_known)
{
    struct spr_builder builder = {.writer = spr_writer_create(-1, SPR_VERSION_OF_TIME),
                                  .most_stacks = 100};
    struct map known = {0};
    uint32_t written = 0;
    uint32_t stack = 0;
    uint64_t random = 1;
    for (size_t i = 0; i < 20000; i++) {
        uint32_t caller = random_below(&random, 6) ? stack : 0;
        uint32_t frame = 1 + (uint32_t)random_below(&random, 3);
        uint64_t key = map_pair(caller, frame);
        if (!map_get(&known, key).number) {
            if (known.count == builder.most_stacks)
                map_clear(&known);
            map_put_number(&known, key, ++written);
        }
        stack = spr_build_stack(&builder, caller, frame);
        assert_int_equal(stack, map_get(&known, key).number);
    }
    assert_within(written, 1000, 19000);
    map_deinit(&known);
    spr_writer_finish(builder.writer);
    spr_builder_deinit(&builder);
}

RUN_TESTS(cmocka_unit_test(what_is_written_is_read),
          cmocka_unit_test(every_cut_and_every_flipped_bit_leaves_a_true_prefix),
          cmocka_unit_test(records_that_pack_very_well_stay_within_the_ratio),
          cmocka_unit_test(a_full_disk_is_reported),
          cmocka_unit_test(a_frame_is_known_by_its_module_its_site_and_all_of_its_address),
          cmocka_unit_test(a_stack_is_written_once_until_too_many_are_known))
