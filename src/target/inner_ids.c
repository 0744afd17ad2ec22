#include "target/inner_ids.h"

#include <stdio.h>
#include <sys/stat.h>

struct inner_id {
    bool is_read;
    pid_t id;        /* 0 if it could not be read */
    ino_t namespace; /* 0 for sprof's own */
};

static ino_t namespace_at(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static const struct inner_id *inner_id_of(struct thread *thread)
{
    static const struct attachment_type type = {.size = sizeof(struct inner_id),
                                                .ends_at_exec = true};
    struct inner_id *inner = attachment_get(&thread->attachments, &type);
    if (inner->is_read)
        return inner;
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/ns/pid", thread->tid);
    ino_t namespace = namespace_at(path);
    struct task_status status;
    *inner = (struct inner_id){.is_read = true};
    if (namespace == namespace_at("/proc/self/ns/pid"))
        inner->id = thread->tid;
    else if (namespace && procfs_status(thread->tid, &status))
        *inner = (struct inner_id){true, status.inner_tid, namespace};
    return inner;
}

pid_t thread_inner_id(struct thread *thread)
{
    return inner_id_of(thread)->id;
}

static bool is_known_as(struct thread *thread, ino_t namespace, pid_t id)
{
    if (!thread || thread->ended_ns)
        return false;
    const struct inner_id *inner = inner_id_of(thread);
    return inner->namespace == namespace && inner->id == id;
}

struct thread *thread_by_inner_id(const struct tasks *tasks, struct thread *viewer, pid_t id)
{
    const struct inner_id *own = inner_id_of(viewer);
    if (!own->id)
        return NULL;
    /* Threads that were made close together have about the same distance in both namespaces. */
    struct thread *likely = tasks_thread(tasks, (pid_t)((int64_t)viewer->tid - own->id + id));
    if (is_known_as(likely, own->namespace, id))
        return likely;
    if (!own->namespace)
        return NULL;
    vec_each(thread, &tasks->threads)
        if (is_known_as(*thread, own->namespace, id))
            return *thread;
    return NULL;
}
