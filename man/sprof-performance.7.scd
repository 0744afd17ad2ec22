sprof-performance(7)

# NAME

sprof-performance - what sprof costs, and how right it is

# METHOD

Every figure is from *scripts/bench*, at 1000 Hz, as root, on a 2-core AMD EPYC
virtual machine with no hardware counters (Debian 12, Linux 7.3, perf 6.1). The
workloads are in tests/bench/workloads. The machine is noisy, so compare figures only
within one table.

# TIME TAKEN FROM THE PROGRAM

*stall 1 30* spins under 30 frames and adds up the gaps in its own clock. These are
medians of 15 interleaved rounds, less that of an unprofiled run. A bare loop only
stops the program, copies 16 KB of stack and resumes it.

[[ *Profiler*
:] *Time taken*
|  sprof, perf events
:  1.92 %
|  perf record --call-graph dwarf,65528
:  1.93 %
|  sprof, ptrace
:  2.71 %
|  bare ptrace loop, on another CPU
:  2.85 %
|  bare ptrace loop, on the program's CPU
:  4.15 %

With perf events the kernel does the same work for sprof as for perf.

# WHOLE STACKS

[[ *Program*
:] *auto*
:] *perf*
:] *ptrace*
|  python3
:  100 %
:  100 %
:  100 %
|  g++
:  100 %
:  98.9 %
:  100 %
|  sqlite3
:  100 %
:  100 %
:  100 %

In about 1 % of its samples, g++'s garbage collector recurses past the 64 KB that a
perf record can hold. *--engine perf* marks those stacks as truncated; *auto* hands
the thread to ptrace.

# FROM THE PROGRAM'S EXIT TO FINISHED FILES

The files have lines and inlined calls. The peer is *perf report --inline -s
sym,srcline* on a recording of the same work with 8 KB copies, stopped at 60 s.

[[ *Program*
:] *sprof*
:] *perf report*
:] *.spr to perf.data*
:] *Bytes a sample*
|  python3
:  0.022 s
:  1.4 s
:  1/430
:  21
|  g++
:  0.062 s
:  over 60 s
:  1/174
:  50
|  sqlite3
:  0.011 s
:  1.1 s
:  1/753
:  10

# SHARES, WAITS AND MANY THREADS

[[ *Measure*
:] *perf*
:] *ptrace*
|  Worst error on a 60/30/10 split, launched or attached
:  0.11 points
:  0.13 points
|  Waiting shown, where the program measured 69.9 %
:  69.6 %
:  69.7 %
|  Samples of one busy thread among 1,000 idle ones, of those due
:  101 %
:  101 %
|  sprof's use of a core meanwhile
:  3.4 %
:  8.2 %

Under *--threads monte-carlo* with ptrace, sprof uses 4.0 % of a core beside 10 idle
threads and 6.7 % beside 1,000: the looks are as many, but find nothing in the caches.

On an attach to 1,000 threads under *ulimit -n 1024*, the busy one's longest pause is
0.15 ms, against 0.06 ms alone (medians of 5 rounds).

# SEE ALSO

*sprof*(1), *sprof-internals*(7)
