/* Which module lies where in one process. */
#pragma once

#include "target/modules.h"
#include "unwind/unwind.h"

struct mapping {
    union {
        struct code_region region;
        struct {
            uint64_t start, end;
        };
    };
    struct module *module;
    uint64_t offset, device, inode;
    uint64_t path_hash;
    bool is_successor; /* it came where a library had been unloaded, so it may well go too */
    bool is_stale;     /* it is a successor that was gone at the last check */
};

/* A zeroed one is empty. */
struct address_space {
    VEC(struct mapping) mappings;
    struct module *jit;
    uint64_t generation;   /* grows whenever an address changes its meaning */
    unsigned search_count; /* for the images that code without a file belongs to */
    uint64_t read_ns;      /* when /proc was last read; 0 if never */
    /* Around all the libraries that this program has been seen to unload. */
    uint64_t unloaded_start, unloaded_end;
};

/* Adds a mapping, over whatever was there. `tid` is a live thread of the process. */
void address_space_map(struct address_space *space, struct module_cache *modules, pid_t tid,
                       const struct mapped_code *code);

/* Makes the space what /proc says now. False, with no change, if that cannot be read. */
bool address_space_refresh(struct address_space *space, struct module_cache *modules, pid_t tid);

/* Whether /proc still shows this file at these addresses. Far cheaper than a refresh. */
bool mapping_is_current(const struct mapping *mapping, pid_t tid);

static inline const struct mapping *address_space_find(const struct address_space *space,
                                                       uint64_t address)
{
    return vec_find_range(&space->mappings, address);
}

/* Sets `is_stale`. Call it while the thread is stopped: later, a library may have gone and come
 * back. */
void address_space_check_successors(struct address_space *space, pid_t tid);

/* For a fork. `space` must be empty. */
void address_space_copy(struct address_space *space, struct module_cache *modules,
                        const struct address_space *parent);

/* Forgets the libraries that are a burden and have been unloaded. No record tells of that. */
void address_space_drop_unloaded(struct address_space *space, pid_t pid);

/* Marks its modules, for modules_sweep. */
void address_space_mark(const struct address_space *space);

/* For an exec, and to free it. */
void address_space_clear(struct address_space *space);
