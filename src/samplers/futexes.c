#include "samplers/futexes.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "elf/symtab.h"
#include "samplers/lock_layouts.h"
#include "target/inner_ids.h"
#include "target/memory_image.h"
#include "unwind/table.h"

enum {
    LOCK_PI2 = 13, /* which older headers lack */
};

/* Where a module has libc's syscall(), through which other code makes futex calls of its own. */
struct generic_call {
    bool is_known;
    uint64_t start, end;
};

static const struct generic_call *generic_call_of(struct module *module)
{
    static const struct attachment_type type = {.size = sizeof(struct generic_call)};
    struct generic_call *call = attachment_get(&module->attachments, &type);
    struct symbol_cursor cursor = {.sections.elf = unwind_table_file(module->table)->elf};
    while (!call->is_known && symbol_cursor_next(&cursor)) {
        const GElf_Sym *symbol = &cursor.symbol;
        const char *name =
            elf_strptr(cursor.sections.elf, cursor.sections.header.sh_link, symbol->st_name);
        if (name && text_equal(name, "syscall"))
            *call =
                (struct generic_call){true, symbol->st_value, symbol->st_value + symbol->st_size};
    }
    call->is_known = true;
    return call;
}

static bool is_static(const struct process *process)
{
    vec_each(mapping, &process->space.mappings)
        if (mapping->module->is_loader)
            return false;
    return true;
}

static bool may_be_libc(const struct process *process, const struct module *module)
{
    const char *name = path_name(module->path);
    if (module->is_loader || text_starts_with(name, "libc.") || text_starts_with(name, "libc-") ||
        text_starts_with(name, "libpthread"))
        return true;
    return is_static(process) && !unwind_table_file(module->table)->is_go;
}

static bool is_in_libc(const struct process *process, uint64_t pc)
{
    const struct mapping *mapping = address_space_find(&process->space, pc);
    if (!mapping || !mapping->region.table || !may_be_libc(process, mapping->module))
        return false;
    const struct generic_call *generic = generic_call_of(mapping->module);
    uint64_t linked_pc = pc - mapping->region.bias;
    return linked_pc < generic->start || linked_pc >= generic->end;
}

static bool inherits_priority(const struct futex_wait *wait)
{
    return wait->command == FUTEX_LOCK_PI || wait->command == LOCK_PI2;
}

bool futex_wait_of(const struct process *process, const struct blocked_call *call,
                   struct futex_wait *wait)
{
    if (call->syscall != SYS_futex)
        return false;
    int operation = (int)call->arguments[1];
    *wait = (struct futex_wait){.word = call->arguments[0],
                                .command = operation & FUTEX_CMD_MASK,
                                .is_shared = !(operation & FUTEX_PRIVATE_FLAG),
                                .value = (uint32_t)call->arguments[2],
                                .is_timed = call->arguments[3] != 0};
    if (inherits_priority(wait)) {
        wait->may_have_owner = true;
        return true;
    }
    if (wait->command != FUTEX_WAIT && wait->command != FUTEX_WAIT_BITSET)
        return false;
    wait->is_by_libc = is_in_libc(process, call->pc);
    wait->may_have_owner = wait->is_by_libc && lock_layouts_know(wait->value);
    return true;
}

bool futex_wait_is_for_interpreter(const struct thread *waiter,
                                   const struct interpreter *interpreter, struct futex_wait *wait)
{
    if (!interpreter || interpreter->obstacle)
        return false;
    wait->interpreter_lock =
        interpreter->language->find_lock(&interpreter->guide, waiter->tid, wait->word);
    if (!wait->interpreter_lock)
        return false;
    wait->interpreter = interpreter;
    wait->may_have_owner = true;
    return true;
}

bool futex_wait_goes_on(const struct futex_wait *wait, const struct blocked_call *call)
{
    return call->syscall == SYS_futex && call->arguments[0] == wait->word;
}

/* The kernel clears a thread's id when it ends, and wakes that word as a shared one. */
bool futex_wait_is_join(const struct tasks *tasks, struct thread *waiter,
                        const struct futex_wait *wait)
{
    if (!wait->is_shared || wait->may_have_owner || !wait->value || wait->value > FUTEX_TID_MASK)
        return false;
    const struct thread *joined = thread_by_inner_id(tasks, waiter, (pid_t)wait->value);
    return joined && joined->process == waiter->process;
}

bool futex_wait_is_on_condition(const struct thread *waiter, const struct futex_wait *wait)
{
    return wait->is_by_libc && wait->command == FUTEX_WAIT_BITSET && !wait->may_have_owner &&
           !lock_layouts_is_semaphore(waiter->tid, wait);
}

/* The kernel itself lays down that the word has the owner's id. */
static struct lock_bytes read_priority_lock(pid_t tid, const struct futex_wait *wait)
{
    uint32_t word;
    if (memory_read(tid, wait->word, &word, sizeof word) != sizeof word)
        return (struct lock_bytes){0};
    return (struct lock_bytes){.address = wait->word,
                               .kind = SPR_MUTEX,
                               .owner = (pid_t)(word & FUTEX_TID_MASK),
                               .is_free = !word};
}

/* In libc that value also turns up in conditions and joins, but not with this operation. */
static enum spr_lock_kind kind_by_call(const struct futex_wait *wait)
{
    if (wait->is_by_libc && (wait->is_shared || wait->command != FUTEX_WAIT))
        return SPR_ANY_FUTEX;
    return lock_layouts_is_contended(wait->value) ? SPR_SOME_LOCK : SPR_ANY_FUTEX;
}

static struct lock_state read_interpreter_lock(const struct tasks *tasks, struct thread *waiter,
                                               const struct futex_wait *wait)
{
    const struct interpreter *interpreter = wait->interpreter;
    struct lock_state lock = {.address = wait->interpreter_lock, .kind = SPR_MUTEX};
    uint64_t token;
    if (!interpreter->language ||
        !interpreter->language->read_holder(&interpreter->guide, waiter->tid, lock.address, &token))
        return lock;
    lock.name = interpreter->language->lock_name;
    lock.holder = token ? interpreters_thread_of_token(tasks, waiter->process, token) : NULL;
    lock.is_free = !token;
    return lock;
}

struct lock_state futex_read_lock(const struct tasks *tasks, struct thread *waiter,
                                  const struct futex_wait *wait)
{
    if (wait->interpreter)
        return read_interpreter_lock(tasks, waiter, wait);
    struct lock_bytes bytes = {0};
    if (inherits_priority(wait))
        bytes = read_priority_lock(waiter->tid, wait);
    else if (wait->may_have_owner)
        bytes = lock_layouts_read(waiter->tid, wait);
    if (!bytes.address)
        return (struct lock_state){.address = wait->word, .kind = kind_by_call(wait)};
    struct thread *owner = bytes.owner > 0 ? thread_by_inner_id(tasks, waiter, bytes.owner) : NULL;
    bool may_hold = owner && (wait->is_shared || owner->process == waiter->process);
    return (struct lock_state){.address = bytes.address,
                               .kind = bytes.kind,
                               .holder = may_hold ? owner : NULL,
                               .is_free = bytes.is_free,
                               .is_snatched = bytes.is_snatched};
}
