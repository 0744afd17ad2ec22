/* Runs before any other library's constructor, and so while the process has one thread. */
#include <gnu/libc-version.h>
#include <pthread.h>

#include "base/text.h"
#include "preload/aside.h"
#include "preload/contact.h"
#include "preload/heap.h"
#include "preload/hooks.h"
#include "preload/modules.h"
#include "preload/stand_in.h"
#include "preload/streams.h"
#include "preload/tracers.h"
#include "runtime/quiet.h"
#include "runtime/settings.h"

extern HIDDEN const char __ehdr_start[];

static char *find_settings(char **environment)
{
    for (; *environment; environment++)
        if (text_starts_with(*environment, PRELOAD_VARIABLE "="))
            return *environment + strlen(PRELOAD_VARIABLE "=");
    return NULL;
}

static void note_new_process(void)
{
    aside_forget_after_fork();
    own_pid = uplink_is_cut() ? 0 : getpid();
}

static void start_once(char **environment)
{
    static bool has_started;
    if (has_started)
        return;
    has_started = true;
    KEEP_ERRNO();
    real_find_all();
    settings.unseen_module = __ehdr_start;
    settings.false_root = (const char *)arch_call_on_stack;
    settings.root_twin = arch_call_on_stack_twin;
    const char *text = find_settings(environment);
    struct preload_settings given;
    /* NOLINTNEXTLINE(cert-err34-c): sprof has written the numbers */
    if (!text || sscanf(text, PRELOAD_FORMAT, &given.pid, &given.features, &given.min_size,
                        &given.min_wait_ns, &given.board_fd, &given.board_inode,
                        &given.socket_number, &given.filter_count) != 8)
        return;
    unsigned wanted = given.features;
    settings.min_object_size = given.min_size;
    settings.min_wait_ns = given.min_wait_ns;
    settings.with_stacks = wanted & FEATURE_STACKS;
    if (!contact_make(&given))
        return;
    note_new_process();
    pthread_atfork(NULL, NULL, note_new_process);
    QUIETLY();
    if (wanted & FEATURE_HEAP)
        heap_start();
    if (wanted & FEATURE_IO)
        streams_start();
    if (wanted & FEATURE_CALLS) {
        tracers_start();
        modules_start();
    }
    features = wanted;
}

/* libc sets `environ` as it initializes itself. */
static void start_if_libc_is_ready(void)
{
    if (environ)
        start_once(environ);
}

/* The loader puts one library's constructors first, even before libc's. Before glibc 2.34 that is
 * no place to start: libpthread may take it, and libc's clock may not work until libc is
 * initialized. */
__attribute__((constructor(102))) static void start(int count, char **arguments, char **environment)
{
    (void)count, (void)arguments;
    if (strverscmp(gnu_get_libc_version(), "2.34") >= 0)
        start_once(environment);
    else
        start_if_libc_is_ready();
}

/* There, the start is this hook of gprof's, which each library calls ahead of its constructors. */
STAND_IN(void, __gmon_start__, void)
{
    start_if_libc_is_ready();
    __auto_type real = REAL_IF_FOUND(__gmon_start__);
    if (real)
        real();
}

/* A program that was built for gprof has that hook itself, and calls this from it. */
STAND_IN(void, __monstartup, unsigned long low, unsigned long high)
{
    start_if_libc_is_ready();
    REAL(__monstartup)(low, high);
}
