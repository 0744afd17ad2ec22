#!/bin/sh
# Prints the table that arch/syscall_names.h declares, from the kernel's headers.
# Usage: syscall_names.sh NEWER_CALLS COMPILER [FLAG...]
set -eu
newer_calls=$1
shift
macros=$("$@" -E -dM -include asm/unistd.h -x c /dev/null)

echo '#include "arch/syscall_names.h"'
echo '#include <asm/unistd.h>'
echo 'const char *const arch_syscall_names[] = {'
# Two of the macros are bounds, and not calls.
printf '%s\n' "$macros" | sed -n '/ __NR_syscalls /d; /_specific_syscall /d
    s/^#define __NR_\([a-z0-9_]*\) .*/[__NR_\1] = "\1",/p' | LC_ALL=C sort
sed -n 's/^\([0-9][0-9]*\) \(.*\)/#ifndef __NR_\2\n[\1] = "\2",\n#endif/p' "$newer_calls"
echo '};'
echo 'const long arch_syscall_count = sizeof arch_syscall_names / sizeof *arch_syscall_names;'
