"""Which waits are idle, and what each is called."""

import re

import pytest
from spr_writer import File

COND = "libc!pthread_cond_wait;libc!__futex_abstimed_wait_common"
EPOLL = "WaitEventSetWait;libc!epoll_wait"
PARK = f"os::PlatformEvent::park;{COND}"
AQS = "java.util.concurrent.locks.AbstractQueuedSynchronizer"
JAVA_PARK = f"void java.util.concurrent.locks.LockSupport.park(Object);Parker::park;{COND}"
ROW_LOCK = f"LockAcquireExtended;app+0x45d8a0;ProcSleep;WaitLatch;{EPOLL}"

LOCKS = [
    ROW_LOCK,
    "LWLockAcquire;PGSemaphoreLock;libc!sem_wait",
    f"ObjectMonitor::enter;ObjectMonitor::EnterI;{PARK}",
    f"ObjectMonitor::wait;ObjectMonitor::ReenterI;{PARK}",
    f"int {AQS}.acquire({AQS}$Node, int);{JAVA_PARK}",
    "parking_lot::raw_mutex::RawMutex::lock_slow;ThreadParker::park",
    f"table_rdlock;{COND}",
    f"Gate<int>::lock_with_timeout(long);{COND}",
    f"take_gil;{COND}",
    "next_job;libc!pthread_cond_wait;libc!__pthread_mutex_cond_lock;libc!__lll_lock_wait",
]
IDLE = [
    f"secure_read;{EPOLL}",
    f"ObjectMonitor::wait;{PARK}",
    f"Monitor::wait_without_safepoint_check;{COND}",
    f"void {AQS}$ConditionObject.await();{JAVA_PARK}",
    f"next_block;{COND}",
    f"BlockUntilReady;{EPOLL}",
    f"clock_tick;{COND}",
    f"unlock_and_wait;{COND}",
    f"run_with_table_lock;serve;{EPOLL}",
    f"lock_manager_main;{EPOLL}",
    f"LockTable::serve;{EPOLL}",
    f"Pool<Lock>::run(std::unique_lock<std::mutex>&);{COND}",
    f"lock_and_serve;queue_pop;{COND}",
    f"acquire_work;{COND}",
    "Semaphore::acquire;libc!sem_wait",
    f"lock_and_serve;a;b;c;d;e;f;{EPOLL}",
]


def add_wait(file, stack, ms):
    syscall = "epoll_wait" if stack.endswith(EPOLL) else "futex"
    return file.thread().wait(f"main;{stack}", ms, syscall)


@pytest.mark.parametrize("options", [[], ["--hide-runtime", "--methods", "main"]])
def test_the_stack_says_what_is_idle(lab, options):
    file = File()
    stacks = [*LOCKS, *IDLE]
    for stack in stacks:
        add_wait(file, stack, 10)
    threads = file.save(lab).report("--ignore-idle", *options)["threads"]
    assert {stacks[row["tid"] - 100] for row in threads} == set(LOCKS)


def test_the_lock_is_the_top_row(lab):
    file = File()
    for caller in "heap_update", "LockTuple":
        add_wait(file, f"{caller};{ROW_LOCK}", 200)
    add_wait(file, f"secure_read;{EPOLL}", 900)
    add_wait(file, f"CheckpointerMain;WaitLatch;{EPOLL}", 1000)
    add_wait(file, "libc!pthread_join", 950)
    file.thread().wait("main;flush", 300, "fdatasync").wait("main;start", 1, "read")
    recording = file.save(lab)
    rows = [(r["function"], r["callers"], r["idle"], r["self"]) for r in recording.facts["waits"]]
    callers = "WaitLatch < ProcSleep < app+0x45d8a0 < LockAcquireExtended"
    assert rows == [
        ("WaitEventSetWait", callers, False, 400),
        ("flush", "", False, 300),
        ("WaitEventSetWait", "WaitLatch < CheckpointerMain", True, 1000),
        ("main", "", False, 950),
        ("WaitEventSetWait", "secure_read", True, 900),
        ("start", "", False, 1),
    ]
    assert recording.report("--ignore-idle")["waits"][0]["callers"] == callers
    text = lab.sprof("report", "out.spr", "--by", "wait").stdout
    assert "epoll_wait in WaitEventSetWait < ... < LockAcquireExtended " in text
    assert "epoll_wait in WaitEventSetWait < secure_read " in text


def test_names_of_waits(lab):
    file = File()
    add_wait(file, f"monitorenter;ObjectMonitor::enter;ObjectMonitor::EnterI;{PARK}", 500)
    for caller, ms in ("load", 300), ("save", 200), ("rare", 10), ("rarer", 5):
        file.thread().wait(f"main;{caller};transfer;libc!read", ms, "read")
    assert [(row["callers"], row["self"]) for row in file.save(lab).facts["waits"]] == [
        ("ObjectMonitor::EnterI < ObjectMonitor::enter", 500),
        ("load", 300),
        ("save", 200),
        ("", 15),
    ]


def test_an_interpreters_lock_is_idle_in_a_thread_that_never_gets_it(lab):
    file = File()
    stack = "eval;PyThread_acquire_lock_timed;libc!sem_wait"
    add_wait(file, stack, 300).user("main;eval", 100)
    add_wait(file, stack, 400).user("main;eval", 1)
    rows = file.save(lab).facts["waits"]
    assert [(row["idle"], row["self"]) for row in rows] == [(False, 300), (True, 400)]


def test_a_thread_that_only_waits_for_a_mutex_is_in_the_summary(lab):
    summary = lab.record("auto", lab.build("wait_kinds")).summary
    assert re.search(r"working threads' time\n.* futex in on_lock ", summary)
    assert "2 threads hardly ran" in summary and "on_condition" not in summary
