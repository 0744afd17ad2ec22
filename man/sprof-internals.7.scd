sprof-internals(7)

# NAME

sprof-internals - how sprof is put together

# DATA FLOW

```
target -> samplers -> engine -> stacks -> spr -> profile -> report
                        ^          |       ^                export
                      record    symbols ---+                viewer
                        ^                                   live
                    collector <- rings <- runtime, preload
```

The main thread runs the event loop and the engine, and unwinds; workers help it with a long run of
samples. It never waits for debug
information or a server. The symbolizer's thread names each distinct address once, and the writer's
thread packs and writes records. Further threads make trace plans and complete finished files. A
helper process downloads debug files.

Everything to the right of spr works from the file alone. The summary and the trace read it back,
and the live views follow it as it grows. Events are too many to load, so each pass over them reads
the file again.

# THE PATH OF ONE SAMPLE

. A *sampler* gets a raw sample from the kernel: a thread, a time, registers and stack bytes. The
  BPF and perf samplers have timers of their own. The ptrace and polling samplers are asked, when the engine's
  poll of a thread finds it running or blocked.
. The *engine* drops the sample unless its thread is chosen, and the policy had given that thread to
  this sampler at that time.
. The stack is unwound in *stacks*, and checked against the process's mappings. If the copy was too
  short, the sample is discarded and counted. The next copy is then larger, or the policy hands the
  thread to another sampler.
. The engine gives the sample a first weight. A tick of a timer weighs one period. A stop claims
  time from its thread's *ledger*, or else is a *draw*, weighed by the odds of finding the thread.
. Each address becomes a typed frame. The *builder* writes the frames and stacks that are new to
  this file, and the symbolizer is asked for their names.
. The sample is held in its thread's *batch*. Four times a second that is settled against the
  scheduler's counts, which corrects the weights and adds runnable and unsampled time.
. The *journal* writes the sample, with its thread and process if those are new.
. A reader loads it as a value of one kind. A *view* applies the filters, and each report, export
  and page adds up the view's values.

# FOLDERS

A folder includes only those above it. The recording side and the reading side include nothing of
each other, so the reading side knows no CPU. *scripts/layers* checks both, and that no folder but
arch names a CPU or holds an instruction.

```
shared by both sides
  base         errors, cleanup, containers, text
  spr          the results file's writer, builder and reader
  chrome       writes trace JSON, on libc alone
  filter       matches the names of functions and tasks
  project      the table of options; flags and project files
the machine
  arch         all that knows a CPU
  wire         messages and rings; a release's never change
  elf          reads ELF files
inside the program
  runtime      libsprof; see include/sprof
  preload      hooks for calls; stand-ins for libc's functions
recording
  unwind       registers and stack bytes to addresses
  symbols      an address to function, inline chain and line
  target       launch, /proc, tasks, mappings and their files
  tracing      which functions to trace, and whether safely
  interpreters finds them in a process, and copies their frames
  python       all that knows CPython
  samplers     BPF, perf events, ptrace and polling
  stacks       raw samples to the file's frames and stacks
  engine       policy, polls and weights
  collector    reads the rings of instrumented processes
  record       the event loop: gates, commands, output files
reading
  profile      the loaded file, its filtered view, sums, merge
  report       text for people
  export       other tools' formats
  viewer       the page, in typed JavaScript
  live         top and the monitor
above both
  disassembly  machine code for annotate
  symbolize    copies a file, with its native frames named anew
  cli          a file for each command; alone prints or exits
```

Those are in src. In tests are unit (CMocka), cli (pytest, on the real binary), matrix (for other
systems), targets, readers (browsers and other tools), fuzz, bench and soak.

# DECISIONS

*Weights.* A poll of a thread stands for the time since the last poll, but may claim no more than
the scheduler has counted. A batch's samples are then scaled to the thread's CPU time, within a
limit, and the rest is shown as not sampled. The kernel's split into user and system time comes from
its own tick, and is noisier than fair samples are. So it corrects only the samples that lean to
system calls, and merely checks the others. The engine gets
the clock and /proc from a host, so tests/unit/test_weights.c can play made-up schedules to it.

