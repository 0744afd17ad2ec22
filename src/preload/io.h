/* Reads, writes and flushes, as they reach the kernel. */
#pragma once

/* Makes those of stdio seen too. Call it once, while the process has one thread. */
void io_start(void);
