"""Tracing and events in programs that they could harm, or lose calls in."""

import glob
import re
import resource
import signal

import pytest
from harness import WHOLE_MODES, modes, task_status, told, until

EVERYTHING = ["--mode", "trace", "--events", "all"]


@pytest.fixture
def confined(lab):
    return lab.build("confined", "-Wl,-z,now")


def calls(recording, name):
    return sum(row["calls"] for row in recording.facts["calls"] if row["name"] == name)


def losses(recording):
    return [note for note in recording.facts["notes"] if "calls or events" in note]


def untimed(recording):
    rows = recording.facts["untraced"]
    return {row["name"]: row["reason"] for row in rows if "not timed" in row["reason"]}


@pytest.mark.parametrize("layout", ["-pie", "-no-pie"])
def test_a_runtime_with_a_table_of_return_addresses(lab, layout):
    program = lab.build("walks_itself", "-DLISTED", layout)
    recording = lab.record("auto", "--mode", "trace", program)
    assert calls(recording, "collect") == 50
    assert "table of return addresses" in untimed(recording)["collect"]
    assert "counted, but not safe to time" in recording.summary


def test_calls_from_generated_code(lab):
    options = ["--mode", "trace", "--methods", "collect,stub,spin"]
    recording = lab.record("auto", *options, lab.build("walks_itself"))
    assert [calls(recording, name) for name in ["collect", "stub"]] == [50, 25]
    reasons = untimed(recording)
    assert reasons.keys() == {"collect", "stub"} and "generated code" in reasons["collect"]
    assert max(row["total_ns"] for row in recording.facts["calls"]) > 4e6


def test_a_build_without_unwind_tables_is_timed(lab):
    program = lab.build("traced", "-fno-asynchronous-unwind-tables")
    recording = lab.record("auto", "--mode", "trace", program)
    assert calls(recording, "leaf") == 501 and not untimed(recording)


def test_the_hooks_take_little_stack(lab, confined):
    alone = told(lab.run(confined, "stack").stdout)["stack"]
    recording = lab.record("auto", *EVERYTHING, confined, "stack")
    assert alone <= recording.told["stack"] < alone + 700
    assert calls(recording, "leaf") == 1000
    assert any(row["stack"].startswith("coroutine") for row in recording.facts["heap"])


def test_samples_on_the_hooks_own_stack_are_whole(lab, confined):
    recording = lab.record("auto", "--events", "io", confined, "writes")
    # The loader's entry is the root while it runs the constructor of sprof's library.
    roots = ("_start", "[sprof hooks]", "clone", "__clone3", "_dl_start_user", "ld-linux")
    recording.assert_stacks("[sprof hooks]", lambda stack: stack[1].startswith(roots), least=100)


@modes(WHOLE_MODES)
def test_a_filter_that_kills_on_socket(lab, confined, mode):
    recording = lab.record(mode, *EVERYTHING, confined, "filter", "socket")
    (note,) = losses(recording)
    assert "seccomp" in note and calls(recording, "leaf") == 100
    assert 2000 <= recording.facts["tracing"]["lost"] < 2010
    assert recording.facts["events"]["lost"] >= 3


@pytest.mark.parametrize("call, leaves", [("socket", 100), ("reboot", 2200)])
def test_a_filter_is_inherited(lab, confined, call, leaves):
    recording = lab.record("auto", *EVERYTHING, confined, "filter", call, confined)
    assert calls(recording, "leaf") == leaves
    assert len(losses(recording)) == (call == "socket")


def test_strict_mode(lab, confined):
    if task_status("self", "Seccomp") != "0":
        pytest.skip("the tests run under a seccomp filter, which rules strict mode out")
    recording = lab.record("auto", *EVERYTHING, confined, "strict")
    assert calls(recording, "leaf") == 100 and "seccomp" in losses(recording)[0]


@modes(WHOLE_MODES)
def test_a_network_namespace(lab, confined, mode):
    if lab.run("unshare", "-rn", "true", mode=mode, status=None).returncode:
        pytest.skip("this user may not make namespaces")
    for command in [confined, "network"], ["unshare", "-rn", confined]:
        earlier = set(glob.glob("/tmp/.sprof-*"))
        process = lab.start(*lab.recorder(mode), *EVERYTHING, *command, mode=mode)
        recording = lab.finish(process)
        assert calls(recording, "leaf") == 2100 and not losses(recording)
        assert set(glob.glob(f"/tmp/.sprof-{process.pid}-*")) <= earlier


