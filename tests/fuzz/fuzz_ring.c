/* Any words as one block of a ring, and the file that they become. */
#include "fuzz.h"

#include <sys/mman.h>

#include "collector/collector.h"
#include "profile/event_tables.h"
#include "wire/ring.h"

static uint32_t write_thread(void *writer, struct thread *followed, struct process *process,
                             pid_t tid, const char *name)
{
    (void)followed, (void)process, (void)name;
    uint32_t process_id = SPR_WRITE(writer, SPR_PROCESS, process, .pid = 1);
    return SPR_WRITE(writer, SPR_THREAD, thread, .process = process_id, .tid = (uint64_t)tid);
}

static void record(int fd, const uint8_t *data, size_t size)
{
    struct spr_writer *writer = spr_writer_create(fd, SPR_VERSION_OF_TIME);
    SPR_WRITE(writer, SPR_RUN, run, .period_ns = 1000);
    struct tasks tasks = {0};
    struct stacks stacks = {0};
    stacks_start_file(&stacks, writer);
    struct collector *collector = collector_create(&tasks);
    collector_start_output(collector,
                           &(struct collector_output){writer, &stacks, 0, write_thread, writer});
    AUTO_CLOSE int ring_fd = collector_add_ring(collector, getpid());
    struct ring *ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, ring_fd, 0);
    ring->head = min_u64(size / sizeof *ring->words, RING_BLOCK_WORDS - 1);
    memcpy(ring->words, data, ring->head * sizeof *ring->words);
    /* An odd size ends the file as --every does. */
    collector_end_output(collector, 1, size % 2);
    collector_destroy(collector);
    munmap(ring, sizeof *ring);
    stacks_deinit(&stacks);
    spr_writer_finish(writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("spr", 0);
    record(fd, data, size);
    lseek(fd, 0, SEEK_SET);
    CLEANUP(profile_deinit) struct profile profile;
    CLEANUP(view_deinit) struct view view = {0};
    struct filter filter = {.to_ns = UINT64_MAX};
    /* No ring may spoil the file, and so cost the samples after it. */
    if (profile_read(&profile, fdopen(fd, "r"), SUM_NOTHING) || profile.ending != SPR_READ_WHOLE ||
        view_init(&view, &profile, &filter))
        abort();
    CLEANUP(event_tables_deinit) struct event_tables tables;
    event_tables_init(&tables, &view, true);
    return 0;
}
