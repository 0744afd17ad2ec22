/* Talks to sprof from the program that it profiles. See sprof(3).
 *
 * Link with `pkg-config --libs sprof`; sprof_debug_string alone needs nothing linked. Every call is
 * thread-safe, keeps errno, copies the text that it is given, and takes NULL for "". Names that end
 * in an underscore are not part of the interface. */
#ifndef SPROF_SPROF_H
#define SPROF_SPROF_H

#include <stddef.h>
#include <stdint.h>

#ifndef SPROF_DISABLE
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* With SPROF_DISABLE each function is what follows its declaration. */
/* clang-format off */
#define SPROF_INLINE_ static __inline__ __attribute__((__always_inline__, __unused__))
#ifdef SPROF_DISABLE
#define SPROF_API_ SPROF_INLINE_
#define SPROF_OR_(result) { return result; }
#define SPROF_OR_NOTHING_ {}
#else
#define SPROF_API_ extern __attribute__((__visibility__("default"), __nothrow__))
#define SPROF_OR_(result) ;
#define SPROF_OR_NOTHING_ ;
#endif

/* What the calls that can fail return. A call that fails changes nothing. */
enum sprof_status {
    SPROF_OK = 0,
    SPROF_E_INACTIVE = -1,  /* no profiler takes this call */
    SPROF_E_ORDER = -2,     /* the call is out of order */
    SPROF_E_FILE = -3,      /* a file could not be written */
    SPROF_E_TIMEOUT = -4,   /* sprof did not answer */
    SPROF_E_NOT_FOUND = -5, /* no sprof program could be started */
    SPROF_E_ATTACH = -6,    /* sprof started, and could not attach */
    SPROF_E_ARGUMENT = -7,
    SPROF_E_RESOURCES = -8  /* no memory, descriptor or thread was to be had */
};

SPROF_API_ const char *sprof_strerror(int status) SPROF_OR_("sprof is compiled out")

/* Snapshots, under `sprof --api` or after sprof_self_attach. */
SPROF_API_ int sprof_is_active(void) SPROF_OR_(0)
SPROF_API_ int sprof_begin(void) SPROF_OR_(SPROF_E_INACTIVE)
SPROF_API_ int sprof_timeline_begin(void) SPROF_OR_(SPROF_E_INACTIVE)
SPROF_API_ int sprof_start(void) SPROF_OR_(SPROF_E_INACTIVE)
SPROF_API_ int sprof_stop(void) SPROF_OR_(SPROF_E_INACTIVE)
SPROF_API_ int sprof_end_save(void) SPROF_OR_(SPROF_E_INACTIVE)
SPROF_API_ int sprof_end_drop(void) SPROF_OR_(SPROF_E_INACTIVE)
SPROF_API_ int sprof_detach(void) SPROF_OR_(SPROF_E_INACTIVE)

/* Self-profiling. Zero the structure, and set what you need. */
struct sprof_self_config {
    const char *folder;   /* for the snapshots; the current one by default */
    const char *on_save;  /* a program to run with each snapshot's path */
    const char *profiler; /* the sprof program, or its folder */
    unsigned rate_hz;
    uint64_t reserved_[8];
};

enum sprof_self {
    SPROF_SELF_NONE = 0,
    SPROF_SELF_INACTIVE = 1,
    SPROF_SELF_ACTIVE = 2
};

SPROF_API_ int sprof_self_attach(const struct sprof_self_config *config) SPROF_OR_(SPROF_E_INACTIVE)
SPROF_API_ enum sprof_self sprof_self_state(void) SPROF_OR_(SPROF_SELF_NONE)
/* Why the last attach failed, or "". It lasts until the next one. */
SPROF_API_ const char *sprof_self_error(void) SPROF_OR_("")

enum sprof_category {
    SPROF_CAT_FUNCTION = 0,
    SPROF_CAT_COMPUTE = 1,
    SPROF_CAT_WAIT = 2,      /* the detail is the resource */
    SPROF_CAT_IO = 3,        /* the path, here and in the next three */
    SPROF_CAT_IOREAD = 4,
    SPROF_CAT_IOWRITE = 5,
    SPROF_CAT_IOFLUSH = 6,
    SPROF_CAT_NET = 7,       /* the address */
    SPROF_CAT_HTTPS = 8,     /* the URL; it is shown as NET */
    SPROF_CAT_RESOURCE = 9,
    SPROF_CAT_RENDERER = 10,
    SPROF_CAT_SECURITY = 11, /* the severity */
    SPROF_CAT_UI = 12,
    SPROF_CAT_MEMORY = 13,
    SPROF_CAT_OBJECT = 14,
    SPROF_CAT_EXCEPTION = 15,
    SPROF_CAT_SIGNAL = 16,
    SPROF_CAT_DEBUG = 17
};

