#include "cli/conflicts.h"

#include "base/text.h"
#include "engine/choice.h"
#include "record/preload.h"
#include "samplers/lineup.h"

/* The first option given that makes no sense for processes that come and go; or NULL. */
static const char *option_for_one_program(const struct options *options)
{
    if (options->thread || options->threads != THREADS_ALL)
        return options->thread ? "--thread" : "--threads";
    if (!options->children)
        return "--no-children";
    if (options->affinity)
        return "--affinity";
    if (options->api)
        return "--api";
    return options->terminate && options_attach(options) ? "--terminate" : NULL;
}

/* With perf, a program such as `sleep 5` says how long to stay attached. */
static struct error *error_attach_and_launch(const struct options *options, const char *flag)
{
    if (text_equal(path_name(options->program), "sleep") && options->arguments.count == 1)
        return error_create(
            "%s attaches, so there is no place for sleep; write --duration %s instead", flag,
            options->arguments.items[0]);
    return error_create("%s attaches, so there is no place for %s; leave out one of the two. "
                        "--duration says how long to stay attached",
                        flag, options->program);
}

static struct error *check_target(const struct options *options, bool names_program)
{
    const char *group = options->all ? "--all" : options->cgroup ? "--cgroup" : NULL;
    if ((options->all && options->cgroup) || (group && options->processes.count))
        return error_create("-p, --cgroup and --all each say what to follow; keep one of them");
    if (options_attach(options) && names_program)
        return error_attach_and_launch(options, group ?: options->perf_thread ? "-t" : "-p");
    if (!options_attach(options) && !options->program)
        return error_create(
            "name a program to profile, or a process with -p PID; --help shows more");
    if (group && option_for_one_program(options))
        return error_create("%s does not go with %s; leave out one of the two", group,
                            option_for_one_program(options));
    if (options->all && options->engine == ENGINE_PTRACE)
        return error_create("--all would have ptrace stop every process; leave out --engine");
    return NULL;
}

static struct error *check_counter(const struct options *options)
{
    if (options->counter_period && !options->counter)
        return error_create("--counter-period is for a counter; add --counter NAME");
    if (options->counter && options->engine == ENGINE_PTRACE)
        return error_create("ptrace samples only time; for --counter, leave out --engine");
    if (options->counter && options->threads == THREADS_MONTE_CARLO)
        return error_create("--threads monte-carlo samples only time; leave out it or --counter");
    return NULL;
}

struct error *conflicts_check(const struct options *options, bool names_program)
{
    TRY(check_target(options, names_program));
    TRY(check_counter(options));
    if (names_program && text_ends_with(options->program, ".spr"))
        return error_create("%s is a results file; read it with `sprof report`", options->program);
    if (options->output && text_equal(options->output, "-"))
        return error_create(
            "stdout is the program's, so the results cannot go there; give -o a file's name");
    if (options_attach(options) && preload_is_wanted(options))
        return error_create("attach supports sampling only; for %s, let sprof launch the program",
                            options->events ? "--events" : "--mode trace");
    if (options->mode != MODE_TRACE && (options->trivial || options_given(options, "min-time")))
        return error_create("--trivial and --min-time are for tracing; add --mode trace");
    if (options->every_ns && (options->api || options->open))
        return error_create("--every does not go with %s; leave out one of the two",
                            options->api ? "--api" : "--open");
    if (options->keep && !options->every_ns && !options->api)
        return error_create("--keep is for a series of files; add --every or --api");
    if (options->api && options->start == START_COMMAND)
        return error_create("--api already waits for the program to start sampling; leave out "
                            "--start command");
    if (options->thread && options_given(options, "threads") && options->threads != THREADS_SINGLE)
        return error_create(
            "--thread picks one thread, and --threads %s does not; leave out one of the two",
            options_given(options, "threads"));
    return NULL;
}
