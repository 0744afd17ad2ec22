sprof-internals(7)

# NAME

sprof-internals - how sprof is put together

# DATA FLOW

```
target -> engine -> unwind -> spr -> profile -> report, export, viewer
            ^                  ^
          record            symbols
            ^
          guest <- rings <- runtime, preload (in the program)
```

A recording has three threads. The main one runs the event loop and the engine, and
unwinds. The symbolizer names each distinct address once, with libdw handles of its
own. The writer packs records and writes them. The main thread waits for neither.

Everything to the right of spr works from the file alone. The summary and the trace
are made by reading the finished file back. Events are too many to load, so each pass
over them reads the file again. The live views follow the file as it grows.

# FOLDERS

[[ src/cli
:[ One file for each command; the only code that prints or exits
|  src/project
:  The table of options, which drives flags, --help and project files
|  src/record
:  The event loop: when to sample, load gates, commands, the output files
|  src/engine
:  Perf events, ptrace and waits: registers and stack bytes become samples
|  src/target
:  Launch, procfs, processes and threads, mappings, opening their files
|  src/unwind
:  Registers and stack bytes in, addresses and an end reason out
|  src/symbols
:  An address in; function, inline chain, file, line and column out
|  src/spr
:  The results file's writer and reader
|  src/profile
:  The loaded file, its filtered view, and sums over it
|  src/report, src/export
:  Text for people; other tools' formats
|  src/viewer, src/live
:  The HTML page, in typed JavaScript that the build embeds; top and the monitor
|  src/wire
:  Messages and rings between a program and sprof; a release's never change
|  src/runtime
:  libsprof, which needs only libc; include/sprof is its interface
|  src/preload
:  What sprof preloads: the hooks for calls, and stand-ins for libc's functions
|  src/guest, src/tracing
:  sprof's side of those two; which functions to trace, and whether that is safe
|  src/arch
:  All that knows a CPU, behind arch.h
|  src/base
:  Errors, cleanup, containers, text
|  tests
:  unit (CMocka), cli (pytest, on the real binary), targets, readers (browser), fuzz, bench

# DECISIONS

*Unwinding.* Each address gets a rule once: from .eh_frame, then .debug_frame, then
from following the function's machine code, and last from the frame pointer. A rule
that CFI does not vouch for must lead to an address that follows a call. libunwind
steps over frames whose CFI has expressions, and is the oracle in a differential
test. procfs gives no rbp, so a waiting frame that needs it is sized from its code.

*Stops.* A thread that stays seized is woken by signals that it ignores, so sprof
seizes for each sample. It stops only running threads, and turns the EINTR of a call
that one had just entered into a restart. It never reads a stop's status, so a signal
that was about to be delivered survives sprof's death.

*Weights.* A look at a thread stands for the time since the last look, but may claim
no more than the scheduler has counted. What is never claimed is shown as not sampled.

*Waits* are found by polling under both engines, within a budget that favours threads
that have lately run. Perf's switch records would cost the program at every switch,
and the stack would still have to be read during the wait.

*Stacks past the kernel's copy* are not completed from live memory. That memory is
newer than the sample, and could give a caller that it never had.

*Rings.* Each thread has one, which sprof makes and seals. Times in it are the CPU's
ticks where the kernel trusts those, at under half the cost of its clock. A program
that is attached to cannot know, so sprof writes one word that libsprof points to.

*Patching.* sprof reads the symbols and moves the instructions, so that neither libdw nor
Capstone enters the program. The library writes the patches before any of a module's code
has run. src/arch/hooks.h says how returns are seen without breaking any unwinder.

*Series of files.* The engine, the modules and their debug information last for the whole
recording. Every id belongs to one file, and is forgotten when the next begins.

*--start main* sets no breakpoint. It drops the main thread's samples for as long as
their root is in the loader.

# WORKING ON IT

*scripts/test* runs the tests, and *scripts/test --sanitize* the same under ASan and
UBSan; further arguments go to pytest. *scripts/lint*, *scripts/fuzz*, *scripts/bench* and
*scripts/package* do what they say, and *.ci/run* runs the checks. Tests assert shares against
what a target measured of itself. Speed is measured only in the benchmark.

# SEE ALSO

*sprof-spr*(5), *sprof-performance*(7)
