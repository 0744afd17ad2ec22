/* Loads, runs and unloads two libraries by turns. Usage: plugins FIRST.so SECOND.so [unlink] */
#include "target.h"

#include <dlfcn.h>

#ifndef TURNS
#define TURNS 20
#endif

NOINLINE void *use(const char *path, int removes)
{
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library && (!removes || unlink(path) == 0));
    double (*run)(double) = (double (*)(double))dlsym(library, "run");
    if (removes) {
        tell("pid", getpid());
        CHECK(getchar() != EOF);
    }
    run(removes ? 300 : 10);
    dlclose(library);
    return (void *)run;
}

NOINLINE void *use_first(const char *path)
{
    return (char *)use(path, 0) + 1;
}

NOINLINE void *use_second(const char *path)
{
    return (char *)use(path, 0) + 2;
}

int main(int argc, char **argv)
{
    if (argc > 3)
        return use(argv[1], 1) == NULL;
    int same_address = 0;
    for (int turn = 0; turn < TURNS; turn++)
        same_address += (char *)use_first(argv[1]) + 1 == use_second(argv[2]);
    tell("same_address", same_address);
    return 0;
}
