/* Measures how busy the program and the machine are, from one reading to the next. */
#pragma once

#include <sched.h>

#include "target/tasks.h"

struct load_meter {
    uint64_t time_ns, program_cpu_ns, idle_ns;
    cpu_set_t allowed_cpus; /* the program's */
};

struct load {
    double process_percent; /* of the CPUs that the program may use */
    double system_percent;  /* of all CPUs */
};

/* Brings tasks->cpu_ns up to date, and gives the resident bytes of all that is followed. */
uint64_t load_count_cpu(struct tasks *tasks);

/* The load since the last call. Count the CPU time first. */
struct load load_measure(struct load_meter *meter, const struct tasks *tasks, pid_t program,
                         uint64_t now_ns);
