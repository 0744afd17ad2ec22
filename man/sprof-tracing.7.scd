sprof-tracing(7)

# NAME

sprof-tracing - exact counts of calls, allocations, I/O and other events

# SYNOPSIS

*sprof --mode trace* [*--methods* _PATTERN_,...] _PROGRAM_++
*sprof --events* _KIND_,... _PROGRAM_++
*sprof report* _FILE_*.spr --table* _NAME_++
*sprof cflags* [*--no-inline*]

# DESCRIPTION

Samples tell where time goes, but not how often something happens. For that, sprof can load a library
of its own into a program that it launches. The library counts calls, and records events such as
allocations. The sampler goes on meanwhile, and still finds the hot lines. An attach can only sample.

sprof cannot load its library into a program that is static, set-user-ID, written in Go, built on musl,
or run with a cleared environment. It can only sample such a program, and says so in the summary. For a
child process it says so only if the child ran long enough to be sampled.

# TRACING CALLS

*--mode trace* counts and times every call of the chosen functions, by thread and by call path. The
counts are exact through recursion, tail calls, exceptions, longjmp, coroutines, threads, signal
handlers, dlopen, fork, exec and a crash.

The program needs no rebuild, because sprof patches each function's entry in memory. sprof then sees
the calls that the compiler left. It does not see those that were inlined or turned into a loop. A
function that cannot be patched safely is left alone, and is listed with the reason. On arm64, sprof cannot
patch at all.

To see inlined calls too, build with the flags that *sprof cflags* prints. The program then calls sprof
itself, and needs no library to link. *sprof cflags --no-inline* adds the flags that keep every call in the
sampled stacks too.

*--methods* *with-source*|*all*|_PATTERN_,...
	Choose the functions to trace, with the patterns that *sprof-report*(1) describes. The default is
	those that have debug information. *--modules* narrows the choice. In libc and the other
	runtimes, a function is traced only if you name it exactly.

*--trivial*
	Also trace functions of at most 20 instructions that have no loop and no call. A function that
	you name exactly is always traced.

*--min-time* _TIME_
	Put each call that lasts at least this long into the trace, on a track beside its thread. The
	default is 100us.

## Reading the counts

A report by function starts with the table *calls*, and *--tree top-down* adds the table *paths*. Both
have the number of calls, and their total, self, mean, least and greatest time. A function's total
counts recursion once, and includes its waits. *--table thread-paths* keeps the threads apart, and
*--table untraced* lists the functions that were left out. These tables are sums for the whole recording, so they
refuse *--from*, *--to* and *--scope*.

sprof measures the cost of its hooks as the program starts, and takes that off the times. The report
says how much it took off. What is left is good to about ten nanoseconds a call. The timeline and the
samples keep real time, and show the cost as *[sprof hooks]*.

A tail call counts as made by the function that jumped. A switch between coroutines ends the time of
the calls that it leaves. After an exception, the calls that it left can keep their time for a while.
If the C++ runtime is linked into the program, they keep it until the next traced call or return. If
clang inlined them into the catcher, they keep it until the function that catches it returns.

## Calls that are counted but not timed

To time a call, sprof replaces its return address, and that would break a runtime that walks its own
stack. So sprof only counts these calls:

- Calls in a module that has a table of its return addresses, as OCaml's modules have.
- Calls from generated code, as in the JVM or node.
- Calls of a function with no unwind information, in a module that otherwise has it.

*--table untraced* lists these functions too. Their time and their callees go to the nearest timed caller.

## Limits

Calls that are more than 4096 deep are counted under *[truncated]*, and so are those past a million paths
in one thread. sprof does not count calls in the child of *\_Fork* or of a raw clone, or in a library
that is opened with *dlmopen*. Nor does it count a library function that was built with hooks, if a
program that was built with *-no-pie* takes its address.

Counts first reach the file after a second, and then each time that the process's age has grown by
half. So if sprof is killed, it loses more of the counts than of the samples.

# AUTOMATIC EVENTS

*--events* _KIND_,... records these events, with or without *--mode trace*. *--events all* records every
kind. Each kind has a table, and its place in the trace. *waits* and *locks* are the same word to both
*--events* and *--table*.

