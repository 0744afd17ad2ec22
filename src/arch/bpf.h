/* What a BPF program may know of the CPU that it is for. The build names that CPU. */
#pragma once

#if defined(BPF_FOR_X86_64)
#include "arch/x86_64_bpf.h"
#elif defined(BPF_FOR_AARCH64)
#include "arch/aarch64_bpf.h"
#else
#error "sprof runs on x86-64 and arm64 only"
#endif

static __always_inline bool arch_is_kernel_address(__u64 address)
{
    return (__s64)address < 0;
}
