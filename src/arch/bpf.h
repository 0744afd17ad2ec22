/* What a BPF program may know of the CPU that it is for. The build names that CPU. */
#pragma once

#if defined(BPF_FOR_X86_64)
#include "arch/x86_64_bpf.h"
#else
#error "sprof runs on x86-64 only"
#endif
