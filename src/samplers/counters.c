#include "samplers/counters.h"

#include <errno.h>
#include <strings.h>
#include <sys/syscall.h>

#include "base/nearest.h"
#include "target/access.h"

#ifdef HAVE_PFM
#include "samplers/pfm.h"
#endif

/* What every kernel calls by one number, under the names that perf has for it. */
static const struct generic_counter {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
} generic_counters[] = {
    {"page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
};

static const struct generic_counter *find_generic(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(generic_counters); i++)
        if (strcasecmp(name, generic_counters[i].name) == 0 ||
            strcasecmp(name, generic_counters[i].alias) == 0)
            return &generic_counters[i];
    return NULL;
}

static struct error *find_in_pfm(struct counter *counter)
{
#ifdef HAVE_PFM
    counter->attributes.size = sizeof counter->attributes;
    return pfm_encode(counter->name, &counter->attributes);
#else
    (void)counter;
    return error_create("this sprof was built without libpfm4, and knows only the common names");
#endif
}

static struct error *find(struct counter *counter, const char *name)
{
    const struct generic_counter *generic = find_generic(name);
    counter->name = estrdup(generic ? generic->name : name);
    if (generic) {
        counter->attributes.type = generic->type;
        counter->attributes.config = generic->config;
        return NULL;
    }
    AUTO_ERROR struct error *unknown = find_in_pfm(counter);
    if (!unknown)
        return NULL;
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(generic_counters); i++)
        nearest_offer(&nearest, generic_counters[i].name);
    if (!nearest.word)
        return error_create("%s; sprof-engines(7) lists the common names", unknown->message);
    return error_create("%s; the nearest common name is %s, and sprof-engines(7) lists the others",
                        unknown->message, nearest.word);
}

static bool is_software(const struct counter *counter, uint64_t config)
{
    return counter_is_software(counter) && counter->attributes.config == config;
}

/* Gives 0 or an errno. */
static int try_on_self(const struct counter *counter, bool count_kernel)
{
    struct perf_event_attr attributes = counter->attributes;
    attributes.size = sizeof attributes;
    attributes.sample_period = counter->period ? counter->period : 1000000;
    attributes.disabled = 1;
    attributes.exclude_kernel |= !count_kernel;
    AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
    return fd < 0 ? errno : 0;
}

static struct error *check(const struct counter *counter)
{
    if (is_software(counter, PERF_COUNT_SW_CPU_CLOCK) ||
        is_software(counter, PERF_COUNT_SW_TASK_CLOCK))
        return error_create("that is the clock; leave out --counter to sample time");
    bool is_kernel_only = is_software(counter, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
                          is_software(counter, PERF_COUNT_SW_CPU_MIGRATIONS);
    int errnum = try_on_self(counter, is_kernel_only);
    if (!errnum)
        return NULL;
    if (errnum == ENOENT || errnum == ENODEV || errnum == EINVAL)
        return error_create("this machine has no such counter, as most virtual machines have none "
                            "of the CPU's own; page-faults works everywhere");
    if (errnum == EOPNOTSUPP)
        return error_create("this machine can count it, but cannot take samples on it");
    AUTO_FREE char *cause = access_explain_perf(errnum);
    return error_from_errno(errnum, "it needs perf events%s: %s",
                            is_kernel_only ? " in the kernel" : "", cause);
}

struct error *counter_init(struct counter *counter, const char *name, uint64_t period)
{
    *counter = (struct counter){.period = period};
    return error_wrap(find(counter, name) ?: check(counter), "cannot sample on %s", name);
}

void counter_deinit(struct counter *counter)
{
    free(TAKE(counter->name));
}
