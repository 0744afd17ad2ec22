/* Samples a running thread with ptrace: seize, interrupt, copy, detach; and only then unwind. */
#pragma once

#include "samplers/sampler.h"
#include "target/children.h"
#include "target/proc_host.h"

/* Both are borrowed. Its stops come with SIGCHLD, so collect from it after each. */
struct sampler *ptrace_sampler_create(struct proc_host *host, struct children *children);
