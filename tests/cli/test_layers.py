"""The check that includes point one way."""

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
