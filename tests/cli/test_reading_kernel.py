"""The kernel's frames in reports and exports, from made-up files."""

import gzip

import pytest
from harness import Recording
from spr_writer import ENGINE, with_kernel_stacks

READ = "main;load;read"


@pytest.fixture
def saved(lab):
    return with_kernel_stacks().save(lab)


def folded(recording, *options):
    return {";".join(stack[1:]): weight for stack, weight in recording.stacks(*options)}


def own(rows):
    return {row["name"]: row["self"] for row in rows if row["self"]}


def test_they_are_left_out_unless_asked_for(lab, saved):
    assert folded(saved, "--state", "all") == {
        "main;solve": 100,
        READ: 75,
        "main;touch": 20,
        f"{READ};[waiting: read]": 50,
        "[exit]": 5,
    }
    for option in ["--focus", "--callers"]:
        assert "add --kernel" in lab.sprof("report", "out.spr", option, "vfs_read", status=1).stderr


def test_they_lie_below_the_programs(saved):
    assert folded(saved, "--kernel", "--state", "all") == {
        "main;solve": 100,
        f"{READ};[kernel: read];vfs_read;ext4_read;__copy": 60,
        f"{READ};[kernel: read];vfs_read": 10,
        f"{READ};[kernel: read]": 5,
        "main;touch;[kernel: page fault];handle_fault;clear_page": 20,
        f"{READ};vfs_read;mutex_lock;schedule;[waiting: read]": 50,
        "[exit];[kernel];do_exit": 5,
    }
    facts = saved.report("--kernel")
    modules = {row["name"]: (row["self"], row["total"]) for row in facts["modules"]}
    assert (modules["[kernel]"], modules["[kernel]/ext4"]) == ((100, 100), (0, 60))
    assert facts["waits"] == saved.facts["waits"]


def test_filters(lab, saved):
    times = saved.report("--kernel", "--focus", "vfs_read")["time_ns"]
    assert (times["cpu"], times["wait"]) == (70e6, 50e6)
    assert own(saved.report("--kernel", "--hide-runtime")["functions"])["__copy"] == 60
    with_source = own(saved.report("--kernel", "--methods", "with-source")["functions"])
    assert with_source["[kernel: read]"] == 75
    assert folded(saved, "--kernel", "--modules", "[kernel]", "--focus", "__copy") == {
        "[filtered out];[kernel: read];vfs_read;ext4_read;__copy": 60
    }
    by_line = lab.sprof("report", "out.spr", "--kernel", "--by", "line", "--state", "cpu")
    assert "no line" not in by_line.stdout


@pytest.mark.parametrize("format", ["trace", "pprof", "callgrind", "gecko"])
def test_exports(lab, saved, format):
    for options in [[], ["--kernel"]]:
        lab.sprof("export", "out.spr", "--format", format, "-o", "export", *options)
        data = (lab.folder / "export").read_bytes()
        data = gzip.decompress(data) if format == "pprof" else data
        assert (b"clear_page" in data) == bool(options)


def test_diff_and_merge(lab, saved):
    with_kernel_stacks().thread().kernel("main|k!new", 90).file.save(lab, "after.spr")
    first_row = lab.sprof("diff", "out.spr", "after.spr", "--kernel", "--format=csv").stdout
    assert first_row.splitlines()[1].startswith("new,[kernel],0,90000000,")
    lab.sprof("merge", "-o", "twice.spr", "out.spr", "out.spr")
    options = ["--kernel", "--state", "all"]
    doubled = {stack: 2 * weight for stack, weight in folded(saved, *options).items()}
    assert folded(Recording(lab, path="twice.spr"), *options) == doubled


def test_a_later_engine_replaces_the_first(lab):
    file = with_kernel_stacks()
    file.add(ENGINE, file.text("bpf"))
    assert file.save(lab).facts["engine"] == "bpf"
