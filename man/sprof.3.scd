sprof(3)

# NAME

libsprof - snapshots, self-profiling, scopes and events from inside a program

# SYNOPSIS

*#include <sprof/sprof.h>*++
*#include <sprof/sprof.hpp>*

*cc app.c $(pkg-config --cflags --libs sprof)*

You may link with libsprof.a instead, which needs *-pthread -ldl* too before glibc 2.34. The header
has every declaration, and works from C89 and C++11 on. *-DSPROF_DISABLE* compiles all of it out, and
leaves nothing to link.

# DESCRIPTION

Every call is thread-safe, keeps errno, and copies the text that it is given. It does nothing when
nothing listens. The library needs only glibc, and installs no signal handler.

A signal handler may send scopes and events. It must not call *sprof_process_counters*(), or send events
with stacks to the program's own trace. Before glibc 2.35, taking an event's stack locks the loader.

A call that can fail returns *SPROF_OK* or a negative *SPROF_E_* code. If it fails it has changed
nothing, and *sprof_strerror*() puts the code into words.

The library finds sprof by its own PID, by *SPROF_CONTROL*, or by its parent's PID, over
an abstract Unix socket. So it does not reach sprof from another PID or network
namespace, or from a program that the grandchild of an attached process runs. It talks
only to a sprof that runs as the same user or as root.

After a fork the child's events are its own. Scopes that were open, the trace and the
self-attach stay the parent's.

# SAMPLING ON AND OFF

*sprof_debug_string*(_text_) is the Linux form of OutputDebugString, and needs nothing
linked. _text_ is *SAMPLING ON*, *SAMPLING OFF* or *SAMPLING THREAD* _tid_; any other
text becomes a marker in the trace. A command returns once it is in force, so a region
is exact to one sample. It waits one second at most, and not at all for a sprof that is
dead. With no profiler it costs a few system calls.

```
/* sprof --start command ./app */
#include <sprof/sprof.h>

static void solve(void)
{
    for (volatile long i = 0; i < 100000000; i++)
        continue;
}

int main(void)
{
    sprof_debug_string("input is loaded");
    sprof_debug_string("SAMPLING ON");
    solve();
    sprof_debug_string("SAMPLING OFF");
}
```

# SNAPSHOTS

These work under *sprof --api*, or after a self-attach; otherwise they return
*SPROF_E_INACTIVE*, and *sprof_is_active*() returns 0. One snapshot is open at a time,
for all threads and processes. A call out of order returns *SPROF_E_ORDER*.

*sprof_begin*()
	Opens a blank, paused snapshot. *sprof_timeline_begin*() also starts it.

*sprof_start*(), *sprof_stop*()
	Add the samples and events between them, any number of times.

*sprof_end_save*()
	Stops, and returns once _NAME_*-*_N_*.spr* is on disk with all its names, and its
	trace is written. A snapshot that is open at exit is saved too.

*sprof_end_drop*()
	Discards it. Its number goes to the next.

*sprof_detach*()
	Saves an open snapshot, and ends the profiling.

```
/* sprof --api ./app */
#include <sprof/sprof.h>

static void handle_request(long size)
{
    for (volatile long i = 0; i < size; i++)
        continue;
}

int main(void)
{
    for (long size = 1; size <= 100000000; size *= 10000) {
        sprof_timeline_begin();
        handle_request(size);
        if (size > 1000000)
            sprof_end_save(); /* keep only the large ones */
        else
            sprof_end_drop();
    }
}
```

# SELF-PROFILING

*sprof_self_attach*(_config_) starts sprof on the calling process, names it as the
process's ptracer for Yama, and returns once snapshots can be taken. If it fails,
*sprof_self_error*() says why. It samples this process, and not its children. _config_
may be NULL, and so may each of these:

*folder*
	For the snapshots; it is made if need be. The default is the current folder.

*on_save*
	A program to run with each snapshot's path as its one argument.

