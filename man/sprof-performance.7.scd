sprof-performance(7)

# NAME

sprof-performance - what sprof costs, and how right it is

# METHOD

Every figure is from *scripts/bench*, whose measure is named with it; at 1000 Hz, as root, on a
2-core AMD EPYC virtual machine with no hardware counters (Debian 12, Linux 7.3, perf 6.1). The
workloads are in tests/bench/workloads. Figures are medians of interleaved rounds. They move by up
to a third from run to run, so compare only within one table. samply 0.13 refuses to run at this
machine's kernel.perf_event_paranoid of 2, and so is missing.

# TIME TAKEN FROM THE PROGRAM

*stall*: the program spins under 30 frames for a second, and adds up the gaps in its own clock;
those of an unprofiled run are taken off. A bare event notes only an address. A bare loop only
stops the program, copies 16 KB of stack and resumes it, from the best of three places.

[[ *Profiler*
:] *Time taken*
|  bare perf event
:  0.43 %
|  perf, 8 KB of stack
:  1.08 %
|  perf, 64 KB of stack
:  1.31 %
|  sprof, perf events
:  1.35 %
|  sprof, auto with user-mode events
:  1.77 %
|  bare ptrace loop
:  3.26 %
|  sprof, ptrace
:  3.44 %

perf's default of 8 KB is cheaper, and cuts most deep stacks. Most of the difference is a page
fault, which ends the kernel's copy at the top of the stack. Only a copy that ends within the few
kilobytes above the outermost frame avoids it, and an event's size is fixed; so sprof would lose
the samples of a program that went deeper, and does not do that.

*stress*: the program's time, against its time alone.

[[ *Program*
:] *perf*
:] *sprof, perf*
:] *sprof, ptrace*
|  100,000 switches a second
:  1.04
:  1.03
:  1.11
|  1,000 children
:  1.09
:  1.16
:  1.13

ptrace samples the first program from its own CPUs, which costs more than a stop from afar. With
user-mode events, *auto* slows the second 1.30 times. The children live for less than a period, so
samples cover only 2 % (perf) or 19 % (ptrace) of that run's CPU time. At 10,000 Hz neither engine
loses a sample; they take 13 % and 20 %.

# SPROF'S OWN COST

*cpu*, *footprint*: with perf events, and with names found as it goes. The kernel's buffers are in
neither figure for memory; sprof's take 4 MB for each CPU.

[[ *Measure*
:] *sprof*
:] *perf record*
:] *perf, to unwind*
|  CPU a sample, stall
:  5.9 us
:  6.1 us
:  79 us
|  CPU a sample, python3
:  12.4 us
:  6.6 us
:  150 us
|  Peak memory, stall
:  18.4 MiB
:  30.3 MiB
:  -
|  Profiling true
:  8.5 ms
:  1123 ms
:  -

Most of that memory is libc's debug information. *memory*: over 20, 40 and 60 s at 20,000 Hz it
stays at 19 MiB for stall, and is 49, 63 and 63 MiB for python3.

*finish*: from the program's exit to finished files, with lines and inlined calls. The peer is
*perf report --inline -s sym,srcline*, stopped at 60 s.

[[ *Program*
:] *sprof*
:] *perf report*
:] *.spr to perf.data*
:] *Bytes a sample*
|  python3
:  0.021 s
:  1.4 s
:  1/431
:  20
|  g++ -O2
:  0.079 s
:  over 60 s
:  1/158
:  49
|  sqlite3
:  0.011 s
:  1.0 s
:  1/754
:  10

# LARGE FILES

*reading*: 200,000 samples of python3, repeated to make up these numbers.

[[ *Command*
:] *1 million*
:] *10 million*
:] *Memory*
|  report; folded, pprof, callgrind
:  0.2 s
:  1.1 s
:  22 MB
|  gecko
:  0.6 s
:  2.8 s
:  378 MB
|  trace
:  0.7 s
:  3.9 s
:  512 MB
|  html
:  0.7 s
:  6.1 s
:  616 MB

In headless Chromium the page of a million samples opens in 0.63 s. A zoom or a new range is
drawn in 48 ms, and a search in 31 ms.

# HOW RIGHT IT IS

*whole*: every stack of python3, g++ and sqlite3 reaches its root, but for one case. In 1.1 % of
its samples, g++'s garbage collector recurses past the 64 KB that a perf record can hold.
*--engine perf* marks those as truncated; *auto* hands the thread to ptrace.

*agreement*: the worst difference from perf events as root, in points, among the self and total
shares of all functions. An ordinary user attaches four times for two seconds, and the load comes
over loopback. Each cell has two CPUs, one CPU, and two CPUs beside two busy loops.

[[ *Program*
:] *root again*
:] *auto*
:] *ptrace*
|  two processes and a pipe
:  0.4, 0.4, 1.5
:  5.1, 2.9, 3.8
:  4.7, 2.3, 5.1
|  redis-server
:  1.9, 1.0, 1.5
:  6.3, 3.1, 2.0
:  4.0, 3.8, 2.1
|  nginx
:  1.6, 1.2, 1.1
:  2.6, 6.3, 3.2
:  2.3, 9.1, 4.6
|  PostgreSQL
:  1.9, 1.5, 1.2
:  5.6, 5.8, 6.5
:  7.1, 6.6, 8.0

The difference is in the system calls at which the program switches threads, such as write and
epoll_wait, and so in their callers. perf events do not sample a switch itself. The own share of the
first program's work is within 1.2 points. Samples cover 99 % of the CPU time, and of PostgreSQL's
93 to 99 %.

[[ *shares, waits*
:] *perf*
:] *ptrace*
|  Worst error on a 60/30/10 split, in points
:  0.20
:  0.36
|  Waiting shown, where the program measured 69.9 %
:  69.5 %
:  69.6 %
|  Samples of a busy thread among 1,000 idle, of those due
:  101 %
:  99.5 %
|  sprof's use of a core meanwhile
:  2.7 %
:  9.1 %

Under *--threads monte-carlo* with ptrace, sprof uses 4.9 % of a core beside 10 idle threads,
and 4.4 % beside 1,000. *attach*: among 1,000 threads under *ulimit -n 1024*, the busy one's
longest pause is 0.33 ms, against 0.07 ms alone.

# SCOPES AND TRACED CALLS

*scopes*: an idle scope costs 0.3 ns with no profiler, and 1.4 ns under a paused one. These are the
nanoseconds of a recorded one, over nine million on each thread. Its two clock reads are 23 of
them. A tracer with a mutex and fprintf takes 305 on one thread, and 1277 on two.

[[ *Recorded by*
:] *CPU*
:] *Elapsed*
|  sprof, one thread
:  23.5
:  23.5
|  sprof, two threads
:  24.1
:  42.0
|  own trace in memory, one thread
:  23.1
:  23.1
|  own trace in memory, two threads
:  25.2
:  40.7
|  own trace streamed, one thread
:  31.1
:  153

Two threads share the two cores with the reader, and a streamed trace waits for its JSON. Under
sprof none is lost, and each takes half a byte.

*tracing*: the nanoseconds that ten million calls each gain, and the bytes with the trace.

[[ *Functions*
:] *sprof*
:] *uftrace*
:] *Bytes, to uftrace's*
|  patched
:  38
:  76
:  1/4,900
|  built with hooks
:  25
:  86
:  1/10,000

# SEE ALSO

*sprof*(1), *sprof-internals*(7)
