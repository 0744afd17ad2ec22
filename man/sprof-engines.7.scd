sprof-engines(7)

# NAME

sprof-engines - how samples are taken, what they miss, and what a program can notice

# KINDS OF TIME

Each moment of a thread's life is of one of four kinds. The scheduler counts them, and sprof weighs each
thread's samples so that they add up to those counts. If the samples and the kernel disagree on the time
in the kernel, a note says so.

*user*, *kernel*
	Together these are *running* time. Kernel time is charged to the function that made the system
	call or caused the page fault.

*runnable*
	The thread could have run, but it was queued for a CPU, held back by a cgroup's quota, or kept
	from its CPU by a hypervisor. When this is a fifth of the time that wanted a CPU, a note says whether
	the cause is a quota, other processes, or the program's own threads.

	The total is exact, but its stacks are an estimate. Runnable time goes to the stack that was seen
	last before each gap. It is shared between waits and running code by how often the thread slept and
	how often it was preempted. If a thread ends while sprof is itself stopped, the kernel's counts go
	with it, and its last runnable and waiting time is left out.

*waiting*
	The thread was blocked, as on a lock, a disk or a socket. No engine stops or wakes a waiting
	thread, because sprof reads its stack and its system call through /proc. Each such look at
	a thread is called a *poll*.

Time that the scheduler has counted and no sample has seen gets a row of its own. In a thread that
sprof knew, that row is *[not sampled]*. If threads or children came and went unseen, their process has
the row *[not sampled: short threads]* or *[not sampled: short children]*.

# ENGINES

*sprof doctor* says which engines work on this machine, what blocks the others, and how to lift that.
Given a _PID_, it also says which of that process's modules lack debug information, and why.

## auto

sprof takes *bpf* if that loads, and otherwise *perf* if that is allowed. Failing both it takes *ptrace*,
which is all that Debian and Ubuntu give an ordinary user.

BPF takes 0.1 to 0.3 seconds to load. So if a program's file shows no sign of threads or
children, the program starts at once under perf, and bpf takes over when it is ready.

On some systems, an ordinary user's perf events can sample only user code. sprof then stops a thread only to learn where its
kernel time goes, so it hardly ever stops one that stays in user code.

sprof hands a thread to ptrace if the kernel's copy cuts its stacks short. Under perf it does the same
for a process whose threads live for less than a period, and for an attach that would run out of descriptors.

When sprof cannot keep up with bpf or perf, it lowers the rate evenly, weighs each sample more, and says so.

## bpf

At each tick of a CPU, a BPF program copies the registers of a followed thread, and the part of its stack
that is in use. It copies up to 2 MB, and does so less often past 256 KB. This engine costs least, stops
nothing, and samples even the shortest threads and processes. It alone tells who woke whom.

It needs Linux 5.17 with BTF, and libbpf. It also needs root, or CAP_BPF with CAP_PERFMON. It needs no
compiler and no kernel headers, and it works in a PID namespace. Nothing of it stays in the kernel when
sprof is killed.

It reads no memory or registers of a process that is not followed. When such a process wakes a followed
thread, sprof looks at the kernel's own frames to tell why, and keeps none of them.

The ticks are the CPU's, so a thread that runs in short bursts gets too many or too few by chance. Once a thread has run for more than 16
periods, its ticks are weighed to fit the scheduler's count. The times of shorter threads are right only on average.

## perf

At each tick of a thread's CPU clock, the kernel copies the registers and up to 64 KB of the stack. The
copy ends at the first page that the thread has never touched. This engine stops nothing. sprof draws
the period within 1.5 % of the one that you ask for, so that it cannot keep step with the program.

To sample time in the kernel, it needs root, CAP_PERFMON, or kernel.perf_event_paranoid at 1 or less.
Debian and Ubuntu set that above 2, and their kernels then ignore CAP_PERFMON.

Perf events slow each of a thread's switches by up to some microseconds, and do not sample that time. As
root, sprof shares it out evenly. With events that see only user code, it cannot be told from the rest of
the kernel's time, and the calls in which a thread blocks would look longer. So once a busy program switches
more than 5,000 times in a second of CPU time, *auto* goes on with ptrace alone, and says so.

## ptrace

On a varying timer, sprof stops one running thread, copies its registers and stack, and lets it go. It
is not attached between samples. This engine needs only the right to debug the process.

A stop that comes from another CPU lands at system calls too often. So sprof samples a thread that makes
many calls from that thread's own CPU, where its timer interrupts the thread fairly. That takes more of
the thread's time, as *sprof-performance*(7) shows. It needs /proc/_PID_/sched, and a *--profiler-affinity*
that includes that CPU. Without those, sprof scales the samples at system calls down to the system time that
the kernel has counted, and a note says so if that changes much.

## The kernel's functions

As root, the bpf and perf engines also record the kernel's own stack. The file holds the names of those
functions and no address, so it does not tell where the kernel is loaded. The first three samples in the
kernel go without them, so that a program which ends at once is not kept waiting for /proc/kallsyms.

# COUNTERS

*--counter* _NAME_ takes samples on one of the kernel's or the CPU's events, in place of the clock. If the
machine has no such counter, or you may not sample it, sprof says so before it starts.

