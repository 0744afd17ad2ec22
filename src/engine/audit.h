/* Holds a file's kernel time against the kernel's own count. A zeroed audit is empty. */
#pragma once

#include "engine/batch.h"

struct audit {
    uint64_t cpu_ns, system_ns; /* as counted */
    uint64_t shown_kernel_ns, moved_ns, moved_in_visits_ns;
};

/* For a batch that has been weighed. */
void audit_add(struct audit *audit, const struct batch *batch);

/* Says so if they disagree, or would have. */
void audit_add_notes(const struct audit *audit, const struct notes *notes);
