/* The parts of the kernel's types that the BPF program reads. libbpf finds each member in the
 * running kernel's BTF as it loads the program, so no header of that kernel is needed. */
#pragma once

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pid_namespace;

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned level;
    struct upid numbers[1];
};

struct mm_struct {
    unsigned long start_stack, arg_start, arg_end;
};

struct vm_area_struct {
    unsigned long vm_end;
};

struct sched_info {
    unsigned long pcount;
};

struct task_struct {
    unsigned flags;
    int pid, tgid;
    unsigned in_iowait : 1;
    struct mm_struct *mm;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct sched_info sched_info;
};

#pragma clang attribute pop

/* As /proc/PID/stat shows them. */
enum {
    PF_IO_WORKER = 0x10,
    PF_KTHREAD = 0x200000,
};
