/* Tells the BPF program which processes have an interpreter, and takes what it copies of them. */
#pragma once

#include "interpreters/interpreters.h"
#include "samplers/bpf_programs.h"

/* Set the first two members, which are borrowed, and zero the rest. */
struct bpf_interpreters {
    struct interpreters *interpreters;
    struct bpf_programs *programs;
    VEC(struct interpreted_buffer) latest; /* by CPU and kind of record */
};

void bpf_interpreters_deinit(struct bpf_interpreters *relay);

/* For a process that is new, or whose mappings have changed. Says whether it has an interpreter
 * that can be read. */
bool bpf_interpreters_describe(struct bpf_interpreters *relay, struct process *process);

/* Gives false unless the record is one of code or of frames. */
bool bpf_interpreters_take_record(struct bpf_interpreters *relay, const struct record_head *head);

/* As struct raw_sample has it. It lasts until the next record is taken. */
const struct interpreted_copy *bpf_interpreters_copy_of(struct bpf_interpreters *relay,
                                                        const struct task_record *record,
                                                        struct process *process);