@modes(WHOLE_MODES)
def test_mlockall(lab, confined, mode):
    if resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] in range(8 << 20):
        pytest.skip("the limit on locked memory is under 8 MB")
    alone = told(lab.run(confined, "lock", mode=mode).stdout)
    recording = lab.record(mode, *EVERYTHING, confined, "lock")
    assert calls(recording, "leaf") == 1100 and not losses(recording)
    assert alone["VmLck"] <= recording.told["VmLck"] < alone["VmLck"] + 1000
    assert recording.told["VmRSS"] < alone["VmRSS"] + 3000


def test_a_vfork_child_keeps_its_handlers_to_itself(lab, confined):
    facts = lab.record("auto", "--events", "signals", confined, "vfork").facts
    assert [(row["name"], row["count"]) for row in facts["signals"]] == [("SIGUSR1", 1)]


def test_the_program_does_not_wait_for_a_stopped_sprof(lab, confined):
    recorder = lab.start_recording("perf", "--mode", "trace", confined, "wait")
    recorder.stdout.readline()
    recorder.send_signal(signal.SIGSTOP)
    until(lambda: task_status(recorder.pid, "State") == "T")
    recorder.stdin.write("\n")
    recorder.stdin.flush()
    assert recorder.stdout.readline().startswith("pid=")
    recorder.send_signal(signal.SIGCONT)
    recording = lab.finish(recorder, line="\n")
    (note,) = losses(recording)
    assert "sprof was stopped" in note and calls(recording, "leaf") == 100
    assert 2000 <= recording.facts["tracing"]["lost"] < 2010


def test_a_small_address_space(lab, confined):
    recording = lab.record("auto", *EVERYTHING, "prlimit", "--as=100000000", confined)
    assert calls(recording, "leaf") == 2100 and not losses(recording)


def test_a_small_stack_limit(lab, confined):
    limit = ["prlimit", "--stack=262144"]
    recording = lab.record("auto", "--trace", *EVERYTHING, confined, under=limit)
    assert calls(recording, "leaf") == 2100 and (lab.folder / "out.trace.json").exists()


def test_events_through_other_functions(lab):
    program = lab.build("other_calls", "-D_FORTIFY_SOURCE=2")
    facts = lab.record("auto", "--events", "all", program).facts
    io = {(row["name"], row["path"].split(":")[0]): row["bytes"] for row in facts["io"]}
    assert [io["read", "pipe"], io["write", "socket"], io["read", "socket"]] == [7000, 900, 900]
    assert sorted(row["name"] for row in facts["locks"]) == ["condition", "mutex"]
    assert len(facts["thread_starts"]) == 1


FAMILIES = re.compile(
    r"_*(p?(read|write)v?(64)?(v?2)?|(send|recv)(to|from|m?msg)?|eventfd_(read|write))(_chk)?"
    r"|sendfile(64)?|splice|tee|copy_file_range|f(data)?sync|syncfs|sync_file_range"
    r"|(pthread_(mutex|rwlock|cond|barrier)|sem|mtx|cnd)_(timed|clock)?((rd|wr)?lock|wait)"
    r"|(pthread|thrd)_create|_*(s|bsd_|sysv_)?signal|_*sigaction|sigset|_*(sig)?longjmp(_chk)?"
    r"|(m|c|re|p?v|aligned_)alloc|(posix_)?memalign|free"
)


def test_every_function_of_a_family_has_a_stand_in(lab, confined):
    def exported(*libraries):
        listing = lab.run("nm", "-D", "--defined-only", *libraries).stdout
        return set(re.findall(r" [TWi] (\w+)(?:@+GLIBC_2\S+)?$", listing, re.M))

    libc = re.findall(r"=> (\S+/lib(?:c|pthread)\.so\S+)", lab.run("ldd", confined).stdout)
    wanted = {name for name in exported(*libc) if FAMILIES.fullmatch(name)}
    assert len(wanted) > 70
    assert wanted - exported(lab.binary.parent / "libsprof-preload.so") == set()
