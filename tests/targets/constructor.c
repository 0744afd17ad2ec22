/* A library whose constructor is slow. */
#include "target.h"

SPINNER(while_loading)

__attribute__((constructor)) static void load(void)
{
    while_loading(150);
    KEEP_FRAME();
}
