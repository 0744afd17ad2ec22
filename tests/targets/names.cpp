/* Spins under C++ names, clones, and a name that is hostile to every output. */
#include "target.h"

#include <vector>

namespace shapes
{
template <class T> struct Box {
    NOINLINE void fill(const std::vector<T> &values) const
    {
        spin(150 + static_cast<double>(values.size()));
        KEEP_FRAME();
    }
};

static inline __attribute__((always_inline)) void private_inline()
{
    spin(100);
    KEEP_FRAME();
}
} // namespace shapes

NOINLINE void split() __asm__("_Z5splitv.part.0.cold");
void split()
{
    spin(100);
    KEEP_FRAME();
}

extern "C" NOINLINE void hostile()
{
    spin(100);
    KEEP_FRAME();
}

int main()
{
    shapes::Box<int>().fill({});
    shapes::private_inline();
    split();
    hostile();
    return 0;
}
