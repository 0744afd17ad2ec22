/* Prints its effective user. Made set-user-ID, it shows whether that took effect. */
#include "target.h"

int main(void)
{
    tell("euid", geteuid());
    return 0;
}
