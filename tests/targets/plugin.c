/* A library whose hot function is named by -DNAME. */
#include "target.h"

#ifndef NAME
#define NAME plugin
#endif

SPINNER(NAME)

double run(double ms)
{
    double used = NAME(ms);
    KEEP_FRAME();
    return used;
}
