/* Exceptions through traced frames, with destructors on the way. */
#include <dlfcn.h>
#include <execinfo.h>
#include <stdexcept>

#include "target.h"

namespace game
{
static volatile int destroyed;

template <typename T> struct fault {
    T code;
};

NOINLINE void release()
{
    destroyed = destroyed + 1;
}

struct guard {
    guard() = default;
    guard(const guard &) = delete;
    guard &operator=(const guard &) = delete;
    __attribute__((always_inline, no_instrument_function)) ~guard()
    {
        release();
    }
};

NOINLINE void thrower(int round)
{
    void *frames[64];
    CHECK(backtrace(frames, 64) >= 7);
    if (round % 4 == 0)
        throw fault<int>{round};
    throw std::runtime_error("no");
}

NOINLINE void middle(int round)
{
    guard held;
    thrower(round);
}

NOINLINE void after()
{
    sleep_ms(0);
    KEEP_FRAME();
}

NOINLINE void catcher(int round)
{
    try {
        middle(round);
    } catch (const std::exception &) {
        after();
    }
}
} // namespace game

static void *cancelled(void *)
{
    game::guard held;
    for (;;)
        game::after();
}

extern "C" void enter()
{
    CHECK(!dlopen("/missing.so", RTLD_NOW));
    for (int round = 0; round < 100; round++) {
        try {
            game::catcher(round);
        } catch (const game::fault<int> &fault) {
            CHECK(fault.code == round);
        }
    }
    CHECK(dlerror());
}

int main(int argc, char **)
{
    enter();
    if (argc > 1) {
        pthread_t thread = start_thread_on(cancelled, nullptr);
        pthread_cancel(thread);
        pthread_join(thread, nullptr);
    }
    return game::destroyed == 99 + argc ? 0 : 1;
}
