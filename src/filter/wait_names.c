#include "filter/wait_names.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/vec.h"

/* A name without its template arguments and parameters, in its two parts. */
struct name {
    char *scope, *own;
};

static void name_deinit(struct name *name)
{
    free(name->scope);
    free(name->own);
}

static struct name name_parts(const struct function *function)
{
    AUTO_FREE char *plain = name_without_templates(function->name, "");
    char *parameters = strrchr(plain, '(');
    if (parameters && !strstr(parameters, ")::") && !strstr(parameters, ")."))
        *parameters = '\0';
    const char *own = plain + strlen(plain);
    while (own > plain && !strchr(":.", own[-1]))
        own--;
    return (struct name){.scope = estrndup(plain, (size_t)(own - plain)), .own = estrdup(own)};
}

static bool begins_word(const unsigned char *at)
{
    return isupper(at[0]) && (islower(at[-1]) || islower(at[1]));
}

/* "LWLockAcquire" and "lw_lock_acquire" both become " lw lock acquire ". To be freed. */
static char *words_of(const char *name)
{
    VEC(char) words = {0};
    vec_push(&words, ' ');
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (*vec_last(&words) != ' ' && (!isalpha(*at) || begins_word(at)))
            vec_push(&words, ' ');
        if (isalpha(*at))
            vec_push(&words, (char)tolower(*at));
    }
    vec_append(&words, " ", 2);
    return words.items;
}

/* Whether one of the phrases, which are ended by NULL, is among the words. */
static bool has_any(const char *words, const char *const *phrases)
{
    while (*phrases && !strstr(words, *phrases))
        phrases++;
    return *phrases;
}

#define HAS_ANY(words, ...) has_any(words, (const char *const[]){__VA_ARGS__, NULL})

/* A word may be run together with another, as in "rdlock", but "block" and "clock" are no locks. */
static bool names_lock(const char *words)
{
    for (const char *at = strstr(words, "lock "); at; at = strstr(at + 1, "lock "))
        if (at[-1] != 'b' && at[-1] != 'c')
            return true;
    return HAS_ANY(words, " gil ", " contended ");
}

/* It names a lock that it gives up, holds while it does something else, or looks after. */
static bool is_about_lock(const char *words)
{
    static const char *const patterns[] = {"* unlock *",
                                           "* release *",
                                           "* deadlock *",
                                           "* lock free *",
                                           "* with *lock *",
                                           "* under *lock *",
                                           "* hold*lock *",
                                           "* lock held *",
                                           "* without lock *",
                                           "* no lock *",
                                           "* nolock *",
                                           "* holder ",
                                           "* main ",
                                           "* loop ",
                                           "* thread ",
                                           "* worker ",
                                           "* manager ",
                                           "* server ",
                                           NULL};
    return any_matches(patterns, words);
}

static bool enters_monitor(const char *scope, const char *own)
{
    if (HAS_ANY(own, " monitorenter "))
        return true;
    return HAS_ANY(own, " enter ", " reenter ") &&
           (HAS_ANY(own, " monitor ", " mutex ", " critical ") ||
            HAS_ANY(scope, " monitor ", " mutex ", " critical ", " synchronizer "));
}

static enum wait_role role_by_words(const struct function *function)
{
    CLEANUP(name_deinit) struct name name = name_parts(function);
    AUTO_FREE char *scope = words_of(name.scope);
    AUTO_FREE char *own = words_of(name.own);
    if (is_about_lock(own))
        return ROLE_NONE;
    if (names_lock(own) || enters_monitor(scope, own))
        return ROLE_TAKES_LOCK;
    if (HAS_ANY(own, " work ", " job ", " task ", " queue ", " dequeue ", " pop ", " take ",
                " message ", " recv ", " receive ", " read ", " accept ", " idle "))
        return ROLE_TAKES_WORK;
    /* Pools wait for work by acquiring a semaphore. */
    bool is_semaphore = HAS_ANY(scope, " sem") || HAS_ANY(own, " sem");
    return HAS_ANY(own, " acquire ") && !is_semaphore ? ROLE_TAKES_LOCK : ROLE_NONE;
}

static bool is_nameless(const struct function *function)
{
    return strstr(function->name, "+0x");
}

enum wait_role function_wait_role(const struct function *function)
{
    /* The futex operation does not tell: Rust's locks and glibc's conditions use the same one. */
    static const char *const sleeps[] = {"*pthread_cond_*wait*",
                                         "*sem_*wait*",
                                         "cnd_*wait",
                                         "*Condvar*::wait*",
                                         "*Parker*::park*",
                                         "g_cond_wait*",
                                         "runtime.note*sleep*",
                                         "runtime.sysmon",
                                         "*__atomic_wait*",
                                         NULL};
    static const char *const joins[] = {"*pthread_*join*", "thrd_join", NULL};
    static const char *const python_joins[] = {"Thread.join", "Thread._wait_for_tstate_lock",
                                               "_shutdown", NULL};
    bool is_threading =
        function_is_interpreted(function) && text_ends_with(function->file, "/threading.py");
    if (is_threading && text_equal(function->name, "Condition.wait"))
        return ROLE_SLEEPS;
    if (is_threading && any_matches(python_joins, function->name))
        return ROLE_JOINS;
    if (any_matches(sleeps, function->name))
        return ROLE_SLEEPS;
    if (any_matches(joins, function->name))
        return ROLE_JOINS;
    if (text_starts_with(function->name, "PyThread_acquire_lock"))
        return ROLE_LOCK_OR_WORK;
    return is_nameless(function) ? ROLE_NONE : role_by_words(function);
}

bool function_only_waits(const struct function *function)
{
    if (is_nameless(function))
        return true;
    CLEANUP(name_deinit) struct name name = name_parts(function);
    AUTO_FREE char *own = words_of(name.own);
    return HAS_ANY(own, "wait ", "sleep ", " await ", " park ", " poll ", " epoll ", " futex ",
                   " block ", " yield ", " pause ", " semaphore ");
}

bool functions_share_scope(const struct function *a, const struct function *b)
{
    CLEANUP(name_deinit) struct name first = name_parts(a);
    CLEANUP(name_deinit) struct name second = name_parts(b);
    return *first.scope && text_equal(first.scope, second.scope);
}
