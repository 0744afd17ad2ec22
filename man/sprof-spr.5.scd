sprof-spr(5)

# NAME

sprof-spr - the results file

# DESCRIPTION

A .spr file holds a recording's samples and all their names, so it opens without
the binaries. It is only ever appended to, twice a second, so a file whose writer
was killed is sound up to its last whole chunk. Every later sprof reads it.

# CHUNKS

The file starts with the bytes 89 53 50 52 4F 46 0D 0A and a 32-bit version. Then
come chunks, each with a header of four 32-bit numbers. All are little-endian. The version is 1 for
a recording of time, and 2 for one of a counter, which has a unit record.

. The type. *RECS*, as four ASCII bytes, holds records. Readers skip other types.
. The stored size of the payload, at most 4 MiB.
. Its unpacked size, at most 4 MiB and 64 times the stored size.
. The CRC-32, as in zlib, of the first three numbers and the payload.

A RECS payload is one Zstandard frame, padded with zeros if that is needed to keep
the ratio. A reader stops at the first chunk that is cut off or damaged, since later
ones build on it, and says how much it has read.

# RECORDS

A record is a type, a length, and that many bytes. The type, the length and every
field are unsigned LEB128 numbers. A record never spans chunks. Fields that are
missing at its end are 0.

A record's _id_ is its place among the records of its type, from 1. A field that
names a record holds the id of an earlier one, or 0 for none. Below, a field in
_italics_ names a string, and one in *bold* names a record of that type. Two kinds
of field are stored as differences:

time
	Nanoseconds from the start of the recording, stored as the zigzag-coded step
	from the previous time field in the file, whatever its record.

caller, inlined-at
	An earlier record of the same type, stored as this record's id minus that one's;
	or 0.

1 string
	Its bytes, with no fields: at most 64 KiB, and not necessarily UTF-8.

2 run: period, start, pid, _command_, _engine_, _host_, _writer_, merged
	One, before any sample. The period is in nanoseconds, and the start in
	nanoseconds of Unix time. The last field is the number of recordings that were added
	up, or 0. A merged file's samples lie end to end, and their times mean nothing.

3 setting: _key_, _value_
	A filter option given for the recording: the file's default view.

4 module: _path_, _build ID_
	The build ID is in hexadecimal. The kernel's path is [kernel], and that of one of its
	loadable modules is [kernel]/_NAME_. A process's JIT code is in a module [jit], and Python's
	frames are in a module [python].

5 frame: *module*, address
	The address as linked, inside the current instruction; so, for a caller, inside
	the call. In JIT code it is the address in the process. In the kernel it is a mere serial
	number, which does not tell where that was loaded; the frame's function has the true module.
	In [python] it is a mere serial number too, and 0 stands for frames that could not be read.
	With no module it is 0
	for [unknown], 1 for [truncated], 2 for [exec], 3 for [kernel], 4 for [not sampled], 5
	and 6 for the same in short threads and in short children, 7 for [exit] and 8 for [idle].

6 stack: caller, *frame*
	At most 16384 deep. A stack is truncated if its outermost frame is [truncated].
	The same one may be written again.

7 function: *module*, _name_, _full name_, _file_, line, flags
	Demangled. The full name has the parameters, and is 0 if it adds nothing. Flag 1 marks
	a function that counts as part of its caller, and is not shown.

8 site: inlined-at, *function*, _file_, line, column
	A place in a function. If that was inlined, inlined-at is the place of the call;
	at most 256 deep.

9 frame site: *frame*, *site*
	The innermost site of a frame. It comes after the frame's first samples, or never
	in an unfinished file. A later one replaces it.

10 process: pid, parent pid, _name_, _command line_, rank plus 1, _host_, rank level
	One for each program that a process runs. With no host, it is the run's. The level is the
	place of the rank's variable in the list in *sprof-report*(1), from 0. Only the ranks with the
	lowest level in a file count.

11 thread: *process*, tid, _name_
	With a tid of 0, it stands for the process's threads and children that were never seen.

12 thread name: *thread*, _name_
	Replaces the name.

13 sample: time, *thread*, *stack*, weight, state, _system call_, flags, count, kernel *stack*
	It stands for the span of _weight_ nanoseconds that ends at its time; a weight of
	0 is one period. The state is 0 for running, 1 for waiting, 2 for runnable or 3 for an idle
	CPU, and readers skip others. The threads of state 3 stand for CPUs, in a process with pid 0.
	Flag 1 marks a wait for input or work. Flag 2 marks running time in the kernel: in
	the system call if there is one, or with flag 4 in a page fault. Flag 8 marks running time
	that no sample saw, which does not count as a sample. A thread's samples are in order,
	and a long wait is several samples. The count is of the samples that were added up in it;
	0 is one. The kernel stack holds only the kernel's frames, which lie inside the other stack.
	Readers take its innermost 256.

14 totals: time, discarded, lost, program CPU, covered CPU, profiler CPU, single, all states
	So far; the last one counts. CPU times are in nanoseconds. Single is 1 if
	only one thread was being sampled. The last field is 1 if kernel and runnable time were
	recorded; otherwise they are unknown.

15 note: _text_, *module*
	A line for the summary; with a module, only if much time was spent in it.

16 end: time
	The recording came to its end.

