/* Lists of CPUs, such as "0,2-3". */
#pragma once

#include <sched.h>

#include "base/error.h"

/* Fails unless `text` is a list, or "all", and at least one of its CPUs exists. */
MUST_USE struct error *cpus_parse(const char *text, cpu_set_t *cpus);

/* Those that the kernel can run threads on now. */
cpu_set_t cpus_online(void);

/* To be freed. */
char *cpus_format(const cpu_set_t *cpus);
