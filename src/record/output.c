#include "record/output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>

#include "base/text.h"

enum {
    NEW_FILE = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
    MAX_NAME_BYTES = 200,
    MAX_NAMESAKES = 10000,
};

static struct error *cannot_write(const char *path, int errnum)
{
    return error_from_errno(errnum, "cannot write %s: %m; choose another place with -o", path);
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_system_folder(const char *folder)
{
    static const char *const roots[] = {"/usr/",     "/bin/",  "/sbin/",  "/lib/",  "/lib32/",
                                        "/lib64/",   "/etc/",  "/opt/",   "/snap/", "/nix/",
                                        "/var/lib/", "/proc/", "/dev/fd/"};
    AUTO_FREE char *real = realpath(folder, NULL);
    AUTO_FREE char *inside = easprintf("%s/", real ? real : "");
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (text_starts_with(inside, roots[i]))
            return true;
    return text_equal(inside, "//");
}

static void set_paths(struct output *output, const char *stem, bool trace)
{
    free(output->spr_path);
    free(output->trace_path);
    output->spr_path = easprintf("%s.spr", stem);
    output->trace_path = trace ? easprintf("%s.trace.json", stem) : NULL;
}

/* 0 or an errno, which is EEXIST if either name is taken. */
static int create_new(struct output *output, const char *stem, bool trace)
{
    set_paths(output, stem, trace);
    if (trace &&
        faccessat(output->folder_fd, path_name(output->trace_path), F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        return EEXIST;
    output->spr_fd = openat(output->folder_fd, path_name(output->spr_path), NEW_FILE, 0666);
    if (output->spr_fd < 0)
        return errno;
    fatal_remove_file(output->spr_fd, output->folder_fd, path_name(output->spr_path));
    output->draft_name = estrdup(path_name(output->spr_path));
    return 0;
}

static struct error *create_dated(struct output *output, const char *folder,
                                  const struct output_request *request)
{
    char date[32];
    struct tm local;
    strftime(date, sizeof date, "%Y%m%d-%H%M%S", localtime_r(&(time_t){time(NULL)}, &local));
    AUTO_FREE char *name = estrndup(request->name + strspn(request->name, ".-"), MAX_NAME_BYTES);
    for (char *at = name; *at; at++)
        if (*at == '/' || (unsigned char)*at < ' ')
            *at = '_';
    bool is_here = text_equal(folder, ".");
    fd_close(&output->folder_fd);
    output->folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int errnum = EEXIST;
    for (int number = 1; errnum == EEXIST && number < MAX_NAMESAKES; number++) {
        AUTO_FREE char *suffix = number > 1 ? easprintf("-%d", number) : estrdup("");
        AUTO_FREE char *stem =
            easprintf("%s%s%s-%s%s", is_here ? "" : folder,
                      is_here || text_ends_with(folder, "/") ? "" : "/", name, date, suffix);
        errnum = create_new(output, stem, request->trace);
    }
    return errnum ? cannot_write(output->spr_path, errnum) : NULL;
}

static struct error *check_replaceable(const char *path)
{
    struct stat status;
    if (!path || lstat(path, &status) != 0)
        return path && errno != ENOENT ? cannot_write(path, errno) : NULL;
    if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
        return error_create(
            "cannot write %s: it is not a regular file; choose another name with -o", path);
    return S_ISREG(status.st_mode) && access(path, W_OK) != 0 ? cannot_write(path, errno) : NULL;
}

static struct error *create_named(struct output *output, const struct output_request *request)
{
    size_t suffix = text_ends_with(request->path, ".spr") ? strlen(".spr") : 0;
    AUTO_FREE char *stem = estrndup(request->path, strlen(request->path) - suffix);
    set_paths(output, stem, request->trace);
    output->replaces = true;
    if (text_ends_with(request->path, "/"))
        return cannot_write(request->path, ENOENT);
    TRY(check_replaceable(request->path));
    TRY(check_replaceable(output->spr_path));
    TRY(check_replaceable(output->trace_path));
    /* Ranks in containers, or on other hosts, can have the same PID. */
    uint64_t unique = (uint64_t)getpid();
    (void)!getrandom(&unique, sizeof unique, 0);
    AUTO_FREE char *folder = path_folder(output->spr_path);
    AUTO_FREE char *draft = easprintf(".sprof-%016" PRIx64 ".new", unique);
    output->folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (output->folder_fd < 0 ||
        (output->spr_fd = openat(output->folder_fd, draft, NEW_FILE, 0666)) < 0)
        return cannot_write(output->spr_path, errno);
    fatal_remove_file(output->spr_fd, output->folder_fd, draft);
    output->draft_name = TAKE(draft);
    return NULL;
}

static struct error *create(struct output *output, const struct output_request *request)
{
    if (request->path)
        return is_folder(request->path) ? create_dated(output, request->path, request)
                                        : create_named(output, request);
    AUTO_FREE char *beside = request->program ? path_folder(request->program) : NULL;
    if (beside && !is_system_folder(beside)) {
        AUTO_ERROR struct error *unwritable = create_dated(output, beside, request);
        if (!unwritable)
            return NULL;
    }
    return create_dated(output, ".", request);
}

/* On a full disk a file can still be made, but takes no bytes. */
static struct error *check_room(const struct output *output)
{
    return pwrite(output->spr_fd, "", 1, 0) == 1 ? NULL : cannot_write(output->spr_path, errno);
}

struct error *output_init(struct output *output, const struct output_request *request)
{
    *output = NO_OUTPUT;
    TRY(create(output, request));
    return check_room(output);
}

struct error *output_init_numbered(struct output *output, const struct output *series,
                                   unsigned *number)
{
    *output = NO_OUTPUT;
    int length = (int)(strlen(series->spr_path) - strlen(".spr"));
    if (!series->replaces)
        output->folder_fd = fcntl(series->folder_fd, F_DUPFD_CLOEXEC, 0);
    for (;; ++*number) {
        AUTO_FREE char *stem = easprintf("%.*s-%u", length, series->spr_path, *number);
        AUTO_FREE char *path = easprintf("%s.spr", stem);
        if (series->replaces) {
            TRY(create_named(output, &(struct output_request){path, .trace = series->trace_path}));
            return check_room(output);
        }
        int errnum = create_new(output, stem, series->trace_path);
        if (errnum != EEXIST)
            return errnum ? cannot_write(path, errnum) : check_room(output);
    }
}

unsigned output_last_number(const struct output *series)
{
    const char *name = path_name(series->spr_path);
    AUTO_FREE char *start = easprintf("%.*s-", (int)(strlen(name) - strlen(".spr")), name);
    DIR *folder = fdopendir(openat(series->folder_fd, ".", O_RDONLY | O_CLOEXEC));
    unsigned last = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char *end;
        unsigned long number = text_starts_with(entry->d_name, start)
                                   ? strtoul(entry->d_name + strlen(start), &end, 10)
                                   : 0;
        if (number > last && number < INT32_MAX && text_equal(end, ".spr"))
            last = (unsigned)number;
    }
    if (folder)
        closedir(folder);
    return last;
}

void output_withdraw(struct output *output)
{
    fatal_keep_file(output->spr_fd);
    unlinkat(output->folder_fd,
             output->draft_name ? output->draft_name : path_name(output->spr_path), 0);
    free(TAKE(output->draft_name));
}

struct error *output_commit(struct output *output)
{
    if (renameat(output->folder_fd, output->draft_name, output->folder_fd,
                 path_name(output->spr_path)) != 0)
        return cannot_write(output->spr_path, errno);
    fatal_keep_file(output->spr_fd);
    free(TAKE(output->draft_name));
    output_remove_trace(output);
    return NULL;
}

void output_remove_trace(const struct output *output)
{
    if (output->trace_path)
        unlinkat(output->folder_fd, path_name(output->trace_path), 0);
}

void output_remove_sibling(const struct output *output, const char *name)
{
    AUTO_FREE char *trace =
        easprintf("%.*s.trace.json", (int)(strlen(name) - strlen(".spr")), name);
    unlinkat(output->folder_fd, name, 0);
    if (output->trace_path)
        unlinkat(output->folder_fd, trace, 0);
}

struct error *output_create_beside(const struct output *output, const char *path, FILE **file)
{
    unlinkat(output->folder_fd, path_name(path), 0);
    int fd = openat(output->folder_fd, path_name(path), NEW_FILE, 0666);
    if (fd < 0)
        return error_from_errno(errno, "cannot write %s: %m", path);
    fatal_remove_file(fd, output->folder_fd, path_name(path));
    *file = fdopen(fd, "w");
    if (!*file)
        out_of_memory();
    return NULL;
}

void output_deinit(struct output *output)
{
    if (output->draft_name)
        output_withdraw(output);
    fd_close(&output->folder_fd);
    fd_close(&output->spr_fd);
    free(TAKE(output->spr_path));
    free(TAKE(output->trace_path));
}
