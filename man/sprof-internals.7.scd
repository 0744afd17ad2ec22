sprof-internals(7)

# NAME

sprof-internals - how sprof is put together

# DATA FLOW

```
target -> engine -> unwind -> spr -> profile -> report
            ^                  ^                export
          record            symbols             viewer
            ^
          guest <- rings <- runtime, preload (in the program)
```

The main thread runs the event loop and the engine, and unwinds. A second names each
distinct address once, with libdw handles of its own. A third packs and writes records.
The main one waits for neither, until a file ends; a fourth thread then hands that on.

Everything to the right of spr works from the file alone: the summary and the trace read
it back, and the live views follow it as it grows. Events are too many to load, so each
pass over them reads the file again.

# FOLDERS

```
cli       a file for each command; alone prints or exits
project   the table of options; flags and project files
record    the event loop: gates, commands, output files
engine    perf events, ptrace and waits: stacks to samples
target    launch, procfs, threads, mappings and their files
unwind    registers and stack bytes to addresses
symbols   an address to function, inline chain and line
spr       the results file's writer and reader
profile   the loaded file, its filtered view, sums, merge
report    text for people
export    other tools' formats
viewer    the page, in typed JavaScript that the build embeds
live      top and the monitor
runtime   libsprof, on libc alone; see include/sprof
preload   the hooks for calls; stand-ins for libc's functions
wire      messages and rings; a release's never change
guest     sprof's side of runtime and preload
tracing   which functions to trace, and whether that is safe
arch      all that knows a CPU
base      errors, cleanup, containers, text
```

Those are in src. In tests are unit (CMocka), cli (pytest, on the real binary), targets,
readers (browsers and other tools), fuzz and bench.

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

*Series of files.* The engine, the modules and their debug information last from one file to the
next. Every id belongs to one file, and is forgotten when the next begins.

*--start main* sets no breakpoint. It drops the main thread's samples for as long as
their root is in the loader.

# WORKING ON IT

*scripts/test* runs the tests, and *scripts/test --sanitize* the same under ASan and
UBSan; further arguments go to pytest. *scripts/lint*, *scripts/fuzz*, *scripts/bench* and
*scripts/package* do what they say, and *.ci/run* runs the checks. Tests assert shares against
what a target measured of itself. Speed is measured only in the benchmark.

# SEE ALSO

*sprof-spr*(5), *sprof-performance*(7)
