/* A parent and two children, each with an async span of the same name and id. */
#include "target.h"

#include <sprof/sprof.h>
#include <sys/wait.h>

int main(void)
{
    if (fork() != 0)
        CHECK(fork() >= 0);
    sprof_async_begin("request", 7);
    while (wait(NULL) > 0)
        continue;
    sprof_async_end("request", 7);
    return 0;
}