17 counter: time, _name_, value in thousandths, pid

18 marker: time, _text_, pid, tid

19 gap: time, length, _reason_
	A span that ends at its time, and was not sampled.

20 label: phase, category, _name_
	The numbers are those of *enum sprof_phase* and *enum sprof_category*. Phase 15 is a
	traced call, of the function in its stack. Phase 14 creates a heap block that is one of a
	sample: it stands for as many blocks of its size as its value says. Readers skip events of an unknown phase, and take an unknown category as 0.

21 track: *thread*
	One sequence of a thread's events, in which scopes nest.

22 events: *track*, start, bytes
	The start is in nanoseconds from that of the recording, and is no step. The rest
	of the record is described under *EVENTS*.

23 given name: pid, tid, _name_
	Replaces the name of every thread with that pid and tid; or, with a tid of 0, of
	every process with that pid.

24 event totals: lost, waits, time waited, allocations, bytes allocated
	So far; the last one counts. The last two are of every allocation, whether or not it is an event.

25 calls: *thread*, *stack*, count, total, self, shortest plus 1, longest
	What a call path has gained since its last such record; the last two are of all its
	calls so far, or 0. Each frame of the stack is a function's entry, and stands for its
	outermost site. The hooks' cost has been taken off the times.

26 untraced: _module path_, _name_, _reason_

27 tracing: calls, cost taken off, untimed calls, lost calls
	These add up. Any one of them marks the recording as traced.

28 source: _file_, size, CRC-32, newer
	A source file as it was at the recording. The last field is 1 if it was newer than its module.

29 late command: *process*, _command line_, rank plus 1, rank level
	Replaces those three.

30 lock: *process*, address
	A futex that a thread waited on, or the lock around it. Address 0 stands for all that
	the file had no room for.

31 lock name: *lock*, _name_
	The variable that holds it; or failing that a place like [app+0x4060], with the address as linked. It
	may come after the lock's waits, or never, and a later one replaces it.

32 hold: *lock*, kind, state, *thread*, *stack*, _system call_, estimate
	A lock, and what its holder was doing. The kind is 0 for any futex, 1 for some lock, 2 for a
	mutex or 3 for a read-write lock. The state is 0 if the holder is unknown, 1 if the lock was
	free, 2 for running, 3 for runnable or 4 for waiting. The last field is 1 if the stack may
	be from just outside the hold.

33 lock wait: end, span, weight, *thread*, *stack*, *hold*
	The thread waited for _weight_ nanoseconds within the span before the end. The end is in
	nanoseconds from the start of the recording, and is no step. Samples have the same time
	too. Readers judge from the stack whether a wait with no holder was for a lock.

34 deadlock: found, cycle, *thread*, *stack*, wanted *lock*, held *lock*
	One for each thread of a cycle, which all have its number. The first field is like a lock
	wait's end. Except in a merged file, only a thread's last one counts, and only if the thread's
	last sample is still in that call.

35 engine: _name_
	Replaces the run's engine, when another has taken over soon after the start.

36 unit: _name_
	The counter that was sampled in place of the clock. It comes straight after the run, in a file
	of version 2. Each weight is then a number of its events, and a sample covers no span of time.
	The period is 1, all samples are of state 0, and the covered CPU time is 0. A file of version 2
	with a sample before its unit is damaged.

37 wake: end, span, weight, *thread*, *stack*, _system call_, flags, waker, *thread*, *stack*
	One wait, and what ended it. The first three fields are like those of a lock wait, and the next
	four like those of the wait's samples, which have the same weight in all. The waker is 0 if it
	was not seen, 1 if the wait had not ended, 2 for a followed thread, 3 for another process, 4 for
	a timer, 5 for a disk, 6 for the network or 7 for anything else in the kernel. The last two
	fields are those of a followed thread, at the moment that it woke the waiter.

38 site change: *frame*, from, *site*
	From that time on, the frame has this site, as when a JIT has put other code at its address.
	Before its first change it has its frame site. The time is in nanoseconds from the start of the
	recording, and is no step. The record may come long after the samples that it concerns, and of
	two with the same frame and time the later counts. Readers take a running sample at its time,
	and a wait at its middle. In a hold, an event or a call path, they show such a frame by its
	address. A merged file has none, but a frame for each site.

# EVENTS

Each event is LEB128 numbers: twice its code, plus 1 if it has fields; the nanoseconds
since the one before, or since the record's start; and then, if it has fields, a mask
with one bit for each, and the fields whose bits are set. Readers skip unknown fields.

Code 0 ends the track's innermost span, 1 ends it as unfinished, and 2 drops it. Code 3
adds its size and content to the span that lies _id_ levels out from the innermost.
Code 3 + _N_ is an event with label _N_, which opens a span if its phase is BEGIN.

The fields, from bit 0: the event's own time plus 1, if that differs; duration; id;
size; value, as the bits of a double; _detail_; _content_; *stack*.

# COMPATIBILITY

Readers skip unknown chunk types, unknown record types, and extra fields at the end
of a record. Using that room does not change the version. A new record type or field must not take part in the steps
of time, since older readers will not see it. The version changes only when a reader
of this one would get a wrong result, and such a reader refuses the file.

# SEE ALSO

*sprof*(1)
