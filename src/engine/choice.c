#include "engine/choice.h"

#include "base/numbers.h"
#include "base/text.h"

static bool matches(const struct thread_choice *choice, const struct thread *thread)
{
    if (choice->name)
        return thread->process->is_root && task_name_matches(choice->name, thread->name);
    return choice->tid ? thread->tid == choice->tid : thread_is_main_of_root(thread);
}

/* Of several that match, the first one found is taken, and the next once that has ended. */
void chooser_consider(struct chooser *chooser, const struct thread *thread)
{
    if (!chooser_is_single(chooser) || thread->ended_ns)
        return;
    const struct thread *chosen = tasks_thread(chooser->tasks, chooser->chosen_tid);
    bool is_vacant = !chosen || chosen->ended_ns;
    if (is_vacant && matches(&chooser->choice, thread))
        chooser->chosen_tid = thread->tid;
}

bool chooser_includes(const struct chooser *chooser, const struct thread *thread)
{
    return !chooser_is_single(chooser) || thread->tid == chooser->chosen_tid;
}

bool chooser_is_single(const struct chooser *chooser)
{
    return chooser->choice.mode == THREADS_SINGLE;
}

bool chooser_goes_by_name(const struct chooser *chooser)
{
    return chooser->choice.name;
}

char *chooser_unmatched(const struct chooser *chooser)
{
    const struct thread_choice *choice = &chooser->choice;
    if (!chooser_is_single(chooser) || chooser->chosen_tid)
        return NULL;
    if (choice->name)
        return easprintf("named %s", choice->name);
    return choice->tid ? easprintf("%d", choice->tid) : NULL;
}

bool chooser_draws(const struct chooser *chooser)
{
    return chooser->choice.mode == THREADS_MONTE_CARLO;
}

struct thread *chooser_draw(struct chooser *chooser)
{
    size_t count = chooser->tasks->threads.count;
    return count ? chooser->tasks->threads.items[random_below(&chooser->random, count)] : NULL;
}

void chooser_count_miss(struct chooser *chooser)
{
    chooser->missed_draws++;
}

uint64_t chooser_odds(const struct chooser *chooser)
{
    return chooser_draws(chooser) ? chooser->tasks->threads.count : 1;
}

bool chooser_keep_tick(struct chooser *chooser)
{
    if (!chooser_draws(chooser))
        return true;
    bool is_kept = random_below(&chooser->random, chooser_odds(chooser)) == 0;
    chooser->kept_ticks += is_kept;
    return is_kept;
}

uint64_t chooser_misses(const struct chooser *chooser, bool has_timer, uint64_t due_draws)
{
    if (!chooser_draws(chooser))
        return 0;
    return has_timer ? saturating_sub(due_draws, chooser->kept_ticks) : chooser->missed_draws;
}
