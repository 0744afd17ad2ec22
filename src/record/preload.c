#include "record/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "elf/elf_file.h"
#include "project/values.h"
#include "unwind/table.h"
#include "wire/calls.h"
#include "wire/filter_count.h"

#define SHIM_NAME "libsprof-shim.so"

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

static struct error *find_shim(struct preload *preload, char **path)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *own = path_folder(self ? self : "");
    AUTO_FREE char *beside = easprintf("%s/" PRELOAD_NAME, own);
    AUTO_FREE char *installed = easprintf("%s/" SPROF_BIN_TO_PRELOAD, own);
    AUTO_FREE char *folder = path_normalized(access(beside, F_OK) == 0 ? own : installed);
    static const char *const names[] = {PRELOAD_NAME, SHIM_NAME};
    preload->folder_fd = open(folder, O_PATH | O_CLOEXEC);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (preload->folder_fd < 0 || faccessat(preload->folder_fd, names[i], R_OK, 0) != 0)
            return error_from_errno(errno,
                                    "cannot read %s/%s: %m; install it there, or beside sprof",
                                    folder, names[i]);
    /* LD_PRELOAD has no way to quote these. */
    *path = strpbrk(folder, " :$")
                ? easprintf("/proc/%d/fd/%d/" SHIM_NAME, getpid(), preload->folder_fd)
                : easprintf("%s/" SHIM_NAME, folder);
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

static char *only_sampled(const struct preload *preload, const char *name, const char *cause)
{
    return easprintf("%s was only sampled, with no %s: %s", name,
                     preload->counts_calls ? "calls counted" : "events", cause);
}

struct error *preload_init(struct preload *preload, const struct options *options,
                           const char *program)
{
    *preload = (struct preload){.folder_fd = -1, .counts_calls = options->mode == MODE_TRACE};
    if (!preload_is_wanted(options))
        return NULL;
    const char *cause = why_not_preloadable(program);
    if (cause) {
        preload->refusal = only_sampled(preload, path_name(program), cause);
        return NULL;
    }
    AUTO_FREE char *shim = NULL;
    TRY(find_shim(preload, &shim));
    add_to_variable(preload, options, "LD_PRELOAD", shim);
    /* AddressSanitizer would refuse to start after another library. */
    add_to_variable(preload, options, "ASAN_OPTIONS", "verify_asan_link_order=0");
    unsigned features = options->events | (options->stacks ? FEATURE_STACKS : 0) |
                        (options->mode == MODE_TRACE ? FEATURE_CALLS : 0);
    TRY(losses_init(&preload->losses));
    /* Another user must not be able to take the name first. */
    unsigned long long socket_number = 0;
    if (getrandom(&socket_number, sizeof socket_number, GRND_NONBLOCK) < 0)
        socket_number = clock_now_ns();
    preload->socket_path = easprintf(BOARD_SOCKET_FORMAT, getpid(), socket_number);
    vec_push(&preload->variables,
             easprintf(PRELOAD_VARIABLE "=" PRELOAD_FORMAT, getpid(), features,
                       (unsigned long long)options->min_size,
                       (unsigned long long)options->min_wait_ns, preload->losses.fd,
                       (unsigned long long)preload->losses.inode, socket_number,
                       own_filter_count()));
    return NULL;
}

/* False while the loader may yet add the shim, which it maps before libc. */
static bool find_why_missed(const struct address_space *space, const char **cause)
{
    const struct module *program = NULL;
    bool has_loader = false;
    bool has_libc = false;
    bool has_shim = false;
    vec_each(mapping, &space->mappings) {
        const struct module *module = mapping->module;
        const char *name = path_name(module->path);
        has_loader |= module->is_loader;
        has_libc |= text_starts_with(name, "libc.so") || text_starts_with(name, "libc-2.");
        has_shim |= text_equal(name, SHIM_NAME);
        if (module->table && !module->is_loader && *name != '[' &&
            (!program || module->is_permanent > program->is_permanent))
            program = module;
    }
    *cause = program && (program->is_permanent || !has_loader)
                 ? why_not_elf(unwind_table_file(program->table))
                 : NULL;
    if (!*cause && has_libc && !has_shim)
        *cause = "it was started without sprof's LD_PRELOAD, or with rights or a root folder of "
                 "its own";
    return *cause || has_libc;
}

void preload_check(const struct preload *preload, struct process *process,
                   const struct journal *journal)
{
    /* The serial number of the journal for which the process's program has been checked. */
    static const struct attachment_type checked_type = {.size = sizeof(uint64_t),
                                                        .ends_at_exec = true};
    if (!preload->variables.count)
        return;
    uint64_t *checked = attachment_get(&process->attachments, &checked_type);
    const char *cause = NULL;
    if (*checked == journal->serial || !find_why_missed(&process->space, &cause))
        return;
    *checked = journal->serial;
    if (cause) {
        AUTO_FREE char *note = only_sampled(preload, process->name, cause);
        spr_write_note(journal->writer, 0, "%s", note);
    }
}

void preload_deinit(struct preload *preload)
{
    string_list_deinit(&preload->variables);
    free(preload->refusal);
    free(preload->socket_path);
    losses_deinit(&preload->losses);
    fd_close(&preload->folder_fd);
}
