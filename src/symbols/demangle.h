/* From a linker's name for a function to the one that its author knows. */
#pragma once

#include "symbols/dialects.h"

struct function_name {
    char *brief; /* without parameters: "std::sort<int*>" */
    char *full;  /* with them; NULL where that adds nothing */
};

/* Drops symbol versions and, except in Go, the suffixes of a compiler's clones. */
struct function_name function_name_from_symbol(const char *symbol, enum dialect dialect);
void function_name_deinit(struct function_name *name);

/* From the name in a C++ type_info. To be freed. */
char *type_name_demangled(const char *name);

/* Whether it has the prefix of C++, Rust or D. */
bool symbol_is_mangled(const char *symbol);
