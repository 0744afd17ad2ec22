sprof-performance(7)

# NAME

sprof-performance - what sprof costs, and how right it is

# METHOD

Every figure is from *scripts/bench*, whose measure is named with it; at 1000 Hz, as root, on
2-core virtual machines, with an AMD EPYC or an Intel Xeon and no hardware counters (Debian 12, Linux 7.3, perf 6.1). The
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
:  0.37 %
|  perf, 8 KB of stack
:  0.62 %
|  sprof, BPF
:  0.75 %
|  sprof, perf events
:  0.79 %
|  perf, 64 KB of stack
:  0.95 %
|  sprof, auto with user-mode events
:  0.97 %
|  sprof, ptrace
:  1.81 %
|  bare ptrace loop
:  1.93 %

The machine's own gaps vary by 0.2 % from run to run, so the smallest figures are rough. BPF's
came to between 1.1 and 2.0 times that of the bare event.

perf's default of 8 KB is cheaper, and cuts most deep stacks. With perf events, most of the difference
is a page fault, which ends the kernel's copy at the top of the stack. Only a copy that ends within the few
kilobytes above the outermost frame avoids it, and an event's size is fixed; so sprof would lose
the samples of a program that went deeper, and does not do that.

*stress*: the program's time, against its time alone.

[[ *Program*
:] *perf*
:] *sprof, BPF*
:] *sprof, perf*
:] *sprof, ptrace*
|  100,000 switches a second
:  1.01
:  1.01
:  1.01
:  1.08
|  1,000 children
:  1.03
:  1.10 to 1.13
:  1.20
:  1.21

ptrace samples the first program from its own CPUs, which costs more than a stop from afar. With
user-mode events, *auto* slows the second 1.28 times. The children live for less than a period, so
samples cover all of that run's CPU time under BPF, but only 8 % under perf and 23 % under ptrace.
That run takes half a second, for a third of which sprof reads names on the other core. At 10,000 Hz no
engine loses a sample; BPF takes 8 %, perf 11 % and ptrace 16 %.

# SPROF'S OWN COST

*cpu*, *footprint*: with names found as it goes. The figures for python3 here and under *replay* and *finish* are for
its native frames alone.

[[ *Measure*
:] *sprof, BPF*
:] *sprof, perf*
:] *perf record*
:] *perf, to unwind*
|  CPU a sample, stall
:  4.8 us
:  7.9 us
:  7.0 us
:  55 us
|  CPU a sample, python3
:  9.1 us
:  13.5 us
:  6.3 us
:  102 us
|  Peak memory, stall
:  27.6 MiB
:  -
:  38.9 MiB
:  -
|  Profiling true, with auto
:  -
:  9.6 ms
:  1124 ms
:  -

Of python3's samples, much goes on cache misses, and on naming addresses that are seen for the first
time. The memory is mostly libc's debug information, and BPF's ring of 8 MB. *memory*: over 20, 40 and
60 s at 20,000 Hz under perf events, it stays at 19 MiB for stall, and is 49, 63 and 63 MiB for
python3. *churn*: under *--all*, with some 2,000 new processes a second, it is 53, 57 and 57 MiB after
20, 60 and 100 s.

*replay*: samples a second through unwinding, interning and the writer, but not the engine. The first
8,192 raw samples of four copies of a program, about 70 MiB, are played from memory in runs of
1,024. Each pass writes its stacks anew, and knows the rules and frames of the passes before.

[[ *Samples a second*
:] *python3*
:] *g++ -O2*
|  One core
:  381,000
:  178,000
|  One core, reusing no frame
:  261,000
:  144,000
|  Two cores, with a worker
:  486,000
:  257,000
|  The part that workers cannot share
:  930,000
:  609,000
|  The first pass, making every rule and frame
:  241,000
:  107,000

The part that workers cannot share bounds what more cores could give. More than two were not measured.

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

*reading*: 200,000 samples of python3, repeated to make up these numbers. With Python's frames they have many
different stacks, and much of the time goes on cache misses.

[[ *Command*
:] *1 million*
:] *10 million*
:] *Memory*
|  report; folded, callgrind
:  0.3 s
:  1.2 s
:  49 MB
|  pprof
:  0.7 s
:  1.7 s
:  55 MB
|  gecko
:  0.9 s
:  5.5 s
:  404 MB
|  trace
:  1.7 s
:  5.3 s
:  536 MB
|  html
:  0.7 s
:  2.4 s
:  176 MB

The page of ten million samples has about 77 MB, and opens in 2.8 s in headless Chromium, which draws without a GPU.
A zoom or a search then takes 70 ms, the first step 102 ms, its undoing 65 ms, and a new range 107 ms. Those times grow with
the number of different stacks, here some 90,000, and are hardly shorter for a million samples.

# PYTHON

*python*: on a 60/30/10 split over pure Python, numpy and json, the worst line is within 0.2 points under BPF, under
ptrace and as an ordinary user. All of the samples have their Python frames.

*python_cost*: that program's time, against its time alone, over 21 rounds. With five rounds the figures move by
some 20 % between runs. In a run of five, py-spy 0.4.2 gave 1.30, and 4.45 with native frames.

[[ *Profiler*
:] *Time*
:] *Under 100 more Python frames*
|  sprof, BPF
:  1.02
:  1.04
|  sprof, ptrace
:  1.05
:  1.05
|  sprof, auto as a user
:  1.23
:  1.25

Where a user may have perf events, *auto* keeps them for native threads. Their ticks also fall on Python's threads,
which ptrace samples. So for a program that is all Python, *--engine ptrace* costs less.

# HOW RIGHT IT IS

*whole*: every stack of python3, g++ and sqlite3 reaches its root, but for one case. In 1.1 % of
its samples, g++'s garbage collector recurses past the 64 KB that a perf record can hold.
*--engine perf* marks those as truncated; BPF copies them whole, and without BPF *auto* hands the thread
to ptrace.

*brief*: under BPF, samples cover 99 to 100 % of the CPU time of 1,000 children and of a shell loop,
and 98 % of that of threads that work for 100 us. At least 99.9 % of those stacks are whole.

*kernel*: the worst difference from perf among the kernel's ten hottest functions, in points.

[[ *Program*
:] *perf again*
:] *sprof, BPF*
:] *sprof, perf*
|  page faults
:  0.8
:  2.0
:  1.3
|  dd from /dev/urandom
:  0.7
:  0.7
:  0.7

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

*heap*: the seconds that *--events heap* adds, beside heaptrack. A whole run includes the start and the
finish of each tool. For sprof those take some 0.3 s, which is most of what the short loop gains.

[[ *Program*
:] *Allocations*
:] *Alone*
:] *sprof*
:] *heaptrack*
|  a short loop, inside main
:  0.7 M
:  0.04
:  0.09
:  0.62
|  a short loop, whole run
:  0.7 M
:  0.04
:  0.37
:  0.57
|  a long loop
:  10 M
:  0.23
:  0.77
:  3.17
|  sqlite3
:  4.6 M
:  3.60
:  2.30
:  3.81
|  python3 on malloc
:  6.5 M
:  2.11
:  2.57
:  10.30

The calls and bytes of each of the short loop's six sites are right within 2 %.

# SEE ALSO

*sprof*(1), *sprof-internals*(7)
