/* What the names and notes in a results file tell of how they were made. */
#pragma once

#include "profile/profile.h"
#include "symbols/resolver.h"

/* Whether its frames are named from an ELF file. */
bool module_is_native(const struct profile *profile, uint64_t module);

/* The site that the file itself gives a frame, or 0. */
uint32_t recorded_site(const struct profile *profile, uint32_t frame);
enum detail recorded_detail(const struct profile *profile, uint32_t frame);

/* Whether the frame is in one of libc's shared ways into the kernel. */
bool recorded_as_gate(const struct profile *profile, uint32_t frame);

/* For a lock that resolver_variable could not name: its module's file name, to be freed, and its
 * address as linked. NULL for any other. */
char *recorded_lock_place(const struct profile *profile, uint32_t lock, uint64_t *address);

/* Whether the note says why names or lines are missing. */
bool note_is_on_names(const struct profile *profile, const struct spr_note *note);

/* For a note on a debug file from another build: its module's file name, to be freed; or NULL. */
char *note_stale_module(const char *text);
