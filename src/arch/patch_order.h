/* One function's patch, as sprof hands it to the library that writes it. */
#pragma once

#include "arch/hooks.h"

/* The area for a module's trampolines starts with one that holds the hook's address instead. */
struct patch_order {
    uint8_t trampoline[TRAMPOLINE_SIZE];
    uint8_t original[PATCH_SIZE], patch[PATCH_SIZE];
    uint64_t address;
};
