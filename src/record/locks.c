#include "base/clock.h"
#include "base/numbers.h"
#include "record/lock_waiter.h"
#include "samplers/syscalls.h"
#include "unwind/table.h"

/* A wait with no owner to read is seen again only so that the log does not forget it. */
#define REMINDER_NS SECOND
#define LATELY_NS SECOND

enum {
    /* In one file. A program may wait on a new address each time; later ones count as one. */
    MOST_LOCKS = 40000,
    MOST_UNOWNED_LOCKS = MOST_LOCKS / 2,
    /* A lock may be caught in a change, but a condition that has a lock's value never fits. */
    MOST_MISFITS = 3,
};

static const struct attachment_type waiter_type = {.size = sizeof(struct lock_waiter),
                                                   .ends_at_exec = true};

/* When the thread was last seen to wait with a lock held. */
static const struct attachment_type held_type = {.size = sizeof(uint64_t)};

struct lock_waiter *lock_waiter_find(const struct thread *thread)
{
    return attachment_find(&thread->attachments, &waiter_type);
}

void locks_deinit(struct locks *locks)
{
    map_deinit(&locks->ids);
}

static void start_file(struct locks *locks)
{
    locks_deinit(locks);
    locks->serial = locks->journal->serial;
    locks->unowned_count = 0;
    locks->deadlock_count = 0;
    locks->latest.pid = 0;
}

/* A module's variables follow its code, and only code is among the mappings. */
static void ask_for_name(struct locks *locks, const struct process *process, uint32_t id,
                         uint64_t address)
{
    const struct mapping *code = vec_floor(&process->space.mappings, address);
    if (!code || !code->region.table)
        return;
    uint64_t linked = address - code->region.bias;
    if (linked < unwind_table_file(code->region.table)->memory_end)
        stacks_name_lock(locks->stacks, process, id, code->module, linked);
}

static uint32_t lock_id(struct locks *locks, struct process *process, struct lock_state state)
{
    struct spr_writer *writer = locks->journal->writer;
    uint64_t address = state.address;
    bool is_owned = state.kind >= SPR_MUTEX;
    struct spr_lock lock = {journal_id_of_process(locks->journal, process), address};
    uint64_t key = hash_bytes(&lock, sizeof lock);
    uint32_t id = (uint32_t)map_get(&locks->ids, key).number;
    if (id)
        return id;
    bool has_room =
        locks->ids.count < MOST_LOCKS && (is_owned || locks->unowned_count < MOST_UNOWNED_LOCKS);
    if (address && !has_room)
        return lock_id(locks, process, (struct lock_state){.kind = state.kind});
    id = spr_write(writer, &(struct spr_record){SPR_LOCK, .lock = lock});
    map_put_number(&locks->ids, key, id);
    locks->unowned_count += !is_owned;
    if (state.name)
        SPR_WRITE(writer, SPR_LOCK_NAME, lock_name, .lock = id,
                  .name = spr_write_string(writer, state.name));
    else
        ask_for_name(locks, process, id, address);
    return id;
}

static uint64_t read_slices(struct locks *locks, struct thread *thread)
{
    struct sched_times times;
    return locks->host->read_times(locks->host, thread, &times) ? times.slices : 0;
}

static bool is_stopped_by(struct sampler *sampler, struct thread *thread, uint64_t now_ns)
{
    return sampler && sampler->ops->holds && sampler->ops->holds(sampler, thread, now_ns);
}

/* A thread that sprof has stopped for a sample was running. */
static enum thread_state read_own_state(struct locks *locks, struct thread *thread,
                                        struct blocked_call *call, uint64_t now_ns)
{
    if (is_stopped_by(locks->lineup->first, thread, now_ns) ||
        is_stopped_by(locks->lineup->second, thread, now_ns))
        return THREAD_RUNNING;
    return locks->host->read_state(locks->host, thread, call);
}

/* Adds the holder, and what it is doing. */
static void read_holder(struct locks *locks, struct thread *thread, const struct futex_wait *futex,
                        struct thread *holder, struct lock_reading *reading)
{
    struct blocked_call call = {0};
    enum thread_state state = read_own_state(locks, holder, &call, reading->time_ns);
    if (state == THREAD_UNREADABLE)
        return;
    uint64_t slices = state == THREAD_BLOCKED ? read_slices(locks, holder) : 0;
    /* If the lock has gone to another since, the holder ran to release it, and blocked later. */
    bool waits =
        state == THREAD_BLOCKED && futex_read_lock(locks->tasks, thread, futex).holder == holder;
    struct spr_hold *hold = &reading->hold;
    if (holder == thread && !(waits && futex_wait_goes_on(futex, &call))) {
        hold->state = SPR_HOLDER_NONE; /* the waiter itself has just taken it */
        return;
    }
    reading->holder_tid = holder->tid;
    hold->thread = journal_id_of_thread(locks->journal, holder);
    hold->state = waits ? SPR_HOLDER_WAITING : SPR_HOLDER_RUNNING;
    if (!waits)
        return;
    hold->syscall = spr_write_string(locks->journal->writer, syscall_name(call.syscall).text);
    reading->holder_slices = slices;
    *(uint64_t *)attachment_get(&holder->attachments, &held_type) = reading->time_ns;
}