/* Tasks nest with each other and with scopes, on one thread. */
SPROF_API_ void sprof_task_begin(enum sprof_category category, const char *name,
                                 const char *detail) SPROF_OR_NOTHING_
SPROF_API_ void sprof_task_end(void) SPROF_OR_NOTHING_
/* Adds to the bytes of the innermost task. `content` may be NULL. */
SPROF_API_ void sprof_task_bytes(const void *content, uint64_t size) SPROF_OR_NOTHING_

/* Spans that need not nest. Times are those of sprof_timestamp. */
SPROF_API_ void sprof_complete(const char *name, uint64_t start_ns, uint64_t end_ns) SPROF_OR_NOTHING_
SPROF_API_ void sprof_frame(const char *name) SPROF_OR_NOTHING_
SPROF_API_ void sprof_async_begin(const char *name, uint64_t id) SPROF_OR_NOTHING_
SPROF_API_ void sprof_async_end(const char *name, uint64_t id) SPROF_OR_NOTHING_

SPROF_API_ void sprof_instant(const char *name) SPROF_OR_NOTHING_
SPROF_API_ void sprof_debug(const char *text) SPROF_OR_NOTHING_
SPROF_API_ void sprof_ui_event(const char *name, const char *detail) SPROF_OR_NOTHING_
SPROF_API_ void sprof_signal(int number) SPROF_OR_NOTHING_
SPROF_API_ void sprof_exception(const char *type, const char *message) SPROF_OR_NOTHING_
SPROF_API_ void sprof_thread_start(long parent_tid) SPROF_OR_NOTHING_

SPROF_API_ void sprof_counter(const char *name, double value) SPROF_OR_NOTHING_
SPROF_API_ void sprof_process_counters(void) SPROF_OR_NOTHING_

SPROF_API_ void sprof_object_create(const char *type, uint64_t id, uint64_t size) SPROF_OR_NOTHING_
/* `size` is the one that it was created with, or 0 if that is not at hand. */
SPROF_API_ void sprof_object_destroy(uint64_t id, uint64_t size) SPROF_OR_NOTHING_
SPROF_API_ void sprof_memory_dump(void) SPROF_OR_NOTHING_

SPROF_API_ void sprof_process_name(const char *name) SPROF_OR_NOTHING_
SPROF_API_ void sprof_thread_name(const char *name) SPROF_OR_NOTHING_

enum sprof_phase {
    SPROF_PHASE_INSTANT = 0,
    SPROF_PHASE_BEGIN = 1,
    SPROF_PHASE_END = 2,
    SPROF_PHASE_COMPLETE = 3,
    SPROF_PHASE_FRAME = 4,
    SPROF_PHASE_ASYNC_BEGIN = 5,
    SPROF_PHASE_ASYNC_END = 6,
    SPROF_PHASE_COUNTER = 7,
    SPROF_PHASE_CREATE = 8,
    SPROF_PHASE_DESTROY = 9,
    SPROF_PHASE_DUMP = 10
};

/* A raw event. Zero the structure, and set what its phase needs. */
struct sprof_event {
    enum sprof_phase phase;
    enum sprof_category category;
    const char *name, *detail;
    uint64_t time_ns; /* 0 for now; a begin or an end is always now */
    uint64_t duration_ns, id, size;
    double value;
    uint64_t reserved_[4];
};

SPROF_API_ int sprof_emit(const struct sprof_event *event) SPROF_OR_(SPROF_E_INACTIVE)

SPROF_API_ void sprof_set_min_wait(uint64_t ns) SPROF_OR_NOTHING_
SPROF_API_ void sprof_set_min_object_size(uint64_t bytes) SPROF_OR_NOTHING_
SPROF_API_ void sprof_set_io_capture(size_t bytes) SPROF_OR_NOTHING_
SPROF_API_ void sprof_set_stacks(int wanted) SPROF_OR_NOTHING_
SPROF_API_ int sprof_set_stack_modules(const char *glob) SPROF_OR_(SPROF_OK)

