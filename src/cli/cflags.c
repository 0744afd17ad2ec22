#include "base/text.h"
#include "cli/cli.h"

static const char usage[] =
    "Usage: sprof cflags [--no-inline]\n"
    "Prints the flags, for gcc and clang, that make a build count its own calls under\n"
    "`sprof --mode trace`. With --no-inline, no call is missing from sampled stacks either.\n";

int command_cflags(char *const *arguments)
{
    if (asks_for_help(arguments))
        return print_help(usage, 0);
    bool no_inline = *arguments && (text_equal(*arguments, "--no-inline") ||
                                    text_equal(*arguments, "-no-inline"));
    if (arguments[no_inline])
        return fail(error_create("cflags does not take %s; its one option is --no-inline",
                                 arguments[no_inline]),
                    EXIT_MISUSE);
    return printf("-g -finstrument-functions%s\n",
                  no_inline ? " -fno-inline -fno-optimize-sibling-calls" : "") < 0;
}
