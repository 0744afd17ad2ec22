"""The check that includes point one way, and that only arch knows a CPU."""

import pytest

from harness import PROJECT

CHECK = PROJECT / "scripts" / "layers"


def test_the_source_passes(lab):
    assert lab.run(CHECK).stderr == ""


@pytest.mark.parametrize(
    "folder, included",
    [("profile", "arch"), ("project", "report"), ("tracing", "profile"), ("target", "engine")],
)
def test_an_include_that_points_the_wrong_way(lab, folder, included):
    for name in folder, included:
        (lab.folder / name).mkdir()
    (lab.folder / folder / "a.c").write_text(f'\n#include "{included}/b.h"\n')
    message = lab.run(CHECK, ".", status=1).stderr
    assert message == f"src/{folder}/a.c:2: {folder} may not include {included}\n"


def test_a_folder_with_no_place(lab):
    (lab.folder / "novel").mkdir()
    assert "src/novel/ has no place" in lab.run(CHECK, ".", status=1).stderr


@pytest.mark.parametrize(
    "line",
    ["#ifdef __aarch64__", '#include "arch/x86_64.h"', '__asm__ volatile("pause");', "EM_X86_64"],
)
def test_only_arch_knows_a_cpu(lab, line):
    for name in "arch", "unwind":
        (lab.folder / name).mkdir()
        (lab.folder / name / "a.c").write_text(line)
    assert lab.run(CHECK, ".", status=1).stderr == "src/unwind/a.c:1: only arch may know a CPU\n"
