#include "profile/merge.h"

#include <assert.h>

#include "base/text.h"
#include "cli/reading.h"
#include "record/output.h"

static const char usage[] =
    "Usage: sprof merge -o ALL.spr FILE.spr...\nAdds up runs, snapshots or ranks.\n";

static struct error *add_others(struct merger *merger, const string_list *paths,
                                const struct value_unit *unit)
{
    for (size_t i = 1; i < paths->count; i++) {
        CLEANUP(profile_deinit) struct profile profile = {0};
        TRY(load_profile(paths->items[i], SUM_ALL, &profile));
        TRY(check_same_unit("merge", paths->items[0], unit, paths->items[i], &profile.unit));
        merger_add(merger, &profile);
    }
    return NULL;
}

static struct error *merge(const string_list *paths, const char *path)
{
    CLEANUP(output_deinit) struct output output;
    TRY(output_init(&output, &(struct output_request){path, "merged"}));
    vec_each(input, paths)
        if (is_same_file(*input, output.spr_path))
            return error_create(
                "cannot write %s: it is among the files to merge, and would count twice; "
                "choose another name",
                output.spr_path);
    assert(paths->items);
    CLEANUP(profile_deinit) struct profile first = {0};
    TRY(load_profile(paths->items[0], SUM_ALL, &first));
    struct spr_writer *writer = spr_writer_create(output.spr_fd, profile_version(&first));
    struct merger *merger = merger_create(writer);
    merger_add(merger, &first);
    struct error *error = add_others(merger, paths, &first.unit);
    merger_finish(merger);
    int errnum = spr_writer_finish(writer);
    TRY(error);
    return errnum ? error_from_errno(errnum, "cannot write %s: %m", output.spr_path)
                  : output_commit(&output);
}

int command_merge(char *const *arguments)
{
    CLEANUP(options_deinit) struct options options;
    options_init(&options);
    CLEANUP(string_list_deinit) string_list paths = {0};
    struct error *error = parse_operands(arguments, FOR_MERGE, &options, &paths);
    if (!error && !options.help &&
        (!paths.count || !options.output || text_equal(options.output, "-")))
        error = error_create(
            "merge needs files to read, and one to write: sprof merge -o ALL.spr FILE.spr...");
    if (error)
        return fail(error, EXIT_MISUSE);
    if (options.help)
        return print_help(usage, FOR_MERGE);
    error = merge(&paths, options.output);
    return error ? fail(error, EXIT_FAILURE) : 0;
}
