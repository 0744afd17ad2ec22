/* The C++ header, through exceptions. */
#include <stdexcept>

#include <sprof/sprof.hpp>

namespace shapes
{
__attribute__((noinline)) static void fail(int)
{
    SPROF_FUNCTION();
    sprof::task task(SPROF_CAT_NET, "fetch", "host");
    throw std::runtime_error("no");
}
} // namespace shapes

int main(int argc, char **)
{
    sprof::trace trace("raii", "raii.json", true);
    sprof::snapshot snapshot;
    sprof::scope scope("whole");
    try {
        shapes::fail(argc);
    } catch (const std::exception &error) {
        sprof::suspension suspension;
        SPROF_SCOPE("unrecorded");
    }
    SPROF_TASK(SPROF_CAT_UI, "after", nullptr);
    return trace.status();
}
