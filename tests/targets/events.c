/* Sends every kind of event, with known counts. Given a path, it writes a trace of its own. */
#include "target.h"

#include <signal.h>
#include <sys/syscall.h>

#include <sprof/sprof.h>

static const char hostile[] = "q\"\\ </script>\n\x1b[31m=\xff\xc3\xa9\xf0\x9f\x98\x80";

static void *worker(void *parent)
{
    sprof_thread_name("a worker with a long name");
    sprof_thread_start((long)parent);
    sprof_async_end("request", 7);
    sprof_object_destroy(1, 0);
    SPROF_SCOPE("in worker");
    return NULL;
}

static NOINLINE void recurse(int depth)
{
    SPROF_FUNCTION();
    if (depth)
        recurse(depth - 1);
    else
        sleep_ms(5);
}

static void scopes(void)
{
    double start = wall_ms();
    {
        SPROF_SCOPE("outer");
        double inner = 0;
        for (int i = 0; i < 4; i++) {
            double before = wall_ms();
            sprof_scope_begin("inner");
            spin(25);
            sprof_scope_end();
            inner += wall_ms() - before;
        }
        tell("inner", inner);
        sleep_ms(10);
    }
    tell("outer", wall_ms() - start);
    recurse(9);
    char name[16];
    for (int i = 0; i < 6; i++) {
        snprintf(name, sizeof name, "buffer %d", i % 2);
        SPROF_SCOPE(name);
    }
    SPROF_SCOPE(hostile);
    uint64_t now = sprof_timestamp();
    for (uint64_t i = 1; i <= 100; i++)
        sprof_complete("given", now - 100000, now - 100000 + i * 1000);
    for (int i = 0; i < 4; i++)
        sprof_frame(NULL);
}

static void tasks(void)
{
    sprof_set_io_capture(4);
    for (enum sprof_category kind = SPROF_CAT_COMPUTE; kind <= SPROF_CAT_UI; kind++) {
        SPROF_TASK(kind, "task", "detail");
    }
    {
        SPROF_TASK(SPROF_CAT_IOREAD, "load", "/data");
        SPROF_SCOPE("parse");
        sprof_task_bytes("a\0\"bcd", 6);
        sprof_task_bytes(NULL, 4);
        sprof_task_bytes(NULL, (uint64_t)-1);
    }
    sprof_thread_suspend();
    SPROF_TASK(SPROF_CAT_SECURITY, "unrecorded", "high");
    sprof_thread_resume();
    SPROF_TASK(SPROF_CAT_IOWRITE, "store key", "/key");
    sprof_task_bytes("SECRET", 6);
}

static void waits(void)
{
    sprof_set_min_wait(60000000000);
    {
        SPROF_TASK(SPROF_CAT_WAIT, "short", "lock a");
        sleep_ms(30);
    }
    sprof_set_min_wait(1000000);
    SPROF_TASK(SPROF_CAT_WAIT, "long", "lock b");
    sleep_ms(2);
}

static NOINLINE void allocate(void)
{
    sprof_set_stacks(1);
    sprof_object_create("Mesh", 1, 10000);
    sprof_object_create("Mesh", 2, 5000);
    sprof_object_create("Tiny", 3, 4095);
    CHECK(sprof_set_stack_modules("libc.so*") == SPROF_OK);
    sprof_instant("in libc");
    sprof_set_stacks(0);
    sprof_object_create("Texture", 4, 4096);
    sprof_memory_dump();
    sprof_process_counters();
    sprof_events_disable();
    sprof_object_destroy(4, 4096);
    sprof_events_enable();
}

static void switches(void)
{
    int was_enabled = sprof_events_enabled();
    uint64_t count = sprof_event_count();
    sprof_scope_begin("around");
    sprof_thread_suspend();
    sprof_thread_suspend();
    sprof_scope_begin("unrecorded");
    sprof_thread_resume();
    CHECK(!sprof_thread_enabled() && sprof_events_enabled() == was_enabled);
    sprof_instant("unrecorded");
    sprof_thread_resume();
    sprof_scope_end();
    sprof_events_disable();
    CHECK(!sprof_events_enabled());
    sprof_instant("unrecorded");
    sprof_events_enable();
    sprof_instant("still inside");
    sprof_scope_end();
    CHECK(sprof_event_count() == count + (was_enabled ? 2 : 0));
    struct sprof_event raw = {SPROF_PHASE_INSTANT, SPROF_CAT_NET, "raw", "host"};
    CHECK(sprof_emit(&raw) == (was_enabled ? SPROF_OK : SPROF_E_INACTIVE));
    raw.phase = (enum sprof_phase)15;
    CHECK(sprof_emit(&raw) == SPROF_E_ARGUMENT && sprof_emit(NULL) == SPROF_E_ARGUMENT);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        CHECK(sprof_trace_open(hostile, *argv[1] ? argv[1] : NULL, argc > 2) == SPROF_OK);
    errno = EDOM;
    sprof_process_name("renamed");
    sprof_async_begin("request", 7);
    sprof_async_begin("request", 8);
    allocate();
    sprof_instant(NULL);
    sprof_debug("a message");
    sprof_ui_event("click", "OK");
    sprof_signal(SIGUSR1);
    sprof_exception("Error", "it broke");
    sprof_counter("level", -1.5);
    sprof_counter("level", 4);
    switches();
    tasks();
    CHECK(errno == EDOM);
    waits();
    scopes();
    pthread_join(start_thread_on(worker, (void *)syscall(SYS_gettid)), NULL);
    if (argc > 1) {
        CHECK(sprof_trace_open("", "other.json", 0) == SPROF_E_ORDER);
        CHECK(sprof_trace_close() == SPROF_OK);
        CHECK(sprof_trace_close() == SPROF_E_ORDER);
        puts(sprof_trace_path());
    }
    sprof_release();
    CHECK(!sprof_events_enabled() && !sprof_trace_path());
    return 0;
}
