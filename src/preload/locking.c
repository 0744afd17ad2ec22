/* mlockall would fill the library's mappings, and count them against the user's limit. So the
 * program's own are locked one by one. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "preload/aside.h"
#include "preload/stand_in.h"
#include "runtime/own_memory.h"

extern HIDDEN const char __ehdr_start[], _end[];

struct locking {
    int (*lock_all)(int);
    int flags, errnum;
    bool is_done;
    uint64_t programs_size;
};

typedef void mapping_visitor(struct locking *locking, uintptr_t start, size_t size);

static bool is_own(uintptr_t address)
{
    return own_memory_holds(address) ||
           (address >= (uintptr_t)__ehdr_start && address < (uintptr_t)_end);
}

/* It allocates nothing, since that would change the mappings. */
static bool visit_mappings(struct locking *locking, mapping_visitor *visit)
{
    AUTO_CLOSE int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    char chunk[4096];
    char line[40];
    size_t length = 0;
    ssize_t size;
    while ((size = read(fd, chunk, sizeof chunk)) > 0) {
        for (const char *at = chunk; at < chunk + size; at++) {
            if (*at != '\n') {
                line[length] = *at;
                length += length < sizeof line - 1;
                continue;
            }
            line[length] = '\0';
            length = 0;
            char *dash;
            uintptr_t start = strtoull(line, &dash, 16);
            visit(locking, start, strtoull(dash + 1, NULL, 16) - start);
        }
    }
    return size == 0;
}

static void add_size(struct locking *locking, uintptr_t start, size_t size)
{
    locking->programs_size += is_own(start) ? 0 : size;
}

/* Like mlockall, it passes over what cannot be filled. */
static void lock_mapping(struct locking *locking, uintptr_t start, size_t size)
{
    if (is_own(start))
        munlock((void *)start, size);
    else
        mlock2((void *)start, size, locking->flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
}

static void lock_programs_mappings(void *argument)
{
    struct locking *locking = argument;
    struct rlimit limit;
    if (!visit_mappings(locking, add_size) || getrlimit(RLIMIT_MEMLOCK, &limit) != 0)
        return;
    locking->is_done = true;
    /* This fills nothing. It checks the flags, and succeeds for whoever may pass the limit. */
    if (locking->lock_all(locking->flags | MCL_ONFAULT) != 0 &&
        (errno != ENOMEM || locking->programs_size > limit.rlim_cur)) {
        locking->errnum = errno;
        return;
    }
    visit_mappings(locking, lock_mapping);
    if (locking->flags & MCL_FUTURE)
        locking->lock_all(locking->flags & ~MCL_CURRENT);
}

STAND_IN(int, mlockall, int flags)
{
    struct locking locking = {.lock_all = REAL(mlockall), .flags = flags};
    if (features && flags & MCL_CURRENT)
        aside_call(lock_programs_mappings, &locking);
    if (!locking.is_done)
        return locking.lock_all(flags);
    if (!locking.errnum)
        return 0;
    errno = locking.errnum;
    return -1;
}
