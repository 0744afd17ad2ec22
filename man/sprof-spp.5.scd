sprof-spp(5)

# NAME

sprof-spp - project files: a program and the options to profile it with

# DESCRIPTION

```
[sprof]
program = build/server
args = --port 8080 'my data.db'
env = LOG_LEVEL=warn
duration = 30
hide-runtime = yes
```

*sprof server.spp* runs this. Arguments after the file's name replace *args*, and
flags before it override the keys. *sprof --save-project* _FILE_ with a command
writes one.

The keys are the long options for a recording, of which *pid* may be repeated, and these:

*program*
	With no slash, the file of that name beside the project, or else a program on
	PATH.

*args*
	Split at spaces. Single quotes, double quotes and backslashes keep words
	together, so *"a b"* is one argument.

*directory*
	Where the program runs; by default the project's folder, or the current one if
	arguments are given after the file's name. So paths among the arguments count from
	where they were written.

*env*
	One _NAME_*=*_VALUE_, added to sprof's own environment. It may be repeated.

Relative paths in *program*, *directory*, *output* and *debug-path* count from the project's
folder; those in *source-path* count from where the results are read. Nothing goes through a shell: *$HOME*, *~* and *\** are plain text.

# SYNTAX

The file is UTF-8, of at most 1 MiB and 2000 keys. A comment is a whole line that
starts with *#* or *;*. A flag is *yes*, *true*, *on* or *1*, or their opposites.

A byte-order mark, CRLF, blank lines, indentation, quotes around a value, the
letter case of keys and choices, and *\_* for *-* in a key make no difference. An
unknown key, a bad value, or a key given two values is an error that names the
file, the line and the nearest valid form.

# DELPHI'S SAMPLINGPROFILER

Its projects, with a *[TMainForm]* section, open as they are. No document defines
their keys; the meanings here are inferred from the names and that program's help.
*sprof --save-project new.spp old.spp* converts one. Quotes around the arguments
make them one argument, unless every value in the section has quotes.

[[ *Key*
:< *Means*
|  FEProcess_FileName
:  program. A Windows path is looked for beside the project by its last part,
   without and with .exe
|  EDCmdLineParameters_Text
:  args, in which backslashes are plain text
|  SESamplingFrequency_Value
:  rate
|  RBSampleImmediate, RBSampleAtApplicationStartup, RBStartSamplingonCommand
:  start exec, main, command
|  RBSampleDelayed, SESamplingDelay
:  delay
|  RBSampleLimited, SECollectLength
:  duration
|  CBAutoTerminate
:  terminate
|  CBThreading_ItemIndex
:  threads: 0 is single, 1 is monte-carlo
|  CBProcessCPUUsage, SEProcessCPUUsage
:  min-process-load
|  CBSystemCPUUsage, SESytemCPUUsage
:  min-system-load
|  CBIgnoreApplicationIdle
:  ignore-idle
|  CBIgnoreSystemCallers
:  hide-runtime
|  ApplicationAffinity, SamplingProfilerAffinity
:  affinity, profiler-affinity: decimal masks, clipped to this machine's CPUs
|  CBMonitorEnabled, SEMonitorPort, SEMonitorRefresh
:  monitor, monitor-refresh
|  EDCustomPaths_Text, CBIncludeAppPath
:  source-path

# SEE ALSO

*sprof*(1)
