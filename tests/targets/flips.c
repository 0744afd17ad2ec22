/* Makes a page writable and executable in turn, as fast as it can, as some JITs do. */
#include "target.h"

#include <sys/mman.h>

int main(void)
{
    size_t size = (size_t)getpagesize();
    void *page = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    while (cpu_ms() < 700) {
        CHECK(mprotect(page, size, PROT_READ | PROT_WRITE) == 0);
        CHECK(mprotect(page, size, PROT_READ | PROT_EXEC) == 0);
    }
    return 0;
}
