/* Spins under code made at run time, which it lists in a perf map. Usage: jit [MAP_OWNER]
 * With FRAMELESS in the environment, that code keeps no frame pointer. */
#include "target.h"

#include <sys/mman.h>

NOINLINE void callback(void)
{
    spin(400);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    /* push %rbp; mov %rsp, %rbp; sub $64, %rsp; call *%rdi; leave; ret */
    static const char framed[] = "\x55\x48\x89\xe5\x48\x83\xec\x40\xff\xd7\xc9\xc3";
    /* sub $8, %rsp; call *%rdi; add $8, %rsp; ret */
    static const char frameless[sizeof framed] = "\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\xc3";
    const char *code = getenv("FRAMELESS") ? frameless : framed;
    void *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(memory, code, sizeof framed);
    CHECK(mprotect(memory, 4096, PROT_READ | PROT_EXEC) == 0);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    CHECK(map &&
          (argc < 2 || chown(path, (uid_t)number_argument(argc, argv, 1, 0), (gid_t)-1) == 0));
    fprintf(map, "%lx %zx replaced\n%lx %zx JS:*hot script.js:1\n", (long)memory, sizeof framed,
            (long)memory, sizeof framed);
    fclose(map);
    tell("pid", getpid());
    ((void (*)(void (*)(void)))memory)(callback);
    return 0;
}