*Visits.* A stop from another CPU raises a flag microseconds before its interrupt arrives, and any
system call that returns meanwhile takes the sample. No weighting mends that: code that closely
follows a call is never seen. So once an eighth of a thread's stops land at calls, sprof sleeps on
that thread's CPU. On waking it compares its own *se.exec_start* with the thread's, which are
equal only if it has just displaced that thread. It drops a visit for which it had to queue. Where
more than one in twenty is dropped, the rest lean to system calls, and are held to the system time. With
such threads on several CPUs, it takes those in turn, and makes at most four visits in a period.

*Waits* are found by polling under every engine, within a budget that favours threads that have
lately run. Perf's switch records would cost the program at every switch, and the stack would still
have to be read during the wait.

*BPF.* samplers/sampler.bpf.c runs at a tick of each CPU. A bit for each PID says who is followed, and
a hook on fork writes the child's. It copies from the stack pointer to the top of the thread's own
stack, at once if that is short and present, and otherwise page by page. Threads, names and mappings
come from perf's sideband records, on events that take no samples; samplers/timer.h shares those with
the perf sampler. They are each thread's own, so sprof gets no record of a process that it does not
follow. While no CPU changes its thread, sprof skips its polls, and sleeps until the program says that
one has.

The kernel lends its helpers only to a program with a GPL-compatible licence, so that one file
declares "Dual MIT/GPL".

*Wakers.* A poll that may find a wait first leaves the thread's count of time slices for the BPF
program, which sends only the wake-up that matches it. So wake-ups are chosen by the length of their
waits, the waiter's stack is the poll's, and nothing runs at a switch. An interrupt is told from the
current thread's own work by the names of the kernel's frames, which the kernel itself is asked for.

*Falling behind.* Once a ring is half full, only one sample in 2, 4 and so on is taken, and
weighs that much more. The BPF program does that itself; the perf sampler skips records.

*Locks.* At each poll of a thread in a futex wait, sprof reads the lock's owner and that thread's
state. It trusts an owner only if libc made the call, and the operation and the bytes fit one of its
layouts. record/lock_log.c joins these sightings with both threads' samples a second later, so the
times agree with those of the waits, and a reader needs only sums.

*Stops.* A thread that stays seized is woken by signals that it ignores, so sprof seizes it for each
sample. It stops only running threads, and turns the EINTR of a call that one had just entered into
a restart. It never reads a stop's status, so a signal that was about to be delivered survives
sprof's death.

On arm64 the kernel has forgotten the call by the time of the stop, and the result has replaced its
first argument. arch/aarch64_stop.c finds the call in the code, and labels the stop as seccomp's for a
moment, so that ptrace tells that argument. It then winds the call back itself, unless a handler is
about to run or has just returned.

*Calls that a stop would harm* are remembered as sites: the registers, and the stack slots that hold
the return addresses. If a slot has changed, the thread is not in that call. If none has, the sample
is presumed, with no stop. A seized thread cannot be let go without a stop, so the look comes first;
and so that the thread cannot enter the call meanwhile, sprof does both on the thread's own CPU.
Presumed samples are raised or lowered to fit the system time that the kernel has counted. If sprof saw the
thread outside the call and came too late to stop it, the next one's excess goes to the user code that other stops saw.

*State for each task.* A part that needs some for a thread, process or module attaches it there,
under a key of its own. So target/tasks.h knows no other folder, and all of it is freed together.

*Modules.* A module is one version of a file: its inode, size and time of change, and a fingerprint
of its layout and build ID. A mapping of that file would pin its mount and follow later writes, so
sprof copies small files where either is likely. The kernel's record of a mapping is read late, so a
file that has changed since is believed only if the process still maps it. For code with no file,
sprof looks among the neighbouring mappings for an image whose text belongs there, and does so for
only the first 32 such mappings of a program. A library that comes where another was unloaded is checked
while its thread is stopped, since by the time of a later check it may have gone and come back.

*Unwinding.* A rule from CFI is made once for each row of .eh_frame or .debug_frame. Without CFI,
sprof follows the machine code, onward to a return and from the function's start, and last tries the
frame pointer. JIT code is read from the process, and followed onward only. A return address may be
in a register, but a scratch register is trusted only in the innermost or an interrupted frame. An
address that was inferred, or taken from a register, must follow a call. libunwind steps over frames
whose CFI has expressions, and is the oracle in a differential test. procfs gives no rbp, so a
waiting frame that needs it is sized from its code.

