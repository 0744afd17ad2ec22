/* Its read and write reach the kernel as those of glibc 2.41 do, through functions that they share.
 */
#include "target.h"

#include <fcntl.h>
#include <sys/syscall.h>

#define SEPARATE __attribute__((noinline, used))

enum {
    CALLS_PER_CLOCK_READ = 500 /* SPINNER says why those are rare */
};

static char block[1 << 18];

static SEPARATE long inner_gate(long fd, const void *bytes, size_t size, long number)
{
#ifdef __aarch64__
    register long x0 __asm__("x0") = fd;
    register const void *x1 __asm__("x1") = bytes;
    register size_t x2 __asm__("x2") = size;
    register long x8 __asm__("x8") = number;
    __asm__ volatile("svc #0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x8) : "memory");
    return x0;
#else
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(fd), "S"(bytes), "d"(size)
                     : "rcx", "r11", "memory");
    return number;
#endif
}

static SEPARATE long outer_gate(long fd, const void *bytes, size_t size, long number)
{
    long result = inner_gate(fd, bytes, size, number);
    return result < 0 ? -1 : result;
}

SEPARATE ssize_t read(int fd, void *bytes, size_t size)
{
    long result = outer_gate(fd, bytes, size, SYS_read);
    KEEP_FRAME();
    return result;
}

SEPARATE ssize_t write(int fd, const void *bytes, size_t size)
{
    long result = outer_gate(fd, bytes, size, SYS_write);
    KEEP_FRAME();
    return result;
}

int main(void)
{
    int file = fileno(tmpfile());
    while (cpu_ms() < 200)
        for (int i = 0; i < CALLS_PER_CLOCK_READ; i++)
            CHECK(lseek(file, 0, SEEK_SET) == 0 &&
                  write(file, block, sizeof block) == sizeof block);
    while (cpu_ms() < 400)
        for (int i = 0; i < CALLS_PER_CLOCK_READ; i++)
            CHECK(lseek(file, 0, SEEK_SET) == 0 && read(file, block, sizeof block) == sizeof block);
    return 0;
}
