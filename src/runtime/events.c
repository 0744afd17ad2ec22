#include "runtime/events.h"

#include <dirent.h>
#include <math.h>

#include "base/clock.h"
#include "base/glibc.h"
#include "base/numbers.h"
#include "chrome/categories.h"
#include "runtime/emit.h"
#include "runtime/quiet.h"
#include "runtime/settings.h"
#include "runtime/tasks.h"

/* The rest are members of a ring_event. */
#define EVENT(kind_, name_, ...)                                                                   \
    ((struct ring_message){.event = {.kind = (kind_), __VA_ARGS__}, .name = (name_)})

static _Atomic int64_t live_objects;

uint64_t sprof_timestamp(void)
{
    return clock_now_ns();
}

void sprof_complete(const char *name, uint64_t start_ns, uint64_t end_ns)
{
    emit(EVENT(SPROF_PHASE_COMPLETE, name, .time_ns = max_u64(start_ns, 1),
               .duration_ns = saturating_sub(end_ns, start_ns)),
         WHILE_RECORDING, CALLER);
}

void sprof_frame(const char *name)
{
    emit(EVENT(SPROF_PHASE_FRAME, name && *name ? name : "frame", .category = SPROF_CAT_RENDERER),
         WHILE_RECORDING, CALLER);
}

void sprof_async_begin(const char *name, uint64_t id)
{
    emit(EVENT(SPROF_PHASE_ASYNC_BEGIN, name, .id = id), WHILE_RECORDING, CALLER);
}

void sprof_async_end(const char *name, uint64_t id)
{
    emit(EVENT(SPROF_PHASE_ASYNC_END, name, .id = id), ALWAYS, NULL);
}

void sprof_instant(const char *name)
{
    emit(EVENT(SPROF_PHASE_INSTANT, name), WHILE_RECORDING, CALLER);
}

void sprof_debug(const char *text)
{
    emit(EVENT(SPROF_PHASE_INSTANT, text, .category = SPROF_CAT_DEBUG), WHILE_RECORDING, CALLER);
}

static void emit_detailed(uint8_t category, const char *name, const char *detail,
                          const void *caller)
{
    struct ring_message message = EVENT(SPROF_PHASE_INSTANT, name, .category = category);
    message.detail = detail;
    emit(message, WHILE_RECORDING, caller);
}

void sprof_ui_event(const char *name, const char *detail)
{
    emit_detailed(SPROF_CAT_UI, name, detail, CALLER);
}

void emit_signal(int number, const void *caller)
{
    char name[16] = "SIG";
    const char *abbreviation = signal_abbreviation(number);
    strcpy(name + strlen(name), abbreviation ? abbreviation : "RT"); /* NOLINT: they are short */
    emit(EVENT(SPROF_PHASE_INSTANT, name, .category = SPROF_CAT_SIGNAL, .id = (uint64_t)number),
         WHILE_RECORDING, caller);
}

void sprof_signal(int number)
{
    emit_signal(number, CALLER);
}

void sprof_exception(const char *type, const char *message)
{
    emit_detailed(SPROF_CAT_EXCEPTION, type, message, CALLER);
}

void emit_thread_start(long parent_tid, const void *caller)
{
    emit(EVENT(SPROF_PHASE_INSTANT, THREAD_START_NAME, .id = (uint64_t)parent_tid), WHILE_RECORDING,
         caller);
}

void sprof_thread_start(long parent_tid)
{
    emit_thread_start(parent_tid, CALLER);
}

static bool emit_counter(enum sprof_category category, const char *name, double value)
{
    return isfinite(value) &&
           emit(EVENT(SPROF_PHASE_COUNTER, name, .category = (uint8_t)category, .value = value),
                WHILE_RECORDING, NULL);
}

void sprof_counter(const char *name, double value)
{
    emit_counter(SPROF_CAT_FUNCTION, name, value);
}

static double count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return NAN;
    double count = -1; /* the folder's own */
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        count += *entry->d_name != '.';
    closedir(folder);
    return count;
}

