sprof-json(5)

# NAME

sprof-json - the keys of sprof's reports in JSON and CSV

# DESCRIPTION

*sprof report --format json* prints one object, with the keys below. A later version of sprof may add
keys, but does not change what these mean.

*--format csv* prints the one table that you ask for, with the same fields as in JSON. A cell that
would start a formula in a spreadsheet gets an apostrophe before it.

# THE RECORDING

*command*, *engine*, *period_ns*, *complete*, *notes*
	These are the facts of the recording.

*samples*
	*cpu* is the number of samples of running threads, and *truncated* is the number of those that
	did not reach their root. *wait* is the waiting time in sampling periods. *discarded* and *lost*
	are explained under *WHAT SAMPLES MISS* in *sprof-engines*(7). *python* is the number of running
	samples that were in Python code, and *python_missing* is the number of those that lack its frames.

*time_ns*
	*elapsed* is the length of the recording. *cpu* is the sum of *user* and *kernel*. Those three follow
	the filters, as do *runnable*, *wait* and *wait_truncated*. A recording made with *--all* also has
	*idle*. *program_cpu*, *covered_cpu* and *profiler_cpu* are always for the whole recording.

*unit*, *counts*
	The unit is *nanoseconds*, or the name of a counter. For a counter, *counts* has the sums *total*,
	*user* and *kernel*, and a row's *self* and *total* are counts. *period_ns* and the sampled times are
	then null, and each row ends with *unit*.

*events*
	*lost* is the number of events that were lost. *waits* and *wait_ns* say how often, and for how
	long, threads waited for sprof to read their events.

*allocations*
	With *--events heap*, this has the exact totals of all allocations, which no filter changes.

*unfiltered*
	This lists the tables on which one of the filters could not act.

*tracing*
	This is present in tracing mode. It has the number of *calls*, the *overhead_ns* that was taken
	off their times, and the numbers of calls that are *untimed* or *lost*.

# ROWS OF SAMPLES

*functions*, *lines*, *files*, *modules*, *threads*, *processes*, *waits* and *programs* are arrays of
rows. *tree*, *callers* and *callees* are present if you ask for them. A tree is a list in reading
order, in which each row has its *depth*.

Every row has *self* and *total* in sampling periods, which are running time unless *--state* says
otherwise. It also has *self_percent* and *total_percent*. The other kinds of time are in *wait_self*,
*kernel_self* and *runnable_self*, each with its *\_total*. An older file does not tell user, kernel and
runnable time apart, so those are then null in JSON and empty in CSV.

A program has the number of its *processes* that have time. A wait has *callers*, which are the
functions above its *function*, as far as the one that names the wait, joined by " < ". In tracing
mode, each row of *functions* also has *calls*.

# TABLES OF CALLS AND EVENTS

These are *calls*, *paths*, *thread_paths*, *untraced*, *scopes*, *io*, *locks*, *tasks*, *exceptions*,
*signals*, *thread_starts*, *instants*, *counters*, *heap*, *objects*, *leaks*, *ranks* and *imbalance*.
Their times are in nanoseconds, in keys that end in *\_ns*. A *stack* is the names of its functions,
with the innermost first, joined by " < ". In *heap* and *leaks*, *stack_lines* is that stack with the line of
each frame, and *estimated* is set if the row's numbers were scaled up from a sample.

*slowest*
	This is present only with *--table slowest*. A row has *name*, *kind*, *detail*, *start_ns*,
	*duration_ns*, *pid*, *tid* and *unfinished*. *hottest_function* had the most time inside it, and
	*hottest_ns* and *hottest_state* say how much and of which kind. *hottest* is that in words.

# LOCKS AND WAKERS

*holders*
	*lock*, *address*, *kind* and *pid* name the lock. *wait_ns* is the time that was spent waiting for
	it. *waiters* is the number of waiting threads, which *waiter_threads* and *stack* describe.

	*holder* is the holder's own function. With it come *holder_file*, *holder_line*, *holder_thread*,
	*holder_tid*, *holder_stack* and *holder_syscall*. Where a row has several of one of those, it gives the
	one with the most time. *holder_state* is running, runnable, waiting, none or unknown.
	*holder_estimated_ns* is the time for which the function is an estimate. *held* is all this in words.

*deadlocks*
	There is a row for each thread, with its *cycle*, *pid*, *tid*, *thread*, *waits_for*, *holds* and *stack*.

*wakers*
	*wait_ns*, *syscall* and *idle* describe the wait. *process*, *pid*, *thread*, *tid*, *threads* (their
	number), *function* and *stack* describe the waiter. *waker* is thread, timer, disk, network, another
	process, the kernel, not woken or not seen. If it is a thread, the waiter's seven keys come again
	with the prefix *waker\_*. *waiter* and *ending* are the two lines of the text report.

# DIFF

*sprof diff --format json* has *whole* and *functions*, which count running time unless *--state* says
otherwise. Without *--state*, the same two keys come again under *wait* and *runnable*. *leading* names
the kind that has changed most, which is *cpu*, *wait* or *runnable*. The row of a Python function also
has its *file*. For a counter, the keys end in *\_count*.

With *--by line*, the rows are under *lines* in place of *functions*. They then also have *line_before* and
*line_after*, each of which is 0 if that recording has no sample there.

# SEE ALSO

*sprof-report*(1), *sprof-tracing*(7)
