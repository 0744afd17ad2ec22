#include "export/trace_out.h"

static bool is_named(const struct trace *trace, uint64_t pid, uint64_t tid)
{
    return map_get(&trace->named, map_pair((uint32_t)pid, (uint32_t)tid)).number;
}

static void note_named(struct trace *trace, uint64_t pid, uint64_t tid)
{
    map_put_number(&trace->named, map_pair((uint32_t)pid, (uint32_t)tid), 1);
}

uint64_t trace_name_track(struct trace *trace, uint32_t thread, unsigned track, const char *suffix)
{
    const struct profile *profile = trace->view->profile;
    const struct spr_process *process = profile_process_of(profile, thread);
    uint64_t pid = process->pid;
    uint64_t tid = chrome_track_tid(profile->threads.items[thread].tid, track);
    if (is_named(trace, pid, tid))
        return tid;
    if (!is_named(trace, pid, 0)) {
        chrome_name_process(&trace->json, pid, profile_text(profile, process->name));
        chrome_label_process(&trace->json, pid, profile_text(profile, process->command));
        note_named(trace, pid, 0);
    }
    AUTO_FREE char *name =
        easprintf("%s%s%s", profile_text(profile, profile->threads.items[thread].name),
                  *suffix ? ": " : "", suffix);
    chrome_name_thread(&trace->json, pid, tid, name);
    note_named(trace, pid, tid);
    return tid;
}