SPROF_API_ void sprof_events_enable(void) SPROF_OR_NOTHING_
SPROF_API_ void sprof_events_disable(void) SPROF_OR_NOTHING_
SPROF_API_ void sprof_thread_suspend(void) SPROF_OR_NOTHING_
SPROF_API_ void sprof_thread_resume(void) SPROF_OR_NOTHING_
SPROF_API_ int sprof_events_enabled(void) SPROF_OR_(0)
SPROF_API_ int sprof_thread_enabled(void) SPROF_OR_(0)
SPROF_API_ uint64_t sprof_event_count(void) SPROF_OR_(0)
SPROF_API_ uint64_t sprof_timestamp(void) SPROF_OR_(0)
SPROF_API_ void sprof_release(void) SPROF_OR_NOTHING_

/* A Chrome trace that the program writes itself, with no profiler. */
SPROF_API_ int sprof_trace_open(const char *name, const char *path, int in_memory) SPROF_OR_(SPROF_OK)
SPROF_API_ int sprof_trace_close(void) SPROF_OR_(SPROF_OK)
/* NULL before the first open. It lasts until the next open, or sprof_release. */
SPROF_API_ const char *sprof_trace_path(void) SPROF_OR_(NULL)
/* clang-format on */

#pragma GCC diagnostic pop

#ifdef __cplusplus
#define SPROF_FUNCTION() SPROF_SCOPE(__PRETTY_FUNCTION__)
#else
#define SPROF_FUNCTION() SPROF_SCOPE(__extension__ __func__)
#endif
#define SPROF_JOIN_(a, b) a##b
#define SPROF_NUMBERED_(stem, number) SPROF_JOIN_(stem, number)
#define SPROF_LOCAL_ SPROF_NUMBERED_(sprof_local_, __COUNTER__)

#ifdef SPROF_DISABLE

/* Declarations, like the real ones, so that they may stand in the same places. */
#define SPROF_SCOPE(name)                                                                          \
    typedef char SPROF_LOCAL_[sizeof(sprof_instant(name), 0)] __attribute__((__unused__))
#define SPROF_TASK(category, name, detail)                                                         \
    typedef char SPROF_LOCAL_[sizeof(sprof_task_begin(category, name, detail), 0)]                 \
        __attribute__((__unused__))
#define sprof_scope_begin(name) ((void)sizeof(name))
#define sprof_scope_end() ((void)0)
#define sprof_debug_string(text) ((void)sizeof(text))

#else

    /* The gate is 0 while nothing listens. While it is SPROF_LIVE_, the other tells a pause by a 0.
     */
    extern __attribute__((__visibility__("default"))) uint32_t sprof_gate_;
extern __attribute__((__visibility__("default"))) const uint32_t *sprof_awake_;
#define SPROF_LIVE_ 3
#define SPROF_LOAD_(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define SPROF_LISTENED_() __builtin_expect(SPROF_LOAD_(sprof_gate_) != 0, 0)

SPROF_API_ uint64_t sprof_scope_open_(const char *name, size_t length);
SPROF_API_ void sprof_scope_close_(uint64_t token);
SPROF_API_ void sprof_scope_push_(const char *name, size_t length);
SPROF_API_ void sprof_scope_pop_(void);

/* The length of a literal costs nothing here. */
SPROF_INLINE_ size_t sprof_length_(const char *name)
{
    return name ? __builtin_strlen(name) : 0;
}

SPROF_INLINE_ uint64_t sprof_scope_enter_(const char *name)
{
    if (!SPROF_LISTENED_() ||
        (SPROF_LOAD_(sprof_gate_) == SPROF_LIVE_ && !SPROF_LOAD_(*SPROF_LOAD_(sprof_awake_))))
        return 0;
    return sprof_scope_open_(name, sprof_length_(name));
}

SPROF_INLINE_ void sprof_scope_leave_(const uint64_t *token)
{
    if (__builtin_expect(*token != 0, 0))
        sprof_scope_close_(*token);
}

SPROF_INLINE_ void sprof_task_leave_(const int *unused)
{
    (void)unused;
    sprof_task_end();
}

/* Both last to the end of the enclosing block. */
#define SPROF_SCOPE(name)                                                                          \
    uint64_t SPROF_LOCAL_ __attribute__((__cleanup__(sprof_scope_leave_), __unused__)) =           \
        sprof_scope_enter_(name)
