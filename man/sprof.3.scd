sprof(3)

# NAME

sprof_debug_string - control sprof from the program that it profiles

# SYNOPSIS

```
#include <sprof/sprof.h>

void sprof_debug_string(const char *text);
```

There is nothing to link. The header works from C89 and C++11 on. With
*-DSPROF_DISABLE* the call compiles to nothing.

# DESCRIPTION

The Linux form of OutputDebugString. _text_ is *SAMPLING ON*, *SAMPLING OFF* or
*SAMPLING THREAD* _tid_; any other text becomes a marker in the trace.

A command returns once it is in force, so a region between ON and OFF is exact to
one sample. It waits one second at most, and not at all for a sprof that is dead.
With no profiler the call does nothing, at the cost of a few system calls. It is
thread-safe and keeps errno.

It finds sprof by its own PID, by *SPROF_CONTROL*, or by its parent's PID, over an
abstract Unix socket. So it does not reach sprof from another PID or network
namespace, or from the grandchild of an attached process. It talks only to a sprof
that runs as the same user or as root.

# EXAMPLE

Run this with *sprof --start command ./app* to profile the solver alone:

```
#include <sprof/sprof.h>

static void solve(void)
{
    volatile long i;
    for (i = 0; i < 100000000; i++)
        continue;
}

int main(void)
{
    sprof_debug_string("input is loaded");
    sprof_debug_string("SAMPLING ON");
    solve();
    sprof_debug_string("SAMPLING OFF");
    return 0;
}
```

# SEE ALSO

*sprof*(1)
