/* Every call at once, from several threads, for ThreadSanitizer. */
#include "target.h"

#include <stdatomic.h>

#include <sprof/sprof.h>

static atomic_int busy;

static void *write_events(void *number)
{
    for (uint64_t i = 0; i < 300; i++) {
        SPROF_FUNCTION();
        SPROF_TASK(SPROF_CAT_IOWRITE, "write", "path");
        sprof_task_bytes("bytes", 5);
        sprof_object_create("object", i * 8 + (uintptr_t)number, 5000);
        sprof_async_begin("span", i);
        sprof_async_end("span", i);
        sprof_object_destroy(i * 8 + (uintptr_t)number, 0);
        sprof_counter("counter", (double)sprof_thread_enabled());
    }
    sprof_thread_name("writer");
    sprof_process_counters();
    return NULL;
}

static void *keep_writing(void *number)
{
    while (busy)
        pthread_join(start_thread_on(write_events, number), NULL);
    return NULL;
}

static void *change_settings(void *unused)
{
    for (int i = 0; busy; i++) {
        sprof_set_stacks(i % 16 == 0);
        sprof_set_stack_modules(i % 2 ? "races" : NULL);
        sprof_set_io_capture((size_t)i % 8);
        sprof_set_min_wait(sprof_event_count());
        sprof_set_min_object_size((uint64_t)i);
        sprof_process_name("races");
        (i % 8 ? sprof_events_enable : sprof_events_disable)();
        sleep_ms(1);
    }
    return unused;
}

int main(void)
{
    busy = 1;
    pthread_t threads[] = {start_thread_on(keep_writing, (void *)1),
                           start_thread_on(keep_writing, (void *)2),
                           start_thread_on(change_settings, NULL)};
    for (int i = 0; i < 8; i++) {
        int is_active = sprof_timeline_begin() == SPROF_OK;
        CHECK(sprof_trace_open("races", "races.json", i % 2) == SPROF_OK);
        for (uint64_t count = sprof_event_count(); sprof_event_count() < count + 5000;)
            sleep_ms(1);
        CHECK(sprof_trace_close() == SPROF_OK);
        CHECK(!is_active || (i ? sprof_end_drop() : sprof_end_save()) == SPROF_OK);
        if (i >= 5)
            sprof_release();
    }
    busy = 0;
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
