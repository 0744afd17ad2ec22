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
#ifdef __aarch64__
    /* stp x29, x30, [sp, #-64]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #64; ret */
    static const unsigned framed[] = {0xa9bc7bfd, 0x910003fd, 0xd63f0000, 0xa8c47bfd, 0xd65f03c0};
    /* str x30, [sp, #-16]!; blr x0; ldr x30, [sp], #16; ret */
    static const unsigned frameless[5] = {0xf81f0ffe, 0xd63f0000, 0xf84107fe, 0xd65f03c0};
#else
    /* push %rbp; mov %rsp, %rbp; sub $64, %rsp; call *%rdi; leave; ret */
    static const char framed[] = "\x55\x48\x89\xe5\x48\x83\xec\x40\xff\xd7\xc9\xc3";
    /* sub $8, %rsp; call *%rdi; add $8, %rsp; ret */
    static const char frameless[sizeof framed] = "\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\xc3";
#endif
    const void *code = getenv("FRAMELESS") ? frameless : framed;
    void *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(memory, code, sizeof framed);
    __builtin___clear_cache(memory, (char *)memory + sizeof framed);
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
