#include "filter/filter.h"

#include <ctype.h>

#include "base/text.h"
#include "base/vec.h"
#include "spr/frame.h"

/* The length of the sign at `at`, if that is the rest of a name such as operator<< or operator->.
 */
static size_t operator_sign_length(const char *name, const char *at)
{
    static const char word[] = "operator";
    static const char *const signs[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>",
                                        "<=",  ">=",  "->",  "<",   ">"};
    size_t length = strlen(word);
    if ((size_t)(at - name) < length || !text_starts_with(at - length, word))
        return 0;
    const char *start = at - length;
    if (start > name && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
        return 0;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (text_starts_with(at, signs[i]))
            return strlen(signs[i]);
    return 0;
}

char *name_without_templates(const char *name, const char *ellipsis)
{
    VEC(char) brief = {0};
    size_t depth = 0;
    for (const char *at = name; *at; at++) {
        /* Rust's <T as Trait>::f, and operator<, are no template arguments. Nor is Python's
         * f.<locals>.g. */
        size_t sign = operator_sign_length(name, at);
        if (sign) {
            if (!depth)
                vec_append(&brief, at, sign);
            at += sign - 1;
        } else if (*at == '<' && at > name && at[-1] != '.' && strchr(at, '>')) {
            if (!depth)
                vec_append(&brief, ellipsis, strlen(ellipsis));
            depth++;
        } else if (depth) {
            depth -= *at == '>' && at[-1] != '-';
        } else {
            vec_push(&brief, *at);
        }
    }
    vec_push(&brief, '\0');
    return brief.items;
}

/* The function's own name in V8's "JS:*fib /app.js:1:2", or in the JVM's "long App.work(int)". */
static char *jit_plain_name(const char *name)
{
    const char *space = strchrnul(name, ' ');
    const char *colon = strchr(name, ':');
    if (colon && colon < space && colon[1] != ':') {
        const char *start = colon + 1 + strspn(colon + 1, "~^+*'");
        return estrndup(start, (size_t)(space - start));
    }
    const char *start = *space && space < strchrnul(name, '(') ? space + 1 : name;
    return estrndup(start, strcspn(start, "("));
}

bool function_matches(const struct function *function, const char *pattern)
{
    if (glob_matches(pattern, function->name))
        return true;
    const char *bar = strstr(function->name, " | "); /* between the names of folded functions */
    if (bar) {
        AUTO_FREE char *first = estrndup(function->name, (size_t)(bar - function->name));
        return function_matches(&(struct function){first, function->module, ""}, pattern) ||
               function_matches(&(struct function){bar + 3, function->module, ""}, pattern);
    }
    bool is_jit = text_equal(function->module, JIT_MODULE_PATH);
    AUTO_FREE char *plain =
        is_jit ? jit_plain_name(function->name) : name_without_templates(function->name, "");
    AUTO_FREE char *inside = easprintf("%s%s*", pattern, text_ends_with(pattern, "::") ? "" : "::");
    AUTO_FREE char *in_package = easprintf("%s.*", pattern);
    bool has_dots =
        is_jit || text_ends_with(function->file, ".go") || function_is_interpreted(function);
    char *parameters = strrchr(plain, '(');
    if (parameters && parameters > plain && !strstr(parameters, ")::"))
        *parameters = '\0';
    return glob_matches(pattern, plain) || glob_matches(inside, plain) ||
           (has_dots && glob_matches(in_package, plain));
}

/* The length of a list's first item. A comma between brackets belongs to a name. */
static size_t item_length(const char *list)
{
    size_t depth = 0;
    size_t length = 0;
    while (list[length] && (list[length] != ',' || depth)) {
        const char *at = list + length;
        size_t sign = operator_sign_length(list, at);
        if (sign)
            length += sign - 1;
        else if (strchr("<(", *at) && strpbrk(at, ">)"))
            depth++;
        else if (depth && strchr(">)", *at) && at[-1] != '-')
            depth--;
        length++;
    }
    return length;
}

static bool method_matches(const struct function *function, bool has_source, const char *pattern)
{
    if (text_equal(pattern, "with-source"))
        return has_source;
    return text_equal(pattern, "all") || function_matches(function, pattern);
}

static bool module_matches(const struct function *function, bool has_source, const char *pattern)
{
    (void)has_source;
    if (text_equal(pattern, KERNEL_MODULE_PATH))
        return module_is_kernel(function->module);
    AUTO_FREE char *as_library = easprintf("%s.so*", pattern);
    return glob_matches(pattern, function->module) ||
           glob_matches(as_library, path_name(function->module)) ||
           glob_matches(pattern, path_name(function->module));
}

/* Goes past the next item of a list, which may be NULL. Gives the item, to be freed; or NULL. */
static char *take_item(const char **list)
{
    if (!*list)
        return NULL;
    *list += strspn(*list, ", ");
    size_t length = item_length(*list);
    char *item = length ? estrndup(*list, length) : NULL;
    *list += length;
    while (length && item[length - 1] == ' ')
        item[--length] = '\0';
    return item;
}

/* `item` is each item of the list in turn, and is freed after its turn. */
#define each_item(item, list)                                                                      \
    for (AUTO_FREE char *item = take_item(&(list)); item; free(item), item = take_item(&(list)))

static bool excludes(const char *item)
{
    return *item == '!' || *item == '-';
}

/* A list of exclusions alone starts from everything. */
static bool list_admits(const char *list, const struct function *function, bool has_source,
                        bool (*matches)(const struct function *, bool, const char *))
{
    bool has_inclusions = false;
    bool included = false;
    each_item(item, list) {
        bool matched = matches(function, has_source, item + excludes(item));
        if (matched && excludes(item))
            return false;
        has_inclusions |= !excludes(item);
        included |= matched;
    }
    return included || !has_inclusions;
}

bool methods_name_exactly(const char *methods, const struct function *function)
{
    if (!methods)
        return false;
    AUTO_FREE char *plain = name_without_templates(function->name, "");
    bool is_named = false;
    each_item(item, methods)
        is_named |= text_equal(item, function->name) || text_equal(item, plain);
    return is_named;
}

uint64_t methods_matching(const char *methods, const struct function *function, bool has_source)
{
    uint64_t matched = 0;
    uint64_t bit = 1;
    each_item(item, methods) {
        matched |= method_matches(function, has_source, item) ? bit : 0;
        bit <<= 1;
    }
    return matched;
}

char *methods_unmatched(const char *methods, uint64_t matched)
{
    uint64_t bit = 1;
    each_item(item, methods) {
        if (bit && !(matched & bit) && !excludes(item))
            return TAKE(item);
        bit <<= 1;
    }
    return NULL;
}

bool function_is_runtime(const struct function *function)
{
    static const char *const modules[] = {
        "libc.so*",    "libc-[0-9]*", "libc.musl*",   "ld-*.so*",
        "\\[vdso\\]",  "libm.so*",    "libm-[0-9]*",  "libmvec.so*",
        "libpthread*", "libdl.so*",   "libdl-[0-9]*", "librt-[0-9]*",
        "librt.so*",   "libstdc++*",  "libc++*",      "libgcc_s*",
        "libgomp*",    "libomp*",     "libgfortran*", "libquadmath*",
        "libstd-*.so", "libgnat-*",   "libgnarl-*",   "libatomic*",
        "libsprof*",   NULL};
    static const char *const files[] = {"*/include/c++/*",       "/rustc/*",
                                        "/usr/src/rustc-*",      "/rust/deps/*",
                                        "/usr/include/*/bits/*", NULL};
    static const char *const names[] = {
        "std::*",    "<std::*",   "__gnu_cxx::*",  "__cxa_*",          "_start", "*@plt",
        "runtime.*", "runtime/*", "operator new*", "operator delete*", NULL};
    /* What a static link brings in. A program's own code with such a name has a source file. */
    static const char *const names_without_source[] = {
        "__*",       "_IO_*",     "_dl_*",        "_int_*",   "malloc*", "free",     "calloc",
        "realloc",   "memcpy",    "memmove",      "memset",   "memcmp",  "strlen",   "read",
        "write",     "pthread_*", "start_thread", "clone*",   "core::*", "<core::*", "alloc::*",
        "<alloc::*", "fpc_*",     "FPC_*",        "SYSTEM_*", NULL};
    if (module_is_kernel(function->module) || function_is_interpreted(function))
        return false;
    return function->is_interpreter || any_matches(modules, path_name(function->module)) ||
           any_matches(files, function->file) || any_matches(names, function->name) ||
           (!*function->file && any_matches(names_without_source, function->name) &&
            !strstr(function->name, "_MOD_"));
}

bool function_is_own(const struct function *function)
{
    return *function->module && !function_is_kernel(function) && !function_is_runtime(function);
}

bool function_looks_like_interpreter(const struct function *function)
{
    static const char *const modules[] = {"python3*", "libpython3*", "platform-python3*", NULL};
    /* What a program has of an interpreter that is linked into it. */
    static const char *const names[] = {"_Py*", "Py_*", "Py[A-Z]*_[A-Z]*", "_TAIL_CALL_*", NULL};
    return !function_is_interpreted(function) &&
           (any_matches(modules, path_name(function->module)) ||
            any_matches(names, function->name));
}

bool function_is_interpreted(const struct function *function)
{
    return text_equal(function->module, PYTHON_MODULE_PATH);
}

bool module_is_kernel(const char *path)
{
    return text_equal(path, KERNEL_MODULE_PATH) || text_starts_with(path, KERNEL_MODULE_PATH "/");
}

bool function_is_kernel(const struct function *function)
{
    return *function->module ? module_is_kernel(function->module)
                             : text_starts_with(function->name, "[kernel");
}

bool filter_hides(const struct filter *filter, const struct function *function, bool has_source)
{

    return *function->module &&
           ((filter->hide_runtime && function_is_runtime(function)) ||
            !list_admits(filter->methods, function, has_source, method_matches) ||
            !list_admits(filter->modules, function, has_source, module_matches));
}

bool task_matches(const char *choice, uint64_t id, const char *name)
{
    char *end;
    uint64_t number = strtoull(choice, &end, 10);
    return *end ? task_name_matches(choice, name) : number == id;
}
