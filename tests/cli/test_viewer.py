"""The HTML viewer, in headless Chromium."""

import base64
import gzip
import os
import re

from harness import PROJECT, until
from spr_writer import every_state, page_faults, with_kernel_stacks


def use(lab, scenario, page="out.html"):
    script = PROJECT / "tests" / "readers" / "viewer.mjs"
    lab.run("node", script, scenario, lab.binary, "out.spr", page)


def contents(path):
    return gzip.decompress(base64.b64decode(re.search(r'stream">(.*?)<', path.read_text())[1]))


def test_samples(lab):
    lab.record("auto", lab.build("work"))
    assert lab.sprof("view", "out.spr", "--no-open").stderr == "sprof: wrote out.html\n"
    use(lab, "samples")
    assert b"int main(" in contents(lab.folder / "out.html")
    lab.sprof("export", "out.spr", "--no-source", "-o", "bare.html")
    assert b"int main(" not in contents(lab.folder / "bare.html")
    lab.sprof("view", "out.spr", "--no-open", "--state", "wait")
    use(lab, "waits")


def test_kinds_of_time(lab):
    every_state().save(lab)
    lab.sprof("view", "out.spr", "--no-open")
    use(lab, "states")
    lab.sprof("view", "out.spr", "--no-open", "--kernel", "--state", "wall")
    use(lab, "kernelFrames")


def test_the_switch_for_kernel_frames(lab):
    with_kernel_stacks().save(lab)
    lab.sprof("view", "out.spr", "--no-open")
    use(lab, "kernelSwitch")


def test_a_counter(lab):
    page_faults(touched=600).save(lab, "old.spr")
    page_faults().save(lab)
    lab.sprof("view", "out.spr", "--no-open")
    use(lab, "counts")
    lab.sprof("diff", "old.spr", "out.spr", "-o", "out.html")
    use(lab, "countDiff")


def test_calls_and_events(lab):
    lab.record("auto", "--mode", "trace", lab.build("events", "-lsprof"))
    (lab.folder / "out.html").write_text(lab.sprof("export", "out.spr", "--format", "html").stdout)
    use(lab, "events")


def test_differential_flame_graph(lab):
    lab.record("auto", "-o", "old.spr", lab.build("work"), "200", "400")
    lab.record("auto", lab.build("work"), "200", "200")
    lab.sprof("diff", "old.spr", "out.spr", "--state", "cpu", "-o", "out.html")
    use(lab, "diff")


def test_each_page_is_opened(lab):
    browser = lab.folder / "browser"
    browser.write_text('#!/bin/sh\necho "$1" >> opened\n')
    browser.chmod(0o755)
    environment = {**os.environ, "BROWSER": str(browser)}
    lab.record("auto", "--api", "--open", lab.build("snapshots", "-lsprof"), env=environment)
    lab.record("auto", "--open", "true", env=environment)
    lab.sprof("view", "out.spr", "-o", "it's.html", env=environment)
    pages = [lab.folder / f"{name}.html" for name in ["it's", "out-1", "out-2", "out"]]
    log = lab.folder / "opened"
    until(lambda: log.exists() and sorted(log.read_text().splitlines()) == list(map(str, pages)))
    assert b'"second"' in contents(pages[2])
