/* What a language's code for copying frames may call, when it runs in sprof itself. The BPF program
 * gives it the same in samplers/bpf_copier.h. */
#pragma once

#include <stdbool.h>

#include "interpreters/copy.h"

#define COPIER_INLINE static inline

/* Comes before the check of an index. */
#define COPIER_BOUND(index) (void)(index)

/* Starts the definition of a function of `copier` and `index` that says whether to go on. BPF's
 * verifier reads such a function once, and an inline one at each call. */
#define COPIER_STEP(name)                                                                          \
    static bool name(struct copier *copier, __u32 index __attribute__((unused)))

/* False if the bytes do not fit in the room, or cannot all be read. */
bool copier_read(struct copier *copier, void *place, __u64 room, __u64 address, __u64 size);

/* Whether the description of that code has been sent. */
bool copier_knows_code(struct copier *copier, __u64 key);

/* Sends the copier's `piece`, whose bytes are at that address. */
bool copier_send_piece(struct copier *copier, __u64 address);

/* Takes that step at most `count` times. */
COPIER_INLINE void copier_loop(__u32 count, bool (*step)(struct copier *, __u32),
                               struct copier *copier)
{
    for (__u32 index = 0; index < count && step(copier, index); index++)
        continue;
}
