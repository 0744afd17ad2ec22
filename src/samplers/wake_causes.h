/* Tells from the kernel's frames what has ended a wait. The task on the CPU is only a bystander if
 * an interrupt has. */
#pragma once

#include "base/map.h"
#include "spr/format.h"

/* Set the first group, and zero the rest. */
struct wake_causes {
    const char *(*name_address)(void *context, uint64_t address);
    void *context;

    struct map signs; /* by address */
};

struct wake_scene {
    enum {
        BY_FOLLOWED_THREAD,
        BY_OTHER_THREAD,
        BY_KERNEL_THREAD, /* or an idle CPU */
    } current;
    bool waited_for_disk;
    const uint64_t *frames; /* innermost first */
    size_t frame_count;
};

enum spr_waker wake_cause_of(struct wake_causes *causes, const struct wake_scene *scene);
void wake_causes_deinit(struct wake_causes *causes);
