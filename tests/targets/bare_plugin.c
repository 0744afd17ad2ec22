/* A library that runs without being relocated: it uses no data and no other library. */
__attribute__((noinline)) void bare_spin(void)
{
    for (unsigned i = 0; i < 800000000; i++)
        __asm__ volatile("");
}

double run(double unused)
{
    bare_spin();
    __asm__ volatile("");
    return unused;
}
