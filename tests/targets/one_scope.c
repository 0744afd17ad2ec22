/* One scope of 200 ms. With "self", it starts sprof and saves a snapshot of the scope. */
#include <sprof/sprof.h>

#include "target.h"

/* clang-format off */
static SPINNER(work)

int main(int argc, char **argv)
/* clang-format on */
{
    int is_self = mode_is(argc, argv, "self");
    CHECK(!is_self || (sprof_self_attach(NULL) == SPROF_OK && sprof_begin() == SPROF_OK));
    CHECK(!is_self || sprof_start() == SPROF_OK);
    sprof_scope_begin("the scope");
    work(200);
    sprof_scope_end();
    CHECK(!is_self || sprof_end_save() == SPROF_OK);
    return 0;
}
