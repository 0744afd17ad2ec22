/* Completions for bash, zsh and fish, from the tables of options and commands. They hold the
 * tables' text in double quotes, so it must have no quote, $ or backslash. */
#include "base/text.h"
#include "cli/cli.h"
#include "project/flags.h"

static const struct command_spec recording = {.scope = FOR_RECORD};

static bool applies(const struct option_spec *spec, const struct command_spec *command)
{
    return spec->scopes & command->scope;
}

static void print_words(const char *words)
{
    for (const char *at = words ? words : ""; *at; at++)
        putchar(*at == '|' ? ' ' : *at);
}

/* What a command takes beside its options, as "a|b"; or NULL. To be freed. */
static char *words_of(const struct command_spec *command)
{
    if (command->run == command_help)
        return command_names();
    return command->words ? estrdup(command->words) : NULL;
}

/* The values to offer, as "a|b"; or NULL. */
static const char *choices_of(const struct option_spec *spec)
{
    return spec->kind == OPTION_CHOICE || spec->kind == OPTION_CHOICES ? spec->value : NULL;
}

static bool takes_file(const struct option_spec *spec)
{
    return spec->kind == OPTION_PATH || spec->kind == OPTION_PATHS ||
           text_starts_with(spec->value, "FILE");
}

static void print_bash_case(const struct command_spec *command)
{
    AUTO_FREE char *words = words_of(command);
    printf("    %s)\n        flags=\"", command->name ? command->name : "*");
    for (const struct option_spec *spec = option_specs; spec->name; spec++)
        if (applies(spec, command))
            printf("%s %s ", flag_long_form(spec).text, flag_short_form(spec).text);
    printf("\"\n        i=%d launches=%s words=\"", command->name ? 2 : 1,
           command->scope == FOR_RECORD ? "yes" : "");
    print_words(words);
    printf("\"\n        values=(");
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        if (!applies(spec, command) || flag_is_switch(spec))
            continue;
        const char *any = takes_file(spec) ? "FILE" : " ";
        if (spec->letter)
            printf("[%c]=\"%s\" ", spec->letter, any);
        printf("[%s]=\"%s", spec->name, any);
        print_words(choices_of(spec));
        printf("\" ");
    }
    printf(") ;;\n");
}

static void print_bash(void)
{
    puts("_sprof() {\n"
         "    local i flags launches words name word=${COMP_WORDS[COMP_CWORD]#=} commands=\n"
         "    local -A values\n"
         "    ((COMP_CWORD > 1)) && name=${COMP_WORDS[1]}\n"
         "    case $name in");
    for (const struct command_spec *command = command_specs; command->help; command++)
        print_bash_case(command);
    print_bash_case(&recording);
    printf("    esac\n    ((COMP_CWORD == 1)) && commands=\"");
    for (const struct command_spec *command = command_specs; command->help; command++)
        printf("%s ", command->name);
    puts("\"\n"
         "    for (( ; i < COMP_CWORD; i++)); do\n"
         "        name=${COMP_WORDS[i]#-} name=${name#-}\n"
         "        [[ ${COMP_WORDS[i]} == -* || ! $launches ]] || return 0\n"
         "        [[ ${COMP_WORDS[i]} == -* && $name && ${values[$name]} ]] || continue\n"
         "        [[ ${COMP_WORDS[++i]} == = ]] && ((i++))\n"
         "        ((i < COMP_CWORD)) && continue\n"
         "        [[ ${values[$name]} == FILE ]] && return\n"
         "        compopt +o default 2> /dev/null\n"
         "        mapfile -t COMPREPLY < <(compgen -W \"${values[$name]}\" -- \"$word\")\n"
         "        return\n"
         "    done\n"
         "    if [[ $word == -* ]]; then\n"
         "        mapfile -t COMPREPLY < <(compgen -W \"$flags $words\" -- \"$word\")\n"
         "    elif [[ $word != */* ]]; then\n"
         "        mapfile -t COMPREPLY < <(compgen -W \"$commands $words\" -- \"$word\"\n"
         "            [[ $launches && $word ]] && compgen -c -f -- \"$word\")\n"
         "    fi\n"
         "}\n"
         "complete -o default -F _sprof sprof");
}

