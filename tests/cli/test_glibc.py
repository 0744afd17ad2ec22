"""What the preloaded library does differently from one glibc to the next."""

import pytest
from harness import told


def test_a_child_has_stacks_though_the_loaders_lock_is_held(lab):
    facts = lab.record("auto", "--events", "heap", lab.build("held_loader")).facts
    (row,) = [row for row in facts["heap"] if row["bytes"] == 123456]
    assert row["stack"].startswith("allocate < main") and row["stack"].endswith("_start")


def test_a_newer_function_is_there_only_where_libc_has_it(lab):
    program = lab.build("clocked_wait")
    found = told(lab.run(program).stdout)["found"]
    recording = lab.record("auto", "--events", "waits", program)
    assert recording.told["found"] == found
    assert [row["name"] for row in recording.facts["locks"]] == ["semaphore"] * int(found)


@pytest.mark.parametrize("flags", [[], ["-pg"]], ids=["plain", "gprof"])
def test_a_librarys_constructor_is_traced(lab, flags):
    library = lab.build("early_library", "-shared", "-fPIC")
    program = lab.build("work", "-Wl,--no-as-needed", library, *flags)
    facts = lab.record("auto", "--mode", "trace", "--methods", "early", program, *"1111").facts
    assert {row["name"]: row["calls"] for row in facts["calls"]} == {"early": 7}
