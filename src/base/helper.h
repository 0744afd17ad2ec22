/* Starts a process that works for sprof and is no child of it, so that it is neither sampled nor
 * reaped with the program. Call it while sprof has one thread, and before it adopts orphans. */
#pragma once

/* `run` gets its end of a SEQPACKET socket. Gives the other end, or -1 with errno set. */
int helper_start(void (*run)(const void *context, int channel), const void *context);
