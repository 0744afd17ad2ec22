#include "record/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/numbers.h"
#include "base/text.h"
#include "project/values.h"
#include "symbols/elf_file.h"
#include "wire/calls.h"

bool preload_is_wanted(const struct options *options)
{
    return options->mode == MODE_TRACE || options->events;
}

static const char *why_not_elf(const struct elf_file *file)
{
    if (file->is_go)
        return "it is a Go program, whose stacks and calls are its own";
    size_t count = 0;
    elf_getphdrnum(file->elf, &count);
    GElf_Phdr header;
    for (int i = 0; i < (int)count && gelf_getphdr(file->elf, i, &header); i++)
        if (header.p_type == PT_INTERP && header.p_offset < file->size)
            return memmem(file->bytes + header.p_offset,
                          min_u64(header.p_filesz, file->size - header.p_offset), "musl", 4)
                       ? "it uses musl, and sprof's library is for glibc"
                       : NULL;
    return "it is linked statically";
}

/* NULL if it can be, or if it is a script. */
static const char *why_not_preloadable(const char *program)
{
    struct stat status;
    if (stat(program, &status) == 0 &&
        ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
         (status.st_mode & S_ISGID && status.st_gid != getgid()) ||
         (getuid() && getxattr(program, "security.capability", NULL, 0) > 0)))
        return "it is set-user-ID or has other rights of its own, so the loader ignores LD_PRELOAD";
    AUTO_CLOSE int fd = open(program, O_RDONLY | O_CLOEXEC);
    CLEANUP(elf_file_deinit) struct elf_file file = {0};
    return elf_file_init(&file, fd) ? why_not_elf(&file) : NULL;
}

static struct error *find_library(struct preload *preload, char **path)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *folder = path_folder(self ? self : "");
    AUTO_FREE char *beside = easprintf("%s/" PRELOAD_NAME, folder);
    AUTO_FREE char *installed = easprintf("%s/" SPROF_BIN_TO_PRELOAD "/" PRELOAD_NAME, folder);
    *path = path_normalized(access(beside, F_OK) == 0 ? beside : installed);
    preload->library_fd = open(*path, O_RDONLY | O_CLOEXEC);
    if (preload->library_fd < 0)
        return error_from_errno(errno, "cannot read %s: %m; install it there, or beside sprof",
                                *path);
    /* LD_PRELOAD has no way to quote these. */
    if (strpbrk(*path, " :$")) {
        free(*path);
        *path = easprintf("/proc/%d/fd/%d", getpid(), preload->library_fd);
    }
    return NULL;
}

/* Puts `first` before what the program would have had in a list. */
static void add_to_variable(struct preload *preload, const struct options *options,
                            const char *name, const char *first)
{
    const char *rest = getenv(name);
    AUTO_FREE char *prefix = easprintf("%s=", name);
    vec_each(entry, &options->environment)
        rest = text_starts_with(*entry, prefix) ? *entry + strlen(prefix) : rest;
    vec_push(&preload->variables,
             easprintf("%s%s%s%s", prefix, first, rest && *rest ? ":" : "", rest ? rest : ""));
}

struct error *preload_init(struct preload *preload, const struct options *options,
                           const char *program)
{
    *preload = (struct preload){.library_fd = -1};
    if (!preload_is_wanted(options))
        return NULL;
    const char *cause = why_not_preloadable(program);
    if (cause) {
        preload->refusal =
            easprintf("%s was only sampled, with no %s: %s", path_name(program),
                      options->mode == MODE_TRACE ? "calls counted" : "events", cause);
        return NULL;
    }
    AUTO_FREE char *library = NULL;
    TRY(find_library(preload, &library));
    add_to_variable(preload, options, "LD_PRELOAD", library);
    /* AddressSanitizer would refuse to start after another library. */
    add_to_variable(preload, options, "ASAN_OPTIONS", "verify_asan_link_order=0");
    unsigned features = options->events | (options->stacks ? FEATURE_STACKS : 0) |
                        (options->mode == MODE_TRACE ? FEATURE_CALLS : 0);
    vec_push(&preload->variables,
             easprintf(PRELOAD_VARIABLE "=%d %u %" PRIu64 " %" PRIu64, getpid(), features,
                       options->min_size, options->min_wait_ns));
    return NULL;
}

void preload_deinit(struct preload *preload)
{
    string_list_deinit(&preload->variables);
    free(preload->refusal);
    fd_close(&preload->library_fd);
}
