/* The one table of options. It drives flags, --help, project files, and the filters that a
 * results file keeps as its default view. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "filter/filter.h"

enum start_point {
    START_EXEC,
    START_MAIN,
    START_COMMAND,
};

enum recording_mode {
    MODE_SAMPLE,
    MODE_TRACE,
};

enum {
    NO_PORT = -1
};

struct assignment {
    const struct option_spec *spec;
    char *value;
};

/* A choice is an int that holds the enum named beside it. Strings are NULL when not given. */
struct options {
    bool help, version, silent;
    int shell; /* enum shell */
    char *output;
    char *debug_path;

    /* Recording */
    string_list processes; /* to attach to: PIDs and programs' names */
    char *cgroup;
    bool all;
    uint64_t rate_hz;
    char *counter;
    uint64_t counter_period;
    int engine;  /* enum engine_kind */
    int threads; /* enum thread_mode */
    int start;   /* enum start_point */
    char *thread;
    bool children, trace, terminate, api;
    char *on_save;
    uint64_t every_ns, keep;
    uint64_t delay_ns, duration_ns;
    double min_process_load, min_system_load;
    char *affinity, *profiler_affinity;
    char *save_project;

    /* perf's -g, -e and -t, which cli/perf_habits.h turns into the options above */
    bool perf_call_graph;
    char *perf_event, *perf_thread;

    /* Tracing and automatic events */
    int mode;        /* enum recording_mode */
    unsigned events; /* enum preload_feature */
    bool trivial, stacks;
    uint64_t min_time_ns, min_size, min_wait_ns;

    /* What to run */
    char *program, *directory;
    string_list arguments, environment;

    /* Showing it */
    bool open, browse, source, with_code;
    int monitor_port; /* 0 for any, or NO_PORT */
    uint64_t monitor_refresh_ns;
    char *source_path;

    /* Reading */
    struct filter filter;
    int report_format, grouping, tree, table; /* as in struct report_request */
    char *callers, *callees, *sort;
    uint64_t limit;
    double min_percent;
    int export_format; /* enum export_format */
    int trace_dialect; /* enum trace_dialect */
    double fail_above;

    VEC(struct assignment) given; /* in order */
};

/* Where an option may stand. */
enum option_scope {
    FOR_RECORD = 1,  /* a flag when recording */
    FOR_PROJECT = 2, /* a key in a project file */
    FOR_REPORT = 4,
    FOR_EXPORT = 8,
    FOR_VIEW = 16, /* kept in the results file when given for a recording */
    FOR_PAGE = 32,
    FOR_ANNOTATE = 64,
    FOR_DIFF = 128,
    FOR_MERGE = 256,
    FOR_SYMBOLIZE = 512,
    FOR_DOCTOR = 1024,
};

enum option_kind {
    OPTION_FLAG,
    OPTION_CHOICE,
    OPTION_CHOICES, /* any of the words, or all, as bits */
    OPTION_NUMBER,
    OPTION_SIZE, /* in bytes */
    OPTION_PERCENT,
    OPTION_GROWTH, /* a percentage that may pass 100 */
    OPTION_PORT,   /* a flag that may have a number after = */
    OPTION_DURATION,
    OPTION_TEXT,
    OPTION_PATH,  /* in a project, it counts from the project's folder */
    OPTION_PATHS, /* several of those, parted by colons */
    OPTION_CPUS,
    OPTION_WORDS,
    /* These two add to what was given before. */
    OPTION_VARIABLE,
    OPTION_PROCESSES,
};

struct option_spec {
    const char *name; /* one of a single letter is shown with one dash */
    unsigned scopes;
    enum option_kind kind;
    size_t offset;
    const char *value; /* its name in --help; for a choice, the words in enum order, as "a|b" */
    const char *help;
    char letter;
    uint64_t least, most; /* for numbers and durations; a `most` of 0 is no limit */
    const char *heading;  /* in --help, of this option and of those up to the next heading */
};

/* Ended by an entry with no name. */
extern const struct option_spec option_specs[];

void options_init(struct options *options);
void options_deinit(struct options *options);

/* Whether there is no program for sprof to start. */
static inline bool options_attach(const struct options *options)
{
    return options->processes.count || options->cgroup || (options->all && !options->program);
}

static inline bool option_accumulates(const struct option_spec *spec)
{
    return spec->kind >= OPTION_VARIABLE;
}

/* A copy of a value of OPTION_PATHS in which `place`, whose result is freed, has changed each. */
char *paths_placed(const char *paths, char *(*place)(const char *path, const char *folder),
                   const char *folder);

/* NULL if no option of that name is in any of `scopes`. */
const struct option_spec *option_find(const char *name, unsigned scopes);

/* The error names the value and the valid form; the caller says where it stood. */
MUST_USE struct error *options_set(struct options *options, const struct option_spec *spec,
                                   const char *value);

/* Sets again, in `options`, what was given in `later`. */
MUST_USE struct error *options_override(struct options *options, const struct options *later);

/* Makes it as if an option had not been given. */
void options_forget(struct options *options, const char *name);

/* The last value given for an option, or NULL. */
const char *options_given(const struct options *options, const char *name);
