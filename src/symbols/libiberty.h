/* Fedora and Arch put libiberty's headers directly in include/. */
#pragma once

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
