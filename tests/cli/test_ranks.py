"""Parallel jobs: the names of their files, and the report by rank."""

import csv
import functools
import os
import socket

import pytest
from harness import Recording, modes

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "4"]
MPIRUN += ["--mca", "btl", "self,vader", "--mca", "pml", "ob1", "--mca", "oob_tcp_if_include", "lo"]


@pytest.fixture
def mpirun(lab):
    if "No network interfaces were found" in lab.run(*MPIRUN, "true", status=None).stderr:
        pytest.skip("this mpirun cannot keep to the loopback interface, as in Open MPI 5.0.7")
    return MPIRUN


def check_imbalance(recording):
    """Outside main, the libraries behind some MPIs spin for a tenth of a second as they load."""
    report = functools.partial(recording.report, "--focus", "main")
    ranks = {row["rank"]: row for row in report()["ranks"]}
    assert sorted(ranks) == [0, 1, 2, 3] and ranks[0]["host"] == socket.gethostname()
    assert ranks[3]["to_mean"] > 1.2 and ranks[0]["to_mean"] < 0.8
    assert ranks[0]["mpi_ns"] > 270e6
    outside = [ranks[rank]["running_ns"] / 1e6 for rank in range(4)]
    assert outside == pytest.approx([150, 250, 350, 450], abs=50)
    rows = report("--hide-runtime", "--fold-inlines")["imbalance"]
    functions = {row["name"]: row for row in rows}
    uneven = functions["uneven"]
    assert uneven["rank"] == 3 and uneven["to_mean"] == pytest.approx(1.6, abs=0.25)
    found = [uneven[key] / 1e6 for key in ["min_ns", "mean_ns", "max_ns"]]
    assert found == pytest.approx([100, 250, 400], abs=50)
    hidden = {row["rank"]: row for row in report("--modules", "ranks")["ranks"]}
    assert hidden == ranks
    assert functions["even"]["excess_ns"] < uneven["excess_ns"] / 3


@modes(["auto", "user"])
def test_a_file_for_each_rank(lab, mpirun, mode):
    program = lab.build("ranks", compiler="mpicc")
    result = lab.run(*mpirun, lab.binary, "-silent", "-o", "run-%r.spr", program, mode=mode)
    assert "sprof" not in result.stderr
    files = [f"run-{rank}.spr" for rank in range(4)]
    lab.sprof("merge", "-o", "all.spr", *files)
    merged = Recording(lab, path="all.spr")
    check_imbalance(merged)
    alone = Recording(lab, path=files[2]).facts["time_ns"]["cpu"]
    assert merged.report("--rank", "2")["time_ns"]["cpu"] == alone
    text = lab.sprof("report", "all.spr", "--by", "rank").stdout
    assert "ranks, by their time outside MPI" in text and " uneven " in text
    table = lab.sprof("report", "all.spr", "--by", "rank", "--format", "csv").stdout
    assert [row["rank"] for row in csv.DictReader(table.splitlines())][0] == "3"
    assert "no rank 4" in lab.sprof("report", "all.spr", "--rank", "4", status=1).stderr


@pytest.mark.parametrize("batch", [{}, {"SLURM_PROCID": "0"}])
def test_one_recording_of_the_launcher(lab, mpirun, batch):
    script = f"{lab.build('ranks', compiler='mpicc')}; true"
    recording = lab.record("auto", *mpirun, "sh", "-c", script, env={**os.environ, **batch})
    check_imbalance(recording)
    assert all(row["wait_ns"] < 100e6 for row in recording.facts["ranks"])


def test_a_launcher_with_a_rank_from_a_batch_system_is_no_rank(lab):
    work = lab.build("shares")
    script = f"{work} 200; for rank in 0 1; do PMI_RANK=$rank {work} 200; done"
    recording = lab.record("auto", "sh", "-c", script, env={**os.environ, "SLURM_PROCID": "0"})
    lab.sprof("merge", "-o", "all.spr", "out.spr")
    for file in recording, Recording(lab, path="all.spr"):
        running_ms = [row["running_ns"] / 1e6 for row in file.facts["ranks"]]
        assert running_ms == pytest.approx([200, 200], rel=0.15)


@pytest.mark.parametrize(
    "variables",
    [
        {"PMI_RANK": "7"},
        {"PMIX_RANK": "7"},
        {"SLURM_PROCID": "7"},
        {"SLURM_PROCID": "0", "OMPI_COMM_WORLD_RANK": "7"},
    ],
)
def test_names(lab, variables):
    (lab.folder / "50%profit").mkdir()
    command = ["-o", "50%profit/%r-%h-%p-%%r-%x.spr", "sh", "-c", "echo $$"]
    pid = lab.sprof(*command, env={**os.environ, **variables}).stdout.strip()
    stem = f"7-{socket.gethostname()}-{pid}-%r-%x"
    assert sorted(os.listdir(lab.folder / "50%profit")) == [f"{stem}.spr", f"{stem}.trace.json"]


def test_no_rank(lab):
    assert "no rank for the %r" in lab.sprof("-o", "%r.spr", "touch", "ran", status=125).stderr
    assert os.listdir(lab.folder) == []
    lab.record("auto", "true")
    assert "has no ranks" in lab.sprof("report", "out.spr", "--by", "rank", status=1).stderr


def test_ranks_that_share_a_name(lab):
    environment = {**os.environ, "PMI_RANK": "3"}
    assert "put %r in" in lab.sprof("-silent", "-o", "run.spr", "true", env=environment).stderr
    assert lab.sprof("-silent", "-o", "run-3.spr", "true", env=environment).stderr == ""
