/* Takes snapshots, under `sprof --api` or of itself. */
#include "target.h"

#include <signal.h>
#include <sys/wait.h>

#include <sprof/sprof.h>

/* clang-format off */
static SPINNER(first)
static SPINNER(second)
static SPINNER(dropped)
static SPINNER(between)

static volatile sig_atomic_t child_signals;
/* clang-format on */

static void on_child(int number)
{
    (void)number;
    child_signals++;
}

static void take_snapshots(void)
{
    CHECK(sprof_is_active());
    CHECK(sprof_start() == SPROF_E_ORDER && sprof_stop() == SPROF_E_ORDER);
    CHECK(sprof_end_save() == SPROF_E_ORDER && sprof_end_drop() == SPROF_E_ORDER);
    between(20);
    CHECK(sprof_begin() == SPROF_OK);
    CHECK(sprof_begin() == SPROF_E_ORDER && sprof_stop() == SPROF_E_ORDER);
    double used = 0;
    for (int i = 0; i < 2; i++) {
        between(20);
        CHECK(!sprof_events_enabled());
        CHECK(sprof_start() == SPROF_OK);
        CHECK(sprof_start() == SPROF_E_ORDER);
        CHECK(sprof_events_enabled());
        sprof_scope_begin("one");
        used += first(100);
        sprof_scope_end();
        CHECK(sprof_stop() == SPROF_OK);
    }
    tell("first", used);
    CHECK(sprof_end_save() == SPROF_OK);

    CHECK(sprof_timeline_begin() == SPROF_OK);
    sprof_scope_begin("across");
    dropped(20);
    CHECK(sprof_end_drop() == SPROF_OK);

    CHECK(sprof_timeline_begin() == SPROF_OK);
    sprof_scope_end();
    SPROF_SCOPE("one");
    tell("second", second(150)); /* and this one stays open */
}

static int attach(int argc, char **argv)
{
    struct sprof_self_config config = {0};
    config.folder = argc > 2 ? argv[2] : NULL;
    config.profiler = argc > 3 && *argv[3] ? argv[3] : NULL;
    config.on_save = argc > 4 ? argv[4] : NULL;
    CHECK(sprof_self_state() == SPROF_SELF_NONE);
    errno = EDOM;
    int status = sprof_self_attach(&config);
    CHECK(errno == EDOM);
    if (status != SPROF_OK)
        printf("%s: %s\n", sprof_strerror(status), sprof_self_error());
    CHECK(sprof_self_state() == (status == SPROF_OK ? SPROF_SELF_ACTIVE : SPROF_SELF_NONE));
    return status;
}

int main(int argc, char **argv)
{
    signal(SIGCHLD, on_child);
    if (mode_is(argc, argv, "alone")) {
        CHECK(!sprof_is_active() && sprof_begin() == SPROF_E_INACTIVE);
        CHECK(sprof_end_save() == SPROF_E_INACTIVE && sprof_detach() == SPROF_E_INACTIVE);
    } else if (mode_is(argc, argv, "detach")) {
        CHECK(sprof_timeline_begin() == SPROF_OK);
        first(50);
        CHECK(sprof_detach() == SPROF_OK && access("out-1.spr", R_OK) == 0);
        CHECK(!sprof_is_active() && sprof_begin() == SPROF_E_INACTIVE);
        return 7;
    } else if (mode_is(argc, argv, "unwritable")) {
        CHECK(rmdir("folder") == 0 && sprof_begin() == SPROF_E_FILE);
        CHECK(sprof_start() == SPROF_E_ORDER);
    } else if (mode_is(argc, argv, "again")) {
        for (int i = 0; i < 3; i++) {
            CHECK(sprof_self_attach(NULL) == SPROF_OK);
            CHECK(sprof_self_attach(NULL) == SPROF_E_ORDER);
            CHECK(sprof_timeline_begin() == SPROF_OK);
            sprof_instant("round");
            CHECK(sprof_detach() == SPROF_OK && sprof_self_state() == SPROF_SELF_INACTIVE);
        }
    } else if (!mode_is(argc, argv, "self") || attach(argc, argv) == SPROF_OK) {
        take_snapshots();
    }
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD && !child_signals);
    return 0;
}
