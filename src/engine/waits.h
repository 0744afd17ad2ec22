/* Turns polls of a blocked thread into waits. A wait's stack is taken once, and each later poll
 * that finds the thread unmoved adds to its weight. */
#pragma once

#include "engine/watch.h"

enum thread_state waits_poll(struct engine *engine, struct watch *watch, uint64_t now_ns);

/* For a sample of a blocked thread, which waits_poll has asked for. */
void waits_take(struct engine *engine, struct watch *watch, const struct raw_sample *raw);

/* Takes the thread's wait to have lasted until that time, though no poll has seen so. */
void waits_extend(struct watch *watch, uint64_t time_ns);

/* Hands over as much of the thread's wait as is known. */
void waits_flush(struct engine *engine, struct watch *watch);

/* The same, and the next poll starts a new wait. */
void waits_end(struct engine *engine, struct watch *watch);
