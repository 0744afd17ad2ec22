#include "record/output_name.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "base/text.h"

/* A folder that exists is meant as it is written, as is a project's own. */
static size_t existing_length(const char *pattern)
{
    size_t length = 0;
    for (const char *slash = pattern; (slash = strchr(slash, '/')); slash++) {
        AUTO_FREE char *folder = estrndup(pattern, (size_t)(slash - pattern) + 1);
        if (access(folder, F_OK) == 0)
            length = strlen(folder);
    }
    return length;
}

struct error *output_name_expand(const char *pattern, pid_t pid, uint64_t rank, char **path)
{
    *path = NULL;
    if (!pattern)
        return NULL;
    struct utsname machine = {0};
    uname(&machine);
    const char *at = pattern + existing_length(pattern);
    size_t size;
    AUTO_FCLOSE FILE *out = eopen_memstream(path, &size);
    fwrite(pattern, 1, (size_t)(at - pattern), out);
    for (; *at; at++) {
        if (*at != '%' || !at[1] || !strchr("rhp%", at[1]))
            fputc(*at, out);
        else if (*++at == '%')
            fputc('%', out);
        else if (*at == 'h')
            fputs(machine.nodename, out);
        else if (*at == 'p')
            fprintf(out, "%d", pid);
        else if (rank)
            fprintf(out, "%" PRIu64, rank - 1);
        else
            return error_create("no rank for the %%r in %s: neither Open MPI, PMI nor Slurm gave "
                                "one; start sprof from mpirun or srun, or use %%h and %%p",
                                pattern);
    }
    return NULL;
}
