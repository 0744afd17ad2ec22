/* Three functions that take the milliseconds given, then a wait, and then a second thread. */
#include "target.h"

/* clang-format off */
static SPINNER(parse)
static SPINNER(solve)
static SPINNER(render)
static SPINNER(helper)

/* The assembler takes nearly any name. */
double hostile(double ms) __asm__("\"</script><img src=x onerror=alert(1)>&amp;'\"");
SPINNER(hostile)

static NOINLINE void twice(int depth, double ms)
/* clang-format on */
{
    if (depth)
        twice(depth - 1, ms);
    else
        solve(ms);
    KEEP_FRAME();
}

static void *help(void *ms)
{
    pthread_setname_np(pthread_self(), "<b>helper</b>");
    helper(*(double *)ms);
    hostile(*(double *)ms);
    return NULL;
}

int main(int argc, char **argv)
{
    parse(number_argument(argc, argv, 1, 200));
    twice(2, number_argument(argc, argv, 2, 300));
    render(number_argument(argc, argv, 3, 100));
    sleep_ms(50);
    double ms = number_argument(argc, argv, 4, 50);
    pthread_join(start_thread_on(help, &ms), NULL);
    if (argc > 5)
        sleep_ms((long)number_argument(argc, argv, 5, 0));
    return 0;
}
