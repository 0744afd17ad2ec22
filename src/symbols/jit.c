#include "symbols/jit.h"

#include "symbols/jit_frames.h"

enum {
    MAX_MAP_BYTES = 1 << 30,
    /* A search reads all of the process's mappings. After so many, only one round in so many has
     * one. */
    EAGER_SEARCHES = 16,
};

struct jit {
    const struct jit_owner *owner;
    struct jit_frames frames;
    int map_fd, dump_fd;
    size_t map_bytes;
    struct perf_map map;
    struct jitdump dump;
    uint64_t round_count;
};

struct jit *jit_create(struct catalog *catalog, const struct jit_owner *owner)
{
    struct jit *jit = ecalloc(1, sizeof *jit);
    *jit = (struct jit){.owner = owner, .frames.catalog = catalog, .map_fd = -1, .dump_fd = -1};
    return jit;
}

static struct spr_writer *writer_of(const struct jit *jit)
{
    return jit->frames.catalog->builder.writer;
}

void jit_start_file(struct jit *jit, uint32_t module, uint64_t start_ns)
{
    jit->frames = (struct jit_frames){.catalog = jit->frames.catalog,
                                      .module = module,
                                      .start_ns = start_ns,
                                      .clock_shift_ns = jit->owner->clock_shift_ns};
}

void jit_add_frame(struct jit *jit, uint32_t frame, uint64_t address, uint64_t seen_ns)
{
    jit_frames_add(&jit->frames, frame, address, seen_ns);
}

void jit_add_dump(struct jit *jit, int fd)
{
    AUTO_FREE char *name = easprintf("jit-%d.dump", jit->owner->inner_pid);
    if (jit->dump_fd < 0)
        jit->dump_fd = jit_owner_accept(jit->owner, fd, name, writer_of(jit));
    else
        fd_close(&fd);
}

/* Under ptrace, nothing tells of a mapping in which no code runs. */
static void search_for_dump(struct jit *jit)
{
    if (jit->dump_fd < 0 && jit->frames.nameless_count)
        jit_add_dump(jit, jit->owner->open_dump(jit->owner->pid, jit->owner->inner_pid));
}

/* After an exec, the next program starts the same file afresh. */
static bool dump_is_rewritten(const struct jit *jit)
{
    uint8_t header[JITDUMP_HEADER_SIZE];
    return jit->dump.has_header &&
           (pread(jit->dump_fd, header, sizeof header, 0) != sizeof header ||
            memcmp(header, jit->dump.header, sizeof header) != 0);
}

static void read_dump(struct jit *jit)
{
    if (jit->dump_fd < 0 || dump_is_rewritten(jit))
        return;
    uint8_t bytes[1 << 16];
    for (ssize_t size;
         jit->dump.state == JITDUMP_SOUND && (size = read(jit->dump_fd, bytes, sizeof bytes)) > 0;)
        jitdump_feed(&jit->dump, bytes, (size_t)size);
}

static void read_map(struct jit *jit)
{
    if (jit->map_fd < 0)
        jit->map_fd = jit_owner_open_map(jit->owner, writer_of(jit));
    if (jit->map_fd < 0)
        return;
    char bytes[1 << 16];
    for (ssize_t size;
         jit->map_bytes < MAX_MAP_BYTES && (size = read(jit->map_fd, bytes, sizeof bytes)) > 0;) {
        perf_map_feed(&jit->map, bytes, (size_t)size);
        jit->map_bytes += (size_t)size;
    }
}

void jit_resolve(struct jit *jit)
{
    jit->round_count++;
    if (jit->round_count < EAGER_SEARCHES || jit->round_count % EAGER_SEARCHES == 0)
        search_for_dump(jit);
    read_dump(jit);
    jit_frames_apply_dump(&jit->frames, &jit->dump);
    if (!jit->frames.nameless_count)
        return;
    read_map(jit);
    jit_frames_apply_map(&jit->frames, &jit->map);
}

/* What is wrong with the jitdump file, or NULL. */
static const char *trouble_of_dump(const struct jit *jit)
{
    if (jit->dump.state == JITDUMP_FOREIGN)
        return "is not a jitdump file of a version that sprof reads";
    if (jit->dump.state == JITDUMP_DAMAGED)
        return "is damaged, so JIT code has no names from that point on";
    if (jit->dump.state == JITDUMP_TOO_LARGE)
        return "is larger than sprof reads, so JIT code has no names from that point on";
    if (jit->frames.match_count > JIT_MAX_MATCHES)
        return "reuses its addresses more often than sprof follows, so JIT code has no names from "
               "that point on";
    if (jit->frames.has_untimed_reuse)
        return "has no times of CLOCK_MONOTONIC, so addresses that were reused have no names";
    if (jitdump_is_cut(&jit->dump))
        return "was not written to its end, so recent JIT code may lack its name or lines, or have "
               "those of earlier code; node writes the rest only when it exits normally";
    return NULL;
}

static void write_notes(const struct jit *jit, uint32_t module)
{
    const struct jit_owner *owner = jit->owner;
    bool is_mostly_nameless = 2 * jit->frames.nameless_count > jit->frames.known.count;
    if (jit->dump_fd >= 0) {
        const char *trouble = trouble_of_dump(jit);
        if (trouble)
            spr_write_note(writer_of(jit), module, "jit-%d.dump %s", owner->inner_pid, trouble);
    } else if (owner->advice && is_mostly_nameless) {
        spr_write_note(writer_of(jit), module, "%s", owner->advice);
    } else if (jit->map_fd < 0) {
        spr_write_note(writer_of(jit), module,
                       "JIT code has no names without /tmp/perf-%d.map or a jitdump file; JIT CODE "
                       "in sprof-names(7) says how to get one",
                       owner->inner_pid);
    }
}

void jit_end_file(struct jit *jit, uint32_t note_module)
{
    search_for_dump(jit);
    jit_resolve(jit);
    write_notes(jit, note_module);
    jit_frames_name_the_rest(&jit->frames);
    jit_frames_deinit(&jit->frames);
}

void jit_destroy(struct jit *jit)
{
    if (!jit)
        return;
    fd_close(&jit->map_fd);
    fd_close(&jit->dump_fd);
    perf_map_deinit(&jit->map);
    jitdump_deinit(&jit->dump);
    free(jit);
}
