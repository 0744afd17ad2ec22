sprof(1)

# NAME

sprof - record where a native program spends its time, running and waiting

# SYNOPSIS

*sprof* [*record*] [_OPTIONS_] [*--*] _PROGRAM_ [_ARG_...]++
*sprof* [_OPTIONS_] _PROJECT_*.spp* [_ARG_...]++
*sprof* [_OPTIONS_] *-p* _PID_|_NAME_,...++
*sprof* [_OPTIONS_] *--cgroup* _PATH_++
*sprof* [_OPTIONS_] *--all* [_PROGRAM_ [_ARG_...]]++
*sprof top* [_OPTIONS_] _PROGRAM_|*-p* _PID_|*--cgroup* _PATH_|*--all*++
*sprof ctl* _PID_ _COMMAND_++
*sprof doctor* [_PID_]++
*sprof help* [_COMMAND_]

# EXAMPLES

Run a program, and print where its time went:

	sprof ./app input.txt

Record ten seconds of a running service, and open the result in a browser:

	sprof -p 4242 --duration 10 -o service.spr --open

Record a build with all the processes that it starts:

	sprof -o build.spr make -j8

Record a systemd service with the kernel's functions, which needs root:

	sprof --cgroup /system.slice/nginx.service --duration 10 -o web.spr

Watch a service for days. This keeps the last hour on disk, and exports each minute as pprof:

	sprof -p 4242 -o svc.spr --no-trace --every 60s --keep 60 \\++
--on-save 'sprof export --format pprof -o latest.pb.gz'

*sprof-guide*(7) goes through the common jobs, and explains their output.

# DESCRIPTION

sprof launches a program or attaches to one, and samples the stacks of its threads and children.
It writes a results file, _NAME_*.spr*, and a Chrome trace, _NAME_*.trace.json*. The results file
opens on any machine, without the binaries. sprof needs no root, no rebuild and no frame pointers.
To show source lines it needs debug information.

The program keeps stdin and stdout to itself, and sprof writes only to stderr. On a terminal it shows
a status line while it records. At the end it prints a summary, which *sprof-report*(1) describes.

This page is about recording. The other topics have pages of their own:

