/* Runs the user's command on each finished file. The commands are started by a helper that is no
 * child of sprof's, since sprof takes its children for the program's. */
#pragma once

#include "base/error.h"

/* Call these before the recorder starts. The others do nothing on a channel of -1. */
MUST_USE struct error *on_save_start(const char *command, int *channel);
MUST_USE struct error *on_save_start_browser(int *channel);

bool has_browser(void);

/* It does not wait for the command. */
void on_save_hand_over(int channel, const char *path);

/* Waits for every command, and closes the channel. */
void on_save_finish(int *channel);
