#include "python/qualified_names.h"

#include <ctype.h>

#include "base/text.h"
#include "base/vec.h"

/* A logical line, which brackets, strings and backslashes can spread over several. */
struct statement {
    const char *text, *end;
    size_t indent;
    unsigned first_line, last_line;
};

struct definition {
    size_t indent;
    const char *name; /* NULL if the statement is none */
    size_t length;
    bool is_class;
};

static const char *skip_string(const char *at, unsigned *line)
{
    size_t quotes = at[1] == at[0] && at[2] == at[0] ? 3 : 1;
    const char *opening = at;
    for (at += quotes; *at && strncmp(at, opening, quotes) != 0; at++) {
        at += at[0] == '\\' && at[1];
        *line += *at == '\n';
    }
    return *at ? at + quotes : at;
}

static struct statement next_statement(const struct statement *before)
{
    const char *at = before->end;
    size_t indent = strspn(at, " \t");
    struct statement next = {.text = at + indent, .indent = indent};
    next.first_line = next.last_line = before->last_line + 1;
    int depth = 0;
    for (at = next.text; *at && (*at != '\n' || depth > 0);) {
        if (*at == '"' || *at == '\'') {
            at = skip_string(at, &next.last_line);
        } else if (*at == '#') {
            at += strcspn(at, "\n");
        } else {
            if (*at == '\\')
                at += strspn(at + 1, "\r") + (at[1 + strspn(at + 1, "\r")] != '\0');
            depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
            next.last_line += *at++ == '\n';
        }
    }
    next.end = *at ? at + 1 : at;
    return next;
}

/* Gives what follows the word, or NULL. */
static const char *skip_word(const char *text, const char *word)
{
    size_t gap = text_starts_with(text, word) ? strspn(text + strlen(word), " \t") : 0;
    return gap ? text + strlen(word) + gap : NULL;
}

static struct definition definition_in(const struct statement *statement)
{
    const char *text = skip_word(statement->text, "async") ?: statement->text;
    const char *class = skip_word(text, "class");
    struct definition found = {statement->indent, class ?: skip_word(text, "def"), 0, class};
    found.length = found.name ? strcspn(found.name, " \t(:") : 0;
    return found;
}

static bool is_blank(const struct statement *statement)
{
    return *statement->text == '#' || isspace((unsigned char)*statement->text);
}

/* A function's first line is that of its first decorator. */
static bool defines(struct statement statement, const char *name)
{
    while (*statement.end && (*statement.text == '@' || is_blank(&statement)))
        statement = next_statement(&statement);
    struct definition found = definition_in(&statement);
    return found.name && found.length == strlen(name) && !memcmp(found.name, name, found.length);
}

char *python_qualify(const char *source, const char *name, unsigned first_line)
{
    VEC(struct definition) around = {0};
    struct statement statement = {.text = source, .end = source};
    while (*statement.end && statement.last_line < first_line) {
        statement = next_statement(&statement);
        if (is_blank(&statement))
            continue;
        while (around.count && vec_last(&around)->indent >= statement.indent)
            around.count--;
        if (statement.last_line < first_line && definition_in(&statement).name)
            vec_push(&around, definition_in(&statement));
    }
    /* <lambda> and the like have no definition to check. */
    if (statement.last_line < first_line || (*name != '<' && !defines(statement, name)))
        around.count = 0;
    VEC(char) text = {0};
    vec_each(outer, &around) {
        const char *joint = outer->is_class ? "." : ".<locals>.";
        vec_append(&text, outer->name, outer->length);
        vec_append(&text, joint, strlen(joint));
    }
    vec_append(&text, name, strlen(name) + 1);
    vec_deinit(&around);
    return text.items;
}
