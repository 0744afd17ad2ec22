"""Runs the commands of sprof-guide(7) on a terminal, and finds the output that it shows."""

import contextlib
import fcntl
import os
import pty
import re
import shutil
import struct
import termios
import textwrap

import pytest
from harness import IS_ROOT, PROJECT, TIMEOUT
from manual import SOURCES, blocks
from needs import need_tool

SET_UP, *JOBS = (text for text in SOURCES["sprof-guide.7"].split("\n# ") if "```" in text)
MARK = "=== next command ==="

# These are what a cluster's own settings would be, for one machine with few CPUs.
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


def steps(section):
    """Pairs of a command and the lines that are shown of its output."""
    parts = re.split(r"^\$ (.*)\n", "".join(blocks(section)), flags=re.M)[1:]
    return [
        (command, [line for line in output.splitlines() if line != "..."])
        for command, output in zip(parts[::2], parts[1::2])
    ]


def without_figures(text):
    """A busy machine also makes the time in a function runnable."""
    figure = r"(?<!\S)[(+~-]*[\d.]+%?(?: (?:[mun]?s|[kMG]?B))?[),]*(?!\S)"
    return " ".join(re.sub(figure, " ", text).replace("runnable in", "in").split())


def run_on_terminal(lab, commands, environment):
    """Gives the output of each."""
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    script = f"\necho {MARK}\n".join(commands)
    shell = lab.start("sh", "-ec", script, stdout=slave, stderr=slave, env=environment)
    os.close(slave)
    output = b""
    with contextlib.suppress(OSError):  # which is how a terminal ends
        while data := os.read(master, 4096):
            output += data
    os.close(master)
    assert shell.wait(TIMEOUT) == 0, output.decode()
    return re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", output.decode()).split(MARK)


def run_job(lab, installed, job):
    """Gives each step with its real output."""
    shutil.copytree(PROJECT / "examples", lab.folder, dirs_exist_ok=True)
    environment = {**installed, **MPI_SETTINGS, "NO_COLOR": "1", "HOME": str(lab.folder)}
    all_steps = steps(SET_UP) + steps(job)
    for command, _ in all_steps:
        if command.split()[0] in ("make", "mpirun", "objcopy"):
            need_tool(command.split()[0])
    if "mpirun" in job:
        probe = lab.run("mpirun", "-n", "1", "true", env=environment, status=None)
        if "No network interfaces were found" in probe.stderr:
            pytest.skip("this mpirun cannot keep to the loopback interface, as in Open MPI 5.0.7")
    if "sprof -p" in job and not IS_ROOT and os.path.exists("/proc/sys/kernel/yama"):
        pytest.skip("Yama may forbid an attach to a program that has not allowed it")
    return zip(all_steps, run_on_terminal(lab, [step[0] for step in all_steps], environment))


def test_the_summary_in_the_readme(lab, installed):
    block = re.search(r"(^    \$ .*\n(^    .*\n)+)", (PROJECT / "README.md").read_text(), re.M)[1]
    test_the_output_is_as_shown(lab, installed, f"```\n{textwrap.dedent(block)}```")


def test_every_job_is_there():
    assert len(JOBS) == 10 and all(any(shown for _, shown in steps(job)) for job in JOBS)


@pytest.mark.parametrize("job", JOBS, ids=lambda job: "-".join(job.split("\n")[0].split()[-3:]))
def test_the_output_is_as_shown(lab, installed, job):
    for (_, shown), output in run_job(lab, installed, job):
        real = without_figures(output)
        assert [line for line in shown if without_figures(line) not in real] == [], output
