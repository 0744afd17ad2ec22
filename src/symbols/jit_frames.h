/* One process's JIT frames in one results file, and the sites that they have had over time. */
#pragma once

#include "symbols/catalog.h"
#include "symbols/jitdump.h"
#include "symbols/perf_map.h"

enum {
    JIT_MAX_MATCHES = 16 << 20 /* pairs of a frame and a load that covers it */
};

struct jit_frame {
    uint64_t start;   /* its address */
    uint64_t seen_ns; /* soon after its first sample */
    uint64_t from_ns; /* in the file: when its latest site began to hold */
    uint32_t id;
    uint32_t site;      /* the latest that was written, or 0 */
    uint32_t owed_load; /* the number of one that gives it a first site, yet to be written */
    bool has_load;      /* the jitdump has code for it, so the perf map has no say */
    bool is_unnameable; /* nothing more can be said of it */
};

typedef VEC(struct jit_frame) jit_frame_list;

/* Set the first group, and zero the rest. */
struct jit_frames {
    struct catalog *catalog;
    uint32_t module;
    uint64_t start_ns, clock_shift_ns;

    jit_frame_list fresh; /* these have met no load yet */
    jit_frame_list known; /* by address */
    size_t load_count;    /* that the known ones have met */
    size_t nameless_count;
    uint64_t match_count;
    bool has_untimed_reuse; /* an address was used again, at a time that is not known */
};

void jit_frames_add(struct jit_frames *frames, uint32_t id, uint64_t address, uint64_t seen_ns);

/* Writes the sites that follow from the frames and the loads that are new since the last call. */
void jit_frames_apply_dump(struct jit_frames *frames, const struct jitdump *dump);

/* These two come after that one, and name the frames that still have no name. */
void jit_frames_apply_map(struct jit_frames *frames, struct perf_map *map);
void jit_frames_name_the_rest(struct jit_frames *frames);

void jit_frames_deinit(struct jit_frames *frames);
