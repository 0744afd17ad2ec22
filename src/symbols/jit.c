#include "symbols/jit.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "symbols/perf_map.h"

enum {
    MAX_MAP_BYTES = 1 << 30
};

struct jit_frame {
    uint32_t id;
    uint64_t address;
};

struct jit {
    struct catalog *catalog;
    uint32_t module;
    struct jit_owner owner;
    int fd;
    size_t bytes_read;
    struct perf_map map;
    VEC(struct jit_frame) unnamed;
};

struct jit *jit_create(struct catalog *catalog, struct jit_owner owner)
{
    struct jit *jit = ecalloc(1, sizeof *jit);
    *jit = (struct jit){.catalog = catalog, .owner = owner, .fd = -1};
    return jit;
}

void jit_start_file(struct jit *jit, uint32_t module)
{
    jit->module = module;
}

void jit_add_frame(struct jit *jit, uint32_t frame, uint64_t address)
{
    vec_push(&jit->unnamed, (struct jit_frame){frame, address});
}

/* Anyone can write to /tmp, so the file counts only if the process's owner or root made it. */
static void open_map(struct jit *jit)
{
    const int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
    AUTO_FREE char *path = easprintf("/tmp/perf-%d.map", jit->owner.inner_pid);
    AUTO_FREE char *its_view = easprintf("/proc/%d/root%s", jit->owner.pid, path);
    AUTO_CLOSE int fd = open(its_view, flags);
    if (fd < 0 && jit->owner.pid == jit->owner.inner_pid)
        fd = open(path, flags);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    if (status.st_uid == jit->owner.uid || status.st_uid == 0)
        jit->fd = fd_take(&fd);
    else
        spr_write_note(jit->catalog->builder.writer, 0,
                       "%s was not read: it belongs neither to the program's user nor to root",
                       path);
}

static void name_frame(struct jit *jit, uint32_t frame, const char *text)
{
    struct function_name name = {.brief = (char *)text};
    uint32_t function = catalog_function(jit->catalog, jit->module, &name, 0, 0);
    SPR_WRITE(jit->catalog->builder.writer, SPR_FRAME_SITE, frame_site, .frame = frame,
              .site = catalog_site(jit->catalog, (struct spr_site){.function = function}));
}

void jit_resolve(struct jit *jit)
{
    if (jit->fd < 0 && jit->unnamed.count)
        open_map(jit);
    if (jit->fd < 0 || !jit->unnamed.count)
        return;
    char bytes[1 << 16];
    for (ssize_t size;
         jit->bytes_read < MAX_MAP_BYTES && (size = read(jit->fd, bytes, sizeof bytes)) > 0;) {
        perf_map_feed(&jit->map, bytes, (size_t)size);
        jit->bytes_read += (size_t)size;
    }
    for (size_t i = jit->unnamed.count; i-- > 0;) {
        const char *name = perf_map_find(&jit->map, jit->unnamed.items[i].address);
        if (name) {
            name_frame(jit, jit->unnamed.items[i].id, name);
            vec_swap_remove(&jit->unnamed, i);
        }
    }
}

void jit_end_file(struct jit *jit)
{
    jit_resolve(jit);
    vec_each(frame, &jit->unnamed)
        name_frame(jit, frame->id, "[jit]");
    if (jit->fd < 0)
        spr_write_note(jit->catalog->builder.writer, jit->module,
                       "JIT code has no names without /tmp/perf-%d.map; JIT CODE in sprof(1) says "
                       "how to get one",
                       jit->owner.inner_pid);
    jit->unnamed.count = 0;
}

void jit_destroy(struct jit *jit)
{
    if (!jit)
        return;
    fd_close(&jit->fd);
    perf_map_deinit(&jit->map);
    vec_deinit(&jit->unnamed);
    free(jit);
}
