/* Projects that Delphi's SamplingProfiler wrote: the state of its main form. */
#pragma once

#include "project/entries.h"
#include "project/options.h"

#define DELPHI_SECTION "TMainForm"

/* Sets the options that the entries of that section mean. `folder` holds the project. */
MUST_USE struct error *delphi_apply(struct options *options, const entry_list *entries,
                                    const char *path, const char *folder);
