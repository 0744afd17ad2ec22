sprof-guide(7)

# NAME

sprof-guide - the common jobs, each with its command and how to read the output

# BEFORE YOU START

Each section asks one question about a small program from the folder *examples* of sprof's source. The
output is real, and *...* stands for lines that are left out. Your numbers will differ.

Build your own program as you ship it, but add *-g*. That costs no speed, and gives sprof the source
lines. If a command here is refused, *sprof doctor* says why.

To follow along, install sprof, go into that folder, and build the first three programs:

```
$ make words cache index
```

# WHICH CODE IS HOT?

Put *sprof* before the command. When the program ends, sprof prints a summary.

```
$ sprof -o words.spr ./words
./words: 598 ms elapsed, 595 ms running (594 ms user, 1.01 ms kernel),
...
74% of the running time is in find, at words.c:23.
    sprof annotate words.spr find
...
       self time       total time kernel  hottest functions
  73.7%   439 ms   73.7%   439 ms         find         words
  25.3%   151 ms   25.3%   151 ms         read_word    words
...
       self time       total time kernel  hot path
   0.0%     0 ms   99.8%   594 ms         main          words
   0.8%  5.05 ms   99.8%   594 ms          count_words  words
  73.7%   439 ms   73.7%   439 ms           find        words
```

Read the first line first. If most of the time is *running*, the program is busy and the hot code
matters. If most of it is *waiting*, go on to the next section. If much of it is *runnable*, the program
was short of CPUs.

*self* is the time in a function's own code, and *total* adds the functions that it calls. So *main* has
all of the total time and none of its own. The hot path follows the costliest calls down from *main*.

Each sentence at the top comes with the command that shows more. Here that command shows the source:

```
$ sprof annotate words.spr find
...
     434   73.7%   73.7%     23      for (i = 0; i < seen_count && seen[i] != word; i++)
```

To explore a larger profile, run *sprof view words.spr*. It opens a flame graph and a timeline in your browser.

# WHY IS IT WAITING?

A program can be slow while it uses hardly any CPU. sprof samples waiting threads too, so the command is the same.

```
$ sprof -o cache.spr ./cache
...
88% of the time, 3 threads wait for cache_mutex, held by flush (cache.c:26).
    sprof report cache.spr --table holders
...
  88.0%   2.64 s   88.0%   2.64 s  futex in serve  cache.c:13
```

The row says where the threads wait, which is in the system call *futex* at line 13. The sentence says
why: *flush* holds the lock at line 26. It is that line which needs to change.

Times are added up over the threads, so three threads can wait for more than two seconds in a run of one.
*sprof report cache.spr --by wait* lists every wait, such as those for disks, pipes and sockets. Add
*--ignore-idle* to drop threads that merely wait for work.

# WHAT IS MY SERVICE DOING?

Attach to it by its PID or its name. The service needs no restart, and runs on afterwards.

```
$ ./cache 60 &
$ sprof -p $! --duration 1s -o service.spr
...
86% of the time, 3 threads wait for cache_mutex, held by flush (cache.c:26).
...
$ kill $!
```

Without *--duration*, the recording lasts until you press Ctrl-C. You may attach to your own processes, and
root may attach to any. Ubuntu allows only root to attach, and sprof says so.

*sprof top -p* _PID_ shows the same data live. To catch a rare problem, leave sprof running with
*--every 60s --keep 60*, which keeps the last hour in files of a minute each.

# WHERE DOES MY BUILD SPEND ITS TIME?

sprof follows child processes, so put it before *make*, *ninja* or any script.

```
$ sprof -o build.spr make -B -j2
...
       self time       total time kernel  busiest programs
  58.3%   170 ms   58.3%   170 ms    23%  cc1       3 processes
  29.5%  86.2 ms   29.5%  86.2 ms    44%  ld        3 processes
...
$ sprof report build.spr --by process --process cc1 --state cpu
...
  33.7%  57.5 ms   33.7%  57.5 ms    16%  cc1 (12689)  ... index.c
  27.9%  47.6 ms   27.9%  47.6 ms    19%  cc1 (12679)  ... words.c
```

The first table adds up the processes of each program. The second has a row for each process, with the
words of its command line that tell it from the others. The column *kernel* is the share of a row's time that
was spent in the kernel.

The last lines of a summary say how much of the CPU time the samples cover. An ordinary user misses a part of
the processes that last for less than a millisecond, and root sees them all.

# WHICH LINE OF PYTHON IS SLOW?

Run the interpreter under sprof, with no flag and no change to the program.

```
$ sprof -o orders.spr python3 orders.py
...
57% of the running time is in JSONEncoder.iterencode,
...
$ sprof report orders.spr --modules '[python]' --tree top-down --state cpu
...
   0.9%  6.05 ms   95.9%   611 ms          main                        orders.py
   0.2%  1.01 ms   94.9%   605 ms           copy_order                 orders.py
```

The summary starts with Python's lines. Each of them has the time of the native code that it calls. Here the hot
line is in the module *json*, so the tree shows which of your own functions leads there.

