#include "record/losses.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

static const char *const notes[LOSS_CAUSE_COUNT] = {
    [LOSS_FILTERED] = "some calls or events were not recorded, since the program has a seccomp "
                      "filter that may forbid sprof's system calls; run it without the filter to "
                      "see them all",
    [LOSS_UNREACHABLE] = "some calls or events were not recorded, since the program could not "
                         "connect to sprof, as from a network namespace with a /tmp of its own",
    [LOSS_STOPPED] = "some calls or events were not recorded, since sprof was stopped; programs "
                     "and libraries that were loaded meanwhile were only sampled",
    [LOSS_TIMEOUT] = "some calls or events may be missing, since sprof did not answer the program "
                     "in time",
    [LOSS_NO_MEMORY] = "some calls or events were not recorded in full, since there was no memory "
                       "for them; check `ulimit -v`",
    [LOSS_NO_DESCRIPTOR] = "some calls or events were not recorded, since the program had no free "
                           "descriptor; check `ulimit -n`",
};

struct error *losses_init(struct losses *losses)
{
    *losses = (struct losses){0};
    losses->board = shared_memory_create("sprof-board", sizeof *losses->board,
                                         sizeof *losses->board, &losses->fd);
    struct stat status;
    if (!losses->board || fstat(losses->fd, &status) != 0)
        return error_from_errno(errno, "cannot make memory to share with the program: %m");
    losses->inode = status.st_ino;
    losses->board->is_read = true;
    return NULL;
}

void losses_deinit(struct losses *losses)
{
    if (!losses->board)
        return;
    losses->board->is_read = false;
    munmap(TAKE(losses->board), sizeof *losses->board);
    close(losses->fd);
}

void losses_write(struct losses *losses, struct collector *collector, struct spr_writer *writer)
{
    struct board *board = losses->board;
    if (!board)
        return;
    uint32_t causes = atomic_exchange(&board->causes, 0) | collector_take_loss_causes(collector);
    for (int cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
        if (causes & 1U << cause)
            spr_write_note(writer, 0, "%s", notes[cause]);
    collector_add_losses(collector, atomic_exchange(&board->lost_calls, 0),
                         atomic_exchange(&board->lost_events, 0));
}
