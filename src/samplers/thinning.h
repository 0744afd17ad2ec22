/* How a sampler lowers its rate when its reader falls behind. A BPF program includes this too. */
#pragma once

/* One sample in this many is to be taken, and then stands for them all. It is 1 until the buffer is
 * half full, and doubles with each further sixteenth, so the rate settles where the reader can keep
 * up. */
static inline unsigned thinning_odds(unsigned long long used_bytes, unsigned long long buffer_bytes)
{
    unsigned long long sixteenths = used_bytes * 16 / buffer_bytes;
    if (sixteenths < 8)
        return 1;
    return 2U << (sixteenths < 15 ? sixteenths - 8 : 7);
}
