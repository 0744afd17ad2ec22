/* The commands, and what they share. Each takes the words after its name and gives an exit status.
 */
#pragma once

#include "project/options.h"
#include "report/table.h"

#define CTL_WORDS "on|off|thread|affinity|profiler-affinity|save|status"

enum {
    EXIT_MISUSE = 2,
    EXIT_RECORDING_FAILED = 125,
};

struct command_spec {
    const char *name;
    int (*run)(char *const *arguments);
    const char *help;  /* NULL if it is not for users */
    unsigned scope;    /* of its options, in the table */
    const char *words; /* what else it takes, as "a|b" */
    /* A released sprof took this word for a program's name. So a program on PATH goes first, and
     * the command is also known as --NAME. Set it for every new command. */
    bool yields;
};

/* Ended by an entry with no name. */
extern const struct command_spec command_specs[];

/* The commands for users, as "a|b"; to be freed. */
char *command_names(void);

int command_record(char *const *arguments);
int command_report(char *const *arguments);
int command_export(char *const *arguments);
int command_view(char *const *arguments);
int command_annotate(char *const *arguments);
int command_diff(char *const *arguments);
int command_merge(char *const *arguments);
int command_symbolize(char *const *arguments);
int command_top(char *const *arguments);
int command_cflags(char *const *arguments);
int command_ctl(char *const *arguments);
int command_doctor(char *const *arguments);
int command_help(char *const *arguments);
int command_self_attach(char *const *arguments);

/* Prints a line on stderr, with anything unprintable in it spelt out. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);

/* Prints a line on stdout in the same way. `detail` may be NULL. */
void print_finding(const char *subject, const char *verdict, const char *detail);

/* Prints and destroys the error, and gives `status`. */
int fail(struct error *error, int status);

enum shell {
    SHELL_BASH,
    SHELL_ZSH,
    SHELL_FISH,
};

int print_completions(enum shell shell);
int print_help(const char *usage, unsigned scope);

/* Whether a command's only argument asks for help. */
bool asks_for_help(char *const *arguments);

/* Colour and width for a terminal, and plain text otherwise. */
struct style style_for(FILE *out);

/* Closes a file, and fails if any write to it did. */
MUST_USE struct error *close_checked(FILE *out, const char *name);
