/* A small library for the fuzzers to damage. It has inlined calls, a switch, PLT stubs, a tail call
 * of dlopen, and the table of functions that Go would write. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

__attribute__((section(".go.buildinfo"), used)) static const char build_info = 0;

__attribute__((section(".gopclntab"), used)) static const struct {
    uint64_t header[9];
    uint32_t entries[3], record[2];
    char name[12];
} go_table = {.header = {0xfffffff1, 1, 0, 0x400, 92, 0, 0, 0, 72},
              .entries = {0, 12, 16},
              .name = "main.main"};

static inline long parse(const char *text, int base)
{
    return strtol(text, NULL, base) + (long)random();
}

long choose(int kind, const char *text)
{
    switch (kind) {
    case 0:
        return parse(text, 2) * 3;
    case 1:
        return (long)getenv(text) + 1;
    case 2:
        return parse(text + 1, 10) / 5;
    case 3:
        return random() % 7;
    default:
        return *text;
    }
}

void *load(const char *name)
{
    return dlopen(name, RTLD_NOW);
}
