sprof-report(1)

# NAME

sprof-report - read, export, compare and add up results files

# SYNOPSIS

*sprof report* _FILE_*.spr* [_OPTIONS_]++
*sprof annotate* _FILE_*.spr* _FUNCTION_|_FILE_ [_OPTIONS_]++
*sprof export* _FILE_*.spr* [_OPTIONS_]++
*sprof diff* _BEFORE_*.spr* _AFTER_*.spr* [_OPTIONS_]++
*sprof merge -o* _ALL_*.spr* _FILE_*.spr*...

# EXAMPLES

Show the calls from *main* down, and then the source of one function:

	sprof report app.spr --tree top-down++
sprof annotate app.spr parse_line

Show where a service waits for locks and disks, without its waits for work:

	sprof report service.spr --by wait --ignore-idle

Show who calls *malloc* in the compilers of a build:

	sprof report build.spr --process cc1 --callers malloc

Fail if a change slows anything by a fifth:

	sprof diff old.spr new.spr --fail-above 20

# THE SUMMARY

A recording ends with a summary. Its first line divides the threads' time into user, kernel, runnable
and waiting time, which *sprof-engines*(7) defines.

Up to three sentences follow, which say where most of the time went. Each states a measured fact, and
comes with the command that shows more. A sentence on running time gives a share of the running time.
A sentence on a wait gives a share of the lifetime of the threads that wait there. While other threads are
busy, a wait gets a sentence only if it is for a lock or a disk. *sprof report* prints
the same sentences when it is given no option.

The tables then list the hottest functions and lines, the hot path from *main* down, and the waits. In
every table, *self* is the time in a function itself, and *total* includes what it calls. The column
*kernel* is the share of a row's time that was spent in the kernel. The lines are left out if the
program's own code has no debug information.

The summary shows the waits of threads that also do work. It leaves out threads that hardly ever run,
unless a lock keeps them from running. It ends with notes on whatever sprof could not see.

# REPORT

*sprof report* prints tables. By default it has a row for each function.

*--by* *function*|*line*|*file*|*module*|*thread*|*process*|*wait*|*program*|*rank*
	Choose what a row stands for. A *program* is all the processes of one name. A long command line
	of a *process* is cut to the words that tell it from the others. For *rank*, see *CLUSTERS*.

	A *wait* row names a system call, the nearest function outside the runtime, and the caller that
	tells this wait from the others. An example is *epoll_wait in WaitEventSetWait < ... <
	LockAcquireExtended*. Waits that hold the program up come first. After them come idle waits, and
	waits of less than 1 % of the elapsed time. If a lock is contended, waits for a thread or child to
	end come last too.

*--tree* *top-down*|*bottom-up*, *--min-percent* _PCT_
	Show a tree of calls. Branches with less than this share are left out, and the default is 0.5.

*--callers* _FUNCTION_, *--callees* _FUNCTION_
	Show the time in calls to the function by their caller, or in calls from it by their callee.

*--table* _NAME_
	Show one table. *holders*, *deadlocks* and *wakers* are described below, and the tables of calls
	and events are in *sprof-tracing*(7).

*--sort* _COLUMN_
	Order the rows by a column, which is named by its heading or by its key in JSON, with a dash
	for a space. Amounts go greatest first. Names, ids and moments go in rising order. In a tree,
	each row stays below its parent. A report of several tables sorts those that have the column. If
	none has it, sprof fails and lists the columns.

*--limit* _ROWS_
	Show at most this many rows in each table, or all of them if it is 0. The default is 30 in
	text, and all in the other formats.

*--format* *text*|*json*|*csv*
	Choose the form of the report. *sprof-json*(5) lists the keys and the columns.

# FILTERS

Every command on this page but *merge* takes the filters, and so does *sprof view*. They act when a
file is read, so they never cost data.

A filter that cannot act on the table that *--table* names is an error. A report of several tables says under
each one if a filter did not act on it.

## Choosing time

*--state* *cpu*|*wait*|*all*|*runnable*|*wall*|*idle*
	Choose the kind of time. *cpu* is running time, in user code and in the kernel. *runnable* is the
	time for which a thread had no CPU, under the stack at which it was put aside. *all* is running
	and waiting time, and *wall* adds runnable time to that. *idle* is for a recording made with *--all*.

	By default a report shows the kinds apart. Traces, pages, pprof and callgrind files have all the
	kinds, and the other formats have running time.

