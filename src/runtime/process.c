/* What sprof_release, fork and exit do to the library's state. */
#include <pthread.h>

#include "runtime/loader.h"
#include "runtime/quiet.h"
#include "runtime/self_attach.h"
#include "runtime/settings.h"
#include "runtime/thread_writer.h"
#include "runtime/trace_file.h"

void sprof_release(void)
{
    KEEP_ERRNO();
    trace_release();
    self_detach();
    sink_close(SINK_PROFILER, sinks.epochs[SINK_PROFILER]);
    thread_writers_free();
}

static struct quiet forking;

static void before_fork(void)
{
    struct quiet quiet = quiet_begin(true);
    forking = quiet;
    this_thread.level += LEVEL_MUTED;
}

static void after_fork_in_parent(void)
{
    struct quiet quiet = forking;
    this_thread.level -= LEVEL_MUTED;
    quiet.errnum = errno;
    quiet_end(&quiet);
}

/* The rings, the trace and the attach are the parent's. The child asks for rings of its own. */
static void after_fork_in_child(void)
{
    this_thread.level -= LEVEL_MUTED;
    settings.process_name[0] = '\0';
    sinks_forget_after_fork();
    loader_note_fork();
    thread_writers_forget_after_fork();
    trace_forget_after_fork();
    self_forget_after_fork();
    quiet_end(&forking);
}

/* These two run outside the program's own constructors and destructors. */
__attribute__((constructor(101))) static void load(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

__attribute__((destructor(101))) static void unload(void)
{
    sprof_trace_close();
    self_detach();
    thread_writers_unload();
}