void sprof_process_counters(void)
{
    if (!sprof_thread_enabled())
        return;
    QUIETLY();
    emit_counter(SPROF_CAT_MEMORY, "heap bytes", (double)heap_bytes_in_use());
    emit_counter(SPROF_CAT_OBJECT, "live objects", (double)live_objects);
    emit_counter(SPROF_CAT_IO, "descriptors", count_descriptors());
    emit_counter(SPROF_CAT_COMPUTE, "CPU time ms",
                 (double)clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) / 1e6);
}

static bool emit_create(struct ring_message message, const void *caller)
{
    atomic_fetch_add_explicit(&live_objects, 1, memory_order_relaxed);
    return message.event.size >= RELAXED(settings.min_object_size) &&
           emit(message, WHILE_RECORDING, caller);
}

static bool emit_destroy(struct ring_message message)
{
    atomic_fetch_sub_explicit(&live_objects, 1, memory_order_relaxed);
    bool was_too_small =
        message.event.size && message.event.size < RELAXED(settings.least_min_object_size);
    return !was_too_small && emit(message, ALWAYS, NULL);
}

void sprof_object_create(const char *type, uint64_t id, uint64_t size)
{
    emit_create(
        EVENT(SPROF_PHASE_CREATE, type, .category = SPROF_CAT_OBJECT, .id = id, .size = size),
        CALLER);
}

void sprof_object_destroy(uint64_t id, uint64_t size)
{
    emit_destroy(
        EVENT(SPROF_PHASE_DESTROY, NULL, .category = SPROF_CAT_OBJECT, .id = id, .size = size));
}

void sprof_memory_dump(void)
{
    emit(EVENT(SPROF_PHASE_DUMP, MEMORY_DUMP_NAME, .category = SPROF_CAT_MEMORY), WHILE_RECORDING,
         NULL);
}

static void store_name(char *place, const char *name)
{
    LOCKED();
    snprintf(place, MAX_GIVEN_NAME, "%s", name ? name : "");
}

static void give_name(enum ring_kind kind, char *place, const char *name)
{
    char cut[MAX_GIVEN_NAME];
    store_name(cut, name);
    store_name(place, name);
    emit(EVENT((uint8_t)kind, cut), ALWAYS, NULL);
}

void sprof_process_name(const char *name)
{
    give_name(RING_PROCESS_NAME, settings.process_name, name);
}

void sprof_thread_name(const char *name)
{
    give_name(RING_THREAD_NAME, this_thread.name, name);
}

static bool emit_raw(struct ring_message message, const void *caller)
{
    switch (message.event.kind) {
    case SPROF_PHASE_BEGIN:
        task_begin(message, caller);
        return sprof_thread_enabled();
    case SPROF_PHASE_END:
        sprof_task_end();
        return sprof_thread_enabled();
    case SPROF_PHASE_CREATE:
        return emit_create(message, caller) || sprof_thread_enabled();
    case SPROF_PHASE_DESTROY:
        return emit_destroy(message) || sprof_thread_enabled();
    case SPROF_PHASE_ASYNC_END:
        return emit(message, ALWAYS, NULL);
    default:
        return emit(message, WHILE_RECORDING, caller);
    }
}

int sprof_emit(const struct sprof_event *event)
{
    if (!event || (unsigned)event->phase > SPROF_PHASE_DUMP ||
        (unsigned)event->category >= CATEGORY_COUNT || !isfinite(event->value))
        return SPROF_E_ARGUMENT;
    struct ring_message message = {
        .event = {.kind = (uint8_t)event->phase,
                  .category = (uint8_t)event->category,
                  .duration_ns = event->duration_ns,
                  .time_ns = event->phase == SPROF_PHASE_BEGIN ? 0 : event->time_ns,
                  .id = event->id,
                  .size = event->size,
                  .value = event->value},
        .name = event->name,
        .detail = event->detail};
    if (phase_is_of_object(event->phase))
        message.event.category = SPROF_CAT_OBJECT;
    if (event->phase == SPROF_PHASE_COMPLETE && !event->time_ns)
        message.event.time_ns = max_u64(saturating_sub(clock_now_ns(), event->duration_ns), 1);
    return emit_raw(message, CALLER) ? SPROF_OK : SPROF_E_INACTIVE;
}
