/* What the parts of src/guest share. Nothing outside includes this. */
#pragma once

#include "base/clock.h"
#include "guest/guests.h"
#include "wire/ring_reader.h"
#include "wire/tick_clock.h"

struct name_slot {
    char *text;
    uint32_t label; /* 0 until it is needed in this file */
};

/* A ring, and the thread that writes to it now. */
struct track {
    struct guest *guest;
    struct ring_reader reader;
    struct spr_event_totals counted; /* of the ring's own counts */
    struct name_slot *slots;

    /* Stands in where the engine does not know the thread, as when it has already ended. */
    struct thread thread;
    char *given_name;
    uint32_t id;
    uint64_t last_ns;       /* from the start of the file */
    uint64_t depth;         /* of the writer's open spans */
    uint64_t earlier_depth; /* the outer ones among them, which began before this file */
};

/* One program that one process runs. */
struct guest {
    /* Its mappings are those that its events saw, which the engine's may no longer be. */
    struct process process;
    char *given_name;
    VEC(struct track *) tracks;
};

struct guests {
    struct tasks *tasks;
    struct guest_output output;
    VEC(struct guest *) all;
    size_t ring_count, next_checked, next_drained;
    bool recording;
    struct tick_clock clock;
    uint64_t due_ns, check_due_ns;

    /* Of this file */
    struct spr_event_totals totals, written_totals;
    struct map strings, labels;
    size_t text_size;

    uint64_t words[RING_BLOCK_WORDS];
    VEC(uint8_t) bytes;
};

/* track.c: from a ring's records to the file's */

/* Gives the number of words read; 0 if there were none. */
size_t track_read(struct guests *guests, struct track *track);
void track_abandon_spans(struct guests *guests, struct track *track, uint64_t time_ns);
void track_forget_ids(struct track *track);

/* labels.c: a guest's text, of which a file takes only so much */
uint32_t guest_string(struct guests *guests, const char *text);
uint32_t guest_label(struct guests *guests, unsigned phase, unsigned category, const char *name);
