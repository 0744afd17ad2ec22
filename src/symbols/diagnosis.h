/* Why a module lacks lines or inlined calls, and the remedy. The summary and `sprof doctor` say the
 * same words. Each result is a sentence to be freed, or NULL if nothing is wrong. */
#pragma once

#include "symbols/scopes.h"

/* In a note, these stand between a file's path and a module's name. Results files have them. */
#define STALE_FILE_WORDS " was not used: it is from another build of "

/* `symbols` are the module's. */
char *diagnose_module(const struct scope_index *index, const struct symtab *symbols);

/* For a unit that has been opened. */
char *diagnose_unit(const struct scope_index *index, struct unit *unit);
