sprof(1)

# NAME

sprof - find out where a native program spends its time, running and waiting

# SYNOPSIS

*sprof* [_OPTIONS_] [*--*] _PROGRAM_ [_ARG_...]++
*sprof* [_OPTIONS_] _PROJECT_*.spp* [_ARG_...]++
*sprof* [_OPTIONS_] *-p* _PID_|_NAME_,...++
*sprof* [_OPTIONS_] *--cgroup* _PATH_++
*sprof* [_OPTIONS_] *--all* [_PROGRAM_ [_ARG_...]]++
*sprof report*|*view*|*export* _FILE_*.spr* [_OPTIONS_]++
*sprof annotate* _FILE_*.spr* _FUNCTION_|_FILE_ [_OPTIONS_]++
*sprof diff* _BEFORE_*.spr* _AFTER_*.spr* [_OPTIONS_]++
*sprof merge -o* _ALL_*.spr* _FILE_*.spr*...++
*sprof top* [_OPTIONS_] _PROGRAM_|*-p* _PID_|*--cgroup* _PATH_|*--all*++
*sprof cflags* [*--no-inline*]++
*sprof ctl* _PID_ _COMMAND_++
*sprof doctor* [_PID_]

# DESCRIPTION

sprof launches a program or attaches to one, samples the stacks of its threads
and children, and writes _NAME_*.spr* and a Chrome trace, _NAME_*.trace.json*.
It needs no root, no rebuild and no frame pointers; lines need debug
information. The results file opens on any machine, without the binaries.

stdin and stdout are the program's. sprof speaks on stderr: a status line on a
terminal, and then a summary. Its first line divides the threads' time as *KINDS OF TIME*
describes. In its tables *self* is the time in a function
itself, and *total* includes what it calls.

Long options take one dash or two, and are never abbreviated. *--no-*_FLAG_
turns a flag off. Options end at the program's name. A command such as *report*
is known only as the first argument, and has a *--help* of its own. A _TIME_ is like
*1.5* (seconds), *500ms*, *2m* or *1h*. _CPUS_ is like *0,2-3*, or *all*.
*--completions bash*|*zsh*|*fish* prints the completions that are installed with sprof.

# RECORDING

*-p*, *--pid* _PID_|_NAME_,...
	Attach to these processes, until Ctrl-C, *--duration* or the exit of the last one. Their present
	children are followed too. On a terminal, Space pauses and resumes.

	The option may be repeated, and takes what *pidof* and *pgrep* print. A name, which may be a
	glob, means every process that now has that name, program file or first argument. If some of
	those may not be read, they are left out with a note.

*--cgroup* _PATH_
	Follow the processes of a control group and of the groups below it, such as a container or a
	service. _PATH_ is the group's folder, or its name in /proc/_PID_/cgroup. The recording ends like
	an attach, or when the group is removed. A member's children are followed from their birth. A
	process that is moved in or out is noticed within about 20 ms, or later in a very large group.

*--all*
	Follow every process that sprof can see, and record the time of idle CPUs. With a program, the
	recording lasts until that ends. It needs root, and never uses ptrace. Kernel threads and sprof
	itself have only their running time. In a PID namespace, a note gives the share of the machine
	that lies outside it.

	Idle time is no part of running, waiting or wall time. A report's first line and *sprof top* give
	its sum, and *--state idle --by thread* shows it for each CPU. It includes the interrupts that an
	idle CPU serves, which *--kernel* shows.

*-o*, *--output* _NAME_*.spr*
	Name the files, replacing older ones once the program has started. Given a
	folder, put them there. Otherwise _NAME_ is the program's name, the date
	and the time, and never overwrites. The files then go beside the program;
	or in the current folder on attach, and if the program was found on PATH or
	lies in a system folder or an unwritable one.

	*%r* is the rank (see *CLUSTERS*), *%h* the host, *%p* the program's PID, and *%%* a
	percent sign. No folder is made, and one that exists is taken as it is written.

*--no-trace*
	Write no trace.

*--silent*
	Print only errors.

*--rate* _HZ_
	Samples for each second of a thread's CPU time, from 1 to 20000 (1000).

*--engine* *auto*|*bpf*|*perf*|*ptrace*
	See *ENGINES*.

*--counter* _NAME_, *--counter-period* _N_
	Sample on other events than the clock; see *COUNTERS*.

*--no-children*
	Leave child processes alone.

*--affinity* _CPUS_, *--profiler-affinity* _CPUS_
	The CPUs for the program, and for sprof. An attached program gets its own
	masks back, unless sprof is killed. Within its CPUs, sprof keeps off those
	that the program is using.

*--api*
	Record only the snapshots that the program asks for, as *sprof*(3) describes.
	They are _NAME_*-1.spr*, _NAME_*-2.spr* and so on, each with its trace.

*--every* _TIME_
	Finish a file this often, from 100ms up, under such numbered names, which go on from the
	highest that is there. Each opens by itself, and no sample falls between two. A file goes
	on for longer while the next cannot be made, or the last one's trace is still being written.

	A traced call is counted in the file where it starts, and timed in the one where it ends. A
	scope that is open at the change ends there, as unfinished, and the rest of it is not timed.

*--keep* _N_
	With either of those, remove all but the last _N_ finished files of this recording.
	That does not wait for *--on-save*.

*--on-save* _COMMAND_
	Run a shell command on each finished results file, whose path is added as its
	last argument. The recording does not wait for it, and does not sample it; sprof
	waits for it before exiting. It runs in sprof's folder, and its output goes to stderr. A
	failure is reported, and does not change the exit status.

*--open*
	Do as *sprof view* does with the results, and with each snapshot.

*--monitor*[*=*_PORT_], *--monitor-refresh* _TIME_
	Serve a read-only page of the hottest lines in the present file, which reloads each second,
	or less often. It is on loopback, at a URL with a random token, which sprof prints.

*--save-project* _FILE_*.spp*
	Save the command as a project, and run nothing. See *sprof-spp*(5).

## Which threads

*--threads all*
	Every thread, running or waiting. This is the default.

*--threads single*, *--thread* _TID_|_NAME_
	One thread: the main one, or the one given. A name may be a glob; of several
	that match, the first is taken, and the next when it ends.

*--threads monte-carlo*
	Each tick looks at one thread, chosen at random, so *--rate* is the rate of
	looks. If it is not running, the look is discarded and counted. A sample
	stands for the time since that thread's last look. Waits are not recorded.

## When

