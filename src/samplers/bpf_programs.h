/* Loads samplers/sampler.bpf.c into the kernel. All of it hangs from sprof's descriptors, so
 * nothing stays behind when sprof dies. */
#pragma once

#include "arch/arch.h"
#include "base/error.h"
#include "samplers/bpf_shared.h"

struct bpf_programs {
    struct shared_state *state;
    int tick_fd; /* the program, for a perf event to run */
    int ring_fd;
};

/* Takes tens of milliseconds, and any thread may call it. The error is a cause and its remedy.
 * `ring_bytes` is a power of two. */
MUST_USE struct error *bpf_programs_load(size_t ring_bytes, struct bpf_programs **programs);

/* NULL is ignored. */
void bpf_programs_destroy(struct bpf_programs *programs);

/* The kernel's name for one of its addresses. It lasts until the next call. */
const char *bpf_programs_name(struct bpf_programs *programs, uint64_t address);

/* What would surely keep them from loading, as far as that can be told at once; or NULL. */
MUST_USE struct error *bpf_programs_foresee_failure(void);

void bpf_programs_set_guide(struct bpf_programs *programs, pid_t pid,
                            const struct interpreter_guide *guide);
