/* Calls a library that is loaded on first use. Capstone and libmicrohttpd, with the TLS libraries
 * behind it, would otherwise add half to the start-up of every recording. */
#pragma once

#include <dlfcn.h>

#define LAZY_TEXT_(number) #number
#define LAZY_NAME_(name, version) name ".so." LAZY_TEXT_(version)
#define CAPSTONE_LIBRARY LAZY_NAME_("libcapstone", CS_API_MAJOR)
#define MICROHTTPD_LIBRARY "libmicrohttpd.so.12"
#define BPF_LIBRARY "libbpf.so.1"
#define PFM_LIBRARY "libpfm.so.4"

/* NULL if the library is not installed. It stays loaded. */
static inline void *lazy_load(const char *library)
{
    return dlopen(library, RTLD_LAZY);
}

/* For a library that lazy_load has found. */
#define LAZY(library, function) ((__typeof__(&(function)))dlsym(lazy_load(library), #function))
#define CAPSTONE(function) LAZY(CAPSTONE_LIBRARY, function)
#define MICROHTTPD(function) LAZY(MICROHTTPD_LIBRARY, function)
