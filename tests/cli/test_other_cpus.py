"""A results file from one CPU is read, merged and named on any other."""

import shutil

from harness import PROJECT, Recording

FIXTURES = PROJECT / "tests" / "fixtures"
ARM64 = FIXTURES / "arm64.spr"  # of tests/targets/leaves.c, whose symbols are in arm64.debug
X86_64 = FIXTURES / "version-1.spr"


def totals(recording):
    return {row["name"]: row["total"] for row in recording.facts["functions"]}


def test_an_arm64_file_opens(lab):
    recording = Recording(lab, path=ARM64)
    assert recording.facts["complete"] and recording.facts["samples"]["truncated"] == 0
    assert recording.share("__libc_start_main") > 90


def test_files_from_both_cpus_merge(lab):
    lab.sprof("merge", ARM64, X86_64, "-o", "out.spr")
    parts = [Recording(lab, path=path).facts["samples"]["cpu"] for path in (ARM64, X86_64)]
    merged = Recording(lab)
    assert merged.facts["samples"]["cpu"] == sum(parts)
    assert {"recurse", "/usr/lib/aarch64-linux-gnu/libc.so.6"} <= {
        row[key] for row in merged.facts["functions"] for key in ("name", "module")
    }


def test_an_arm64_file_is_named_afterwards(lab):
    shutil.copy(ARM64, lab.folder / "out.spr")
    assert "near" not in totals(Recording(lab))
    lab.sprof("symbolize", "out.spr", "--debug-path", FIXTURES / "arm64.debug")
    Recording(lab).assert_stacks("leaf", ["_start", "main", "far", "near", "leaf"], least=20)
