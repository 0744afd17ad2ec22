#include "runtime/client.h"

#include <pthread.h>

#include "base/numbers.h"
#include "runtime/uplink.h"
#include "wire/ring.h"

enum {
    /* sprof drops the oldest of many connections that have yet to send anything. */
    TRIES = 4,
    TRY_AGAIN = 1,
    /* A sprof that is seen stopped so often in a row is not just being continued with the program.
     */
    STOPPED_SIGHTINGS = 3,
};
#define STOP_CHECK_NS (100 * MILLISECOND)
#define CONTROL_TIMEOUT_NS (10 * SECOND)
#define SAVE_TIMEOUT_NS (300 * SECOND)

_Atomic pid_t profiler_pid;

static bool await_answer(int connection, uint64_t deadline_ns)
{
    struct pollfd answer = {.fd = connection, .events = POLLIN};
    for (;;) {
        struct timespec left = timespec_from_ns(saturating_sub(deadline_ns, clock_now_ns()));
        int ready = ppoll(&answer, 1, &left, NULL);
        if (ready >= 0 || errno != EINTR)
            return ready > 0;
    }
}

/* The program has not asked for the preloaded library, so that does not wait for a stopped sprof.
 */
static bool await_answer_unless_stopped(int connection, uint64_t deadline_ns)
{
    struct board *board = uplink.board;
    if (!board)
        return await_answer(connection, deadline_ns);
    int sightings = 0;
    while (sightings < STOPPED_SIGHTINGS && clock_now_ns() < deadline_ns) {
        if (await_answer(connection, min_u64(deadline_ns, clock_now_ns() + STOP_CHECK_NS))) {
            board->was_stopped = false;
            return true;
        }
        sightings = uplink_peer_is_stopped() ? sightings + 1 : 0;
    }
    board->was_stopped = sightings > 0;
    uplink_note(sightings ? LOSS_STOPPED : LOSS_TIMEOUT);
    return false;
}

static int receive(int connection, int *fd)
{
    struct answer answer;
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof *fd)];
    struct msghdr message = {.msg_iov = &(struct iovec){&answer, sizeof answer},
                             .msg_iovlen = 1,
                             .msg_control = rights,
                             .msg_controllen = fd ? sizeof rights : 0};
    ssize_t size = recvmsg(connection, &message, MSG_CMSG_CLOEXEC);
    if (size != sizeof answer)
        return size < 0 && errno == ECONNRESET ? TRY_AGAIN : SPROF_E_INACTIVE;
    if (answer.status != SPROF_E_INACTIVE)
        profiler_pid = answer.profiler_pid;
    if (!fd || answer.status != SPROF_OK)
        return answer.status;
    if (!CMSG_FIRSTHDR(&message)) {
        uplink_note(LOSS_NO_DESCRIPTOR);
        return SPROF_E_RESOURCES;
    }
    memcpy(fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof *fd);
    return SPROF_OK;
}

static int status_of_failed_connection(int errnum)
{
    if (errnum == EAGAIN) {
        uplink_note(LOSS_TIMEOUT);
        return SPROF_E_TIMEOUT;
    }
    if (errnum == EMFILE || errnum == ENFILE) {
        uplink_note(LOSS_NO_DESCRIPTOR);
        return SPROF_E_RESOURCES;
    }
    if (errnum == ECONNREFUSED || !uplink.board || !uplink.board->is_read)
        return SPROF_E_INACTIVE;
    uplink_note(LOSS_UNREACHABLE);
    return SPROF_E_RESOURCES;
}

static int ask_once(struct request request, uint64_t deadline_ns, int *fd)
{
    pid_t known = profiler_pid;
    bool is_about_rings = (request.kind >= REQUEST_RING && request.kind <= REQUEST_MAPS) ||
                          request.kind >= REQUEST_CALL_TABLE;
    AUTO_CLOSE int connection = known ? sprof_connect_(known) : -1;
    if (connection < 0 && !is_about_rings)
        connection = sprof_find_();
    if (connection < 0 && errno != EAGAIN && uplink.address.sun_family)
        connection = uplink_connect();
    if (connection < 0)
        return status_of_failed_connection(errno);
    if (!sprof_send_(connection, &request, sizeof request, SPROF_WANTS_REPLY_ | SPROF_IS_REQUEST_))
        return TRY_AGAIN;
    return await_answer_unless_stopped(connection, deadline_ns) ? receive(connection, fd)
                                                                : SPROF_E_TIMEOUT;
}

int client_request(struct request request, uint64_t timeout_ns, int *fd)
{
    if (uplink_is_cut()) {
        uplink_note(LOSS_FILTERED);
        return SPROF_E_RESOURCES;
    }
    KEEP_ERRNO();
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    uint64_t deadline_ns = clock_now_ns() + timeout_ns;
    int status = uplink_peer_is_still_stopped() ? SPROF_E_TIMEOUT : TRY_AGAIN;
    for (int tries = 0; status == TRY_AGAIN && tries < TRIES; tries++)
        status = ask_once(request, deadline_ns, fd);
    pthread_setcancelstate(cancellation, NULL);
    return status == TRY_AGAIN ? SPROF_E_TIMEOUT : status;
}

int client_ask(enum request_kind kind, uint64_t timeout_ns, int *fd)
{
    return client_request((struct request){.kind = kind, .ring_version = RING_VERSION}, timeout_ns,
                          fd);
}

int sprof_is_active(void)
{
    return client_ask(REQUEST_ACTIVE, CONTROL_TIMEOUT_NS, NULL) == SPROF_OK;
}

int sprof_begin(void)
{
    return client_ask(REQUEST_BEGIN, CONTROL_TIMEOUT_NS, NULL);
}

int sprof_timeline_begin(void)
{
    return client_ask(REQUEST_TIMELINE_BEGIN, CONTROL_TIMEOUT_NS, NULL);
}

int sprof_start(void)
{
    return client_ask(REQUEST_START, CONTROL_TIMEOUT_NS, NULL);
}

int sprof_stop(void)
{
    return client_ask(REQUEST_STOP, CONTROL_TIMEOUT_NS, NULL);
}

int sprof_end_save(void)
{
    return client_ask(REQUEST_END_SAVE, SAVE_TIMEOUT_NS, NULL);
}

int sprof_end_drop(void)
{
    return client_ask(REQUEST_END_DROP, SAVE_TIMEOUT_NS, NULL);
}

int sprof_detach(void)
{
    return client_ask(REQUEST_DETACH, SAVE_TIMEOUT_NS, NULL);
}

const char *sprof_strerror(int status)
{
    static const char *const texts[] = {
        [-SPROF_OK] = "done",
        [-SPROF_E_INACTIVE] = "no profiler takes this call",
        [-SPROF_E_ORDER] = "the call is out of order",
        [-SPROF_E_FILE] = "the file could not be written",
        [-SPROF_E_TIMEOUT] = "sprof did not answer in time",
        [-SPROF_E_NOT_FOUND] = "no sprof program could be started",
        [-SPROF_E_ATTACH] = "sprof could not attach",
        [-SPROF_E_ARGUMENT] = "an argument is not valid",
        [-SPROF_E_RESOURCES] = "out of memory, descriptors or threads",
    };
    return status <= 0 && status > -(int)COUNT_OF(texts) ? texts[-status] : "unknown status";
}
