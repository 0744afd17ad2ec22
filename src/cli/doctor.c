#include "base/clock.h"
#include "base/text.h"
#include "cli/reading.h"
#include "project/values.h"
#include "samplers/bpf.h"
#include "symbols/diagnosis.h"
#include "target/access.h"
#include "target/launch.h"
#include "target/tasks.h"

enum {
    MOST_UNITS = 50 /* are tried in each module; all the lines of a large one take gigabytes */
};

static const char usage[] =
    "Usage: sprof doctor [--debug-path DIR:...] [PID]\n"
    "Says which engines work here, what blocks the others and how to lift it;\n"
    "and, for a process, which of its modules lack debug information.\n";

static int try_perf(pid_t tid, bool count_kernel)
{
    struct perf_events events;
    int errnum = perf_events_init(&events,
                                  &(struct perf_config){.period_ns = 1000000,
                                                        .stack_bytes = PERF_STACK_BYTES,
                                                        .count_kernel = count_kernel},
                                  tid);
    perf_events_deinit(&events);
    return errnum;
}

static bool examine_bpf(void)
{
    struct bpf_programs *programs = NULL;
    AUTO_ERROR struct error *error = bpf_programs_load(bpf_sampler_ring_bytes(SECOND), &programs);
    bpf_programs_destroy(programs);
    print_finding("BPF", error ? "is not available" : "works", error ? error->message : NULL);
    return !error;
}

/* False if no engine works. */
static bool examine_engines(pid_t pid, pid_t tid)
{
    bool has_bpf = examine_bpf();
    int with_kernel = try_perf(tid, true);
    int without_kernel = with_kernel ? try_perf(tid, false) : 0;
    AUTO_FREE char *perf_barrier = with_kernel ? access_explain_perf(with_kernel) : NULL;
    print_finding("perf events",
                  !with_kernel     ? "work"
                  : without_kernel ? "are blocked"
                                   : "work, but miss time in the kernel",
                  perf_barrier);
    AUTO_ERROR struct error *denied = access_check_ptrace(pid);
    AUTO_FREE char *ptrace_barrier = denied ? access_explain_denial(tid) : NULL;
    print_finding("ptrace", denied ? "is blocked" : "works", ptrace_barrier);
    const char *choice = denied ? "has no engine" : "takes ptrace";
    if (!without_kernel)
        choice = with_kernel && !denied ? "takes perf events, and ptrace for time in the kernel"
                                        : "takes perf events";
    if (has_bpf && !with_kernel)
        choice = "takes BPF";
    print_finding("--engine auto", choice, NULL);
    return !without_kernel || !denied;
}

static char *diagnose_whole(struct scope_index *index, const struct symtab *symbols)
{
    char *trouble = diagnose_module(index, symbols);
    for (size_t i = 0; !trouble && i < index->units.count;
         i += 1 + index->units.count / MOST_UNITS) {
        scope_index_open(index, &index->units.items[i]);
        trouble = diagnose_unit(index, &index->units.items[i]);
    }
    return trouble;
}

static void examine_module(struct module *module, struct debug_search search)
{
    if (!module->table) {
        print_finding(module->is_jit       ? "JIT code"
                      : module->is_foreign ? "32-bit"
                                           : "unreadable",
                      module->is_jit ? "has names only with /tmp/perf-PID.map" : module->path,
                      NULL);
        return;
    }
    CLEANUP(symtab_deinit) struct symtab symbols = {0};
    struct debug_file debug;
    debug_file_init(&debug, &module->for_names, search, &symbols);
    struct scope_index index;
    scope_index_init(&index, &debug);
    AUTO_FREE char *trouble = diagnose_whole(&index, &symbols);
    const char *verdict = debug.fault.trouble || index.is_cut_short ? "no lines" : "no debug info";
    if (index.units.count || debug.go.header.function_count)
        verdict = trouble ? "incomplete" : "has lines";
    print_finding(verdict, module->path, trouble);
    scope_index_deinit(&index);
    debug_file_deinit(&debug);
}

static int examine_process(pid_t pid, struct debug_folders *folders)
{
    struct error *error = access_check_process(pid);
    if (error)
        return fail(error, EXIT_FAILURE);
    CLEANUP(tasks_deinit) struct tasks tasks = {0};
    tasks_add_root(&tasks, pid);
    if (!tasks.threads.count)
        return fail(error_create("process %d has just exited", pid), EXIT_FAILURE);
    bool works = examine_engines(pid, tasks.threads.items[0]->tid);
    putchar('\n');
    tasks_refresh(&tasks, tasks.threads.items[0]);
    struct debuginfod *servers = debuginfod_create();
    vec_each(module, &tasks.modules.all)
        if (!text_equal((*module)->path, "[vdso]"))
            examine_module(*module, (struct debug_search){(*module)->path, pid, servers, folders});
    AUTO_FREE char *trouble = debuginfod_trouble(servers);
    if (trouble)
        print_finding("debuginfod", trouble, NULL);
    debuginfod_destroy(servers);
    return works ? 0 : EXIT_FAILURE;
}

/* The rights over a launched program are tried on a child that never gets as far as exec. */
static int examine_machine(void)
{
    struct launch launch;
    struct error *error = launch_prepare(&launch, &(struct launch_request){.path = "a child"});
    if (error)
        return fail(error, EXIT_FAILURE);
    bool works = examine_engines(launch.pid, launch.pid);
    launch_cancel(&launch);
    long yama = procfs_setting("kernel/yama/ptrace_scope", 0);
    if (yama == 1 && geteuid() != 0) /* higher levels block a launch too, as has been said */
        print_finding(
            "-p PID", "is blocked",
            "Yama allows only launching; run sprof as root, or set kernel.yama.ptrace_scope to 0");
    return works ? 0 : EXIT_FAILURE;
}

int command_doctor(char *const *arguments)
{
    CLEANUP(options_deinit) struct options options;
    options_init(&options);
    CLEANUP(string_list_deinit) string_list operands = {0};
    struct error *error = parse_operands(arguments, FOR_DOCTOR, &options, &operands);
    if (error)
        return fail(error, EXIT_MISUSE);
    if (options.help)
        return print_help(usage, FOR_DOCTOR);
    error = access_check_self();
    if (error)
        return fail(error, EXIT_FAILURE);
    if (!operands.count)
        return examine_machine();
    uint64_t pid = 0;
    error = operands.count > 1
                ? error_create("doctor takes one PID at most; leave out %s", operands.items[1])
                : error_wrap(value_number(operands.items[0], 1, INT32_MAX, &pid), "PID");
    AUTO_DEBUG_FOLDERS struct debug_folders *folders = NULL;
    if (!error)
        error = debug_folders_create(options.debug_path, &folders);
    return error ? fail(error, EXIT_MISUSE) : examine_process((pid_t)pid, folders);
}