static struct lock_reading read_lock(struct locks *locks, struct thread *thread,
                                     const struct futex_wait *futex, uint64_t now_ns)
{
    struct lock_state lock = futex_read_lock(locks->tasks, thread, futex);
    struct lock_reading reading = {
        .time_ns = now_ns,
        .word = futex->word,
        .pid = thread->process->pid,
        .is_snatched = lock.is_snatched,
        .hold = {.lock = lock_id(locks, thread->process, lock),
                 .kind = lock.kind,
                 .state = lock.is_free ? SPR_HOLDER_NONE : SPR_HOLDER_UNKNOWN}};
    if (lock.holder)
        read_holder(locks, thread, futex, lock.holder, &reading);
    return reading;
}

static bool is_latest(const struct locks *locks, const struct thread *thread, uint64_t word,
                      uint64_t now_ns)
{
    return locks->latest.pid == thread->process->pid && locks->latest.word == word &&
           locks->latest.holder_tid != thread->tid &&
           now_ns < locks->latest.time_ns + locks->journal->period_ns / 4;
}

static void take_sighting(struct locks *locks, struct lock_waiter *waiter,
                          const struct sample *wait)
{
    struct journal *journal = locks->journal;
    struct thread *thread = wait->thread;
    if (!is_latest(locks, thread, waiter->futex.word, wait->time_ns))
        locks->latest = read_lock(locks, thread, &waiter->futex, wait->time_ns);
    const struct lock_reading *reading = &locks->latest;
    struct sighting sighting = {
        /* Rounded down, so that it is never later than the sample that it is part of. */
        .time_ns = saturating_sub(wait->time_ns, journal->start_ns) / MICROSECOND * MICROSECOND,
        .thread = journal_id_of_thread(journal, thread),
        .stack = wait->stack,
        .hold = reading->hold,
        .holder_slices = reading->holder_slices};
    /* A hold that has lasted from one poll to the next is long enough to have samples. */
    bool has_lasted = waiter->holder_tid == reading->holder_tid && !reading->is_snatched;
    sighting.hold.is_estimate = reading->holder_tid && !has_lasted;
    lock_log_take_sighting(journal->lock_log, &sighting);
    waiter->holder_tid = reading->holder_tid;
    bool fits = reading->hold.kind != SPR_ANY_FUTEX || reading->hold.state != SPR_HOLDER_UNKNOWN;
    waiter->misfits = fits ? 0 : waiter->misfits + 1;
    waiter->serial = journal->serial;
    waiter->stack = wait->stack;
    waiter->lock = (uint32_t)reading->hold.lock;
    waiter->seen_ns = wait->time_ns;
}

/* So that a wait with the lock held is not taken for the one just before or after it. */
static void note_wait_of_holder(struct locks *locks, const struct sample *wait)
{
    struct journal *journal = locks->journal;
    const uint64_t *held_ns = attachment_find(&wait->thread->attachments, &held_type);
    if (!held_ns || wait->time_ns >= *held_ns + LATELY_NS)
        return;
    struct holder_wait noted = {
        .start = read_slices(locks, wait->thread),
        .time_ns = saturating_sub(wait->time_ns, journal->start_ns),
        .stack = wait->stack,
        .syscall = spr_write_string(journal->writer, syscall_name(wait->syscall).text)};
    lock_log_take_holder_wait(journal->lock_log, journal_id_of_thread(journal, wait->thread),
                              noted);
}

static void start_wait(struct locks *locks, const struct sample *wait, struct blocked_call call)
{
    struct thread *thread = wait->thread;
    bool is_first = !lock_waiter_find(thread);
    struct lock_waiter *waiter = attachment_get(&thread->attachments, &waiter_type);
    *waiter = (struct lock_waiter){.checked_ns = wait->time_ns};
    call.syscall = wait->syscall; /* which sees through restart_syscall */
    if (!futex_wait_of(thread->process, &call, &waiter->futex))
        return;
    const struct interpreter *interpreter =
        interpreters_find(locks->stacks->interpreters, thread->process);
    waiter->is_waiting = futex_wait_is_for_interpreter(thread, interpreter, &waiter->futex);
    if (waiter->is_waiting)
        return;
    /* A lock may be built on a condition, but a pool's spare threads are in one for ever. */
    bool is_spare = is_first && futex_wait_is_on_condition(thread, &waiter->futex);
    waiter->is_waiting = !is_spare && !futex_wait_is_join(locks->tasks, thread, &waiter->futex);
}

void locks_see_wait(struct locks *locks, const struct sample *wait, const struct blocked_call *call)
{
    if (!locks->journal->lock_log)
        return;
    if (call) {
        note_wait_of_holder(locks, wait);
        start_wait(locks, wait, *call);
    }
    struct lock_waiter *waiter = lock_waiter_find(wait->thread);
    if (!waiter || !waiter->is_waiting)
        return;
    if (locks->serial != locks->journal->serial)
        start_file(locks);
    bool may_have_owner = waiter->futex.may_have_owner && waiter->misfits < MOST_MISFITS;
    if (may_have_owner || waiter->serial != locks->serial ||
        wait->time_ns >= waiter->seen_ns + REMINDER_NS)
        take_sighting(locks, waiter, wait);
    if (waiter->holder_tid)
        deadlocks_check(locks, wait->thread, wait->time_ns);
}
