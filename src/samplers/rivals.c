#include "samplers/rivals.h"

#include "base/clock.h"
#include "base/text.h"
#include "elf/imports.h"
#include "unwind/table.h"

struct module_use {
    bool is_known;
    enum ptrace_use use;
};

struct rival {
    enum ptrace_use use;
    uint64_t due_ns; /* of the next warning, so that each file of a series has it */
};

static const struct attachment_type rival_type = {.size = sizeof(struct rival),
                                                  .ends_at_exec = true};

static enum ptrace_use use_of(struct module *module)
{
    static const struct attachment_type type = {.size = sizeof(struct module_use)};
    struct module_use *found = attachment_get(&module->attachments, &type);
    if (!found->is_known && module->table)
        found->use = elf_ptrace_use(unwind_table_file(module->table)->elf);
    found->is_known = true;
    return found->use;
}

static struct module *find_program_that_uses_ptrace(const struct process *process)
{
    vec_each(mapping, &process->space.mappings)
        if (mapping->module->is_permanent && use_of(mapping->module) != PTRACE_UNUSED)
            return mapping->module;
    return NULL;
}

void rivals_look_for(struct process *process, uint64_t pc, const struct notes *notes,
                     uint64_t now_ns)
{
    struct rival *rival = attachment_get(&process->attachments, &rival_type);
    const struct mapping *leaf = address_space_find(&process->space, pc);
    if (!leaf)
        return;
    struct module *module = NULL;
    if (now_ns >= rival->due_ns) {
        module = find_program_that_uses_ptrace(process);
        rival->due_ns = now_ns + SECOND;
    } else if (rival->use != PTRACE_UNUSED) {
        return;
    }
    if (!module && use_of(leaf->module) != PTRACE_UNUSED)
        module = leaf->module;
    if (!module)
        return;
    rival->use = use_of(module);
    notes_add(notes,
              "%s can use ptrace, as debuggers and LeakSanitizer do, and that fails during a "
              "sample; if it reports such a failure, use --engine perf or --no-children",
              path_name(module->path));
}

/* The tracer must be a process of its own. It is made so that it sends no signal when it ends,
 * which neither fork nor posix_spawn does. */
static bool has_silent_child(pid_t pid, pid_t tid)
{
    pid_list children = {0};
    procfs_children(pid, tid, &children);
    bool found = false;
    vec_each(child, &children) {
        struct task_stat stat;
        found |= procfs_stat(*child, *child, &stat) && !stat.exited && !stat.exit_signal;
    }
    vec_deinit(&children);
    return found;
}

bool rivals_check_leaks(const struct process *process)
{
    const struct rival *rival = attachment_find(&process->attachments, &rival_type);
    return rival && rival->use == PTRACE_FOR_LEAK_CHECK;
}

static bool program_checks_leaks(pid_t pid)
{
    AUTO_CLOSE int fd = procfs_open("%d/exe", pid);
    CLEANUP(elf_file_deinit) struct elf_file file = {0};
    return elf_file_init(&file, fd) && elf_ptrace_use(file.elf) == PTRACE_FOR_LEAK_CHECK;
}

/* A short program may be at its check before its first sample. */
bool rivals_are_at_work(const struct thread *thread)
{
    pid_t pid = thread->process->pid;
    bool is_known = attachment_find(&thread->process->attachments, &rival_type);
    if (is_known && !rivals_check_leaks(thread->process))
        return false;
    bool has_tracer = has_silent_child(pid, pid) ||
                      (!thread_is_main(thread) && has_silent_child(pid, thread->tid));
    return has_tracer && (is_known || program_checks_leaks(pid));
}
