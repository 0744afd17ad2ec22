/* What the parts of the recorder share. Nothing outside src/record includes this. */
#pragma once

#include "base/clock.h"
#include "base/numbers.h"
#include "collector/collector.h"
#include "record/affinity.h"
#include "record/contention.h"
#include "record/control.h"
#include "record/idle_log.h"
#include "record/journal.h"
#include "record/load.h"
#include "record/locks.h"
#include "record/preload.h"
#include "record/recorder.h"
#include "record/targets.h"
#include "samplers/lineup.h"
#include "stacks/kernel_stacks.h"
#include "target/launch.h"

#define WINDOW_NS (250 * MILLISECOND)

struct pause {
    const char *reason;
    uint64_t from_ns, to_ns; /* to_ns is NEVER while it lasts */
};

typedef VEC(int) reply_list;

/* A request for a plan that is still being made. The program waits for the answer. */
struct waiting_request {
    struct command command;
    int reply_fd;
};

/* Under --cgroup */
struct membership {
    uint64_t due_ns;
    bool is_gone, has_sprof;
    bool has_baseline;
    uint64_t baseline_ns; /* the group's CPU time less the tasks', at the first count */
};

struct recorder {
    const struct options *options;
    struct record_observer observer;
    struct record_receiver receiver;
    char *command;
    struct preload preload;
    bool control_is_taken;
    int signal_fd;
    pid_t pid; /* the program, or the first that -p names; otherwise 0 */
    struct rank rank;
    bool launched;
    bool may_start_tasks;
    uint64_t launched_ns;
    struct targets targets;
    struct membership membership;
    struct counter counter; /* it has no name if time is sampled */
    struct tasks tasks;
    struct children children;
    struct proc_host host;
    struct lineup lineup;
    string_list caveats;
    struct notes notes;
    struct engine *engine;
    struct interpreters interpreters;
    struct stacks stacks;
    struct kernel_stacks kernel_stacks;
    struct idle_log idle_log;
    struct locks locks;
    struct debuginfod *servers;
    struct debug_folders *debug_folders;
    struct symbolizer *symbolizer;
    struct planner *planner; /* in tracing mode */
    struct collector *collector;
    struct control control;
    struct program_affinity affinity;
    struct placement placement;
    struct contention contention;
    uint64_t earlier_cpu_ns; /* tasks.cpu_ns at the start of the file */
    reply_list save_replies; /* owed once the names so far are written */
    VEC(struct waiting_request) waiting_requests;

    /* The results file. Between snapshots there is none, and the writer throws everything away. */
    bool has_file;
    struct output output;
    struct spr_writer *writer;
    struct journal journal;
    struct output series; /* under --api and --every: names the numbered files */
    unsigned file_number;
    struct delivery *delivery; /* the latest file on its way to the receiver, or NULL */

    /* When to sample */
    bool switched_on; /* by --start and by commands */
    bool sampling;
    uint64_t delay_end_ns, end_due_ns, kill_due_ns, roll_due_ns;
    bool detached; /* the program has asked for the end */
    bool ended;    /* no more samples are taken */

    /* The current window of the load gates */
    struct load_meter meter;
    uint64_t window_start_ns, window_count;
    uint64_t counted_cpu_ns; /* tasks.cpu_ns at the last count */
    uint64_t window_cpu_ns;  /* the part used while sampling */
    bool gate_open, gate_was_open;
    VEC(struct pause) pauses;
    uint64_t threads_at_sweep, quiet_windows;
};

/* sampling.c. Call the last even if the first has failed, or was never called. */
MUST_USE struct error *sampling_open(struct recorder *recorder);
void sampling_start_file(struct recorder *recorder);
void sampling_close(struct recorder *recorder);

/* Takes up a better sampler, once there is one. */
void sampling_tick(struct recorder *recorder, uint64_t now_ns);

/* membership.c. The first is like schedule_tick. The second is for when the tasks' CPU time has
 * been counted, and adds that of the members that came and went unseen. */
uint64_t membership_tick(struct recorder *recorder, uint64_t now_ns);
void membership_count_cpu(struct recorder *recorder);

/* schedule.c: when samples are taken, and kept */
void schedule_start(struct recorder *recorder, uint64_t now_ns);
void schedule_start_file(struct recorder *recorder, uint64_t start_ns);
void schedule_switch(struct recorder *recorder, bool on, uint64_t time_ns);

/* Does what is due, and gives the time at which something next is. */
uint64_t schedule_tick(struct recorder *recorder, uint64_t now_ns);
void schedule_stop(struct recorder *recorder, uint64_t now_ns, bool goes_on);
struct record_status schedule_status(const struct recorder *recorder, uint64_t now_ns);

/* rolling.c: like schedule_tick */
uint64_t rolling_tick(struct recorder *recorder, uint64_t now_ns);

/* unsampled.c. Call the first once the engine is flushed and the CPU time counted; and the second
 * after time in which no samples were to be taken. */
void unsampled_write(struct recorder *recorder, uint64_t now_ns);
void unsampled_forget(struct recorder *recorder);
void unsampled_see_removal(void *recorder, struct process *process);

/* sweep.c: for the end of each window */
void sweep_modules(struct recorder *recorder);

/* commands.c */
void commands_serve(struct recorder *recorder);
void commands_answer_saves(struct recorder *recorder);

/* Empties the list. Any thread may call it. */
void commands_reply_to_saves(reply_list *replies, const char *spr_path, int errnum);

/* requests.c: what libsprof asks for */
void requests_serve(struct recorder *recorder, const struct command *command, int reply_fd);

/* Like schedule_tick, for the requests that wait. */
uint64_t requests_tick(struct recorder *recorder, uint64_t now_ns);

/* Whether a process is the program or descends from it, followed yet or not. */
bool recorder_owns(const struct recorder *recorder, pid_t pid);

/* results.c: the start and end of each results file */

/* Starts to write to recorder->output; or, without `to_file`, to nowhere. */
void results_open(struct recorder *recorder, bool to_file, uint64_t start_ns);

/* Stops sampling, and writes all but the names. If it `goes_on` in the next file, samples and
 * events wait in their rings. */
void results_stop(struct recorder *recorder, uint64_t end_ns, bool goes_on);

/* Completes the file and hands it on, or removes it. That ends on another thread, which then
 * answers `reply_fd` unless it is -1. The next call is results_open, or results_await. */
void results_close(struct recorder *recorder, bool keep, uint64_t end_ns, int reply_fd);

/* Tells the receiver of a file that could not be made. It takes `output` and `error`. */
void results_fail(struct recorder *recorder, struct output *output, struct error *error,
                  int reply_fd);

/* Whether the receiver has yet to get a file; the second returns once it has had them all. */
bool results_are_on_their_way(const struct recorder *recorder);
void results_await(struct recorder *recorder);
