/* Parses /proc/PID/maps. */
#pragma once

#include "target/modules.h"
#include "target/procfs.h"

/* Takes the line at *at and moves past it. The path is ended in place. False at the end. */
bool maps_file_next(char **at, struct mapped_code *mapping, bool *executable);
