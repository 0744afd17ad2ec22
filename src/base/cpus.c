#include "base/cpus.h"

#include <ctype.h>
#include <fcntl.h>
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

/* CPUs from `limit` up are left out. */
static bool parse_list(const char *text, unsigned long limit, cpu_set_t *cpus)
{
    CPU_ZERO(cpus);
    for (const char *at = text;; at++) {
        unsigned long first = 0;
        bool valid = take_cpu(&at, &first);
        unsigned long last = first;
        if (valid && *at == '-') {
            at++;
            valid = take_cpu(&at, &last);
        }
        if (!valid || last < first || (*at && *at != ','))
            return false;
        for (; first <= last && first < limit; first++)
            CPU_SET(first, cpus);
        if (!*at)
            return true;
    }
}

struct error *cpus_parse(const char *text, cpu_set_t *cpus)
{
    unsigned long count = (unsigned long)get_nprocs_conf();
    if (!parse_list(strcasecmp(text, "all") == 0 ? "0-1023" : text, count, cpus))
        return error_create("'%s' is not a list of CPUs; write it like 0,2-3, or all", text);
    if (!CPU_COUNT(cpus))
        return error_create("this machine has no CPU %s; choose from 0-%lu", text, count - 1);
    return NULL;
}

cpu_set_t cpus_online(void)
{
    char text[4096] = "";
    AUTO_CLOSE int fd = open("/sys/devices/system/cpu/online", O_RDONLY | O_CLOEXEC);
    if (read(fd, text, sizeof text - 1) > 0)
        text[strcspn(text, "\n")] = '\0';
    cpu_set_t cpus;
    if (!parse_list(text, CPU_SETSIZE, &cpus)) /* a chroot may have no /sys */
        parse_list("0-1023", (unsigned long)get_nprocs_conf(), &cpus);
    return cpus;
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