static void print_zsh_option(const struct option_spec *spec, const char *flag)
{
    if (!*flag)
        return;
    printf(" \\\n        \"%s%s[%s]", flag, flag_is_switch(spec) || !flag[2] ? "" : "=",
           spec->help);
    if (!flag_is_switch(spec)) {
        printf(":%s:%s", spec->name, takes_file(spec) ? "_files" : choices_of(spec) ? "(" : " ");
        print_words(choices_of(spec));
        fputs(choices_of(spec) ? ")" : "", stdout);
    }
    putchar('"');
}

static void print_zsh_case(const struct command_spec *command)
{
    AUTO_FREE char *words = words_of(command);
    printf("%s)\n    %s_arguments -S%s", command->name ? command->name : "*",
           command->name ? "shift words; ((CURRENT--))\n    " : "",
           command->scope == FOR_RECORD ? " -A '-*'" : "");
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        if (!applies(spec, command))
            continue;
        print_zsh_option(spec, flag_long_form(spec).text);
        print_zsh_option(spec, flag_short_form(spec).text);
    }
    printf(" \\\n        \"*:%s", words                          ? "word:("
                                  : command->scope == FOR_RECORD ? ":program:_sprof_program"
                                                                 : "file:_files");
    print_words(words);
    printf("%s\" ;;\n", words ? ")" : "");
}

static void print_zsh(void)
{
    printf("#compdef sprof\n"
           "_sprof_program() { ((CURRENT > 1)) || _files -g '*.spp'; _normal; }\n"
           "setopt local_options extended_glob no_bang_hist\n"
           "words=(\"${(@)words/#%%(#b)-([a-z][a-z]*)/--$match[1]}\")\n"
           "local command=${words[2]} choices=(");
    for (const struct command_spec *command = command_specs; command->help; command++)
        printf("\n    \"%s:%s\"", command->name, command->help);
    puts(")\n((CURRENT > 2)) || { command=; _describe command choices; }\ncase $command in");
    for (const struct command_spec *command = command_specs; command->help; command++)
        print_zsh_case(command);
    print_zsh_case(&recording);
    puts("esac");
}

static void print_fish_case(const struct command_spec *command)
{
    AUTO_FREE char *words = words_of(command);
    AUTO_FREE char *start =
        easprintf("complete -c sprof -n '__sprof_is %s'", command->name ? command->name : "record");
    if (command->name)
        printf("complete -c sprof -n 'test (count (commandline -opc)) = 1' -a %s -d \"%s\"\n",
               command->name, command->help);
    if (words) {
        printf("%s -f -a \"", start);
        print_words(words);
        puts("\"");
    }
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        if (!applies(spec, command))
            continue;
        printf("%s -d \"%s\"", start, spec->help);
        if (*flag_long_form(spec).text)
            printf(" -l %s", flag_long_form(spec).text + strlen("--"));
        if (*flag_short_form(spec).text)
            printf(" -s %s", flag_short_form(spec).text + strlen("-"));
        printf("%s -a \"", flag_is_switch(spec) ? "" : takes_file(spec) ? " -r -F" : " -x");
        print_words(choices_of(spec));
        puts("\"");
    }
}

static void print_fish(void)
{
    printf("function __sprof_is\n"
           "    set -l command (commandline -opc)[2]\n"
           "    contains -- \"$command\"");
    for (const struct command_spec *command = command_specs; command->help; command++)
        printf(" %s", command->name);
    puts("; or set command record\n    test $command = $argv[1]\nend");
    for (const struct command_spec *command = command_specs; command->help; command++)
        print_fish_case(command);
    print_fish_case(&recording);
    puts("complete -c sprof -n '__sprof_is record; or __sprof_is top' -a "
         "'(__fish_complete_command)'");
}

int print_completions(enum shell shell)
{
    (shell == SHELL_BASH ? print_bash : shell == SHELL_ZSH ? print_zsh : print_fish)();
    struct error *error = close_checked(stdout, "to stdout");
    return error ? fail(error, EXIT_RECORDING_FAILED) : 0;
}