*--modules '[python]'* leaves only Python's frames. If you work on an extension, use *--hide-runtime* instead, which
keeps the extension's frames below the Python line that called it.

# WHO ALLOCATES THE MEMORY?

Add *--events heap*. sprof then counts every allocation, and groups them by their call stacks.

```
$ sprof -silent --events heap -o index.spr ./index
$ sprof report index.spr --table heap --sort calls
...
    calls     bytes     peak  at peak  blocks left     left  heap, by call stack
  ~699976  ~11.2 MB    ~16 B    ~16 B            0      0 B
      index.c:10 in add_key < main
      700   11.5 MB  11.5 MB  11.5 MB          700  11.5 MB
      index.c:17 in add_page < main
...
$ sprof report index.spr --heap left --tree top-down --hide-runtime
...
   0.0%      0 B  100.0%  11.5 MB  main       index
 100.0%  11.5 MB  100.0%  11.5 MB   add_page  index
```

The two rows allocate about as many bytes, but are different problems. *add_key* has many *calls* and holds almost
nothing at its *peak*, so it costs time. *add_page* has *left* all its blocks unfreed, so it costs memory. A number with
*~* is estimated from a sample of the small allocations.

*--heap* puts allocations in the place of time in any report, flame graph or diff. It takes *calls*, *bytes*, *peak* or *left*.

# WHY WAS ONE FRAME SLOW?

An average hides one slow frame or request. Mark each frame with *sprof_frame*(), or each request with
*SPROF_SCOPE*(), as *sprof*(3) describes. sprof can then list the longest ones.

```
$ make game
$ sprof -silent -o game.spr ./game
$ sprof report game.spr --table slowest --limit 3
...
   length     start  thread  the longest scopes, frames and calls
   306 ms  0.120189   12724  screen      frame  99% in load_level
   303 ms  0.120218   12724  load_level  scope  100% in load_level
...
$ sprof report game.spr --scope load_level
...
 100.0%   304 ms  100.0%   304 ms         load_level              game
```

A row gives the start of the frame in seconds, and the function that had most of its time. Any report can show just
that frame: give its start to *--from*, and its start plus its length to *--to*. *--scope* keeps the time inside all the scopes of one name.

If you cannot change the program, record it with *--mode trace --methods* _FUNCTION_. The long calls of that
function are then listed in the same table. Add *--methods all* to the report to see inside them.

# DID THIS CHANGE MAKE IT SLOWER?

Record the old and the new build on the same input, and compare them.

```
$ make words-new
$ sprof -silent -o old.spr ./words
$ sprof -silent -o new.spr ./words-new
$ sprof diff old.spr new.spr --fail-above 20 || echo "status $?"
...
   before     after             change     noise             total  functions, running
   744 ms    3.40 s    +2.65 s (+356%)    206 ms slower    +2.65 s  find
...
sprof: find changed by +2.65 s (+356%), which is above 20%
status 1
```

*noise* is how much a function's time could change by chance. A row is marked *slower* or *faster* only if its change
is greater than that. With *--fail-above 20*, the command fails if a marked function, or the whole program, grew by
more than 20 %, so it can be a step in CI.

# THE SERVER'S BINARY IS STRIPPED. WHAT NOW?

Keep the debug file of each build, and ship the stripped binary as before.

```
$ mkdir builds
$ objcopy --only-keep-debug words builds/words.debug
$ strip words -o shipped
```

A recording on the server has whole stacks, but it has addresses in place of names:

```
$ sprof -o server.spr ./shipped
...
note: shipped has no debug information, so no lines: it is stripped;
```

Copy the *.spr* file to the machine that has the debug files, and name its frames there:

```
$ sprof symbolize server.spr --debug-path builds
...
wrote          server.spr
$ sprof report server.spr
...
82% of the running time is in find, at words.c:23.
```

sprof matches files by their build ID, so the folder may hold many builds under any names. It refuses a file from
another build. To run sprof on a server where you cannot install it, unpack the archive that *scripts/package --portable* makes.

# WHICH RANK HOLDS THE JOB UP?

Put sprof after *mpirun* or *srun*, so that each rank gets a file of its own. Then add the files up.

```
$ make solver
$ mpirun -n 2 sprof -silent -o 'run-%r.spr' ./solver
$ sprof merge -o all.spr run-*.spr
$ sprof report all.spr --by rank
...
  rank  running  waiting  x mean  in MPI  ranks, by their time outside MPI
     1   710 ms  13.8 ms    1.63  131 ms
     0   163 ms     0 ms    0.37  774 ms
...
  max-mean      min     mean      max  x mean  in rank  imbalance:
    273 ms   161 ms   434 ms   706 ms    1.63        1  relax                       solver
```

A rank that waits for others spins inside MPI, so every rank looks equally busy to *top*. The first table sets that
time apart, and shows that rank 1 has 1.6 times the mean of the work. The second table names the function
that is uneven. *max-mean* is the time that an even split would save.

# SEE ALSO

*sprof*(1), *sprof-report*(1), *sprof-view*(1), *sprof-tracing*(7), *sprof-names*(7), *sprof-engines*(7)
