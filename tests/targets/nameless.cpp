/* Spins in code that has no name in the source, and on a line that two functions share. */
#include "target.h"

namespace app
{
template <int PART> NOINLINE void shared(double ms)
{
    spin(ms); /* the shared line */
    KEEP_FRAME();
}

NOINLINE void run(double ms)
{
    auto inlined = [&]() __attribute__((always_inline))
    {
        spin(ms);
    };
    auto called = [&](auto factor) __attribute__((noinline))
    {
        return spin(ms * factor) + 1;
    };
    inlined();
    CHECK(called(1) > 0);
}

NOINLINE void region(double ms)
{
#pragma omp parallel
    {
        spin(ms);
        KEEP_FRAME();
    }
    KEEP_FRAME();
}
} // namespace app

/* Stands in for clang's OpenMP runtime, with a team of one. */
// NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*)
extern "C" NOINLINE void __kmpc_fork_call(void *, int, void (*body)(int *, int *, void *),
                                          void *shared)
{
    int thread = 0;
    body(&thread, &thread, shared);
}

int main()
{
    app::shared<1>(20);
    app::shared<2>(100);
    app::shared<3>(20);
    app::run(60);
    app::region(60);
    return 0;
}
