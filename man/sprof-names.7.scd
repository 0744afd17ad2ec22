sprof-names(7)

# NAME

sprof-names - where names and lines come from: debug files, Python and JIT code

# SYNOPSIS

*sprof symbolize* _FILE_*.spr* [*--debug-path* _DIR_*:*...] [*-o* _OUT_*.spr*]++
*sprof* *--debug-path* _DIR_*:*... _PROGRAM_

# DEBUG INFORMATION

sprof reads symbols and DWARF from these places, and they may be compressed with zlib or zstd:

- The running image itself, with its .gnu_debugdata. A stripped Go program has names, lines and inlined
  calls in a table of its own.
- A separate debug file, which is found by its build ID or by .gnu_debuglink, and its dwz file.
- For split DWARF, _MODULE_*.dwp*, or the .dwo files where they were built or beside the module.
- The folders of *--debug-path*.
- The servers in *DEBUGINFOD_URLS*, if libdebuginfod is installed.

A debug file from another build is refused. *sprof doctor* _PID_ says which modules of a process lack
debug information, and why.

*--debug-path* _DIR_*:*...
	Search these folders, and all the folders below them. A file there is known by its build ID, so it may
	have any name. It may be a debug file or an unstripped binary. The list may also name single files.
	A recording, *symbolize*, *doctor* and *annotate --asm* take this option.

## Servers

Sampling never waits for a server. The finished file does wait, and so does a traced program that loads
the module. sprof shows such a download, and Ctrl-C skips it. A signal that ends the recording from
elsewhere gives the download two more seconds.

sprof gives up on the servers once they have been silent for 3 seconds, or for 10 seconds within a file. It
then uses only their cache, and the summary says that *debug information was not fetched*. For a slow
server, set *DEBUGINFOD_TIMEOUT* to the number of seconds that it needs.

## Code with no file

If a program is overwritten just after it has run, it can lose its names. That happens if sprof had mapped
it and not copied it, or if it ran for only milliseconds. The summary says so. Give each build a path of its own
to avoid it.

Code that has no file within reach is read from the process. That gives whole stacks and exported names, but no
lines. One such case is an ordinary user's view of a library that is deleted and closed. Another is an image in
anonymous memory, which is shown as *[image* _HASH_*]*. An image inside an uncompressed archive does have lines,
and is shown as _ARCHIVE_*@*_OFFSET_.

# NAMES AFTERWARDS

A results file keeps the address of each frame, and the build ID of each module. So you can record a stripped
program on a server, and name its frames later on the machine that has the debug files:

	sprof symbolize app.spr --debug-path /builds/1.4.2

*sprof symbolize* looks for each module's build ID under those folders, in the usual places, and on the servers.
It prints which modules it has named, and which it still lacks. The result equals a recording that was made with
the debug files in place, and no frame gets a poorer name than it had. It works on files from any version of
sprof, and on a file whose recording was killed.

Without *-o*, it replaces the file, but only once the new one is whole. It does not replace a file that is still
being recorded. It exits with 1 if it had to refuse a file from another build, and could name nothing else.

A module with no build ID is left as it is. Without the binary itself, a stub in the PLT is called
_MODULE_*@plt*. The checksums that flag a changed source file are taken when you symbolize, and not at the time
of the recording.

# HOW FUNCTIONS ARE NAMED

The names of C++, Rust, D, Ada, Haskell and OCaml are demangled. With debug information, a C++ lambda is named
_function_*::{lambda at line* _N_*}*, and one of clang's OpenMP constructs has the name of the function that it is
in. A line that several functions share is labelled with the function that has most of its time.

The linker may fold identical functions into one, as with *--icf*. Such a function goes by all its names, as in
*first | second*. Past four names the rest are only counted, and *--full-names* lists up to 200. A filter matches any
name that is shown. The lines are those of one of the functions, which may not be the one that ran. Link with
*--icf=none* to tell them apart.

Since glibc 2.41, read, write and other calls enter the kernel through a few functions that they share. The time in
those counts as the caller's own.

A function with no symbol is named _module_*+0x*_START_. These names stand for no function:

