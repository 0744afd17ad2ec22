/* Runs the user's command on each finished file. The commands are started by a helper that is no
 * child of sprof's, since sprof takes its children for the program's. */
#pragma once

#include "base/error.h"

/* Call before the recorder starts. `channel` is -1 if there is no command. */
MUST_USE struct error *on_save_start(const char *command, int *channel);

/* It does not wait for the command. */
void on_save_hand_over(int channel, const char *path);

/* Waits for every command, and closes the channel. */
void on_save_finish(int *channel);
