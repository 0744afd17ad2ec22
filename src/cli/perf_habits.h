/* What a user of perf types, and what it means to sprof. */
#pragma once

#include "project/options.h"

/* Sets the options that -e and -t stand for. */
MUST_USE struct error *perf_habits_translate(struct options *flags);

/* Fails if the program to launch has the name of one of perf's commands, and is given a results
 * file: script(1) would empty it. `words` are the program and its arguments. */
MUST_USE struct error *perf_habits_check_program(char *const *words);
