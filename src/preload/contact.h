#pragma once

#include <stdbool.h>

#include "wire/calls.h"

/* Sets up runtime/uplink.h. False if the library has to stay idle in this program. */
bool contact_make(const struct preload_settings *given);
