#include "project/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/nearest.h"
#include "base/text.h"

#define MAX_DURATION_NS (UINT64_C(3650) * 24 * 3600 * SECOND)

struct error *value_flag(const char *text, bool *flag)
{
    static const char *const words[] = {"no", "yes", "false", "true", "0",
                                        "1",  "off", "on",    "n",    "y"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *flag = i % 2;
            return NULL;
        }
    }
    return error_create("'%s' is neither yes nor no; write yes or no", text);
}

/* Whether a user may type one for the other. --events waits fills --table locks. */
static bool are_synonyms(const char *a, const char *b)
{
    if (strcasecmp(a, "waits") == 0)
        return text_equal(b, "locks");
    return strcasecmp(a, "locks") == 0 && text_equal(b, "waits");
}

struct error *value_choice(const char *text, const char *choices, int *index)
{
    AUTO_FREE char *words = estrdup(choices);
    struct nearest nearest = {.typed = text};
    char *rest = words;
    for (int i = 0; rest; i++) {
        const char *word = strsep(&rest, "|");
        if (strcasecmp(text, word) == 0 || are_synonyms(text, word)) {
            *index = i;
            return NULL;
        }
        nearest_offer(&nearest, word);
    }
    AUTO_FREE char *question = nearest_question(&nearest);
    return error_create("'%s' is not one of %s%s", text, choices, question);
}

/* Reads digits with at most one point, and gives what follows them and any spaces; or NULL. */
static const char *take_decimal(const char *text, double *number)
{
    text += *text == '+';
    size_t length = strspn(text, "0123456789");
    if (text[length] == '.')
        length += 1 + strspn(text + length + 1, "0123456789");
    AUTO_FREE char *digits = estrndup(text, length);
    char *end;
    *number = strtod(digits, &end);
    return end == digits ? NULL : text + length + strspn(text + length, " ");
}

struct error *value_choices(const char *text, const char *words, unsigned *bits)
{
    AUTO_FREE char *allowed = easprintf("%s|all|none", words);
    AUTO_FREE char *list = estrdup(text);
    int count = 1;
    for (const char *at = words; *at; at++)
        count += *at == '|';
    *bits = 0;
    char *rest;
    for (char *word = strtok_r(list, ", \t", &rest); word; word = strtok_r(NULL, ", \t", &rest)) {
        int choice = 0;
        TRY(value_choice(word, allowed, &choice));
        if (choice < count)
            *bits |= 1U << choice;
        else if (choice == count) /* all */
            *bits = (1U << count) - 1;
    }
    return NULL;
}

/* The power that a leading k, M or G stands for, which is then passed over; or 0. */
static int take_prefix(const char **text)
{
    static const char prefixes[] = "kmg";
    const char *found = **text ? strchr(prefixes, tolower((unsigned char)**text)) : NULL;
    if (!found)
        return 0;
    ++*text;
    return (int)(found - prefixes) + 1;
}

struct error *value_number(const char *text, uint64_t least, uint64_t most, uint64_t *number)
{
    double value;
    const char *rest = take_decimal(text, &value);
    const char *point = strchr(text, '.');
    most = most ? most : UINT32_MAX;
    int power = rest ? take_prefix(&rest) : 0;
    if (power)
        value = round(value * pow(1000, power));
    /* 1.000 is a thousand to many people. */
    bool is_ambiguous = point && strspn(point + 1, "0") == 3;
    if (!rest || *rest || is_ambiguous || value < (double)least || value > (double)most ||
        value != (double)(uint64_t)value)
        return error_create("'%s' is not a whole number from %" PRIu64 " to %" PRIu64
                            "; write it in digits alone",
                            text, least, most);
    *number = (uint64_t)value;
    return NULL;
}

struct error *value_size(const char *text, uint64_t *bytes)
{
    double value;
    const char *unit = take_decimal(text, &value);
    if (unit && !*unit)
        return value_number(text, 0, 0, bytes);
    int power = unit ? take_prefix(&unit) : 0;
    bool is_decimal = unit && strcasecmp(unit, "B") == 0;
    bool is_binary = power && (!*unit || strcasecmp(unit, "iB") == 0);
    value = round(value * pow(is_decimal ? 1000 : 1024, power));
    if ((!is_decimal && !is_binary) || value > UINT32_MAX)
        return error_create("'%s' is not a size below 4G; write it like 512, 4k or 1.5M", text);
    *bytes = (uint64_t)value;
    return NULL;
}

struct error *value_percent(const char *text, double most, double *percent)
{
    const char *rest = take_decimal(text, percent);
    if (!rest || (*rest && !text_equal(rest, "%")) || *percent > most)
        return error_create("'%s' is not a percentage from 0 to %.0f; write it like 25 or 12.5",
                            text, most);
    return NULL;
}

struct error *value_duration(const char *text, uint64_t least_ns, uint64_t *duration_ns)
{
    static const struct {
        const char *name;
        uint64_t ns;
    } units[] = {{"", SECOND},         {"s", SECOND},        {"sec", SECOND},
                 {"ms", MILLISECOND},  {"us", MICROSECOND},  {"m", 60 * SECOND},
                 {"min", 60 * SECOND}, {"h", 3600 * SECOND}, {"d", 86400 * SECOND}};
    double number;
    const char *unit = take_decimal(text, &number);
    for (size_t i = 0; unit && i < COUNT_OF(units); i++) {
        double ns = number * (double)units[i].ns + 0.5;
        if (strcasecmp(unit, units[i].name) != 0)
            continue;
        if (ns < (double)least_ns || ns > (double)MAX_DURATION_NS)
            return error_create("'%s' is out of range; give from %s to ten years", text,
                                text_duration(least_ns).text);
        *duration_ns = (uint64_t)ns;
        return NULL;
    }
    return error_create("'%s' is not a length of time; write it like 1.5, 500ms or 2m", text);
}

struct error *value_words(const char *text, enum quoting quoting, string_list *words)
{
    const char *quotes = quoting == QUOTING_SHELL ? "\"'" : "\"";
    AUTO_FREE char *word = estrdup(text);
    for (const char *at = text + strspn(text, " \t"); *at; at += strspn(at, " \t")) {
        size_t length = 0;
        char quote = '\0';
        for (; *at && (quote || !isblank((unsigned char)*at)); at++) {
            if (quote ? *at == quote : strchr(quotes, *at) != NULL) {
                quote = (char)(quote ? '\0' : *at);
                continue;
            }
            bool can_escape = quoting == QUOTING_SHELL && *at == '\\' && quote != '\'' && at[1];
            if (can_escape && strchr(quote ? "\"\\" : "\"'\\ ", at[1]))
                at++;
            word[length++] = *at;
        }
        if (quote)
            return error_create(
                "a %c is never closed; add its partner, or write \\%c for the sign itself", quote,
                quote);
        vec_push(words, estrndup(word, length));
    }
    return NULL;
}

char *words_joined(char *const *words, size_t count)
{
    VEC(char) bytes = {0};
    for (size_t i = 0; i < count; i++)
        vec_append(&bytes, words[i], strlen(words[i]) + 1);
    char *line = text_command_line(bytes.items, bytes.count);
    vec_deinit(&bytes);
    return line;
}