*--start* *exec*|*main*|*command*
	From the first instruction, so that the loader and the libraries'
	constructors count; from the launched program's entry point (the default);
	or paused until *SAMPLING ON*.

*--delay* _TIME_
	Take no samples for this long after the launch or attach.

*--duration* _TIME_
	End the recording this long after sampling first starts. The files are
	written at once. A launched program runs on, and sprof waits for its status.

*--terminate*
	When the duration ends, send SIGTERM to the program, or to each that *-p* names; and a launched one SIGKILL
	3 seconds later.

*--min-process-load* _PCT_, *--min-system-load* _PCT_
	Keep the samples of each 250 ms window only if the load in it was this high;
	with both, both must hold. Process load is the CPU time of the program and
	its followed children, as a share of the CPUs in its affinity mask: one busy
	thread is 100 on one CPU and 50 on two. System load is a share of all CPUs.

	*Gating hides waits*: a program that is slow because it waits has a low load
	at just those times.

The trace always has both loads and the resident memory as counters, and marks
the spans that were delayed, switched off or gated.

# TRACING

*--mode trace* counts and times every call of the chosen functions, by thread and call
path, while the sampler still finds the hot lines. Counts are exact through recursion,
tail calls, exceptions, longjmp, coroutines, threads, signal handlers, dlopen, fork,
exec and a crash. It needs a launch: an attach can only sample.

A program needs no rebuild: sprof patches each function's entry in memory. It then
sees the calls that the compiler left, and not those that it inlined or turned into a
loop. A function that cannot be patched safely is left alone and listed, with the
reason. A build with the flags that *sprof cflags* prints calls sprof itself, also from
inlined functions, and needs no relink; *--no-inline* adds the flags that keep every
call in the sampled stacks too.

Timing a call replaces its return address, which would break a runtime that walks its own
stack. So sprof counts calls without timing them in a module that has a table of its return
addresses, as OCaml's have, and when they come from generated code, as in the JVM or node.
The same goes for a function with no unwind information in a module that otherwise has it.
These functions are listed too. Their time and their callees go to the nearest timed caller.

*--methods* *with-source*|*all*|_PATTERN_,...
	The functions to trace, as under *FILTERS*; by default those with debug
	information. *--modules* narrows them. In libc and the other runtimes, only a
	function that is named exactly is traced.

*--trivial*
	Also trace functions of at most 20 instructions with no loop and no call. One that is
	named exactly always is.

*--min-time* _TIME_
	Calls of this length (100us) also go into the trace, on a track beside their thread.

The hooks' cost is measured in the program as it starts, and taken off the times; the
report says how much. What is left is good to about ten nanoseconds a call. The timeline
and the samples keep real time, and show the cost as *[sprof hooks]*. The hooks take a few
hundred bytes of the program's stack. Their heavier work, such as sending an event, is done on
a stack of their own, where samples have no callers.

A report by function starts its tables with *calls*, and *--tree top-down* adds *paths*.
Both have calls, total, self, mean, min and max; *--table thread-paths* keeps threads
apart, and *--table untraced* lists what was left out. *--from* and *--to* do not apply
to them. A function's total counts recursion once, and includes its waits.

A tail call counts as made by the function that jumped. A switch between coroutines ends
the time of the calls that it leaves. Calls past 4096 deep, or past a million paths in one
thread, are counted under *[truncated]*. After an exception, the calls that it left keep
their time until the next traced call or return, if the C++ runtime is linked in; and until
their host returns, if clang inlined them into the catcher.

Not counted are the child of *\_Fork* or a raw clone, a library opened with *dlmopen*, and a
function with hooks in a library whose address a program built with *-no-pie* takes. Counts
reach the file after a second, and then each time the process's age has grown by half; so a
sprof that is killed loses more of them than of samples.

# AUTOMATIC EVENTS

*--events* _KIND_,... records these in either mode, in a launched program; or *all*.
Each has a table, as *EVENTS* describes, and its place in the trace.

