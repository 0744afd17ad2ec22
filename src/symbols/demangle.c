#include "symbols/demangle.h"

#include <ctype.h>
#include <pthread.h>

#include "base/memory.h"
#include "base/text.h"
#include "symbols/libiberty.h"

enum {
    LONGEST_PLAIN_SYMBOL = 1024, /* beyond this, libiberty fears for the stack and refuses */
    LONGEST_SYMBOL = 128 << 10,
    STACK_PER_CHARACTER = 1024,
    STACK_FOR_PRINTING = 2 << 20,
};

static bool is_d(const char *symbol)
{
    return text_starts_with(symbol, "_D") &&
           (isdigit((unsigned char)symbol[2]) || text_equal(symbol, "_Dmain"));
}

bool symbol_is_mangled(const char *symbol)
{
    return text_starts_with(symbol, "_Z") || text_starts_with(symbol, "_R") || is_d(symbol);
}

static void drop_clone_suffix(char *symbol)
{
    static const char *const suffixes[] = {".cold",
                                           ".part",
                                           ".isra",
                                           ".constprop",
                                           ".lto_priv",
                                           ".localalias",
                                           ".llvm",
                                           ".__uniq",
                                           ".specialized",
                                           ".omp_outlined",
                                           ".omp_outlined_debug__"};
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

/* libiberty always prints a D function's parameters. */
static char *without_d_parameters(const char *name)
{
    const char *at = strrchr(name, ')');
    for (size_t depth = 1; at && depth && at > name;) {
        at--;
        depth += *at == ')';
        depth -= *at == '(';
    }
    bool are_parameters = at && at > name && at[-1] != '!';
    return are_parameters ? estrndup(name, (size_t)(at - name)) : estrdup(name);
}

struct demangling {
    const char *symbol;
    int options;
    struct function_name name;
};

static void *run_demangler(void *argument)
{
    struct demangling *job = argument;
    if (is_d(job->symbol)) {
        job->name.full = dlang_demangle(job->symbol, DMGL_DLANG);
        job->name.brief = job->name.full ? without_d_parameters(job->name.full) : NULL;
        return NULL;
    }
    job->name.brief = cplus_demangle(job->symbol, job->options);
    if (!job->name.brief)
        return NULL;
    drop_abi_tags(job->name.brief);
    job->name.full = cplus_demangle(job->symbol, job->options | DMGL_PARAMS);
    return NULL;
}

/* libiberty's use of the stack grows with the symbol, so a long one gets a stack to match. */
static struct function_name demangle(const char *symbol)
{
    struct demangling job = {.symbol = symbol, .options = DMGL_AUTO | DMGL_ANSI};
    size_t length = strlen(symbol);
    if (length <= LONGEST_PLAIN_SYMBOL) {
        run_demangler(&job);
    } else if (length <= LONGEST_SYMBOL) {
        job.options |= DMGL_NO_RECURSE_LIMIT;
        pthread_t thread;
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, STACK_FOR_PRINTING + length * STACK_PER_CHARACTER);
        if (pthread_create(&thread, &attributes, run_demangler, &job) == 0)
            pthread_join(thread, NULL);
        pthread_attr_destroy(&attributes);
    }
    return job.name;
}

struct function_name function_name_from_symbol(const char *symbol, enum dialect dialect)
{
    AUTO_FREE char *plain = estrndup(symbol, *symbol ? 1 + strcspn(symbol + 1, "@") : 0);
    if (*plain && dialect != DIALECT_GO)
        drop_clone_suffix(plain);
    struct function_name name =
        symbol_is_mangled(plain) ? demangle(plain)
                                 : (struct function_name){.brief = dialect_decode(dialect, plain)};
    if (!name.brief)
        name.brief = TAKE(plain);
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
