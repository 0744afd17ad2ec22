/* Reads co_linetable, which gives the line of each instruction. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The position counts units of two bytes, and is -1 before the first. 0 if it has no line. */
unsigned python_line_at(unsigned minor, const uint8_t *table, size_t size, unsigned first_line,
                        int64_t position);
