#include "symbolize/symbolize.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/reading.h"
#include "record/output.h"

static const char usage[] =
    "Usage: sprof symbolize FILE.spr [--debug-path DIR:...] [-o OUT.spr]\n"
    "Names the frames anew, from the debug files that have their modules' build IDs:\n"
    "under those folders, in the usual places and on the servers in DEBUGINFOD_URLS.\n"
    "With no -o, it replaces the file.\n";

/* The kernel grants no lease for reading while anyone has the file open for writing. */
static bool is_being_written(int fd)
{
    fcntl(fd, F_SETSIG, SIGURG); /* a broken lease would otherwise end sprof */
    if (fcntl(fd, F_SETLEASE, F_RDLCK) != 0)
        return errno == EAGAIN;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return false;
}

/* The new file takes the old one's very name and rights, and a link to it stays a link. */
static struct error *prepare_replacement(struct output *output, const char *path,
                                         const struct profile *profile)
{
    int fd = fileno(profile->file);
    if (!profile->finished && is_being_written(fd))
        return error_create("cannot replace %s: it is still being recorded; write a copy with -o",
                            path);
    AUTO_FREE char *real = realpath(path, NULL);
    struct stat status;
    if (!real || fstat(fd, &status) != 0)
        return error_from_errno(errno, "cannot replace %s: %m; write a copy with -o", path);
    TRY(output_init(output, &(struct output_request){.path = real, .name = "symbolized"}));
    free(output->spr_path);
    output->spr_path = TAKE(real);
    (void)!fchown(output->spr_fd, status.st_uid, status.st_gid);
    fchmod(output->spr_fd, status.st_mode & ACCESSPERMS);
    return NULL;
}

static void give_up(int number)
{
    fatal_set_status(128 + number);
    fatal_exit("interrupted; no file was changed");
}

/* A signal that sprof's parent ignores stays ignored. */
static void on_interrupt(void (*handler)(int))
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (signal(numbers[i], handler) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
}

static struct error *write_draft(const struct output *output, const struct profile *profile,
                                 struct debug_folders *folders, outcome_list *outcomes)
{
    struct debug_search search = {.servers = debuginfod_create(), .folders = folders};
    elf_survive_truncation();
    signal(SIGXFSZ, SIG_IGN);
    on_interrupt(give_up);
    struct spr_writer *writer = spr_writer_create(output->spr_fd, profile->reader.version);
    struct error *error = symbolize(profile, search, writer, outcomes);
    int errnum = spr_writer_finish(writer);
    if (!errnum && fsync(output->spr_fd) != 0)
        errnum = errno;
    on_interrupt(SIG_DFL);
    AUTO_FREE char *trouble = debuginfod_trouble(search.servers);
    if (trouble)
        say("%s", trouble);
    debuginfod_destroy(search.servers);
    if (error || !errnum)
        return error;
    return error_from_errno(errnum, "cannot write %s: %m", output->spr_path);
}

static void print_lack(const struct module_outcome *outcome)
{
    AUTO_FREE char *reason =
        *outcome->build_id
            ? easprintf("no debug file with build ID %s was found", outcome->build_id)
            : estrdup("it has no build ID, so no file can be matched to it");
    print_finding("still lacks", outcome->path, outcome->note ?: reason);
    if (!outcome->refused)
        return;
    AUTO_FREE char *refusal = easprintf("it is from another build of %s", path_name(outcome->path));
    print_finding("refused", outcome->refused, refusal);
}

static void print_outcome(const struct module_outcome *outcome)
{
    AUTO_FREE char *origin = outcome->has_gained ? easprintf("from %s", outcome->source) : NULL;
    if (outcome->has_gained || outcome->has_lines)
        print_finding(outcome->has_gained ? "named" : "already named", outcome->path, origin);
    if (!outcome->has_lines)
        print_lack(outcome);
    else if (outcome->note)
        print_finding("incomplete", outcome->path, outcome->note);
}

static struct error *run(const char *path, const char *output_path, struct debug_folders *folders)
{
    CLEANUP(profile_deinit) struct profile profile = {0};
    TRY(load_profile(path, SUM_ALL, &profile));
    TRY(error_wrap(symbolize_check(&profile), "cannot symbolize %s", path));
    bool replaces = !output_path || is_same_file(path, output_path);
    CLEANUP(output_deinit) struct output output = NO_OUTPUT;
    TRY(replaces ? prepare_replacement(&output, path, &profile)
                 : output_init(&output, &(struct output_request){output_path, "symbolized"}));
    CLEANUP(outcome_list_deinit) outcome_list outcomes = {0};
    TRY(error_wrap(write_draft(&output, &profile, folders, &outcomes), "cannot symbolize %s",
                   path));
    bool is_renamed = false;
    bool has_gained = false;
    bool has_refused = false;
    vec_each(outcome, &outcomes) {
        is_renamed |= outcome->is_renamed;
        has_gained |= outcome->has_gained;
        has_refused |= outcome->refused && !outcome->has_lines;
    }
    bool has_failed = has_refused && !has_gained;
    bool writes = !has_failed && (is_renamed || !replaces);
    if (writes)
        TRY(output_commit(&output));
    vec_each(outcome, &outcomes)
        print_outcome(outcome);
    print_finding(writes ? "wrote" : "unchanged", writes && !replaces ? output.spr_path : path,
                  NULL);
    TRY(close_checked(stdout, "to stdout"));
    if (has_failed)
        return error_create(
            "nothing was named; give --debug-path the files of the build that was recorded");
    return NULL;
}

static struct error *check(const struct options *options, const string_list *paths)
{
    if (paths->count != 1)
        return error_create("symbolize reads one results file: sprof symbolize FILE.spr "
                            "[--debug-path DIR:...] [-o OUT.spr]");
    if (options->output && text_equal(options->output, "-"))
        return error_create("symbolize does not write to stdout; name a file with -o");
    return NULL;
}

int command_symbolize(char *const *arguments)
{
    CLEANUP(options_deinit) struct options options;
    options_init(&options);
    CLEANUP(string_list_deinit) string_list paths = {0};
    AUTO_DEBUG_FOLDERS struct debug_folders *folders = NULL;
    struct error *error = parse_operands(arguments, FOR_SYMBOLIZE, &options, &paths);
    if (!error && options.help)
        return print_help(usage, FOR_SYMBOLIZE);
    error = error ?: check(&options, &paths) ?: debug_folders_create(options.debug_path, &folders);
    if (error)
        return fail(error, EXIT_MISUSE);
    assert(paths.items);
    error = run(paths.items[0], options.output, folders);
    return error ? fail(error, EXIT_FAILURE) : 0;
}