[[ *Counted by*
:< *Names*
|  the kernel
:  page-faults, minor-faults, major-faults, context-switches, cpu-migrations
|  the CPU
:  cycles, instructions, cache-references, cache-misses, branches, branch-misses
|  the CPU, by model
:  any name that libpfm4 knows, with its modifiers

*The CPU's counters have never been run on hardware.* They take the same path as the kernel's counters,
which are tested, but sprof was developed in virtual machines that have none.

sprof varies the number of events between two samples so as to keep near *--rate*, and each sample weighs
that number. *--counter-period* _N_ takes a sample after every _N_ events instead, and loses samples if they
come too fast.

For the kernel's counters *auto* takes bpf, which draws each event fairly. For the CPU's counters it takes
perf, except with *--all*. An ordinary user has only perf. A user who may see only user code gets the events
that happen there, and cannot have context switches or migrations.

Under perf, the kernel's period lags behind bursts, which can halve a function's share. A *--counter-period*
mends that. The last period of each thread is never sampled, so short threads and children are missed, and a
note then gives the kernel's own count. A stack ends at 64 KB.

Reports, exports and the page show counts where they would show times, and have no waits. *sprof diff* and
*sprof merge* refuse files of different units, and *--by rank* is refused too. A sprof that knows no counters
refuses such a file.

A counter's sample covers no span of time. So the trace has an instant for each sample and a running total for
each thread, but no flame chart. For speedscope, export with *--format folded* instead. The Gecko format knows
only time, so its title says how many events one sample stands for.

# WHAT SAMPLES MISS

The summary gives the share of the program's CPU time that the samples cover. What is missing is shown
as *[not sampled]*, unless you chose one thread. It has one of these causes:

- A thread or process lived for less than a period, and the engine was not bpf. A perf event starts a
  new period in each, so it misses nearly all of them. ptrace finds them by polling, and samples those that
  it reaches in time. A higher *--rate* sees more of them.
- A process was moved into a cgroup, and ended before sprof noticed it. It counts as missing only if the
  group counts its CPU time, as groups of version 2 do.
- A thread ran in short bursts between large transfers, and sprof had to compete with it for a CPU. ptrace stops
  such a thread only by preempting it, and the scheduler may not let sprof in before the burst has ended.
- A thread was not chosen under *--threads single*.
- The time was in the kernel, and *--engine perf* had no right to sample there.
- A CPU had just come online. That loses up to a fifth of a second under perf, and twice that under bpf.
- A child was a 32-bit program, or it was set-user-ID and sprof did not run as root.
- Samples were *lost*, because sprof did not empty the kernel's buffers in time. Lower *--rate*, raise
  *ulimit -l*, or give sprof a CPU of its own with *--profiler-affinity*.
- Samples were *discarded*, because sprof could not use them. That happens if the code was replaced at that
  moment or may have been, if the thread had gained no CPU time, or if the stack was larger than the copy. In the last case
  the next copy is larger, or is made by ptrace.

## Truncated stacks

A *truncated* stack did not reach its root, but is right as far as it goes. It ends at a limit, at the end of
the kernel's copy under *--engine perf* or *--engine bpf*, or in code that has no unwind information and whose
instructions do not show its frame. Most of a waiting thread's registers are unknown. Its stack may therefore
also end at JIT code, or at a frame that uses alloca or realigns the stack.

The stack of a fiber, coroutine or goroutine is whole at its own entry. The stack of Go's scheduler is whole at
the function that switched to it.

Where unwind information leads from one stack to another, as in OCaml 5, sprof follows it. The kernel copies only
one stack, so such samples are truncated under *--engine perf* or *--engine bpf*. Use the default engine for them.
Both of those engines copy at most 64 KB of a stack that is no thread's own.

# WHAT A PROGRAM CAN NOTICE

*sprof-tracing*(7) lists what a program can notice of tracing and automatic events.

## Under any engine

A launched program has *SPROF_CONTROL* in its environment, and sprof as its parent. Its orphans become
sprof's children, unless you give *--no-children*.

sprof copies a program or library into memory if the file is new, or lies on a mount that sprof does not
use itself. You can then overwrite the file, or unmount the mount, at once. Other files are mapped, and so
are those above 16 MB or beyond 64 MB in all.

After its last use, a mapped file keeps its mount busy for up to a second, and keeps its room on the disk for
up to four. If the file was traced, or is a separate debug file, that can last until sprof ends. Use
*umount -l* in that case.

## Under ptrace

*--engine perf* is the way round all of these.

- A stop can end a system call early, as a signal can. sprof then makes a read of /dev/zero or /dev/urandom,
  or a getrandom, again as a whole. It cannot do that for a large write to a pipe, socket or terminal, for
  sendfile, splice, copy_file_range, sendmmsg or recvmmsg, for a receive with MSG_WAITALL, or for a wait for
  several asynchronous results. Each of those can be cut once for each thread and call stack, and a note names it.
- Once a thread has been cut in such a call, or seen to wait in one, sprof does not stop it while it may be
  there. It charges that time to the call's stack. Code that follows in the same function and calls nothing
  cannot be told from the call, and is not sampled.
- Elsewhere, sprof stops such a thread from the thread's own CPU. That costs more, and *--profiler-affinity*
  must allow it. It still cuts about one call in 10,000. After a second cut at one place, or after cuts at 25
  places, sprof leaves the thread alone. A note tells of each loss.
- getdents can return fewer entries, and io_submit can read less of /dev/zero or /dev/urandom, with no note.
- The workers of io_uring are never stopped. Nor is a process that submits to a ring while it has /dev/zero or
  /dev/urandom open. That time has no stack.
- If such a ring or device takes the number of a descriptor that was closed just before, sprof may notice it late.
  That takes a tenth of a second, or longer among thousands of descriptors. A stop can cut a read short meanwhile.
- The program's own use of ptrace, as in a debugger, fails if it falls on a sample. sprof keeps out of the way of
  LeakSanitizer's check, but a thread can still be held then if sprof loses its CPU as it asks for a stop. A note warns of both
  kinds of program.
- A process that is sampled in the first microsecond of its exit is hidden from its parent for a moment. So
  waitpid with WNOHANG can miss it after its pidfd was ready.
- Unless sprof runs as root, a set-user-ID program starts without its rights if a sample falls on its exec.
  sprof leaves a new child alone until its exec, or for 2 ms of CPU time, so this can happen only to a later
  exec. A note says so, and *--no-children* avoids it.
- A signal that the program ignores is still queued if it arrives during a sample. It can then end another
  thread's epoll_wait with EINTR.
- A stop restarts epoll_wait, sigtimedwait, semtimedop and socket calls with their whole timeout. That adds
  microseconds to a call that has just begun. A call inside which the kernel keeps waking the thread lasts at most
  twice as long, and epoll_wait at most three times as long.
- If sprof is killed in the microseconds of a stop, a call that the thread had just entered can fail with EINTR.

# LIMITS

sprof runs on x86-64 and arm64 Linux, and profiles 64-bit programs. It needs glibc 2.28 or later, 20 free
descriptors, and a /proc of its own PID namespace. A results file from either CPU can be read, merged and
symbolized on the other. Only *annotate --asm* needs the CPU that the program was built for.

A stack is cut at 8192 frames or 16 MB. A marker is cut at 1024 bytes, and 1000 markers a second are kept.
*sprof*(3) gives the limits of events, and *sprof-spr*(5) and *sprof-spp*(5) give those of the files.

While sprof records, its memory grows with the code that has run, and with the different names of threads and
markers in the present file. It does not grow with time, or with the number of processes that have ended.
Reading a file, as the summary and *sprof top* do, takes memory for each process in it.

## arm64

On arm64, sprof has been tested only under emulation, with pages of 4 KB and 16 KB and with pointer
authentication. It differs in these ways.

- *--mode trace* counts calls only in code that was built with the flags that *sprof cflags* prints.
  Patching other functions is not available, and sprof says so.
- The kernel does not tell where a waiting thread's innermost function will return to, if that function
  calls no other. libc's *syscall* and its wait for a mutex are of that kind. sprof finds the caller from
  the stack and the machine code. If the caller was itself called through a pointer, as *main* and a
  thread's first function are, the stack is marked as truncated. A wait for a lock that keeps no owner
  may then count as idle. If the caller makes that call in several places, the time goes to its first line.
- With *--engine ptrace*, a wait with such a truncated stack does not warn sprof of a large transfer, as in
  *sendfile*. A stop may therefore cut that call once, with a note.
- With *--engine ptrace*, a page fault cannot be told from the user code that caused it.
- With *--engine ptrace*, a stop can end a large *getrandom* early in a program that handles signals. sprof
  then says so, and leaves that call alone. If a signal handler runs on a stack of its own, and a stop falls
  just as it returns, the call that the signal ended may in rare cases be made again and not fail with EINTR.
- *scripts/package --portable* is not available.

## Descriptors

Perf events need one descriptor for each online CPU in a launch, and one for each thread and CPU in an attach.
The bpf engine needs those too, and one more for each CPU. sprof raises its own soft limit to the hard one, and
keeps 40 descriptors for itself. Modules hold no descriptors. Threads hold up to three each, but only while there
are spare ones.

As an example, take a limit of 1024 on a machine with 128 CPUs. A launch needs 128 + 40 descriptors. An attach
to more than (1024 - 40) / 128 = 7 threads goes to ptrace.

## Buffers

The one ring of the bpf engine holds about 100 ms of samples, and takes from 8 to 256 MB.

The buffers of perf events hold 60 ms of samples, and take up to 256 MB in all. sprof halves them until the kernel
grants them. The smallest size is 512 KB and one page for each CPU. On 128 CPUs that makes 64.5 MB, which is just
what kernel.perf_event_mlock_kb allows by default, whatever *ulimit -l* is.

If an ordinary user's buffers would hold less than 50 ms, *auto* copies less of each stack, down to 16 KB. It leaves
the threads with larger stacks to ptrace.

# SEE ALSO

*sprof*(1), *sprof-tracing*(7), *sprof-performance*(7), *sprof-internals*(7)
