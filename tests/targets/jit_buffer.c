/* Runs code from the first page of a large shared mapping, as PHP's JIT does, and tells how much of
 * that is resident. Usage: jit_buffer anonymous|memfd */
#include "target.h"

#include <sys/mman.h>

enum {
    PAGES = 16384,
    SIZE = PAGES * 4096
};

NOINLINE void callback(void)
{
    spin(300);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
#ifdef __aarch64__
    /* stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; ret */
    static const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#else
    /* push %rbp; mov %rsp, %rbp; call *%rdi; leave; ret */
    static const char code[] = "\x55\x48\x89\xe5\xff\xd7\xc9\xc3";
#endif
    static unsigned char is_resident[PAGES];
    int fd = mode_is(argc, argv, "memfd") ? memfd_create("jit", 0) : -1;
    CHECK(fd < 0 || ftruncate(fd, SIZE) == 0);
    int flags = MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0);
    void *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, flags, fd, 0);
    CHECK(memory != MAP_FAILED);
    madvise(memory, SIZE, MADV_NOHUGEPAGE);
    memcpy(memory, code, sizeof code);
    CHECK(mprotect(memory, SIZE, PROT_READ | PROT_EXEC) == 0);
    ((void (*)(void (*)(void)))memory)(callback);
    CHECK(mincore(memory, SIZE, is_resident) == 0);
    int pages = 0;
    for (int i = 0; i < PAGES; i++)
        pages += is_resident[i] & 1;
    tell("pages", pages);
    return 0;
}
