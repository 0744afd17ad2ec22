#include "base/cpus.h"

#include <ctype.h>
#include <strings.h>
#include <sys/sysinfo.h>

#include "base/text.h"

static bool take_cpu(const char **at, unsigned long *cpu)
{
    *at += strspn(*at, " ");
    if (!isdigit((unsigned char)**at))
        return false;
    char *end;
    *cpu = strtoul(*at, &end, 10);
    *at = end + strspn(end, " ");
    return true;
}

struct error *cpus_parse(const char *text, cpu_set_t *cpus)
{
    unsigned long count = (unsigned long)get_nprocs_conf();
    CPU_ZERO(cpus);
    for (const char *at = strcasecmp(text, "all") == 0 ? "0-1023" : text;; at++) {
        unsigned long first = 0;
        bool valid = take_cpu(&at, &first);
        unsigned long last = first;
        if (valid && *at == '-') {
            at++;
            valid = take_cpu(&at, &last);
        }
        if (!valid || last < first || (*at && *at != ','))
            return error_create("'%s' is not a list of CPUs; write it like 0,2-3, or all", text);
        for (; first <= last && first < count; first++)
            CPU_SET(first, cpus);
        if (!*at)
            break;
    }
    if (!CPU_COUNT(cpus))
        return error_create("this machine has no CPU %s; choose from 0-%lu", text, count - 1);
    return NULL;
}

char *cpus_format(const cpu_set_t *cpus)
{
    char *text = estrdup("");
    for (size_t first = 0; first < CPU_SETSIZE; first++) {
        if (!CPU_ISSET(first, cpus))
            continue;
        size_t last = first;
        while (CPU_ISSET(last + 1, cpus))
            last++;
        AUTO_FREE char *before = text;
        text = last > first ? easprintf("%s%s%zu-%zu", before, *before ? "," : "", first, last)
                            : easprintf("%s%s%zu", before, *before ? "," : "", first);
        first = last;
    }
    return text;
}
