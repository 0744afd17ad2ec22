#include "symbols/lambdas.h"

#include "base/text.h"
#include "base/vec.h"

/* The length of a name's first part, which ends at a "::" outside all brackets. */
static size_t part_length(const char *name)
{
    size_t depth = 0;
    size_t length = 0;
    if (text_starts_with(name, "operator"))
        length = strlen("operator") + strspn(name + strlen("operator"), "<>-=");
    for (; name[length] && (depth || !text_starts_with(name + length, "::")); length++) {
        if (strchr("<({", name[length]))
            depth++;
        else if (depth && strchr(">)}", name[length]))
            depth--;
    }
    return length;
}

static bool is_closure(const char *part)
{
    return text_starts_with(part, "{lambda") || text_starts_with(part, "$_");
}

/* Cuts "run(int) const" to "run". */
static void drop_parameters(char *part)
{
    char *at = strrchr(part, ')');
    if (!at || strpbrk(at, ">}"))
        return;
    for (size_t depth = 1; depth && at > part;) {
        at--;
        depth += *at == ')';
        depth -= *at == '(';
    }
    if (at > part)
        *at = '\0';
}

char *lambda_name(const char *name, unsigned line)
{
    if (!line || !strstr(name, "::operator()"))
        return NULL;
    CLEANUP(string_list_deinit) string_list parts = {0};
    for (const char *rest = name; *rest; rest += *rest ? 2 : 0) {
        size_t length = part_length(rest);
        vec_push(&parts, estrndup(rest, length));
        rest += length;
    }
    if (parts.count < 2 || !text_starts_with(*vec_last(&parts), "operator()") ||
        !is_closure(parts.items[parts.count - 2]))
        return NULL;
    char *result = easprintf("{lambda at line %u}", line);
    for (size_t i = parts.count - 2; i-- > 0;) {
        char *part = parts.items[i];
        if (i && is_closure(parts.items[i - 1]) && text_starts_with(part, "operator()"))
            continue;
        drop_parameters(part);
        AUTO_FREE char *inner = result;
        result = easprintf("%s::%s", is_closure(part) ? "{lambda}" : part, inner);
    }
    return result;
}