[[ *sprof-guide*(7)
:< The common jobs, step by step
|  *sprof-report*(1)
:  Reading a results file: report, annotate, export, diff and merge
|  *sprof-view*(1)
:  The page that sprof view opens in a browser
|  *sprof-tracing*(7)
:  Exact counts of calls, allocations, I/O and other events
|  *sprof-names*(7)
:  Debug information, sprof symbolize, Python and JIT code
|  *sprof-engines*(7)
:  How samples are taken, what they miss, and what a program can notice

## The command line

A long option takes one dash or two, and cannot be abbreviated. *--no-*_FLAG_ turns a flag off.
The options end at the program's name. A command such as *report* is recognized only as the first
argument. *sprof help* _COMMAND_ lists its options, as its own *--help* does.

The word *record* may be left out. If a program named *record*, *help* or *symbolize* is on PATH, sprof
launches that program instead. The commands are then still there as *--record*, *--help* and *--symbolize*.

A _TIME_ is written like *1.5* (seconds), *500ms*, *2m* or *1h*. A list of _CPUS_ is written like
*0,2-3*, or *all*. A count may end with *k*, *M* or *G*, which are powers of 1000. In a size they are
powers of 1024, as are *KiB*, *MiB* and *GiB*, while *kB*, *MB* and *GB* are powers of 1000.

*--completions bash*|*zsh*|*fish* prints the completions that are installed with sprof.

# WHAT TO RECORD

*-p*, *--pid* _PID_|_NAME_,...
	Attach to these processes and to their present children. The recording lasts until you press
	Ctrl-C, *--duration* has passed, or the last process exits. On a terminal, Space pauses and resumes it.

	You may repeat the option, or give it what *pidof* or *pgrep* prints. A name may be a glob. It
	stands for every process that now has that name, program file or first argument. If you may
	not read some of those processes, sprof leaves them out and says so.

*--cgroup* _PATH_
	Follow the processes of a control group, such as a container or a service, and of the groups
	below it. _PATH_ is the group's folder, or its name in /proc/_PID_/cgroup. The recording ends as
	an attach does, or when the group is removed.

	sprof follows a member's children from their birth. It notices a process that is moved in or
	out within about 20 ms, or later if the group is very large.

*--all*
	Follow every process that sprof can see, and record the time of idle CPUs. If you name a
	program, the recording lasts until that ends. This option needs root, and never uses ptrace.
	Kernel threads and sprof itself have only their running time. In a PID namespace, a note gives
	the share of the machine's time that lies outside it.

	Idle time is no part of running, waiting or wall time. The first line of a report and *sprof top*
	give its sum, and *sprof report --state idle --by thread* shows it for each CPU. It includes the
	interrupts that an idle CPU serves, which *--kernel* shows.

*--no-children*
	Leave child processes alone.

*--threads all*
	Sample every thread, whether it runs or waits. This is the default.

*--threads single*, *--thread* _TID_|_NAME_
	Sample only one thread, which is the main thread unless you name another. A name may be a glob.
	If several threads match, sprof takes the first, and moves to the next when that one ends.

*--threads monte-carlo*
	Look at one thread, chosen at random, at each tick. *--rate* is then the rate of those looks. A
	look at a thread that is not running is discarded and counted, so waits are not recorded. A
	sample stands for the time since the last look at its thread.

# HOW TO SAMPLE

*--rate* _HZ_
	Take this many samples in each second of a thread's CPU time, from 1 to 20000. The default is 1000.

*--engine* *auto*|*bpf*|*perf*|*ptrace*
	Choose how samples are taken. The default, *auto*, takes the best way that you are allowed.
	*sprof-engines*(7) describes each, and *sprof doctor* says which of them work on this machine.

*--counter* _NAME_, *--counter-period* _N_
	Take samples on events such as *page-faults* or *cycles*, in place of the clock. See *COUNTERS* in
	*sprof-engines*(7).

*--mode trace*, *--events* _KIND_,...
	Also count every call, or record allocations, I/O, lock waits and other events. See *sprof-tracing*(7).

*--affinity* _CPUS_, *--profiler-affinity* _CPUS_
	Set the CPUs for the program, and those for sprof. An attached program gets its own masks back
	at the end, unless sprof is killed. Within its own CPUs, sprof keeps off those that the program is using.

*--debug-path* _DIR_*:*...
	Look for debug files in these folders too. See *sprof-names*(7).

# WHEN TO SAMPLE

*--start* *exec*|*main*|*command*
	With *main*, which is the default, sampling starts at the entry point of the launched program.
	With *exec* it starts at the first instruction, so that the loader and the libraries'
	constructors count too. With *command* it stays paused until the command *SAMPLING ON* arrives.

*--delay* _TIME_
	Take no samples for this long after the launch or the attach.

*--duration* _TIME_
	End the recording this long after sampling first starts, and write the files at once. A
	launched program runs on, and sprof waits for its exit status.

*--terminate*
	When the duration ends, send SIGTERM to the program, or to each process that *-p* names. A
	launched program gets SIGKILL 3 seconds later.

*--min-process-load* _PCT_, *--min-system-load* _PCT_
	Keep the samples of each 250 ms window only if the load in that window was at least this high.
	If you give both options, both must hold.

	Process load is the CPU time of the program and its followed children, as a share of the CPUs
	in its affinity mask. So one busy thread is 100 on one CPU, and 50 on two. System load is a
	share of all CPUs.

	*These gates hide waits.* A program that is slow because it waits has a low load at just those times.

*--api*
	Record only the snapshots that the program asks for, as *sprof*(3) describes. They are named
	_NAME_*-1.spr*, _NAME_*-2.spr* and so on, and each has its own trace.

The trace always has both loads and the resident memory as counters. It also marks the spans in
which sampling was delayed, switched off or gated.

# OUTPUT

*-o*, *--output* _NAME_*.spr*
	Name the files. They replace older files of those names once the program has started. If you
	give a folder, the files go into it. sprof makes no folder.

	In the name, *%r* is the rank in a parallel job, *%h* is the host, *%p* is the program's PID,
	and *%%* is a percent sign. The name of a folder that exists is taken as it is written.

	If the name ends with *.svg*, sprof also writes a flame graph under that name, and the results are
	in _NAME_*.svg.spr*. Under *--every* or *--api*, the graph shows the newest file. *sprof top* writes no graph.

	By default, _NAME_ is made of the program's name, the date and the time, and no file is
	overwritten. The files then go beside the program. They go into the current folder instead if
	you attach, if the program was found on PATH, or if it lies in a system folder or an unwritable one.

*--no-trace*
	Write no Chrome trace. *sprof export* can make one later.

*--silent*
	Print only errors.

*--open*
	Open the results in a browser, as *sprof view* does. Each snapshot is opened too.

*--every* _TIME_
	Finish a file this often, but not more often than every 100ms. The files are named _NAME_*-1.spr*,
	_NAME_*-2.spr* and so on, and the numbers go on from the highest that is already there. Each file
	opens by itself, and no sample falls between two of them. A file goes on for longer while the
	next one cannot be made, or while the trace of the last one is still being written.

	A traced call is counted in the file in which it starts, and timed in the file in which it
	ends. A scope that is open at a change of file ends there as unfinished, and the rest of it is not timed.

*--keep* _N_
	With *--every* or *--api*, remove all but the last _N_ finished files of this recording. The
	removal does not wait for *--on-save*.

*--on-save* _COMMAND_
	Run a shell command on each finished results file, with the file's path added as its last
	argument. The command runs in sprof's working directory, and its output goes to stderr. The recording
	neither waits for it nor samples it, but sprof waits for it before exiting. If the command
	fails, sprof says so, and its own exit status does not change.

*--save-project* _FILE_*.spp*
	Save this command line as a project, and run nothing. See *sprof-spp*(5).

Some of the filters in *sprof-report*(1), such as *--hide-runtime*, can be given for a recording too.
They remove no data, and become the file's default view.

# FOR USERS OF PERF

*-F* _HZ_
	This is *--rate*.

*-a*
	This is *--all*.

*-g*
	This changes nothing, because sprof always takes call stacks.

*-e* _NAME_
	*cpu-clock* and *task-clock* sample time, as sprof does by default. A word of *--events*, such as
	*heap* or *locks*, records those events. Any other name is taken as *--counter* _NAME_. The option
	may be repeated, and may hold a list with commas, but a recording has at most one counter.

*-t* _TID_
	Attach to the process that has this thread, and sample only that thread. In the commands that
	read a file, *-t* is *--thread*.

Letters may be joined, as in *-ag*, and a number may follow its letter directly, as in *-F99*.

With perf, *-p* _PID_ *-- sleep 5* sets the length of a recording. sprof refuses that, and points to
*--duration 5*. *-a -- sleep 5* works as it does in perf.

Some of perf's commands, such as *script* and *stat*, are also the names of programs, and
*script*(1) would empty a file that it is given. So sprof refuses to launch a program that has the
name of one of perf's commands if an argument is an existing *.spr* file. The message names the
nearest command of sprof. To profile such a program anyway, put *--* before its name.

# WATCHING LIVE

*sprof top* shows the hottest code in the terminal while it runs. It takes the options of a
recording, and these keys:

[[ *f*, *l*, *t*
:< Show functions, lines or threads
|  *Enter*
:  Show the callers of this function, or only this thread
|  *a*
:  Show all threads again
|  *w*
:  Switch between running, waiting and runnable time
|  *p*
:  Pause the screen
|  *s*
:  Save a results file
|  *q*
:  Quit

The top of the screen says whether sampling is on or paused, or the recording has ended. It also gives the
chief wait of the working threads. *sprof top* writes no file until you press *s*, which also works after the end.

A program that *sprof top* launches has no input. When you quit, it gets SIGTERM, and SIGKILL 3
seconds later, and sprof then prints its output.

*--monitor*[*=*_PORT_], *--monitor-refresh* _TIME_
	During a recording, serve a read-only page of the hottest functions and lines in the present file,
	and of where the working threads wait. Its figures are renewed each second, unless you give another
	time. It is served on loopback, at a URL with a random token, which sprof prints.

	The page says when sampling is paused and why, and when a file has rolled. At the end it keeps the
	last figures, and gives the path of the file that has them. If sprof is killed or suspended, the page
	says when it last heard from sprof. Once sprof has exited, the page cannot be loaded again.

# COMMANDS TO A RECORDING

*SAMPLING ON* resumes sampling, and *SAMPLING OFF* pauses it. *SAMPLING THREAD* _TID_ switches to
that one thread, where 0 stands for the main thread. Any other text is kept as a marker in the trace.
There are three ways to send a command:

- A C or C++ program calls *sprof_debug_string*(), as *sprof*(3) describes. A region
  between ON and OFF is then exact to one sample.
- A launched program in any language writes a line to the path in *SPROF_CONTROL*, as in
  *echo "SAMPLING ON" > "$SPROF_CONTROL"*. This does not wait for the command to take effect.
- From outside, you run *sprof ctl* _PID_ with *on*, *off*, *thread* _TID_, *affinity* _CPUS_,
  *profiler-affinity* _CPUS_, *save* or *status*. _PID_ is that of the program or of sprof. *save*
  returns once the results file holds everything so far, with its names, and prints the file's path.

Only root, sprof's user, the program's user and the followed processes can send commands. A process
does not gain that right merely because *--all* or *--cgroup* follows it. When sprof is dead, sending
fails at once and raises no signal.

# SIGNALS

Ctrl-C ends an attach. In a launch it reaches the program, and the recording ends when the program does.

If sprof itself is sent SIGINT, SIGQUIT, SIGTERM or SIGHUP, it ends the recording and writes complete
files. It passes those signals on to a launched program, and SIGUSR1, SIGUSR2 and SIGALRM too. A
signal that an outsider sends to the whole process group therefore reaches the program twice.

If sprof is killed, the program runs on. The results file then opens, and lacks only its last second.

# EXIT STATUS

A launch exits with the program's status, or with 128 + _N_ if signal _N_ ended the program. It exits
with 125 if sprof itself fails, with 126 if the program cannot be run, and with 127 if the program is
not found. An attach exits with 0, or with 125. The other commands exit with 0 on success, 1 on
failure, and 2 on misuse.

If memory runs out, sprof says so and removes its unfinished files. It then exits with 125, or with 1
in *top* and the other commands. A recording that had begun keeps its results file, and the program runs on.

# ENVIRONMENT

*NO_COLOR*
	Turns colour off.

*DEBUGINFOD_URLS*, *DEBUGINFOD_TIMEOUT*
	Name servers of debug information, and say for how many seconds those may stay silent.

*BROWSER*
	Names the program that opens pages. Without it, sprof uses xdg-open if there is a display.

# TROUBLESHOOTING

*failed to load shared object*, *invalid option -- 's'*
	You have run glibc's unrelated /usr/bin/sprof. Put the folder of this sprof first in PATH.

*Yama limits ptrace*
	On this machine an ordinary user may debug only a process's descendants. Launch the program with
	sprof, or let it call *sprof_self_attach*().

*ptrace is denied*, *a seccomp filter or security module denies them*
	In a container, add CAP_SYS_PTRACE for ptrace, or CAP_PERFMON for perf events. Where
	kernel.perf_event_paranoid is above 2, perf events need CAP_SYS_ADMIN instead.

*cannot use BPF*
	The message names what is missing. Unless you gave *--engine*, sprof goes on with perf events.

*is already tracing it*
	A process has room for only one debugger. Detach the other one, or use *--engine perf*.

*has no debug information, so no lines*
	Build with *-g*, which costs no speed. For Rust, Go or Zig, the note gives the setting to use. For a
	distribution's program, install its debug package or set *DEBUGINFOD_URLS*. If you have the debug
	files elsewhere, use *--debug-path* or *sprof symbolize*.

	Where debug information exists, the note says instead that its file was not found, is from
	another build, or is in a form that libdw cannot read.

*was not sampled*, *the rate was not reached*
	*WHAT SAMPLES MISS* in *sprof-engines*(7) lists the causes. The shares within what was sampled still hold.

*the sample buffers are small*
	This matters only if the summary also counts lost samples. If it does, raise *ulimit -l*.

*the recording was cut short or still runs*, *the file is cut off*
	sprof was killed, or your copy of the file is incomplete. The part that the message names is sound.

*it has changed since the recording*
	The lines of this source file may be off. Check out the recorded version, and name its folder
	with *--source-path*.

*no rank for the %r*
	Put sprof after *mpirun* or *srun*, and not before it. With another launcher, use *%h-%p* in the name.

*this sprof was built without*
	Install that library's development package, and build sprof in a new folder. Patched tracing and
	*--asm* need Capstone, *--monitor* needs libmicrohttpd, and *top* needs ncurses. The *bpf* engine needs
	libbpf and clang, and the names of a CPU model's counters need libpfm4.

# SEE ALSO

*sprof-guide*(7), *sprof-report*(1), *sprof-view*(1), *sprof-tracing*(7), *sprof-names*(7),
*sprof-engines*(7), *sprof*(3), *sprof-spp*(5), *sprof-performance*(7)