[[ *heap*
:[ Allocations of at least *--min-size* bytes (4096), with the peak and what was never freed
|  *io*
:  Reads and writes as they reach the kernel, from stdio too; fflush, fsync and their like
|  *waits*
:  Waits of at least *--min-wait* (0) for a lock, condition, semaphore or barrier, by address
|  *exceptions*
:  C++ throws, by type
|  *signals*
:  Signals that reach a handler
|  *threads*
:  Thread starts, with their parent

Heap, I/O, waits and throws have a call stack, which costs some microseconds each;
*--no-stacks* leaves it out. sprof sees what goes through libc's functions and a shared
C++ runtime: not an allocator or runtime that is linked into the program, a raw system call, or
a lock built straight on futexes, as Rust's are. A wait with a clock of its own, such as
pthread_cond_clockwait, is not seen if the program finds that function with dlsym.

Tracing and events need sprof's library in the program. One that is static, set-user-ID,
written in Go, built on musl or run with a cleared environment is only sampled, and sprof says
so; of a child, once it has a sample.

# READING

*sprof report* prints tables:

*--by* *function*|*line*|*file*|*module*|*thread*|*process*|*wait*|*program*|*rank*
	What a row stands for. A *program* is all the processes of one name. For *rank*,
	see *CLUSTERS*.

	A *wait* row is a system call, the nearest function outside the runtime, and the
	caller that tells this wait from the others, as in *epoll_wait in WaitEventSetWait
	< ... < LockAcquireExtended*. Waits that hold the program up come first. After them
	come idle waits, waits of less than 1 % of the elapsed time, and, if a lock
	is contended, waits for a thread or child to end.

*--tree* *top-down*|*bottom-up*, *--min-percent* _PCT_
	A tree of calls, without the branches below that share (0.5).

*--callers* _FUNCTION_, *--callees* _FUNCTION_
	The time in calls to it, or from it, by the other function.

*--table* _NAME_
	One table of calls, events, locks or wakers; see *TRACING*, *EVENTS*, *LOCKS* and *WHO WOKE WHOM*.

*--limit* _ROWS_
	Rows in each table, or 0 for all. The default is 30 in text, and all
	otherwise.

*--format* *text*|*json*|*csv*
	See *JSON AND CSV*.

*sprof view* writes _FILE_*.html*, one page that works offline, and opens it unless given
*--no-open*. It has a flame graph, call trees, tables, callers and callees, source with
heat, and a timeline, on which a dragged range or picked threads filter the rest. *?* lists
its keys, and the URL holds its state. A page takes up to 32 MB of source, the longest
200,000 or so scopes and events, and 5000 rows of each of their tables.

*sprof annotate* prints the source of a function, or of a file given by its name, with the
time of each line and statement. *--asm* adds the machine code, and needs the very binary
that was recorded. Both commands read sources of up to 16 MB on the machine where they run,
and flag one that has changed since the recording.

*--source-path* _PLACE_*:*...
	Where sources have moved to: a folder to search, or _OLD_*=*_NEW_ to replace a prefix.
	Given for a recording, it is kept in the file.

*--no-source*
	Leave source text out of a page, as before mailing it.

*sprof top* shows the hottest code while it runs, and takes a recording's options. Keys:
*f* functions, *l* lines, *t* threads, *Enter* a function's callers or this thread alone, *a*
all threads, *w* waiting or runnable time, *p* pause, *s* save a results file, *q* quit. A launched
program has no input; quitting sends it SIGTERM, and SIGKILL 3 seconds later, and prints its output.

*sprof export* writes for other tools:

*--format trace*
	Chrome's trace JSON, for Perfetto, speedscope and Chrome's DevTools. Above
	100 MB the timeline is coarsened, the shortest scopes are left out, and sprof
	says so; *--from* and *--to* give a part in full.

*--dialect catapult*
	A trace for chrome://tracing, with what only that reads: *P* samples and
	*stackFrames*, scopes as *B*/*E* pairs, *N*/*D* objects and *v* memory dumps.

*--format folded*
	Lines of _process_;_outermost_;...;_innermost_ _WEIGHT_, in sampling periods.
	A semicolon in a name becomes a colon.

*--format pprof*
	With threads and processes as tags. The sample types are *samples*, *cpu*, *wait*,
	*wall* (the sum of those two), *user*, *kernel*, *runnable* and *lifetime* (all four kinds).

*--format callgrind*
	For KCachegrind, in nanoseconds. Samples count no calls, so each edge says 1.

*--format gecko*
	For the Firefox Profiler, resampled to even intervals.

*--format html*
	The page of *sprof view*.

Output goes to stdout, or to *-o* _FILE_, which sets the format if it is like _x_.folded, _x_.pb.gz,
_x_.gecko.json, _x_.html or callgrind._x_. In traces and folded stacks, a waiting stack ends with *[waiting: *_syscall_*]*,
and a runnable one with *[runnable]*. A trace also marks kernel time, as *--kernel* does.

# LOCKS

When threads lose much time to a lock, the summary names it, and says what its holder was doing:

```
3 threads waited 1.78 s for cache_mutex, held by flusher (cache.cpp:14)
while it waited in clock_nanosleep, in thread app (4012)
```

This needs no root and nothing preloaded, and works on attach. *--table holders* has a row for each
lock, each thing that its holder did, and each line that waited for it. Filters choose among the
waiters. A lock is named by its variable, as in *table+0x40*, or else by its address.

sprof knows the holder of a glibc mutex, and so of a *std::mutex*, and of a pthread write lock. With
musl it knows that of a recursive, error-checking or robust mutex. The holder must be among the
profiled processes. Any other lock that waits on a futex has its waiters, and its holder is *unknown*.
The holder is *none* while a lock has been released and no waiter has yet taken it. A hold that is
shorter than the sampling period has no samples of its own, so the holder's function is then an
estimate, and the text says "perhaps".

Threads that wait for each other's locks with no time limit are a *deadlock*, and so is a thread that
waits for a mutex that it holds. The summary and *--table deadlocks* give each thread's stack, the
lock that it waits for and the one that it holds. To examine a program that hangs, run
*sprof --pid* _PID_ *--duration 1s*. sprof does not find a cycle through a lock whose holder is unknown, or one
among priority-inheritance mutexes, where the kernel refuses the last wait.

# WHO WOKE WHOM

*sprof report --table wakers* sums waiting time by the waiter's stack and by what ended the wait.
It needs the *bpf* engine. The thread that wakes a waiter is usually the one that held it up, so this
finds the holder of a lock that keeps no owner: Rust's Mutex, a pipe, or a row lock in PostgreSQL.
The summary names such a thread if it ended a long wait that is not idle.

```
 waited  waits, and what ended them
 300 ms  app/worker (101 or 1 more) in update (app.c:40) < work < main: futex
           woken by app/holder (100) in flush (app.c:20) < step < commit
20.0 ms  app/worker (101 or 1 more) in nap (app.c:120) < main: nanosleep
           woken by a timer
```

The waker is a followed thread with its stack, a timer, a disk, the network, another process, or
anything else in the kernel. A followed thread that sends over loopback is the waker itself. Where
threads queue for one futex and wake each other in turn, one that only passed the lock on is not
blamed: the wait goes to the thread that woke it.

Each side starts at the program's own code, and has the callers that tell it from the other rows.
Threads of one program that have the same stack share a row. Idle waits come after the long waits
that are not idle. The filters choose waiters, and never hide a waker. The table holds the waits that
polls found, with the same weights as in other tables; waits of some microseconds are seldom found.

The trace draws each wake-up by a followed thread as a flow of the category *wake*. If the flows
would take more than a tenth of the trace, those of the shortest waits are left out.

# COUNTERS

*--counter* _NAME_ takes samples on one of the kernel's or the CPU's events in place of the clock.
sprof says before it starts if the machine has no such counter, or the user may not sample it.

[[ *Counted by*
:[ *Names*
|  the kernel
:  page-faults, minor-faults, major-faults, context-switches, cpu-migrations
|  the CPU
:  cycles, instructions, cache-references, cache-misses, branches, branch-misses
|  the CPU, by model
:  any name that libpfm4 knows, with its modifiers

*The CPU's counters have never been run on hardware.* They take the same path as the kernel's, which
are tested, but sprof was developed in virtual machines that have none.

The number of events between two samples varies, so as to keep near *--rate*, and each sample weighs
that number. *--counter-period* _N_ takes a sample after every _N_ events instead, and loses samples
if they come too fast.

For the kernel's counters *auto* takes *bpf*, which draws each event fairly. For the CPU's it takes
*perf*, except with *--all*. An ordinary user has only *perf*. One who may see only user code gets
the events there, and cannot have context switches or migrations.

Under *perf*, the kernel's period lags behind bursts, which can halve a function's share; a
*--counter-period* mends that. Each thread's last period is never sampled, so short threads and
children are missed, and a note then gives the kernel's own count. A stack ends at 64 KB.

Reports, exports and the page show counts where they would show times. There are no waits.
*sprof diff* and *sprof merge* refuse files of different units, *--by rank* is refused, and so is
such a file by a sprof that knows no counters. A sample covers no span, so the trace has an instant
for each and a running total for each thread, but no flame chart; for speedscope, export *--format
folded*. The Gecko format knows only time, so its title says how many events one sample is.

# COMPARING AND ADDING UP

*sprof diff* prints how each function's own running time has changed, in time and not in shares,
the greatest change first; *--state all* counts waiting too. Functions are matched by name. A change is flagged if it passes 1 % of
the whole, and the noise: three standard deviations of sampling, combined with 10 % for
differences between runs, plus up to 25 % if all functions have drifted together. The whole
gets no allowance for drift.

Without *--state*, waiting and runnable time get a table each if they have changed by more than
noise, and the kind that has changed most comes first. A wait is put down to the nearest function
outside the runtime. Idle waits, and waits for a thread or child to end, are left out of that
table, since they grow and shrink with the run. CSV, *--fail-above* and the JSON keys *whole* and
*functions* count running time alone. JSON has the same two keys under *wait* and *runnable*, and
*leading* names the kind that comes first: *cpu*, *wait* or *runnable*.

*--format* *text*|*json*|*csv*|*html*
	The last is a differential flame graph, with the flagged functions in colour.

*--fail-above* _PCT_
	Exit 1 if a flagged function, or the whole, grew by more than this share of its own time. A
	new function counts only in the whole.

*sprof merge* adds up files of any rates and builds. Processes of the same name and rank become
one, as do their threads of the same name. The result has sums and no times, so no timeline,
load counters or markers. Both commands take the first file's default view.

# CLUSTERS

	mpirun -n 4 sprof -silent -o 'run-%r.spr' ./app++
sprof merge -o all.spr run-\*.spr++
sprof report all.spr --by rank

The rank comes from the first that is set of *OMPI_COMM_WORLD_RANK*, *PMIX_RANK*, *PMI_RANK* and
*SLURM_PROCID*. On one machine, *sprof mpirun* ... finds the ranks too. Within one recording,
only the ranks from the earliest of those variables count. So mpirun is no rank, even though
it has a *SLURM_PROCID* in a batch script.

Ranks mostly spin while they wait for each other, so the table *ranks* sets their time inside
MPI apart, and compares the rest with the mean. The table *imbalance* has each function's least,
mean and greatest time, and the rank with the greatest; time inside MPI goes to the call that
the program made. Outside MPI, both count only the waits of a rank's busiest thread, and no idle ones.

# FILTERS

Filters act when a file is read, so they never cost data. These can also be
given for a recording, and then become the file's default view:

*--ignore-idle*
	Drop waits for input or work: poll, epoll, select, accept, waits for a
	signal, terminal reads, and waits on conditions and semaphores. Locks, sleeps,
	pipes, sockets and disks are kept.

	Any wait is a lock's if a function just above it is named for taking one, as
	LockAcquire and ObjectMonitor::enter are. That needs names, so Java's ReentrantLock
	counts as idle without a perf map. CPython waits for locks and for queues in one
	function. Unless Python's frames show a condition there, only a thread that spends 99 % of its time so is idle.

*--hide-runtime*
	Charge time in libc, the loader and the runtimes of C++, Rust, Go, Fortran,
	Ada and Free Pascal to the nearest caller outside them. The same goes for Python's interpreter,
	if the profile has Python's frames.

*--methods* *all*|*with-source*|_PATTERN_,...
	Show only these functions, and charge the others to their callers. A pattern
	is a name, a glob or a namespace; template arguments may be left out. One
	that starts with *!* excludes: *--methods 'geo,!\*::operator\*'*.

*--modules* _GLOB_,...
	The same for executables and libraries, by name or path.

*--level* *function*|*line*|*statement*
	How finely time is placed. A statement, the default, is a line and a column.
	The summary shows whole lines unless this is given.

*--fold-inlines*
	Charge inlined code to the function that it was inlined into.

*--full-names*
	Show parameters, and keep overloads apart.

These are for reading only:

*--state* *cpu*|*wait*|*all*|*runnable*|*wall*|*idle*
	*cpu* is running time, in user code and in the kernel. *runnable* is time spent
	without a CPU, under the stack at which the thread was put aside. *all* is
	running and waiting time, and *wall* adds runnable time to that. By default a report
	shows the kinds apart, traces, pages, pprof and callgrind have them all, and the rest
	have running time. *idle* is for a recording made with *--all*.

*--kernel*
	Give kernel time a frame of its own inside the function that caused it:
	*[kernel: read]*, *[kernel: page fault]*, or *[kernel]* if the cause is not known.
	Without this, it is that function's own time, and the column *kernel* gives its share
	of the row's time.

	As root, under *bpf* and *perf*, the kernel's own functions lie below that frame. Those of a wait
	lie directly below the program's. Their modules are *[kernel]* and *[kernel]/*_NAME_, and they have
	no lines. A kernel thread has them even without this option. *--hide-runtime* leaves them in
	place. In the page, *Kernel frames* or the key *k* switches them on and off. If a tenth of the
	running time is the kernel's, the summary lists the hottest.

	The file holds their names and no address, so it does not tell where the kernel is loaded. The
	first three samples in the kernel go without them, so that a program which ends at once is not
	kept waiting for /proc/kallsyms.

*--from* _TIME_, *--to* _TIME_
	A part of the recording, counted from its start.

*--thread* _TID_|_NAME_, *--process* _PID_|_NAME_, *--rank* _RANK_
	Only these; a name or a rank may be a glob.

*--focus* _FUNCTION_
	Only stacks that hold this function, which is a pattern as for *--methods*.

# EVENTS

A program that uses libsprof, launched or attached to, sends scopes and events while
sampling is on; load gates do not drop them. In the trace, scopes lie on a track
beside their thread's samples. A report by function ends with these tables, where they
have rows. *--from*, *--to*, *--thread* and *--process* apply to them.

[[ *--table*
:[ *A row for each*
|  scopes
:  span, by name and category: count, total, self, mean, median, p99, max
|  io, locks, tasks
:  task, also by its path, resource or other detail; with bytes, and a lock's symbol if a poll saw it
|  exceptions, signals, thread-starts, instants
:  instant, by name, detail and stack
|  counters
:  counter in each process: min, mean, max, last
|  heap, objects
:  stack, and type of object: bytes, the peak of its live bytes, and what was left
|  leaks
:  object that was never destroyed

A scope's total counts recursion once, and its self leaves out the scopes and tasks
inside it. The median and p99 are within 0.4 %. A span whose end was not seen, as in a
crash, is *unfinished*, and lasts until its thread or the recording ended.

The summary says how many events were lost, and how long threads waited for sprof.

# JSON AND CSV

The JSON report is one object:

*samples*
	*cpu* is the number of samples of running threads, and *truncated* those of
	them that did not reach their root. *wait* is the waiting time in sampling
	periods. *discarded* and *lost* are explained under *WHAT SAMPLES MISS*. *python* is the
	number of running samples that were in Python code, and *python_missing* those of them that lack frames.

*time_ns*
	*elapsed*; *cpu* (which is *user* and *kernel*), *runnable*, *wait* and
	*wait_truncated* under the filters, and with *--all* also *idle*; and, for the
	whole recording, *program_cpu*, *covered_cpu* and *profiler_cpu*.

*command*, *engine*, *period_ns*, *complete*, *notes*
	The recording's facts.

*unit*, *counts*
	The unit is *nanoseconds*, or a counter's name. For a counter, *counts* has the *total*, *user*
	and *kernel* sums, and a row's *self* and *total* are counts. *period_ns* and the sampled times are
	then null, the keys of a diff end in *\_count*, and each row ends with *unit*.

*functions*, *lines*, *files*, *modules*, *threads*, *processes*, *waits*, *programs*
	Arrays of rows; with *tree*, *callers* and *callees* when asked for. A tree is
	a list in reading order, each row with its *depth*. A program has the number of its
	*processes* that have time. A wait has *callers*: those above its *function*, as far as
	the one that names it, joined by " < ".

*calls*, *paths*, *thread_paths*, *untraced*, *scopes*, *io*, *locks*, *tasks*, *exceptions*, *signals*, *thread_starts*, *instants*, *counters*, *heap*, *objects*, *leaks*, *ranks*, *imbalance*
	The tables of calls, events and ranks. Their times are in nanoseconds, in keys that end in *\_ns*.
	A *stack* is the names, innermost first, joined by " < ".

*holders*
	*lock*, *address*, *kind* and *pid*; *wait_ns*, the number of *waiters*, their *waiter_threads*
	and their *stack*. *holder* is the holder's own function, with *holder_file*, *holder_line*,
	*holder_thread*, *holder_tid*, *holder_stack* and *holder_syscall*; where a row has several, they
	are those with the most time. *holder_state* is running, runnable, waiting, none or unknown.
	*holder_estimated_ns* is the time for which the function is an estimate, and *held* is all this in words.

*wakers*
	*wait_ns*, *syscall* and *idle*; and the waiter's *process*, *pid*, *thread*, *tid*, *threads*
	(their number), *function* and *stack*. *waker* is thread, timer, disk, network, another process,
	the kernel, not woken or not seen. For a thread, the waiter's seven keys come again with the prefix
	*waker\_*. *waiter* and *ending* are the two lines of text.

*deadlocks*
	A row for each thread: its *cycle*, *pid*, *tid*, *thread*, *waits_for*, *holds* and *stack*.

*events*
	*lost*; and *waits* and *wait_ns*, of threads whose ring was full.

*tracing*
	In tracing mode: *calls*, the *overhead_ns* taken off, and the calls that are
	*untimed* or *lost*. Each row of *functions* then has *calls* too.

Every row of samples has *self* and *total* in sampling periods, which are running time
unless *--state* says otherwise; *self_percent* and *total_percent*; and
*wait_self*, *kernel_self* and *runnable_self*, each with its *\_total*. User, kernel and runnable
time are null, or empty in CSV, for an older file that does not tell them apart. CSV has the same fields, for the one table asked
for. A cell that would start a formula gets an apostrophe before it.

# COMMANDS TO A RECORDING

*SAMPLING ON*, *SAMPLING OFF*
	Resume and pause.

*SAMPLING THREAD* _TID_
	Switch to this one thread; 0 is the main one.

Any other text is kept as a marker in the trace. There are three ways to send:

- From C or C++, with *sprof_debug_string*(), as *sprof*(3) describes. A region
  between ON and OFF is exact to one sample.
- From a launched program in any language, as a line written to the path in
  *SPROF_CONTROL*: *echo "SAMPLING ON" > "$SPROF_CONTROL"*. This does not wait
  for the command to take effect.
- From outside: *sprof ctl* _PID_ with *on*, *off*, *thread* _TID_, *affinity* _CPUS_,
  *profiler-affinity* _CPUS_, *save* or *status*. _PID_ is the program's or sprof's.
  *save* returns once the results file holds everything so far, with names, and
  prints its path.

Only root, sprof's user, the program's user and the followed processes can send; but no process may
merely because *--all* or *--cgroup* follows it. When sprof is dead,
sending fails at once, and raises no signal.

# KINDS OF TIME

Each moment of a thread's life is one of four kinds. The scheduler counts them, and sprof weighs
each thread's samples so that they add up to those counts. A note says so if the samples and
the kernel disagree on the time in the kernel.

*user*, *kernel*
	Together they are *running* time. Kernel time is charged to the function that made the system
	call or caused the page fault.

*runnable*
	The thread could have run, but was queued for a CPU, held back by a cgroup's quota, or kept
	from it by a hypervisor. When that is a fifth of the time that wanted a CPU, a note says
	whether the cause is a quota, other processes, or the program's own threads.

	The total is exact. Its stacks are an estimate: it goes to the stack that was seen last
	before each gap, shared between waits and running code by how often the thread slept and was
	preempted.

*waiting*
	The thread was blocked, as on a lock, a disk or a socket.

Time that the scheduler has counted and no sample has seen is a row of its own. It is
*[not sampled]* in a thread that sprof knew. It is *[not sampled: short threads]* or
*[not sampled: short children]* in the process whose threads or children came and went unseen.

The *perf* engine's events slow each of a thread's switches by up to some microseconds, and do not sample that
time. As root, sprof shares it out evenly. With events that see only user code it cannot be told
from the rest of the kernel's time, and the calls in which a thread blocks would look longer. So once
a busy program switches more than 5,000 times in a second of CPU time, *auto* goes on with ptrace
alone, and says so.

# ENGINES

*bpf*
	At each tick of a CPU, a BPF program copies the registers of a followed thread, and the part of
	its stack that is in use, up to 2 MB; past 256 KB it does so less often. It costs least, stops nothing, and samples even the shortest
	threads and processes. It alone tells who woke whom. It needs Linux 5.17 with BTF, libbpf, and
	root, or CAP_BPF with CAP_PERFMON; but no compiler and no kernel headers. It works in a PID
	namespace, and nothing of it stays in the kernel when sprof is killed.

	It reads no memory or registers of a process that is not followed. When such a process wakes a
	followed thread, sprof looks at the kernel's own frames to tell why, and keeps none of them.

	A CPU's clock keeps no step with a thread that comes and goes. So the ticks of one that has run
	for more than 16 periods are weighed to fit the scheduler's count. Shorter ones are right only on average.

*perf*
	The kernel's CPU clock copies registers and up to 64 KB of stack. It
	stops nothing. The copy ends at the first page that the thread has
	never touched. Sampling time in the kernel needs root, CAP_PERFMON, or
	kernel.perf_event_paranoid at 1 or less. Debian and Ubuntu set that above 2, and
	their kernels then ignore CAP_PERFMON. The period is drawn within 1.5 % of
	the asked one, so that it cannot keep step with the program.

*ptrace*
	On a varying timer, sprof stops one running thread, copies its registers and
	stack, and lets it go. It is not attached between samples. It needs only the
	right to debug the process.

	A stop from another CPU lands at system calls too often. So sprof samples a thread that
	makes many calls from that thread's own CPU, where its timer interrupts the thread fairly.
	That takes more of the thread's time; see *sprof-performance*(7). It needs
	/proc/_PID_/sched, and a *--profiler-affinity* that includes that CPU. Without those, the samples
	at calls are held to the system time that the kernel counts, and a note says so if that
	changes much.

*auto*
	bpf if it loads, else perf if it is allowed, and otherwise ptrace, which is all that Debian and
	Ubuntu give an ordinary user. BPF takes some 50 ms to load. So a program whose file shows no sign
	of threads or children starts at once under perf, and bpf takes over when it is ready.

	Where perf events may see only user code, sprof stops a thread only
	to learn where its kernel time goes, and so hardly ever stops one that stays in user code.
	A thread whose stacks the kernel's copy cuts short
	is handed to ptrace, and so are, under perf, a process's threads that live for less than a
	period, and an attach that would run out of descriptors.

When sprof cannot keep up with *bpf* or *perf*, it lowers the rate evenly, weighs each sample more, and
says so.

No engine stops or wakes a waiting thread: sprof reads its stack and system call
through /proc. The summary shows the waits of threads that also do work, and
leaves out those that hardly ever run, unless a lock keeps them from it.

*sprof doctor* says which engines work here, what blocks the others and how to
lift it; with a _PID_, also which of its modules lack debug information, and why.

# NAMES

Symbols and DWARF are read from the running image, from a separate file found by
build ID or .gnu_debuglink, from .gnu_debugdata, from dwz files, and from the servers in
*DEBUGINFOD_URLS*. They may be compressed with zlib or zstd. Split DWARF is read from
_MODULE_*.dwp*, or from .dwo files where they were built or beside the module. A stripped Go
program has names, lines and inlined calls in a table of its own. A debug file from another
build is refused.

The names of C++, Rust, D, Ada, Haskell and OCaml are demangled. With debug information, a C++
lambda is _function_*::{lambda at line* _N_*}*, and one of clang's OpenMP constructs has the name
of the function that it is in. A line that several functions share is labelled with the one
that has most of its time.

Functions that the linker has folded into one, as with *--icf*, go by all their names:
*first | second*. Past four names the rest are counted, and *--full-names* lists up to 200. A filter
matches any name that is shown. The lines are those of one of the functions, which may not be
the one that ran; link with *--icf=none* to tell them apart.

Sampling never waits for a server, but the finished file does, and so does a traced program
that loads the module. sprof shows such a download, and Ctrl-C skips it. A signal that ends the
recording from elsewhere gives it two more seconds. sprof gives up on the servers once they have
been silent for 3 seconds, or for 10 within a file, and then uses only their cache. The summary
says that *debug information was not fetched*. Set *DEBUGINFOD_TIMEOUT* to the seconds that a slow
server needs. Downloads need libdebuginfod.

Since glibc 2.41, read, write and other calls enter the kernel through a few functions that
they share. The time in those counts as the caller's own.

A function with no symbol is _module_*+0x*_START_. Other names that are no
functions: *[truncated]*, outermost in a stack that did not reach its root;
*[exec]*, *[exit]* and *[kernel]*, for the kernel's work while a thread has no user stack;
*[idle]*, for a CPU with nothing to run;
*[not sampled]*, as under *KINDS OF TIME*; *[unknown]*, for code in no known mapping; *[jit]*; and *[filtered out]*, for time
that a filter left without any caller.

# PYTHON

sprof shows Python's functions, files and lines in their places among the native frames. That needs
no option and no change to the program. It works for the releases of CPython 3.10 to 3.15, whether
stripped, embedded or free-threaded. Any other version has only its native frames, and a note says so.

A Python function goes by its qualified name, and its module is *[python]*. It lies just inside the
native function that runs it, so it has the interpreter loop's own time. *--hide-runtime* also gives
it the time in the rest of the interpreter, and keeps the frames of extensions. *--modules
'[python]'* leaves only Python's frames. The summary starts with the hottest lines in that view.
*sprof diff* matches Python functions by their name and the name of their file.

A wait for the GIL is a wait for a lock, and *LOCKS* describes how its holder is shown.

The frames are copied at the very moment of each sample. Where that fails, they are left out, the
frame *[Python frames not seen]* stands in for them, and the summary counts such samples. That
happens in these cases:

- Perf events can copy only the native stack. *auto* therefore gives a Python thread to ptrace
  unless BPF is loaded, and under *--engine perf* only the waits have Python frames.
- Under *bpf*, sprof needs a few milliseconds to find the interpreter in a new program.
- The interpreter was linking a frame at that instant.
- Of a stack with more than 1280 Python frames, only the inner ones are kept.

Each Python frame makes a ptrace stop longer. Past 32 frames, sprof stops the thread less often
if the stops would take more than a tenth of its time.

Python 3.10 keeps no qualified names, so sprof works them out from the source file, and gives the
plain name if that is missing. The stacks of *AUTOMATIC EVENTS* and of traced calls have only native
frames. If the interpreter is linked into a program that is stripped, *--hide-runtime* cannot tell
the two apart. Names and paths are cut at 4096 bytes.

# JIT CODE

Code made at run time is crossed by following its instructions to their return, or else by
frame pointers. It is named from */tmp/perf-*_PID_*.map* if the program's user or root owns that
file. The JVM needs the first flag below for whole stacks, because a compiled loop may have no
return.

	node --perf-basic-prof app.js++
python3 -X perf app.py++
java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit App

On attach, *jcmd* _PID_ *Compiler.perfmap* writes the JVM's map. An address
keeps the first name that it was given, even if the JIT later reuses it.

# WHAT SAMPLES MISS

The summary gives the share of the program's CPU time that the samples cover.
What is missing is shown as *[not sampled]*, unless one thread was chosen. It has one of these causes:

- Threads and processes that live for less than a period, except under *bpf*. A perf event starts a
  new period in each, so it misses nearly all of them. ptrace finds them by
  polling and samples those that it reaches in time. A higher *--rate* sees more.
- Processes that are moved into a cgroup, and end before sprof notices them. They count as missing
  only if the group counts its CPU time, as those of version 2 do.
- Threads that were not chosen, under *--threads single*.
- Time in the kernel, under *--engine perf* without the right to sample it.
- Up to a fifth of a second on a CPU that has just come online, under *perf*, and twice that under *bpf*.
- 32-bit children, and set-user-ID ones unless sprof runs as root.
- *Lost* samples, which the kernel dropped because sprof did not empty its buffers
  in time. Lower *--rate*, raise *ulimit -l*, or give sprof a CPU with *--profiler-affinity*.
- *Discarded* samples, which sprof took and could not use: the stack was larger
  than the copy, so the next copy is made larger or by ptrace; the code was replaced at that
  moment; or the thread had gained no CPU time.

A *truncated* stack is right as far as it goes. It ends past a limit, at the end of the kernel's
copy under *--engine perf* or *bpf*, or in code that has no unwind information and whose instructions do not
show its frame. A waiting thread's registers are mostly unknown, so its stack may also end at JIT
code, and at a frame that uses alloca or realigns the stack.

The stack of a fiber, coroutine or goroutine is whole at its own entry, and that of Go's
scheduler at the function that switched to it. Where unwind information leads from one stack to
another, as in OCaml 5, sprof follows it. The kernel copies only one stack, so such samples are
truncated under *--engine perf* or *bpf*; use the default engine. Both copy at most 64 KB of a stack
that is no thread's own.

# WHAT A PROGRAM CAN NOTICE

With any engine, a launched program has *SPROF_CONTROL* in its environment and
sprof as its parent, and its orphans become sprof's children (not with
*--no-children*).

sprof copies a program or library into memory if it is new, or lies on a mount that sprof does not
use itself. The file can then be overwritten, or the mount unmounted, at once. Other files are
mapped, and so are those above 16 MB or beyond 64 MB in all. After its last use, a mapped file keeps
its mount busy for up to a second, and its room on the disk for up to four. If it was traced, or is
a separate debug file, that can last until sprof ends; use *umount -l* then.

Tracing and automatic events add to *LD_PRELOAD*, *ASAN_OPTIONS* and *SPROF_PRELOAD*. A
32-bit child then prints the loader's warning. A patched function that reads its own return
address, or its own code, sees sprof's; so does dlopen if it is reached by a tail call
through a pointer. A fault in a patched function's first five bytes cannot be unwound by the
program, as with *-fnon-call-exceptions*; leave such functions out with *--methods*. A
traced thread uses 128 bytes a path, which mlockall does not lock.

If a program installs a seccomp filter that may forbid one of sprof's system calls, sprof's
library makes no more of them. Threads that already count their calls go on, except in strict
mode. New threads, children and events are lost, and the summary says so. sprof does not see a
filter that is installed without libc's *prctl* or *syscall*; only sample such a program.

A program in its own network namespace reaches sprof through a socket, */tmp/.sprof-*_PID_*-*_N_,
which is left behind if sprof is killed. While sprof is stopped, the program waits for it for a
third of a second, once. Until sprof is continued, new threads then lose their calls, and
programs and libraries that are loaded are never traced. The summary gives the cause of each loss,
unless a program starts in a sandbox that hides both that socket and sprof's folder in /proc.

The rest is ptrace's, and *--engine perf* is the way round it:

- A stop can end a call early, as a signal can. A read of /dev/zero or /dev/urandom,
  or getrandom, is then made again, whole. A large write to a pipe, socket or
  terminal, sendfile, splice, copy_file_range, a receive with MSG_WAITALL, sendmmsg,
  recvmmsg and a wait for several asynchronous results cannot be. Each can be cut
  once for each thread and call stack, and a note names it. getdents can return
  fewer entries, with no note, and io_submit can read less of those two devices.
- Once a thread has been cut in such a call, or seen to wait in one, sprof does not
  stop it while it may be there, and charges the time to that call's stack. Code that
  follows in the same function and calls nothing cannot be told from the call, and is
  not sampled. Elsewhere sprof stops the thread from its own CPU, which costs more, and
  which *--profiler-affinity* must allow. That still cuts about one call in
  10,000. After a second cut at one place, or cuts at 25, sprof leaves the thread alone.
  A note tells of each loss.
- The workers of io_uring are never stopped. Nor is a process that has /dev/zero or
  /dev/urandom open, while it submits to a ring; that time has no stack.
- The program's own use of ptrace, as by a debugger, fails if it falls on a sample.
  sprof keeps out of the way of LeakSanitizer's check, but a thread that is waiting for
  a CPU can still be held then. A note warns of both kinds of program.
- A process that is sampled in the first microsecond of its exit is hidden from its
  parent for a moment, so waitpid with WNOHANG can miss it after a pidfd was ready.
- A set-user-ID program starts without its rights if a sample falls on its exec,
  unless sprof runs as root. sprof leaves a new child alone until its exec, or for 2 ms of CPU time,
  so this takes a later exec. A note says so. *--no-children* avoids it.
- A signal that the program ignores is still queued if it arrives during a sample,
  and can end another thread's epoll_wait with EINTR.
- A stop restarts epoll_wait, sigtimedwait, semtimedop and socket calls with their
  whole timeout. That adds microseconds to a call that has just begun. One that
  the kernel keeps waking inside lasts at most twice as long, and epoll_wait three times.
- If sprof is killed in the microseconds of a stop, a call that the thread had just
  entered can fail with EINTR.

# LIMITS

sprof runs on x86-64 Linux, and profiles 64-bit programs. A stack is cut at 8192
frames or 16 MB. A marker is cut at 1024 bytes, and 1000 a second are kept. Of a
perf map, 1 GB and 4 million entries are read, with lines cut at 4096 bytes.
*sprof*(3) gives the limits of events, and *sprof-spr*(5) and *sprof-spp*(5) those of
the files. While recording, memory grows with the code that has run, and with the different
names of threads and markers in the present file; not with time, nor with the number of processes
that have ended. Reading a file, as the summary and *sprof top* do, takes memory for each process in it.

A program that is overwritten just after it has run can lose its names if it was mapped and not
copied, or ran for only milliseconds. The summary says so; give each build a path of its own.
Code that has no file within reach is read from the process, which gives whole stacks and exported
names, but no lines. That is so for an image in anonymous memory, which is shown as *[image*
_HASH_*]*, and for an ordinary user's view of a library that is deleted and closed. An image inside
an uncompressed archive has lines, and is shown as _ARCHIVE_*@*_OFFSET_.

sprof needs glibc 2.28 or later, 20 free descriptors, and a /proc of its own PID namespace.

Perf events need one descriptor for each online CPU on launch, and one for each thread
and CPU on attach. sprof raises its own soft limit to the hard one, and keeps 40
for itself; so under a limit of 1024 on 128 CPUs, a launch needs 128 + 40, and an
attach to more than (1024 - 40) / 128 = 7 threads goes to ptrace. Modules hold no
descriptors, and threads hold up to three each only while there are spare ones.

The *bpf* engine needs those descriptors too, and one more for each CPU. Its one ring holds about
100 ms of samples, from 8 to 256 MB.

The buffers of perf events hold 60 ms of samples, up to 256 MB in all, and are halved until the
kernel grants them. The smallest takes 512 KB and one page for each CPU: 128 × 516
KB = 64.5 MB, which is just what kernel.perf_event_mlock_kb allows by default,
whatever *ulimit -l* is. If an ordinary user's buffers would hold less than 50 ms, *auto* copies less
of each stack, down to 16 KB, and leaves the threads with larger ones to ptrace.

# TROUBLESHOOTING

*failed to load shared object*, *invalid option -- 's'*
	That is glibc's sprof. Put the folder of this one first in PATH.

*Yama limits ptrace*
	An ordinary user may then debug only descendants. Launch the program with sprof, or let it
	call *sprof_self_attach*().

*ptrace is denied*, *a seccomp filter or security module denies them*
	In a container, add CAP_SYS_PTRACE for ptrace, or CAP_PERFMON for perf events. Where
	kernel.perf_event_paranoid is above 2, perf events need CAP_SYS_ADMIN instead.

*cannot use BPF*
	The message names what is missing. Without *--engine*, sprof goes on with perf events.

*is already tracing it*
	A process has room for one debugger. Detach the other, or use *--engine perf*.

*has no debug information, so no lines*
	Build with *-g*, which costs no speed; the note gives the setting for Rust, Go or Zig. For a
	distribution's program, install the debug package or set *DEBUGINFOD_URLS*. Where debug
	information exists, the note says instead that its file was not found, is from another build,
	or is in a form that libdw cannot read.

*was not sampled*, *the rate was not reached*
	See *WHAT SAMPLES MISS*. Shares within what was sampled still hold.

*the sample buffers are small*
	Raise *ulimit -l*. It matters only if the summary also counts lost samples.

*the recording was cut short or still runs*, *the file is cut off*
	sprof was killed, or the copy is incomplete. The part that is named is sound.

*it has changed since the recording*
	The lines may be off. Check out the recorded version, and name it with *--source-path*.

*no rank for the %r*
	Put sprof after *mpirun* or *srun*, and not before. With another launcher, use *%h-%p*.

*this sprof was built without*
	Install the library's development package, and build in a new folder. Capstone is for patched
	tracing and *--asm*, libmicrohttpd for *--monitor*, ncurses for *top*, libbpf with clang for the *bpf*
	engine, and libpfm4 for the names of counters.

# SIGNALS

Ctrl-C ends an attach. In a launch it reaches the program, and the recording ends
when the program does. SIGINT, SIGQUIT, SIGTERM or SIGHUP sent to sprof end the
recording with complete files, and are passed on to a launched program, as are
SIGUSR1, SIGUSR2 and SIGALRM; so a signal that an outsider sends to the whole
process group reaches the program twice. If sprof is killed the program runs on, and all but
the last second of the results file opens.

# EXIT STATUS

A launch exits with the program's status, or 128 + _N_ for signal _N_; with 125 if
sprof itself fails, 126 if the program cannot be run, and 127 if it is not found.
An attach exits 0, or 125. The other commands exit 0, 1 on failure, or 2 on misuse.

If memory runs out, sprof says so, removes its unfinished files and exits with 125, or with 1
in *top* and the other commands. A recording that had begun keeps its results file, and the program
runs on.

# ENVIRONMENT

*NO_COLOR* turns colour off. *DEBUGINFOD_URLS* names servers of debug information, and
*DEBUGINFOD_TIMEOUT* says for how many seconds they may stay silent. Pages are
opened with *BROWSER*, or else with xdg-open if there is a display.

# EXAMPLES

Ten seconds of a service, and where its threads wait for locks and disks:

	sprof -p 4242 --duration 10 -o service.spr++
sprof report service.spr --by wait --ignore-idle

A build, and the callers of one function in one of its processes:

	sprof -o build.spr make -j8++
sprof report build.spr --process cc1 --callers malloc

What a service does in the kernel, and who holds its threads up, as root:

	sprof --cgroup /system.slice/nginx.service --duration 10 -o web.spr++
sprof report web.spr --kernel --tree bottom-up++
sprof report web.spr --table wakers

A service, watched for days, with the last hour on disk and each minute as pprof:

	sprof -p 4242 -o svc.spr --no-trace --every 60s --keep 60 \\++
--on-save 'sprof export --format pprof -o latest.pb.gz'

A change that must not slow anything by a fifth:

	sprof -silent -o old.spr ./old; sprof -silent -o new.spr ./new++
sprof diff old.spr new.spr --fail-above 20

# SEE ALSO

*sprof*(3), *sprof-spp*(5), *sprof-spr*(5), *sprof-internals*(7),
*sprof-performance*(7). glibc ships an unrelated /usr/bin/sprof.
