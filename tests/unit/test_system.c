/* What sprof supplies where old kernel headers or an old glibc do not. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/glibc.h"
#include "samplers/syscalls.h"
#include "unit.h"

TEST(calls_have_names_whatever_the_headers)
{
    assert_string_equal(syscall_name(SYS_read).text, "read");
    assert_string_equal(syscall_name(SYS_getpriority).text, "getpriority");
    assert_string_equal(syscall_name(435).text, "clone3");
    assert_string_equal(syscall_name(449).text, "futex_waitv");
    assert_string_equal(syscall_name(423).text, "syscall 423");
    assert_string_equal(syscall_name(100000).text, "syscall 100000");
    assert_string_equal(syscall_name(-1).text, "");
    assert_true(syscall_is_idle(0, &(struct blocked_call){.syscall = 441})); /* epoll_pwait2 */
    assert_false(syscall_is_idle(0, &(struct blocked_call){.syscall = SYS_futex}));
}

static bool take_away_close_range(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_close_range, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {COUNT_OF(steps), steps};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

static bool closes_from_ten(void)
{
    for (int fd = 3; fd < 200; fd++)
        dup2(STDERR_FILENO, fd);
    close_descriptors_from(10);
    for (int fd = 3; fd < 200; fd++)
        if ((fcntl(fd, F_GETFD) >= 0) != (fd < 10))
            return false;
    return true;
}

TEST(descriptors_are_closed_with_and_without_close_range)
{
    enum {
        HAS_NO_FILTERS = 2 /* as under qemu-user */
    };
    pid_t child = fork();
    if (child == 0 && !closes_from_ten())
        _exit(1);
    if (child == 0 && !take_away_close_range())
        _exit(errno == EINVAL ? HAS_NO_FILTERS : 1);
    if (child == 0)
        _exit(!closes_from_ten());
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WEXITSTATUS(status) == HAS_NO_FILTERS) {
        print_message("its second half needs seccomp filters\n");
        skip();
    }
    assert_int_equal(status, 0);
}

RUN_TESTS(cmocka_unit_test(calls_have_names_whatever_the_headers),
          cmocka_unit_test(descriptors_are_closed_with_and_without_close_range))
