/* Allocations: all are counted. The large ones, and a sample of the rest, are sent as objects whose
 * id is their address. */
#pragma once

/* Call once, before FEATURE_HEAP is set. */
void heap_start(void);
