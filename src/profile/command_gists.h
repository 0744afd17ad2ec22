/* A build runs one program many times, with long command lines that differ in a few words. */
#pragma once

#include "profile/profile.h"

/* By process: the words that its command shares with the fewest processes of the same name, without
 * their folders. NULL where it shares every word with all of them. */
string_list command_gists(const struct profile *profile);