*Link registers.* On arm64 a leaf keeps its return address in a register that procfs does not give.
For a waiting leaf, unwind/link_search.c tries each word above it as its caller's own return address.
The call before that address names a function, which must call the leaf, from a frame that keeps its
return address in just that word. Unless exactly one word fits, the stack is truncated. A frame pointer
there does not give the caller's stack pointer, so the next frame counts from its frame pointer too.
Near a prologue or an epilogue, CFI is overruled if both readings of the code agree against it.

*Roots.* A stack is whole where CFI says so, at a program's entry, at the call that launches a thread,
or at the return address that was planted for a fiber: 0, a function's start, or a stub that exits.
Wrong CFI could lead to such an address too, so the machine code is asked whenever CFI gives one that
follows no call. If the two disagree, the walk is repeated with the code's rule.

*Outer frames* are reused. Each thread keeps those of its last whole stack, with every word that the
steps between them depend on: the return addresses, and the frame pointers that a step counts from.
A walk ends at the first of these frames from which the new copy holds the same words, so it gives
what a full walk would. Signal frames, expressions, JIT code and frames that count from another
register are walked each time, with all that is inside them. So is the whole stack of a traced
process. tests/unit/test_reuse.c compares both kinds of walk.

*Workers* start with the BPF sampler's first run of 256 samples or more from several threads. At most
eight threads share a run, the main one included, and no more than sprof has CPUs. Each takes all the
samples of a thread, walks them, and looks up their frames. Workers only read the tables. A walk that
needs a new rule, an expression or JIT code is left to the main thread, which also numbers the stacks
and writes every record.

*Stacks in several pieces.* Once a walk has left a thread's copy for another stack, that thread is
also walked while it is stopped, and each page that the walk asks for is added to the copy. No other
thread is unwound during its stop.

*Stacks past the kernel's copy* are not completed from live memory. That memory is newer than the
sample, and could give a caller that it never had.

*Interpreted frames* are copied while the thread stands still: in the BPF program, in a ptrace stop,
or during a wait. python/copy_frames.h does that, and is compiled both for sprof and for BPF. Each of
the interpreter's loops keeps something on the native stack, its *anchor*. stacks/interpreted.c puts
a loop's frames inside the native frame that holds its anchor, and drops a copy that does not fit
the walk.

*Interpreted code* may be freed before its sample is read, so its name, file and line table are copied
too, when it is first seen. Its key is a hash of those contents, since CPython gives new code the
addresses of the old. If sprof has forgotten a key, it has the BPF program send that code again.

*JIT code* may be listed long after it has run, and its addresses are used again. So the recorder keeps
one frame for an address, and writes a *site change* for each time at which other code came there. The
reader moves each sample to a clone of its stack that has the sites of the sample's time.

*Names afterwards.* *sprof symbolize* runs the recorder's own resolver over the addresses in a file, so
both give the same names.

*Rings.* Each thread has one, which sprof makes and seals. Times in it are the CPU's ticks where the
kernel trusts those, at under half the cost of its clock. A program cannot know that it has been
attached to, so sprof sets an attach flag, which is one word that libsprof points to. Inside
libsprof each thread has a thread writer, with one ring writer for sprof and one for the program's
own trace.

*Patching.* sprof reads the symbols and moves the instructions, so that neither libdw nor Capstone
enters the program. The library writes the patches before any of a module's code has run.
src/arch/hooks.h says how returns are seen without breaking any unwinder.

*Harmless hooks.* Whatever needs much stack or a system call goes through preload/aside.h, which
blocks signals and changes stacks. It refuses once a seccomp filter has cut the *uplink*; a new
system call in the library must be added to the list in preload/seccomp.c. Losses then reach sprof
through the *board*, one shared page that needs no call.

*The heap.* Each thread counts its allocations in its ring's header, so the totals survive any end of
the program. preload/heap_sampler.h chooses the small ones that get a stack, and a bitmap of addresses
says which frees to send. *--heap* replaces a loaded profile's samples with its allocations, so all that
takes a view sees them as it would a counter.

*Units and kernel frames.* A loaded profile has one unit, time or a counter, which writes every value.
Samples share their system call and kernel stack through one id, so each takes 32 bytes.

