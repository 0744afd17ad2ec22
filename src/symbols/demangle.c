#include "symbols/demangle.h"

/* Fedora and Arch put libiberty's headers directly in include/. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "base/memory.h"
#include "base/text.h"

bool symbol_is_mangled(const char *symbol)
{
    return text_starts_with(symbol, "_Z") || text_starts_with(symbol, "_R");
}

static void drop_clone_suffix(char *symbol)
{
    static const char *const suffixes[] = {".cold",      ".part",     ".isra",
                                           ".constprop", ".lto_priv", ".localalias",
                                           ".llvm",      ".__uniq",   ".specialized"};
    for (char *dot = strchr(symbol + 1, '.'); dot; dot = strchr(dot + 1, '.')) {
        for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
            size_t length = strlen(suffixes[i]);
            if (text_starts_with(dot, suffixes[i]) && (dot[length] == '.' || !dot[length])) {
                *dot = '\0';
                return;
            }
        }
    }
}

static void drop_abi_tags(char *name)
{
    for (char *tag = strstr(name, "[abi:"); tag && strchr(tag, ']'); tag = strstr(tag, "[abi:")) {
        const char *rest = strchr(tag, ']') + 1;
        memmove(tag, rest, strlen(rest) + 1);
    }
}

struct function_name function_name_from_symbol(const char *symbol, bool keep_dots)
{
    char *plain = estrndup(symbol, *symbol ? 1 + strcspn(symbol + 1, "@") : 0);
    if (*plain && !keep_dots)
        drop_clone_suffix(plain);
    struct function_name name = {0};
    if (symbol_is_mangled(plain))
        name.brief = cplus_demangle(plain, DMGL_AUTO | DMGL_ANSI);
    if (!name.brief)
        return (struct function_name){.brief = plain};
    drop_abi_tags(name.brief);
    name.full = cplus_demangle(plain, DMGL_AUTO | DMGL_ANSI | DMGL_PARAMS);
    free(plain);
    if (name.full && text_equal(name.full, name.brief))
        free(TAKE(name.full));
    return name;
}

void function_name_deinit(struct function_name *name)
{
    free(name->brief);
    free(name->full);
    *name = (struct function_name){0};
}

char *type_name_demangled(const char *name)
{
    char *demangled = cplus_demangle_v3(name, DMGL_TYPES | DMGL_ANSI | DMGL_PARAMS);
    if (demangled)
        drop_abi_tags(demangled);
    return demangled ? demangled : estrdup(name);
}
