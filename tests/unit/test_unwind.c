/* The rule cache against libunwind-ptrace, on real programs stopped at random moments. */
#include "unit.h"

#include <fcntl.h>
#include <libunwind-ptrace.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "target/address_space.h"
#include "target/memory_image.h"

enum {
    STACKS = 300,
    COPY_BYTES = 4 << 20,
};

struct subject {
    pid_t pid;
    struct module_cache modules;
    struct address_space space;
    struct unwinder *unwinder;
    struct walk walk;
    uint8_t *bytes;
};

static const struct code_region *find_code(const void *space, uint64_t address)
{
    const struct mapping *mapping = address_space_find(space, address);
    return mapping ? &mapping->region : NULL;
}

static void walk_with_rules(struct subject *subject)
{
    struct stopped_thread thread;
    assert_true(arch_read_stopped(subject->pid, &thread));
    assert_true(address_space_refresh(&subject->space, &subject->modules, subject->pid));
    uint64_t sp = thread.regs.value[ARCH_REG_SP];
    struct stack_copy copy = {
        .first = {sp, memory_read(subject->pid, sp, subject->bytes, COPY_BYTES), subject->bytes}};
    unwind(subject->unwinder,
           &(struct unwind_input){&thread.regs, &copy, find_code, &subject->space}, &subject->walk);
    assert_int_equal(subject->walk.end, WALK_ROOT);
}

/* False where libunwind is no oracle: in code that has no CFI, it guesses. */
static bool compare_with_libunwind(struct subject *subject, unw_addr_space_t space, void *context)
{
    unw_cursor_t cursor;
    assert_int_equal(unw_init_remote(&cursor, space, context), 0);
    for (size_t depth = 0; depth < subject->walk.addresses.count; depth++) {
        unw_word_t pc;
        unw_proc_info_t info;
        unw_get_reg(&cursor, UNW_REG_IP, &pc);
        assert_int_equal(subject->walk.addresses.items[depth], pc - (depth > 0));
        if (unw_get_proc_info(&cursor, &info) != 0 || info.end_ip - info.start_ip <= 1)
            return false;
        assert_int_equal(unw_step(&cursor) > 0, depth + 1 < subject->walk.addresses.count);
    }
    return true;
}

static void compare_on(char *const *arguments)
{
    if (access(arguments[0], X_OK) != 0 && !getenv("SPROF_TEST_NO_SKIPS")) {
        print_message("it needs %s\n", arguments[0]);
        skip();
    }
    struct subject subject = {
        .pid = fork(), .unwinder = unwinder_create(), .bytes = ecalloc(COPY_BYTES, 1)};
    if (subject.pid == 0) {
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execv(arguments[0], arguments);
        _exit(127);
    }
    unw_addr_space_t space = unw_create_addr_space(&_UPT_accessors, 0);
    void *context = _UPT_create(subject.pid);
    int status;
    assert_int_equal(waitpid(subject.pid, &status, 0), subject.pid);
    ptrace(PTRACE_SETOPTIONS, subject.pid, NULL, PTRACE_O_EXITKILL);
    size_t compared = 0;
    for (int i = 0; i < STACKS; i++) {
        ptrace(PTRACE_CONT, subject.pid, NULL, NULL);
        usleep(2000);
        kill(subject.pid, SIGSTOP);
        assert_true(waitpid(subject.pid, &status, 0) > 0 && WIFSTOPPED(status));
        walk_with_rules(&subject);
        compared += compare_with_libunwind(&subject, space, context);
    }
    assert_true(compared > STACKS * 3 / 4);
    kill(subject.pid, SIGKILL);
    waitpid(subject.pid, NULL, 0);
    _UPT_destroy(context);
    unw_destroy_addr_space(space);
    unwinder_destroy(subject.unwinder);
    address_space_clear(&subject.space);
    module_cache_deinit(&subject.modules);
    vec_deinit(&subject.walk.addresses);
    free(subject.bytes);
}

TEST(python)
{
    compare_on((char *[]){"/usr/bin/python3", WORKLOADS "/parse_stdlib.py", "1000", NULL});
}

TEST(sqlite)
{
    char query[] = ".read '" WORKLOADS "/query.sql'";
    compare_on((char *[]){"/usr/bin/sqlite3", ":memory:", query, "drop table t", query,
                          "drop table t", query, NULL});
}

RUN_TESTS(cmocka_unit_test(python), cmocka_unit_test(sqlite))
