/* From a linker's name for a function to the one that its author knows. */
#pragma once

#include <stdbool.h>

struct function_name {
    char *brief; /* without parameters: "std::sort<int*>" */
    char *full;  /* with them; NULL where that adds nothing */
};

/* Drops symbol versions and, unless `keep_dots`, the suffixes of a compiler's clones. */
struct function_name function_name_from_symbol(const char *symbol, bool keep_dots);
void function_name_deinit(struct function_name *name);

/* From the name in a C++ type_info. To be freed. */
char *type_name_demangled(const char *name);

bool symbol_is_mangled(const char *symbol);
