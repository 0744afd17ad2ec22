/* The symbols of languages whose mangling has no prefix of its own, and so looks like a C name. */
#pragma once

#include "elf/symtab.h"

enum dialect {
    DIALECT_COMMON, /* only what any symbol shows by itself: C++, Rust and D */
    DIALECT_GO,     /* a dot is part of the name */
    DIALECT_ADA,
    DIALECT_HASKELL,
    DIALECT_OCAML,
};

/* Judges by the symbols that each compiler adds to a program. It does not know Go. */
enum dialect dialect_of_symbols(const struct symtab *symbols);

/* The name in the source, to be freed; or NULL if the symbol is not of that dialect. */
char *dialect_decode(enum dialect dialect, const char *symbol);
