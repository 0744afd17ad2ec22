#include "project/suggestions.h"

#include "base/nearest.h"
#include "base/text.h"

/* The foreign names are those of perf, samply, py-spy and async-profiler. */
static const struct {
    const char *foreign_names, *option;
} equivalents[] = {
    {"d|time|timeout|seconds", "duration"},
    {"r|freq|frequency|hz|interval", "rate"},
    {"c|count|period", "counter-period"},
    {"event", "e"},
    {"tid", "t"},
    {"t|tid", "thread"},
    {"p|pid|comm|comms", "process"},
    {"all-cpus|system-wide", "all"},
    {"G|container", "cgroup"},
    {"D", "delay"},
    {"q|quiet", "silent"},
    {"inherit", "children"},
    {"switch-output", "every"},
    {"switch-max-files", "keep"},
    {"symfs", "debug-path"},
    {"prefix", "source-path"},
    {"g|call-graph|hierarchy", "tree"},
    {"s", "by"},
    {"d|dso|dsos", "modules"},
    {"S|symbols|function", "focus"},
    {"top|rows", "limit"},
    {"percent-limit", "min-percent"},
    {"f|json|csv", "format"},
    {"V", "version"},
};

static const struct {
    const char *foreign_names;
    unsigned scopes;
    const char *advice;
} other_ways[] = {
    {"call-graph", FOR_RECORD, "sprof always takes whole stacks, so leave it out"},
    {"subprocesses", FOR_RECORD, "sprof follows child processes by default, so leave it out"},
    {"off-cpu|idle", FOR_RECORD, "sprof always records waits, so leave it out"},
    {"native", FOR_RECORD, "sprof always takes native frames, so leave it out"},
    {"flamegraph|svg", FOR_RECORD | FOR_EXPORT | FOR_DIFF, "-o NAME.svg writes a flame graph"},
    {"i|input", FOR_REPORT | FOR_EXPORT | FOR_PAGE | FOR_ANNOTATE,
     "name the file with no option before it"},
    {"stdio", FOR_REPORT | FOR_ANNOTATE, "sprof always prints text, so leave it out"},
};

const struct option_spec *option_equivalent(const char *name, unsigned scopes)
{
    for (size_t i = 0; i < COUNT_OF(equivalents); i++) {
        const struct option_spec *spec = option_find(equivalents[i].option, scopes);
        if (spec && text_is_among(name, equivalents[i].foreign_names))
            return spec;
    }
    return NULL;
}

const struct option_spec *option_meant(const char *name, unsigned scopes)
{
    const struct option_spec *equivalent = option_equivalent(name, scopes);
    if (equivalent)
        return equivalent;
    struct nearest nearest = {.typed = name};
    for (const struct option_spec *spec = option_specs; spec->name; spec++)
        if (spec->scopes & scopes)
            nearest_offer(&nearest, spec->name);
    return nearest.word ? option_find(nearest.word, scopes) : NULL;
}

const char *option_advice(const char *name, unsigned scopes)
{
    for (size_t i = 0; i < COUNT_OF(other_ways); i++)
        if (other_ways[i].scopes & scopes && text_is_among(name, other_ways[i].foreign_names))
            return other_ways[i].advice;
    return NULL;
}
