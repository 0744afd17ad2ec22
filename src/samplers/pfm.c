#include "samplers/pfm.h"

#include <perfmon/pfmlib_perf_event.h>

#include "base/lazy.h"

#define PFM(function) LAZY(PFM_LIBRARY, function)

struct error *pfm_encode(const char *name, struct perf_event_attr *attributes)
{
    if (!lazy_load(PFM_LIBRARY))
        return error_create("only libpfm4 could know that name, and " PFM_LIBRARY
                            " is not installed");
    pfm_perf_encode_arg_t encoding = {.attr = attributes, .size = sizeof encoding};
    int result = PFM(pfm_initialize)();
    if (result == PFM_SUCCESS)
        result =
            PFM(pfm_get_os_event_encoding)(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &encoding);
    PFM(pfm_terminate)();
    if (result == PFM_SUCCESS)
        return NULL;
    if (result == PFM_ERR_NOTFOUND)
        return error_create("libpfm4 knows no counter of that name on this machine");
    return error_create("libpfm4 refuses it: %s", PFM(pfm_strerror)(result));
}
