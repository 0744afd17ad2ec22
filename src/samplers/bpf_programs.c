#include "samplers/bpf_programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "base/lazy.h"
#include "base/vec.h"
#include "target/access.h"

#define LIBBPF(function) LAZY(BPF_LIBRARY, function)

/* The build makes these from sampler.bpf.c. */
extern const unsigned char bpf_object_bytes[];
extern const size_t bpf_object_size;

struct loaded_programs {
    struct bpf_programs base;
    struct bpf_object *object;
    VEC(struct bpf_link *) links;
    int name_fd;
};

struct error *bpf_programs_foresee_failure(void)
{
    TRY(access_check_bpf());
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0)
        return error_create("there is no /sys/kernel/btf/vmlinux; it needs /sys mounted, and a "
                            "kernel with CONFIG_DEBUG_INFO_BTF");
    return NULL;
}

static struct error *refusal(int errnum)
{
    if (errnum == EPERM)
        return error_from_errno(errnum, "the kernel denies it, as under lockdown, a seccomp filter "
                                        "or a security module; in a container allow the bpf call");
    if (errnum == ENOMEM || errnum == EMFILE)
        return error_from_errno(errnum, "%m%s", errnum == EMFILE ? "; raise ulimit -n" : "");
    return error_from_errno(errnum, "the kernel refuses sprof's program (%m); it needs Linux 5.17 "
                                    "or later, with CONFIG_BPF_EVENTS");
}

static struct bpf_program *program_named(const struct loaded_programs *programs, const char *name)
{
    return LIBBPF(bpf_object__find_program_by_name)(programs->object, name);
}

static int fd_of_program(const struct loaded_programs *programs, const char *name)
{
    return LIBBPF(bpf_program__fd)(program_named(programs, name));
}

static struct bpf_map *map_named(const struct loaded_programs *programs, const char *name)
{
    return LIBBPF(bpf_object__find_map_by_name)(programs->object, name);
}

/* Runs a program once, on this thread. */
static bool run(int program_fd, uint64_t argument)
{
    struct bpf_test_run_opts options;
    memset(&options, 0, sizeof options);
    options.sz = sizeof options;
    options.ctx_in = &argument;
    options.ctx_size_in = sizeof argument;
    return LIBBPF(bpf_prog_test_run_opts)(program_fd, &options) == 0;
}

/* This and the next two leave errno set if they fail. */
static bool load_object(struct loaded_programs *programs, size_t ring_bytes)
{
    LIBBPF(libbpf_set_print)(NULL);
    programs->object = LIBBPF(bpf_object__open_mem)(bpf_object_bytes, bpf_object_size, NULL);
    if (!programs->object)
        return false;
    struct bpf_map *ring = map_named(programs, "sprof_ring");
    if (LIBBPF(bpf_map__set_max_entries)(ring, (uint32_t)ring_bytes) != 0 ||
        LIBBPF(bpf_object__load)(programs->object) != 0)
        return false;
    programs->base.ring_fd = LIBBPF(bpf_map__fd)(ring);
    programs->base.tick_fd = fd_of_program(programs, "sprof_tick");
    programs->name_fd = fd_of_program(programs, "sprof_name");
    return true;
}

static bool share_state(struct loaded_programs *programs, size_t ring_bytes)
{
    int fd = LIBBPF(bpf_map__fd)(map_named(programs, "sprof_state"));
    struct shared_state *state =
        mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (state == MAP_FAILED)
        return false;
    programs->base.state = state;
    state->ring_bytes = ring_bytes;
    return run(fd_of_program(programs, "sprof_locate"), 0);
}

static bool attach_to_tracepoints(struct loaded_programs *programs)
{
    static const char *const names[] = {"sprof_fork", "sprof_exec", "sprof_waking"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct bpf_link *link = LIBBPF(bpf_program__attach)(program_named(programs, names[i]));
        if (!link)
            return false;
        vec_push(&programs->links, link);
    }
    return true;
}

struct error *bpf_programs_load(size_t ring_bytes, struct bpf_programs **loaded)
{
    TRY(bpf_programs_foresee_failure());
    if (!lazy_load(BPF_LIBRARY))
        return error_create(BPF_LIBRARY " is not installed; install libbpf");
    struct loaded_programs *programs = ecalloc(1, sizeof *programs);
    if (load_object(programs, ring_bytes) && share_state(programs, ring_bytes) &&
        attach_to_tracepoints(programs)) {
        *loaded = &programs->base;
        return NULL;
    }
    struct error *error = refusal(errno);
    bpf_programs_destroy(&programs->base);
    return error;
}

void bpf_programs_destroy(struct bpf_programs *base)
{
    struct loaded_programs *programs = (struct loaded_programs *)base;
    if (!programs)
        return;
    vec_each(link, &programs->links)
        LIBBPF(bpf_link__destroy)(*link);
    vec_deinit(&programs->links);
    if (base->state)
        munmap(base->state, sizeof *base->state);
    LIBBPF(bpf_object__close)(programs->object);
    free(programs);
}

const char *bpf_programs_name(struct bpf_programs *programs, uint64_t address)
{
    return run(((struct loaded_programs *)programs)->name_fd, address) ? programs->state->symbol
                                                                       : "";
}

void bpf_programs_set_guide(struct bpf_programs *programs, pid_t pid,
                            const struct interpreter_guide *guide)
{
    int fd = LIBBPF(bpf_map__fd)(map_named((struct loaded_programs *)programs, "sprof_guides"));
    LIBBPF(bpf_map_update_elem)(fd, &pid, guide, BPF_ANY);
}
