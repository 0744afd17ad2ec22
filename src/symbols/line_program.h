/* libdw takes the length of an extended opcode in a line program for one byte. So it refuses the
 * whole table if a longer one is in it, such as the padding that Zig leaves between functions. */
#pragma once

#include <elfutils/libdw.h>

/* Overwrites those, in sprof's private copy, with opcodes that change no line. Call it before libdw
 * first reads the unit's lines or files. */
void line_program_mend(Dwarf_Die *unit);
