/* Built twice, with two values of NAME. */
#ifndef NAME
#define NAME work
#endif

static volatile int sink;

__attribute__((noinline)) void NAME(void)
{
    for (int i = 0; i < 10; i++)
        sink = i;
}

__attribute__((constructor)) static void load(void)
{
    NAME();
}

void enter(void)
{
    for (int i = 0; i < 10; i++)
        NAME();
}
