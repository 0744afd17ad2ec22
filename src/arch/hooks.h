/* What the preloaded library may know of a CPU. Assembly includes this too. */
#pragma once

/* Where ARCH_CAN_PATCH is 0, there is no trampoline and no stub. */
#define TRAMPOLINE_SIZE 80
#define TRAMPOLINE_KEY 72
#define STUB_COUNT 65536
#define STUB_SIZE 32

#if defined(__x86_64__)
#include "arch/x86_64_hooks.h"
#elif defined(__aarch64__)
#include "arch/aarch64_hooks.h"
#endif
