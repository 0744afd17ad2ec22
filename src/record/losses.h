/* sprof's side of wire/board.h: the losses that the preloaded library tells of. */
#pragma once

#include "collector/collector.h"
#include "wire/board.h"

/* With a NULL board there is nothing to read, and nothing to free. */
struct losses {
    struct board *board;
    int fd;
    uint64_t inode, due_ns;
};

MUST_USE struct error *losses_init(struct losses *losses);
void losses_deinit(struct losses *losses);

/* Moves what the board has gained into the results file, with a note for each cause. */
void losses_write(struct losses *losses, struct collector *collector, struct spr_writer *writer);
