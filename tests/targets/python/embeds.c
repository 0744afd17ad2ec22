/* Runs a script in an interpreter of its own, from a native function. */
#include <Python.h>

__attribute__((noinline)) static int host_runs_script(int argc, char **argv)
{
    int status = Py_BytesMain(argc, argv);
    __asm__ volatile("" ::: "memory");
    return status;
}

int main(int argc, char **argv)
{
    return host_runs_script(argc, argv) ? 1 : 0;
}
