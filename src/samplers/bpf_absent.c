/* Stands in for bpf_programs.c in a build without BPF. */
#include "samplers/bpf_programs.h"

struct error *bpf_programs_foresee_failure(void)
{
    return error_create("this sprof was built without it; install libbpf 1.0 or later and clang, "
                        "and build again");
}

struct error *bpf_programs_load(size_t ring_bytes, struct bpf_programs **programs)
{
    (void)ring_bytes;
    (void)programs;
    return bpf_programs_foresee_failure();
}

void bpf_programs_destroy(struct bpf_programs *programs)
{
    (void)programs;
}

const char *bpf_programs_name(struct bpf_programs *programs, uint64_t address)
{
    (void)programs;
    (void)address;
    return "";
}

void bpf_programs_set_guide(struct bpf_programs *programs, pid_t pid,
                            const struct interpreter_guide *guide)
{
    (void)programs;
    (void)pid;
    (void)guide;
}
