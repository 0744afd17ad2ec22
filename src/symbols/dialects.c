#include "symbols/dialects.h"

#include <ctype.h>

#include "base/text.h"
#include "symbols/libiberty.h"

enum dialect dialect_of_symbols(const struct symtab *symbols)
{
    vec_each(symbol, &symbols->symbols) {
        const char *name = symbol->name;
        const char *last = strrchr(name, '_');
        if (text_equal(name, "adainit") ||
            (last && (text_equal(last, "_elabb") || text_equal(last, "_elabs"))))
            return DIALECT_ADA;
        if (last && text_equal(last, "_info") && strstr(name, "_zd"))
            return DIALECT_HASKELL;
        if (text_equal(name, "ZCMain_main_info") || text_equal(name, "hs_init"))
            return DIALECT_HASKELL;
        if (text_equal(name, "caml_program"))
            return DIALECT_OCAML;
    }
    return DIALECT_COMMON;
}

/* Drops a number that ends the name, with the separator before it. */
static void drop_serial_number(char *name, char separator)
{
    char *last = strrchr(name, separator);
    if (last && last > name && last[1] && !last[1 + strspn(last + 1, "0123456789")])
        *last = '\0';
}

/* libiberty puts what it does not understand between angle brackets. */
static char *decode_ada(const char *symbol)
{
    AUTO_FREE char *plain = estrdup(symbol);
    drop_serial_number(plain, '.');
    AUTO_FREE char *name = ada_demangle(plain, 0);
    return name && *name != '<' ? TAKE(name) : NULL;
}

/* GHC spells punctuation as z or Z and a letter. */
static char *decode_z(const char *text, size_t length)
{
    static const char lower[][3] = {"zz", "a&", "b|", "c^", "d$",  "e=", "g>", "h#", "i.", "l<",
                                    "m-", "n!", "p+", "q'", "r\\", "s/", "t*", "u_", "v%"};
    static const char upper[][3] = {"ZZ", "L(", "R)", "M[", "N]", "C:"};
    char *name = ecalloc(length + 1, 1);
    for (size_t from = 0, to = 0; from < length; from++, to++) {
        name[to] = text[from];
        const char(*codes)[3] = text[from] == 'z' ? lower : upper;
        size_t count = text[from] == 'z' ? COUNT_OF(lower) : COUNT_OF(upper);
        bool is_escape = (text[from] == 'z' || text[from] == 'Z') && from + 1 < length;
        for (size_t i = 0; is_escape && i < count; i++) {
            if (codes[i][0] == text[from + 1]) {
                name[to] = codes[i][1];
                from++;
                break;
            }
        }
    }
    return name;
}

/* [package_]Module_name_info. "$w" marks the worker that the optimizer has made of a function. */
static char *decode_haskell(const char *symbol)
{
    if (!text_ends_with(symbol, "_info"))
        return NULL;
    const char *module = isupper((unsigned char)*symbol) ? symbol : strchr(symbol, '_') + 1;
    const char *end = symbol + strlen(symbol) - strlen("_info");
    if (!isupper((unsigned char)*module) || text_starts_with(symbol, "stg_"))
        return NULL;
    const char *name = strchr(module, '_') + 1;
    if (name >= end)
        return NULL;
    AUTO_FREE char *module_text = decode_z(module, (size_t)(name - 1 - module));
    AUTO_FREE char *name_text = decode_z(name, (size_t)(end - name));
    return easprintf("%s.%s", module_text, name_text + (text_starts_with(name_text, "$w") ? 2 : 0));
}

/* camlModule__name_123; later versions have a dot for the two underscores. */
static char *decode_ocaml(const char *symbol)
{
    if (!text_starts_with(symbol, "caml") || !isupper((unsigned char)symbol[4]))
        return NULL;
    char *name = estrdup(symbol + 4);
    if (!strstr(name, "_fun_") && !strstr(name, ".fun_")) /* only its number tells one of those */
        drop_serial_number(name, '_');
    for (char *joint = strstr(name, "__"); joint; joint = strstr(joint, "__")) {
        *joint = '.';
        memmove(joint + 1, joint + 2, strlen(joint + 2) + 1);
    }
    return name;
}

char *dialect_decode(enum dialect dialect, const char *symbol)
{
    switch (dialect) {
    case DIALECT_ADA:
        return decode_ada(symbol);
    case DIALECT_HASKELL:
        return decode_haskell(symbol);
    case DIALECT_OCAML:
        return decode_ocaml(symbol);
    default:
        return NULL;
    }
}
