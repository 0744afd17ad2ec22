/* Prints its own mappings and environment. */
#include "target.h"

int main(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    for (int byte; (byte = getc(maps)) != EOF;)
        putchar(byte);
    for (char **entry = environ; *entry; entry++)
        printf("variable %s\n", *entry);
    return 0;
}
