#include "cli/perf_habits.h"

#include "base/text.h"
#include "project/values.h"
#include "target/procfs.h"

static struct error *set_option(struct options *flags, const char *name, const char *value)
{
    return options_set(flags, option_find(name, FOR_RECORD), value);
}

static struct error *translate_event(struct options *flags, const char *name)
{
    if (text_is_among(name, "cpu-clock|task-clock"))
        return NULL;
    unsigned bits;
    AUTO_ERROR struct error *is_no_event =
        value_choices(name, option_find("events", FOR_RECORD)->value, &bits);
    if (!is_no_event) {
        const char *earlier = options_given(flags, "events");
        AUTO_FREE char *events = earlier ? easprintf("%s,%s", earlier, name) : estrdup(name);
        return set_option(flags, "events", events);
    }
    if (flags->counter && !text_equal(flags->counter, name))
        return error_create("a recording samples on one counter; record %s and %s in turn",
                            flags->counter, name);
    return set_option(flags, "counter", name);
}

/* -e may be repeated, and may hold a list. */
static struct error *translate_events(struct options *flags)
{
    for (size_t i = 0; i < flags->given.count; i++) {
        if (!text_equal(flags->given.items[i].spec->name, "e"))
            continue;
        AUTO_FREE char *list = estrdup(flags->given.items[i].value);
        char *rest;
        for (char *name = strtok_r(list, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
            TRY(translate_event(flags, name));
    }
    return NULL;
}

static struct error *translate_thread(struct options *flags)
{
    if (strchr(flags->perf_thread, ','))
        return error_create("it takes one thread; -p PID samples all of a process's threads");
    uint64_t tid;
    TRY(value_number(flags->perf_thread, 1, INT32_MAX, &tid));
    TRY(set_option(flags, "thread", flags->perf_thread));
    if (flags->processes.count || flags->cgroup || flags->all)
        return NULL;
    struct task_status status;
    if (!procfs_status((pid_t)tid, &status))
        return error_create("there is no thread %s; find its ID with ps -eL", flags->perf_thread);
    AUTO_FREE char *pid = easprintf("%d", status.pid);
    return set_option(flags, "pid", pid);
}

struct error *perf_habits_translate(struct options *flags)
{
    TRY(error_wrap(translate_events(flags), "-e"));
    return flags->perf_thread ? error_wrap(translate_thread(flags), "-t") : NULL;
}

/* For a command of perf, the one of sprof that comes nearest; or NULL. */
static const char *counterpart_of(const char *word)
{
    static const struct {
        const char *perf_commands, *counterpart;
    } commands[] = {
        {"record", "sprof --record"},
        {"script", "sprof export --format folded"},
        {"data|inject", "sprof export"},
        {"annotate", "sprof annotate"},
        {"diff", "sprof diff"},
        {"timechart", "sprof view"},
        {"lock", "sprof report --table locks"},
        {"sched", "sprof report --by wait"},
        {"trace|ftrace", "sprof report --table calls"},
        {"archive|buildid-cache|buildid-list", "sprof symbolize"},
        {"report|stat|top|evlist|list|mem|kmem|c2c|kvm|kwork|iostat|probe|kallsyms|bench|config|"
         "daemon|test|version",
         "sprof report"},
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (text_is_among(word, commands[i].perf_commands))
            return commands[i].counterpart;
    return NULL;
}

/* Whether it is a results file that exists, alone or as in -iFILE and --input=FILE. */
static bool names_results(const char *word)
{
    if (!text_ends_with(word, ".spr"))
        return false;
    if (text_starts_with(word, "--") && strchr(word, '='))
        word = strchr(word, '=') + 1;
    else if (*word == '-')
        word += strlen("-i");
    return access(word, F_OK) == 0;
}

struct error *perf_habits_check_program(char *const *words)
{
    const char *counterpart = counterpart_of(words[0]);
    for (char *const *word = words + 1; counterpart && *word; word++)
        if (names_results(*word))
            return error_create("this would launch a program named %s on %s; for `perf %s`, use "
                                "`%s`; to profile that program, put -- before its name",
                                words[0], *word, words[0], counterpart);
    return NULL;
}