*profiler*
	The sprof program, or its folder. Otherwise the library tries the folder of the
	executable, that of libsprof.so, and the one that sprof was installed in. A
	handshake rejects any other program of that name, such as glibc's.

*rate_hz*
	1000 if it is 0.

*sprof_self_state*() is *SPROF_SELF_NONE* until an attach, *SPROF_SELF_ACTIVE* while that
sprof is in control, and *SPROF_SELF_INACTIVE* during the attach and after the detach.
exit(3) waits for an open snapshot to be saved; after a crash sprof saves it by itself.

sprof is no child of the application, so the application gets no SIGCHLD and has nothing to wait for.
The exception is an application that is PID 1 or a subreaper, because every orphan goes to it.

*To ship it*, put the *sprof* program beside your executable, and link libsprof.a or ship
libsprof.so.1. The machine needs the libraries that *ldd sprof* lists, unless you ship the
portable archive, which carries them. Snapshots get
their lines from the debug information on that machine.

```
/* ./app */
#include <sprof/sprof.h>
#include <stdio.h>

int main(void)
{
    struct sprof_self_config config = {.folder = "profiles"};
    if (sprof_self_attach(&config) != SPROF_OK)
        fprintf(stderr, "no profile: %s\\n", sprof_self_error());
    sprof_timeline_begin();
    for (volatile long i = 0; i < 100000000; i++)
        continue;
    sprof_end_save();
    sprof_detach();
}
```

# SCOPES AND EVENTS

They are recorded while sprof samples, or a trace of the program's own is open.
*sprof-tracing*(7) describes their tables. What begins during a pause is left out.

*SPROF_FUNCTION*(), *SPROF_SCOPE*(_name_)
	A scope to the end of the block. One that longjmp skips ends with the next one
	around it. *sprof_scope_begin*(_name_) and *sprof_scope_end*() are the explicit form.

*SPROF_TASK*(_category_, _name_, _detail_)
	A task is a scope with a category. *sprof_task_begin*() and *sprof_task_end*() are the explicit
	form. Each category starts with *SPROF_CAT_*. The detail of *WAIT* is the resource, and that of *IO*,
	*IOREAD*, *IOWRITE* and *IOFLUSH* is the path. For *NET* it is the address, for *HTTPS* the URL, and for
	*SECURITY* the severity. The other categories are *COMPUTE*, *RESOURCE*, *RENDERER* and *UI*.
	*sprof_task_bytes*(_content_, _size_) adds to the bytes of the innermost task.

*sprof_complete*(_name_, _start_, _end_)
	A span with times from *sprof_timestamp*(), which is CLOCK_MONOTONIC in nanoseconds.

*sprof_frame*(_name_)
	Marks the end of a frame. A frame lasts from one mark to the next of the same name. In the
	program's own trace, only the first 16 names get such durations.

*sprof_async_begin*(_name_, _id_), *sprof_async_end*(_name_, _id_)
	A span that may end on another thread. Use it for coroutines too, since scopes and
	tasks must nest on one thread. Perfetto pairs ends by id alone, so where spans of two
	names share an id, the trace gives one of them an id like *0x7:decode*.

*sprof_instant*, *sprof_debug*, *sprof_ui_event*, *sprof_signal*, *sprof_exception*, *sprof_thread_start*
	These send instants. In that order they take a name, a text, a name with a detail, a signal's
	number, a type with a message, and the ID of the parent thread.

*sprof_counter*(_name_, _value_), *sprof_process_counters*()
	The second sends *heap bytes*, *live objects*, *descriptors* and *CPU time ms*.
	Before glibc 2.33, the first of those wraps round at 4 GB.

*sprof_object_create*(_type_, _id_, _size_), *sprof_object_destroy*(_id_, _size_)
	From these come the *live bytes* counter, the list of what was never destroyed, and
	memory dumps by type: about twenty in a recording, and one at each
	*sprof_memory_dump*(). A destroy is recorded even during a pause.