#define SPROF_TASK(category, name, detail)                                                         \
    int SPROF_LOCAL_ __attribute__((__cleanup__(sprof_task_leave_), __unused__)) =                 \
        (sprof_task_begin(category, name, detail), 0)

SPROF_INLINE_ void sprof_scope_begin(const char *name)
{
    if (SPROF_LISTENED_())
        sprof_scope_push_(name, sprof_length_(name));
}

SPROF_INLINE_ void sprof_scope_end(void)
{
    if (SPROF_LISTENED_())
        sprof_scope_pop_();
}

/* Strict ISO modes hide syscall(), so it is declared here under a name of its own. */
long sprof_syscall_(long number, ...) __asm__("syscall");

enum {
    SPROF_PROTOCOL_ = 1,
    SPROF_WANTS_REPLY_ = 1,
    SPROF_IS_REQUEST_ = 2,
    SPROF_MAX_TEXT_ = 1024,
    SPROF_REPLY_TIMEOUT_MS_ = 1000
};

/* One message on one connection. Only as much of `text` is sent as is used, with no NUL. */
struct sprof_message_ {
    uint16_t protocol, flags;
    int32_t tid;
    uint64_t time_ns; /* CLOCK_MONOTONIC */
    char text[SPROF_MAX_TEXT_];
};

/* sprof listens under its own PID and under the program's. */
static __inline__ socklen_t sprof_address_(struct sockaddr_un *address, long pid)
{
    memset(address, 0, sizeof *address);
    address->sun_family = AF_UNIX;
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 +
                       (size_t)sprintf(address->sun_path + 1, "sprof/%ld", pid));
}

/* A connection to a listener that is this user's or root's, or -1. It never blocks. */
static __inline__ int sprof_connect_(long pid)
{
    const long peer_credentials = 17; /* SO_PEERCRED, which strict ISO modes hide too */
    struct sockaddr_un address;
    socklen_t address_size = sprof_address_(&address, pid);
    uint32_t peer[3]; /* pid, uid and gid */
    socklen_t size = sizeof peer;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    if (connect(fd, (struct sockaddr *)&address, address_size) == 0 &&
        getsockopt(fd, SOL_SOCKET, (int)peer_credentials, peer, &size) == 0 &&
        (peer[1] == 0 || peer[1] == geteuid()))
        return fd;
    close(fd);
    return -1;
}

static __inline__ int sprof_send_(int fd, const void *text, size_t size, int flags)
{
    struct sprof_message_ message;
    int64_t now[2]; /* seconds and nanoseconds */
    size_t length = size < sizeof message.text ? size : sizeof message.text;
    sprof_syscall_(SYS_clock_gettime, 1L, now);
    message.protocol = SPROF_PROTOCOL_;
    message.flags = (uint16_t)flags;
    message.tid = (int32_t)sprof_syscall_(SYS_gettid);
    message.time_ns = (uint64_t)(now[0] * 1000000000 + now[1]);
    memcpy(message.text, text, length);
    return send(fd, &message, offsetof(struct sprof_message_, text) + length, MSG_NOSIGNAL) > 0;
}

static __inline__ int sprof_find_(void)
{
    const char *control = getenv("SPROF_CONTROL");
    int fd = sprof_connect_(getpid());
    if (fd < 0 && control && strncmp(control, "/proc/", 6) == 0)
        fd = sprof_connect_(strtol(control + 6, NULL, 10));
    return fd < 0 ? sprof_connect_(getppid()) : fd;
}

/* Sends "SAMPLING ON", "SAMPLING OFF", "SAMPLING THREAD <tid>", or any other text as a marker.
 * A command returns once it is in force. With no profiler it does nothing. It keeps errno. */
static __inline__ void sprof_debug_string(const char *text)
{
    int saved_errno = errno;
    struct pollfd reply;
    reply.fd = text ? sprof_find_() : -1;
    reply.events = POLLIN;
    if (reply.fd >= 0) {
        int is_command = strncmp(text, "SAMPLING ", 9) == 0 || strncmp(text, "sampling ", 9) == 0;
        int interruptions = 0;
        if (sprof_send_(reply.fd, text, strlen(text), is_command ? SPROF_WANTS_REPLY_ : 0) &&
            is_command)
            while (poll(&reply, 1, SPROF_REPLY_TIMEOUT_MS_) < 0 && ++interruptions < 8)
                continue;
        close(reply.fd);
    }
    errno = saved_errno;
}

#endif

#ifdef __cplusplus
}
#endif

#endif