[[ *heap*
:< Allocations, with their peak and what was never freed; see *THE HEAP*
|  *io*
:  Reads and writes as they reach the kernel, from stdio too; fflush, fsync and their like
|  *waits*
:  Waits for a lock, condition, semaphore or barrier, by address
|  *exceptions*
:  C++ throws, by type
|  *signals*
:  Signals that reach a handler
|  *threads*
:  Thread starts, with their parent

*--min-size* _BYTES_
	Record every allocation of at least this size, and a sample of the smaller ones. The default is 4096.

*--min-wait* _TIME_
	Record only the waits that last at least this long. The default is 0.

*--no-stacks*
	Allocations, I/O, waits and throws each have a call stack, which costs some microseconds. This
	option leaves it out.

sprof sees what goes through libc's functions, and through a C++ runtime that is a shared library. It
does not see an allocator or a runtime that is linked into the program, a raw system call, or a lock
that is built straight on futexes, as Rust's are. A wait with a clock of its own, such as
pthread_cond_clockwait, is not seen if the program finds that function with dlsym.

# THE HEAP

*--events heap* counts every call of *malloc*(3) and its relatives, and the summary gives the exact
number and size of them all. Each allocation of at least *--min-size* bytes (4096) is recorded with its
call stack, and appears in the timeline. Of the smaller ones, sprof takes stacks for a random sample,
and scales their sums up. A number that was scaled up is marked with *~* in the heap's tables, and its
row has *estimated* set in JSON and CSV.

The estimates are unbiased. A site's calls and bytes are usually right within 3 % if sprof can tell it
from other sites by its caller, the depth of its stack and its size. Sites that look alike in those
ways share a sample, and each needs some tens of thousands of calls to be right within 5 %. In a
program with thousands of sites, one that allocates only a few small blocks may be missed or
overstated. So may a leak of a few among many blocks that are freed. One sampled block can stand
for 256 KiB, so a small peak may be overstated by that much or more. *--min-size 0* records every
allocation exactly, at several microseconds each.

sprof does not see memory that a program takes from *mmap*(2) or from a pool of its own, nor an
*operator new* that does not call *malloc*(3). For Python, set *PYTHONMALLOC=malloc*; the stacks are
those of the interpreter's native code.

*--table heap* has a row for each call stack that allocated. It shows as many frames as tell its rows
apart. The columns are these:

[[ *calls*, *bytes*
:< How often it allocated, and how much in all
|  *peak*
:  The most that this stack ever held at one time
|  *at peak*
:  What it held when its process's heap was at its largest. These add up to that peak.
|  *blocks left*, *left*
:  What had not been freed when the recording ended, or at *--to*

*--table leaks* lists the same blocks that were left, with a row for each stack, and the time, thread
and address of the first of them. It also has a row for each object that a program announced through
libsprof and never destroyed. Memory that is left need not be lost: the program may still have been
using it.

*--heap* *bytes*|*calls*|*peak*|*left*
	Show allocations in place of time. This works in tables, trees, *--callers*, *annotate*, the page, the
	exports and *diff*. *peak* is what was held at the peak of each process's heap. A block counts for the
	thread, the stack and the moment of its allocation. With *--from*, earlier blocks are left out, even of the peak.

# TABLES OF EVENTS

These tables hold the automatic events, and also the scopes and events that a program sends through
*sprof*(3). Such a program sends them while sampling is on, whether it was launched or attached to. Load
gates do not drop them. In the trace, scopes lie on a track beside their thread's samples.

A report by function ends with the tables that have rows, and *--table* _NAME_ prints one of them.
*--from*, *--to*, *--thread* and *--process* apply to them. *--focus* keeps the events whose stack holds the
function, but cannot act on scopes, counters or *slowest*, which have no stacks.

[[ *--table*
:< *A row for each*
|  scopes
:  span, by name and category: count, total, self, mean, median, p99, max
|  io, locks, tasks
:  task, also by its path, resource or other detail; with bytes, and a lock's name if a sample saw a wait for it
|  exceptions, signals, thread-starts, instants
:  instant, by name, detail and stack
|  counters
:  counter in each process: min, mean, max, last
|  heap
:  stack that allocated, as above
|  objects
:  type of object: bytes, the peak of its live bytes, and what was left
|  leaks
:  stack that left blocks, and object that was never destroyed

A scope's total counts recursion once, and its self time leaves out the scopes and tasks inside it. The
median and p99 are right within 0.4 %. A span is *unfinished* if its end was not seen, as in a crash.
It then lasts until its thread or the recording ended.

The summary says how many events were lost, and for how long threads waited for sprof.

# THE LONGEST SCOPES

*--table slowest* lists the longest scopes, frames and traced calls one by one, up to 1000 of them. A row
has the span's start, and the function in which its thread spent the most time meanwhile. To read all
about one span, give its start to *--from*, and its start plus its length to *--to*. A traced call is listed only if it lasted
for *--min-time*.

*--scope* _NAME_ limits any report, export or page to the time inside the spans of that name. Both need the
samples' times, so a merged file has neither.

The *--methods* of a recording also becomes its default view, which hides the callees of the traced functions.
Read the file with *--methods all* to see them.

In the trace, a frame is a mark at its end, and also a slice that starts at the mark before it.

# WHAT A PROGRAM CAN NOTICE

Tracing and automatic events add to *LD_PRELOAD*, *ASAN_OPTIONS* and *SPROF_PRELOAD*. A 32-bit child then
prints the loader's warning.

The hooks take a few hundred bytes of the program's stack. They do their heavier work, such as sending
an event, on a stack of their own, where samples have no callers. A traced thread uses 128 bytes of
memory for each call path, which mlockall does not lock.

A patched function that reads its own return address or its own code sees sprof's. So does dlopen, if
it is reached by a tail call through a pointer. The program cannot unwind from a fault in the first five
bytes of a patched function, as it might with *-fnon-call-exceptions*. Leave such functions out with
*--methods*.

A program may install a seccomp filter that could forbid one of sprof's system calls. sprof's library
then makes no more of them. Threads that already count their calls go on, except in strict mode. New
threads, children and events are lost, and the summary says so. sprof does not see a filter that is
installed without libc's *prctl* or *syscall*, so only sample such a program.

A program in its own network namespace reaches sprof through a socket, */tmp/.sprof-*_PID_*-*_N_. That
socket is left behind if sprof is killed.

If sprof is stopped, the program waits for it once, for a third of a second. Until sprof is continued,
new threads then lose their calls, and any program or library that is loaded is never traced. The
summary gives the cause of each loss. It cannot do so for a program that starts in a sandbox which hides
both that socket and sprof's folder in /proc.

# SEE ALSO

*sprof*(1), *sprof-report*(1), *sprof-json*(5), *sprof*(3), *sprof-performance*(7)