*sprof_process_name*(_name_), *sprof_thread_name*(_name_)
	Names of up to 63 bytes, for samples too. The kernel's names do not change.

*sprof_emit*(_event_)
	Any of these, from a *struct sprof_event* that you fill in.

In C++, *sprof::scope*, *task*, *suspension*, *snapshot* and *trace* end in their
destructors what their constructors began.

```
/* sprof ./app */
#include <sprof/sprof.h>
#include <stdio.h>

static size_t load(const char *path, char *bytes, size_t room)
{
    SPROF_TASK(SPROF_CAT_IOREAD, "load", path);
    FILE *file = fopen(path, "r");
    size_t size = file ? fread(bytes, 1, room, file) : 0;
    sprof_task_bytes(bytes, size);
    if (file)
        fclose(file);
    return size;
}

int main(void)
{
    static char bytes[8192];
    SPROF_FUNCTION();
    sprof_object_create("buffer", (uintptr_t)bytes, sizeof bytes);
    sprof_counter("bytes loaded", load("/dev/zero", bytes, sizeof bytes));
}
```

## Settings

*sprof_set_min_wait*(_ns_)
	Shorter WAIT tasks are dropped (0).

*sprof_set_min_object_size*(_bytes_)
	Smaller objects are not recorded (4096).

*sprof_set_io_capture*(_bytes_)
	So much of a task's first content goes into the trace (0; at most 1024). Nothing is
	captured while the thread is inside a SECURITY task, even an unrecorded one.

*sprof_set_stacks*(_wanted_), *sprof_set_stack_modules*(_glob_)
	A call stack of up to 256 frames on each event, at some microseconds
	each. With a glob, only the frames of modules whose name or path matches.

*sprof_events_enable*(), *sprof_events_disable*(), *sprof_events_enabled*()
	For the process. They start enabled. The last also tells whether anything records.

*sprof_thread_suspend*(), *sprof_thread_resume*(), *sprof_thread_enabled*()
	For the calling thread. Suspensions nest.

*sprof_event_count*()
	The events recorded so far in this process. A scope or task is one.

*sprof_release*()
	Closes the trace, detaches a self-attached sprof, stops sending events, and frees
	the library's memory. A few pages stay for each other thread that has used the library.

# WITH NO PROFILER

*sprof_trace_open*(_name_, _path_, _in_memory_) starts a Chrome trace that the program
writes itself, to *Profiling-Results.json* if _path_ is NULL. *sprof_trace_path*() returns
the path. *sprof_trace_close*(), or exit, completes it, with the name and the counts of
lost events and waits in *otherData*. Under sprof, both get every event.

A thread of the library's reads the events. In memory they take 16 bytes a scope until
the close. Streamed, they are written every 10 ms, and spans that outlast that become
*B*/*E* pairs. A crash then leaves a JSON array that lacks only its closing bracket,
which the trace format allows. A frame in a stack is a module and an offset here, and only
exported functions have names. Memory dumps are written only when you ask for one, and hold just the total.

```
/* ./app */
#include <sprof/sprof.hpp>

int main()
{
    sprof::trace trace("start-up");
    sprof::scope scope("read settings");
    return trace.status();
}
```

# COST AND LIMITS

Events go to a ring for each thread, with no lock and no system call; only a thread's
first event asks sprof for the ring. Under sprof the rings are shared memory, so the
last events before a crash are kept. *sprof-performance*(7) has the figures.

A ring takes up to 4 MB, and two 64 KB blocks while its reader keeps up. A thread whose
ring is full waits for up to a second, and not at all if sprof is dead. After a wait in
vain it drops events until there is room. Every wait and loss is counted.

A name is cut at 1024 bytes and a detail at 4096. A file takes 250,000 different names,
or 16 MB of them, and as many details and contents. Explicit scopes, and tasks, nest 4096 deep. There are at most 8192 rings.

# SEE ALSO

*sprof*(1), *sprof-performance*(7)
