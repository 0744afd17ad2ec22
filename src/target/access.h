/* Says what stands between sprof and a process, and how to lift it. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Checks that sprof has what it needs for any process: its own /proc, and some descriptors. */
MUST_USE struct error *access_check_self(void);

/* Checks that `pid` is a live process in user space whose memory sprof may read. */
MUST_USE struct error *access_check_process(pid_t pid);

/* Checks that ptrace may seize it, without disturbing it. */
MUST_USE struct error *access_check_ptrace(pid_t pid);

/* The barrier behind an EPERM or EACCES for thread `tid`, with its remedy; to be freed. */
char *access_explain_denial(pid_t tid);

/* The same for an errno from perf_event_open. */
char *access_explain_perf(int errnum);

/* Checks that sprof has the capabilities for BPF. The error is a cause and its remedy. */
MUST_USE struct error *access_check_bpf(void);
