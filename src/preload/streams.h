#pragma once

/* Makes stdio's reads and writes send events. */
void streams_start(void);
