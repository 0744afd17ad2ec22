/* The events that the preloaded library sends too. A stack starts at `caller`; NULL takes none. */
#pragma once

void emit_signal(int number, const void *caller);
void emit_thread_start(long parent_tid, const void *caller);
