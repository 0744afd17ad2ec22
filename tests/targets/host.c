/* Spends its time in the library that is built from plugin.c, which it is linked with. */
#include "target.h"

double run(double ms);

int main(void)
{
    tell("plugin", run(1500));
    return 0;
}