*The page* draws every view from one state, which viewer/state.js keeps in the URL. It is given the
tree with no switch applied, and shape.js applies the switches and the user's steps. sprof holds only
the sums of samples and a log of their times, and packs each into about six bytes. Each event comes
with the rows that it counts in, so the page knows how a row is summed but not what tells rows apart.
Those sums exist in both C and JavaScript; tests/readers/viewer_numbers.mjs holds them together.

*Series of files.* The engine, the modules and their debug information last from one file to the
next. Every id belongs to one file, and is forgotten when the next begins.

*The monitor* sends its page's parts as server-sent events, with a thread for each reader. A page
that polled would miss the end, since sprof exits at once. sprof waits only for streams that are open.

*--start main* sets no breakpoint. It drops the main thread's samples for as long as their root is
in the loader.

# ADDING TO IT

*A sampler* fills in the operations of samplers/sampler.h that it needs, in a file of its own.
samplers/lineup.c opens it, and says when it is preferred. If threads are to move between it and
another sampler for a new reason, that reason goes in engine/policy.c.

*A kind of value* is a row in the table of profile/value.c, a sample state in *sprof-spr*(5), and a
colour in viewer/style.css. What is shown is a *measure*: one kind, or a sum such as running time. To
be selected, a measure needs a word of *--state*, which view_init maps to it. JSON, pprof and the
page each list the measures that they give.

*An interpreter* fills in *struct language* of interpreters/language.h, in a folder of its own, and is
listed in record/sampling.c. samplers/bpf_copier.h calls its copying code by the id in the guide.
spr/frame.h names its module, and filter/filter.c tells its native functions. A new version of CPython
is a row in python/layouts.c, which the tests compare with its headers.

*A command* is a file in src/cli, and a row in cli/main.c. A new one sets *yields*, so that a program of
that name on PATH is still launched.

*An export* is a function in src/export that takes a view. It gets a word in the option table, and an
entry in cli/export.c. Its test opens the result in the tool that it is for.

*An option* is a row of project/option_table.c, and *--help* lists it under the nearest heading above
it. What other profilers call it goes in project/suggestions.c.

*A CPU* gives its constants in a header like arch/aarch64.h, implements arch.h, patch.h, hooks.h,
ticks.h and bpf.h, and is listed in arch/meson.build. It need not patch functions. Its tests need a
counterpart of tests/unit/aarch64_frames.S, and of test_aarch64_walk.c, which walks through that.

# WORKING ON IT

*scripts/test* runs the tests, and further arguments go to pytest. With *--quick* it runs the main
ones, and with *--sanitize* it runs them under ASan and UBSan. A test whose tool or right is missing
is skipped, and says why. With micromamba on PATH, it fetches each version of Python, and Perfetto's trace
processor. Tests assert shares against what a target measured of itself. Speed is
measured only by *scripts/bench*.

*scripts/soak* runs real programs that check themselves, as an ordinary user: alone, under each
engine (for bpf, sprof alone is root), with every function traced, and with all events. It fails if output or status differs, and
prints peak memory and the share of whole stacks.

*scripts/cross* builds sprof for arm64, against Debian's packages unpacked in build-arm64, and runs the
unit tests under qemu-user.

*.ci/run* runs the tests both ways, *scripts/cross*, *scripts/fuzz*, *scripts/lint*, and one build with
the newest gcc.

*scripts/matrix* [*--quick*] [_ROW_...] builds and tests sprof on other systems, in folders and
guests under build-matrix. It needs root and an idle machine, and takes about an hour.

[[ *Row*
:< *What it tries*
|  arm64
:  A cross build, on Debian's own arm64 kernels under QEMU: one CPU with pointer authentication,
   a faster one for tests that need it, two CPUs for the races, and pages of 16 KB
|  debian-12, debian-13, debian-sid
:  Every test with gcc, and the quick ones with clang. Debian 12 also tries an ordinary user, a
   user with no compiler and no root, and a system with libc++.
|  glibc-2.28, glibc-2.34
:  That glibc, with its kernel headers and old libraries from conda-forge
|  newest
:  The newest gcc on conda-forge
|  portable
:  The portable archive, in a chroot that has only glibc 2.28
|  vm
:  Debian's own kernels under QEMU: Yama, perf_event_paranoid, overlayfs, CPUs that come and go,
   BPF, real cgroups, the whole machine,
   and each troubleshooting message

# SEE ALSO

*sprof-spr*(5), *sprof-performance*(7)
