"""pprof, callgrind, Gecko and trace files, each loaded by its real consumer."""

import json
import os
import re
import signal

import pytest
from harness import PROJECT
from spr_writer import File
from test_names import build_id

NAMES = ["main", "parse", "twice", "solve", "render", "helper"]
NAMES += ["</script><img src=x onerror=alert(1)>&amp;'"]


@pytest.fixture
def recording(lab):
    return lab.record("auto", lab.build("work"), "60", "90", "30", "30")


def check(recording, found, keys=("self", "total"), slack_ms=0.03):
    """`found` has each function's own and total milliseconds."""
    for name in NAMES:
        expected = [recording.ms(name, key) for key in keys]
        assert found[name] == pytest.approx(expected, abs=slack_ms), name


def test_pprof(lab, recording):
    lab.sprof("export", "out.spr", "--format", "pprof", "-o", "out.pb.gz")
    command = ["go", "tool", "pprof", "-top", "-unit=ms", "-nodefraction=0"]

    def top(*options):
        result = lab.run(*command, *options, "out.pb.gz")
        assert result.stderr == ""
        rows = re.findall(
            r"^ *([\d.]+)(?:ms)? +\S+% +\S+% +([\d.]+)(?:ms)? +\S+% +(.*)$", result.stdout, re.M
        )
        return {name: [float(own), float(total)] for own, total, name in rows}

    check(recording, top())
    assert top("-sample_index=wait")["main"][1] == pytest.approx(
        recording.ms("main", "wait_total"), abs=0.03
    )
    assert "parse" not in top("-tagfocus=thread=helper")
    assert any(re.fullmatch(r"solve .*work\.c:\d+", name) for name in top("-lines"))


@pytest.mark.parametrize("layout", ["-pie", "-no-pie"])
def test_pprof_has_true_addresses_and_build_ids(lab, layout):
    program = lab.build("scattered", "-Drun=main", layout)
    lab.record("auto", program)
    lab.sprof("export", "out.spr", "-o", "out.pb.gz")
    raw = lab.run("go", "tool", "pprof", "-raw", "out.pb.gz").stdout
    mapping = re.search(rf"^(\d+): \S+ {program} {build_id(lab, program)} ", raw, re.M)[1]
    places = re.findall(rf"^ +\d+: (0x\w+) M={mapping} (.*\n(?: {{8}}.*\n)*)", raw, re.M)
    chains = {address: re.findall(r"(\S+) \S*:\d+", lines) for address, lines in places}
    assert ["inlined", "host"] in chains.values()
    for address, chain in chains.items():
        names = lab.run("addr2line", "-fie", program, address).stdout.splitlines()[::2]
        # addr2line has no name for a stub of the PLT.
        assert names == [re.sub(r".*@plt$", "??", name) for name in chain]
    code = lab.run("go", "tool", "pprof", "-disasm=host", "out.pb.gz").stdout
    assert re.search(r"^ +\S+ +[\d.]+ms +[0-9a-f]+: (?i:call)", code, re.M), code


def test_callgrind(lab, recording):
    lab.sprof("export", "out.spr", "-o", "callgrind.out")
    found = {}
    for inclusive in "no", "yes":
        options = ["--auto=no", "--threshold=100", "--show-percs=no", "--show=Running_ns"]
        result = lab.run(
            "callgrind_annotate", *options, f"--inclusive={inclusive}", "callgrind.out"
        )
        assert result.stderr == ""
        for cost, name in re.findall(r"^ *([\d,.]+) +\S*work\.c:(.*) \[", result.stdout, re.M):
            found.setdefault(name, []).append(int(cost.replace(",", "").replace(".", "0")) / 1e6)
    check(recording, found)


def test_gecko(lab, recording):
    lab.sprof("export", "out.spr", "--format", "gecko", "-o", "out.json")
    tool = PROJECT / "tests" / "readers" / "node_modules" / ".bin" / "profiler-cli"
    settings = {
        "PROFILER_CLI_NO_SYMBOLICATE": "1",
        "PROFILER_CLI_SESSION_DIR": str(lab.folder / "state"),
    }

    def run(*words, **options):
        return lab.run(tool, *words, env={**os.environ, **settings}, **options)

    def ask(*words):
        return run(*words).stdout

    # The tool gives its daemon a fixed 500 ms to start, and leaves one that is late running.
    for _ in range(5):
        loading = run("load", "out.json", status=None)
        late = re.search(r"may still be running as pid (\d+)", loading.stderr)
        if not late:
            break
        os.kill(int(late[1]), signal.SIGKILL)
    assert loading.returncode == 0, loading.stderr
    try:
        threads = [ask("thread", "functions", "--thread", f"t-{i}", "--json") for i in range(2)]
    finally:
        ask("stop")
    period_ms = recording.facts["period_ns"] / 1e6
    rows = [row for text in threads for row in json.loads(text)["functions"]]
    found = {
        row["name"]: [row["selfSamples"] * period_ms, row["totalSamples"] * period_ms]
        for row in rows
    }
    check(recording, found, slack_ms=2 * period_ms)


def test_gecko_keeps_a_long_wait_inside_the_range(lab):
    file = File()
    file.thread().user("main", 100).wait("main;nap", 900)
    file.save(lab)
    options = ["--state", "all", "--from", "0.2", "--to", "0.6"]
    export = lab.sprof("export", "out.spr", "--format", "gecko", *options)
    (thread,) = json.loads(export.stdout)["threads"]
    assert [sample[1] for sample in thread["samples"]["data"]] == list(range(201, 601))


def test_speedscope(lab, recording):
    lab.sprof("export", "out.spr", "--state", "cpu", "-o", "out.json")
    reader = PROJECT / "tests" / "readers" / "speedscope.mjs"
    totals = {row[2]: row[0] for row in json.loads(lab.run("node", reader, "out.json").stdout)}
    for name in "parse", "twice", "solve", "render":
        ms = float(re.match(r"([\d.]+)ms", totals[name])[1])
        assert ms == pytest.approx(recording.ms(name), abs=0.1 * ms + 2), name