*--heap* *bytes*|*calls*|*peak*|*left*
	Show allocations in place of time, as *THE HEAP* in *sprof-tracing*(7) describes.

*--from* _TIME_, *--to* _TIME_
	Show only a part of the recording. The times count from its start.

*--thread* _TID_|_NAME_, *--process* _PID_|_NAME_, *--rank* _RANK_
	Show only these threads, processes or ranks. A name or a rank may be a glob.

*--focus* _FUNCTION_
	Show only the stacks that hold this function, which is a pattern as for *--methods*.

*--scope* _NAME_
	Show only the time inside the scopes, frames or traced calls of this name, which may be a glob.
	Each counts for the thread on which it began. See *THE LONGEST SCOPES* in *sprof-tracing*(7).

*--ignore-idle*
	Drop the waits for input or work. Those are poll, epoll, select, accept, terminal reads, and waits
	for a signal, a condition or a semaphore. Waits for locks, sleeps, pipes, sockets and disks are kept.

	Any wait counts as a lock's if a function just above it is named for taking a lock, as
	LockAcquire and ObjectMonitor::enter are. That needs names, so Java's ReentrantLock counts as idle
	without a perf map. CPython waits for locks and for queues in one function. Unless Python's frames
	show a condition there, such a wait is idle only in a thread that spends 99 % of its time in it.

## Choosing frames