[[ *[truncated]*
:< The outermost frame of a stack that did not reach its root
|  *[exec]*, *[exit]*, *[kernel]*
:  The kernel's work while a thread has no user stack
|  *[idle]*
:  A CPU with nothing to run
|  *[not sampled]*
:  Time that the scheduler counted and no sample saw
|  *[unknown]*
:  Code in no known mapping
|  *[jit]*
:  Code that was made at run time, and has no name
|  *[filtered out]*
:  Time that a filter has left without any caller

# PYTHON

sprof shows Python's functions, files and lines in their places among the native frames. That needs no option and
no change to the program. It works for the releases of CPython 3.10 to 3.15, also if they are stripped, embedded or
free-threaded. Any other version has only its native frames, and a note says so.

A Python function goes by its qualified name, and its module is *[python]*. It lies just inside the native function
that runs it, so it has the interpreter loop's own time. *--hide-runtime* also gives it the time in the rest of the
interpreter, and keeps the frames of extensions. *--modules '[python]'* leaves only Python's frames, and the summary
starts with the hottest lines in that view.

A wait for the GIL is a wait for a lock, and is shown with its holder.

The frames are copied at the very moment of each sample. Where that fails they are left out, the frame *[Python frames
not seen]* stands in for them, and the summary counts such samples. That happens in these cases:

- Perf events can copy only the native stack. *auto* therefore gives a Python thread to ptrace unless BPF is loaded.
  Under *--engine perf*, only the waits have Python frames.
- Under *bpf*, sprof needs a few milliseconds to find the interpreter in a new program.
- The interpreter was linking a frame at that instant.
- The stack has more than 1280 Python frames. The inner ones are then kept.

Each Python frame makes a ptrace stop longer. Past 32 frames, sprof stops the thread less often if the stops would
take more than a tenth of its time.

Python 3.10 keeps no qualified names. sprof works them out from the source file, and gives the plain name if that file
is missing. The stacks of automatic events and of traced calls have only native frames. If the interpreter is linked
into a program that is stripped, *--hide-runtime* cannot tell the two apart. Names and paths are cut at 4096 bytes.

# JIT CODE

A runtime that makes code as it runs must list that code for profilers, and most do so only if you ask. When a profile
is mostly unnamed code of node or the JVM, a note gives the very command to run. The flags are these:

	node --perf-prof --perf-basic-prof app.js++
java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions \\++
-XX:+DumpPerfMapAtExit App

For a JVM that already runs, *jcmd* _PID_ *Compiler.perfmap* writes the list. sprof reads two kinds of list:

*jit-*_PID_*.dump*
	A jitdump file has lines and times, so an address that is used again gets the right name at each moment. sprof
	finds the file through the runtime's mapping of it, even if it has been deleted. The runtime leaves it behind,
	usually in the current folder, and you may remove it after the recording.

	V8 gives true lines only for its optimized code. In other code, time goes to the function and to no line of it.
	The same holds for a line that V8 may have inlined from another script. The stacks of events and of lock holders
	have no times of their own, so they show a frame by its address if that address was used again.

*/tmp/perf-*_PID_*.map*
	A perf map has only names, and is used for code that no jitdump file lists. sprof reads it if the program's user
	or root owns it. An address keeps the first name that it was given, even if the runtime later uses it again.

A function keeps the name that its runtime gave it, such as *JS:\*fib* or *long App.work(int)*, so each of its
compiled versions has a row. The patterns *fib* and *App.work* match them all.

sprof crosses JIT code by following its instructions to their return, or else by frame pointers. A loop that the JVM
has compiled may have no return, so the JVM needs *-XX:+PreserveFramePointer* for whole stacks.

Of a perf map, sprof reads 1 GB and 4 million entries. Of a jitdump file, it reads 2 million pieces of code and 8 million
lines. Names are cut at 4096 bytes. If a jitdump file is damaged or passes those limits, later code has no name, and a
note says so.

# SEE ALSO

*sprof*(1), *sprof-report*(1), *sprof-guide*(7)
