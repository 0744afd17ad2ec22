#include "live/progress.h"

#include "profile/waits.h"
#include "profile/workers.h"

char *progress_stage_text(enum stage stage, const char *paused_for)
{
    if (stage == STAGE_ENDED)
        return estrdup("the recording has ended");
    if (stage == STAGE_CUT_OFF)
        return estrdup("the recording was cut off");
    return paused_for ? easprintf("sampling is paused: %s", paused_for) : estrdup("recording");
}

struct live_waits live_waits_find(const struct view *view)
{
    if (!view->profile->unit.is_time)
        return (struct live_waits){0};
    CLEANUP(workers_deinit) struct workers workers = workers_find(view);
    return (struct live_waits){.rows = rows_of_waits(view, workers.marks),
                               .waited_ns = workers.time.of[VALUE_WAIT],
                               .whole_ns = values_sum(workers.time, &wall_time)};
}

char *live_waits_title(const struct live_waits *waits)
{
    return easprintf("waits: %.0f%% of the working threads' time",
                     percent(waits->waited_ns, waits->whole_ns));
}

char *live_wait_text(const struct view *view, const struct row *row)
{
    AUTO_FREE char *wait = wait_call_text(row);
    AUTO_FREE char *callers = wait_callers_text(view, row);
    return easprintf("%s%s%s", wait, *callers ? " < " : "", callers);
}