*--kernel*
	Give kernel time a frame of its own inside the function that caused it. The frame is like
	*[kernel: read]* or *[kernel: page fault]*, or *[kernel]* if the cause is not known. Without this
	option, kernel time is that function's own time.

	If root made the recording under the *bpf* or *perf* engine, the kernel's own functions lie below
	that frame. Those of a wait lie directly below the program's. Their modules are *[kernel]* and
	*[kernel]/*_NAME_, and they have no lines. *--hide-runtime* leaves them in place, and a kernel thread
	has them even without this option. If a tenth of the running time is the kernel's, the summary
	lists the hottest of them.

*--hide-runtime*
	Charge the time in libc, the loader and a language's runtime to the nearest caller outside them.
	sprof knows the runtimes of C++, Rust, Go, Fortran, Ada and Free Pascal. Python's interpreter is
	hidden too if the profile has Python's frames.

*--methods* *all*|*with-source*|_PATTERN_,...
	Show only these functions, and charge the others to their callers. A pattern is a name, a glob or
	a namespace, and may leave out template arguments. A pattern that starts with *!* excludes, as in
	*--methods 'geo,!\*::operator\*'*.

*--modules* _GLOB_,...
	Do the same for executables and libraries, by their names or paths.

*--level* *function*|*line*|*statement*
	Choose how finely time is placed. The default is a statement, which is a line and a column. The
	summary shows whole lines unless you give this option.

*--fold-inlines*
	Charge inlined code to the function that it was inlined into.

*--full-names*
	Show the parameters of functions, and keep overloads apart.

*--ignore-idle* and the options from *--hide-runtime* on can also be given for a recording. They then
become the file's default view.

# LOCKS

When threads lose much time to a lock, the summary names the lock and says what its holder was doing:

```
3 threads waited 1.78 s for cache_mutex, held by flusher (cache.cpp:14)
while it waited in clock_nanosleep, in thread app (4012)
```

This needs no root and nothing preloaded, and it works on attach. *--table holders* has a row for each
lock, each thing that its holder did, and each line that waited for it. Filters choose among the
waiters. A lock is named by its variable, as in *table+0x40*. Failing that it is named by its place in
a module, as in *[app+0x4060]*, or by its address.

sprof knows the holder of a glibc mutex, and therefore of a *std::mutex*. It also knows the holder of a
pthread write lock, and of Python's GIL. With musl it knows the holder of a recursive, error-checking
or robust mutex. The holder must be among the profiled processes.

Any other lock that waits on a futex is shown with its waiters, and its holder is *unknown*. The holder
is *none* while a lock has been released and no waiter has yet taken it. A hold that is shorter than
the sampling period has no samples of its own. The holder's function is then an estimate, and the
text says "perhaps".

## Deadlocks

Threads that wait for each other's locks with no time limit are a deadlock. So is a thread that
waits for a mutex that it holds. The summary and *--table deadlocks* give each thread's stack, the
lock that it waits for, and the lock that it holds. To examine a program that hangs, run
*sprof -p* _PID_ *--duration 1s*.

sprof does not find a cycle that passes through a lock whose holder is unknown. Nor does it find one
among priority-inheritance mutexes, because the kernel refuses the last wait of such a cycle.

# WHO WOKE WHOM

*--table wakers* sums waiting time by the waiter's stack and by what ended the wait. It needs a
recording by the *bpf* engine. The thread that wakes a waiter is usually the one that held it up. So
this table finds the holder of a lock that keeps no owner, such as Rust's Mutex, a pipe, or a row lock
in PostgreSQL. The summary names such a thread if it ended a long wait that is not idle.

```
 waited  waits, and what ended them
 300 ms  app/worker (101 or 1 more) in update (app.c:40) < work: futex
           woken by app/holder (100) in flush (app.c:20) < commit
20.0 ms  app/worker (101 or 1 more) in nap (app.c:120): nanosleep
           woken by a timer
```

The waker is a followed thread with its stack, a timer, a disk, the network, another process, or
anything else in the kernel. A followed thread that sends over loopback is itself the waker. Threads
may queue for one futex and wake each other in turn. A thread that only passed the lock on is then not
blamed, and the wait goes to the thread that woke that one.

Each side of a row starts at the program's own code, and has the callers that tell it from the other
rows. Threads of one program share a row if they have the same stack. Idle waits come after the long
waits that are not idle. Filters choose among the waiters, and never hide a waker. The table holds the
waits that sprof's polls found, with the same weights as in other tables. Waits of some microseconds
are seldom found. A row says that the waker was not seen if the kernel gave no record of it. Under
*auto*, the table lacks the time before BPF took over.

The trace draws each wake-up by a followed thread as a flow of the category *wake*. If the flows
would take more than a tenth of the trace, those of the shortest waits are left out.

# ANNOTATE

*sprof annotate* prints the source of a function, or of a file that you name, with the time of each
line and statement. Like *sprof view*, it reads the sources on the machine where it runs. It reads
files of up to 16 MB, and flags one that has changed since the recording.

*--asm*
	Add the machine code. This needs the very binary that was recorded, which *--debug-path* helps to find.

*--source-path* _PLACE_*:*...
	Say where the sources have moved to. A place is a folder to search, or _OLD_*=*_NEW_ to replace a
	prefix. If you give this option for a recording, it is kept in the file.

	Given to *sprof report*, it makes every table name each source file where it is now, also in JSON
	and CSV. A path that was kept in the file does not change a report.

# EXPORT

*sprof export* writes a file for another tool. The output goes to stdout, or to *-o* _FILE_. A name like
_x_.folded, _x_.pb.gz, _x_.gecko.json, _x_.svg, _x_.html or callgrind._x_ also chooses the format.

*--format trace*
	Write Chrome's trace JSON, for Perfetto, speedscope and Chrome's DevTools. If it would pass 100 MB,
	sprof coarsens the timeline, leaves out the shortest scopes, and says so. *--from* and *--to* give
	a part of it in full.

	Perfetto pairs the ends of async spans and objects by their id alone. Where two names share an id,
	sprof adds the name to the id of one, as in *0x7:decode*. A trace that libsprof writes by itself does
	so only while both are open. If the id is used again later, Perfetto shows that span in the lane of
	the first name, with its right times and name.

*--dialect catapult*
	Write a trace for chrome://tracing, with the events that only that viewer reads. Those are *P*
	samples with *stackFrames*, scopes as *B*/*E* pairs, *N*/*D* objects and *v* memory dumps.
	Perfetto opens such a trace too, but leaves out its objects and memory dumps.

*--format folded*
	Write lines of the form _process_;_outermost_;...;_innermost_ _WEIGHT_, where the weight is in
	sampling periods. A semicolon in a name becomes a colon.

*--format pprof*
	Write a profile for pprof, with real addresses and build IDs, and with threads and processes as
	tags. The sample types are *samples*, *cpu*, *wait*, *wall* (the sum of those two), *user*, *kernel*,
	*runnable* and *lifetime* (all four kinds of time).

*--format callgrind*
	Write a file for KCachegrind, in nanoseconds. Samples count no calls, so each edge says 1.

*--format gecko*
	Write a profile for the Firefox Profiler, resampled to even intervals.

*--format svg*
	Write a flame graph as one file with no script, which you can put in a pull request. Callers are
	above what they call, and the widest frame is at the left. The heading gives the command, the total,
	the time that is not drawn, and the filters in use. If several programs have samples, each has a frame
	of its own at the top. The colours are light or dark as the reader's browser prefers. When the file
	is opened by itself, each frame has a tooltip with its whole name and its values.

	Frames under 0.1 % of the whole are left out. In a graph of more than 32 rows, that limit is 0.5 %.
	If there are still more than 60 rows, each recursive call is added to the outermost call of its
	function, and the graph says so.

*--format html*
	Write the page that *sprof-view*(1) describes.

In traces and folded stacks, a waiting stack ends with *[waiting: *_syscall_*]*, and a runnable one
ends with *[runnable]*. A trace also marks kernel time, as *--kernel* does.

# DIFF

*sprof diff* prints how each function's own running time has changed, with the greatest change first.
It compares times, and not shares. Functions are matched by name, and Python's functions also by the
name of their file. Like *merge*, it takes the default view of the first file.

A change is flagged if it is more than 1 % of the whole, and more than the noise. The noise is three
standard deviations of sampling, combined with 10 % for differences between runs. Up to 25 % is added
if all functions have drifted together. The whole gets no such allowance for drift.

Waiting time and runnable time each get a table of their own if they have changed by more than the
noise. The kind that has changed most comes first. A wait is put down to the nearest function outside
the runtime. Idle waits are left out, and so are waits for a thread or child to end, since those grow
and shrink with the run.

CSV and *--fail-above* count only running time. With *--state*, everything counts just the time that you
choose, so *--state all* adds waiting time.

*--by* *function*|*line*
	Compare functions, which is the default, or source lines. Lines are matched by their distance from
	the start of their function, so an edit elsewhere in the file does not disturb them. Such a row
	reads *solve (app.c:18, was 15)*. Code with no lines has one row for each function.

	A line that has moved within its function shows as one line that shrank and one that grew. sprof
	warns if the file of a changed line was edited, and *--fail-above* always judges functions.

*--format* *text*|*json*|*csv*|*html*|*svg*
	Choose the form. *html* and *svg* are differential flame graphs, and the name of the file in *-o*
	chooses them too. The page compares only functions.

	In the SVG, a frame's width is the sum of its time before and after, so code that has gone is still
	seen. Red frames belong to functions that became slower by more than the noise, and blue frames to
	those that became faster. A pale frame has changed by more than the noise when its calls are counted.
	The heading gives the change of the whole, and up to three of the greatest changes.

*--fail-above* _PCT_
	Exit with 1 if a flagged function, or the whole, grew by more than this share of its own time.
	A new function counts only in the whole.

# MERGE

*sprof merge* adds up files, which may have different rates and come from different builds. Processes
of the same name and rank become one, and so do their threads of the same name. The result has sums
and no times, so it has no timeline, load counters or markers.

# CLUSTERS

Record each rank of an MPI job in a file of its own, and then merge the files:

	mpirun -n 4 sprof -silent -o 'run-%r.spr' ./app++
sprof merge -o all.spr run-\*.spr++
sprof report all.spr --by rank

sprof takes the rank from the first of these variables that is set: *OMPI_COMM_WORLD_RANK*,
*PMIX_RANK*, *PMI_RANK* and *SLURM_PROCID*. On one machine, *sprof mpirun* ... finds the ranks too. Within
one recording, only the ranks from the earliest of those variables count. So mpirun is not taken for a
rank, although it has a *SLURM_PROCID* in a batch script.

Ranks mostly spin while they wait for each other. The table *ranks* therefore sets their time inside
MPI apart, and compares the rest with the mean. The table *imbalance* has each function's least, mean
and greatest time, and the rank with the greatest. Time inside MPI goes to the call that the program
made. Outside MPI, both tables count only the waits of a rank's busiest thread, and no idle waits.

# EXIT STATUS

These commands exit with 0 on success, 1 on failure, and 2 on misuse.

# SEE ALSO

*sprof*(1), *sprof-guide*(7), *sprof-view*(1), *sprof-json*(5), *sprof-tracing*(7), *sprof-names*(7)
