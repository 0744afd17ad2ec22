"""The HTML viewer, in headless Chromium and Firefox."""

import base64
import gzip
import json
import os
import re

import pytest
import viewer_profiles
from harness import PROJECT, until
from needs import need_tool
from spr_writer import every_state, page_faults

READERS = PROJECT / "tests" / "readers"
browsers = pytest.mark.parametrize("browser", ["chromium", "firefox-esr"])


def read_page(lab, script, browser, *arguments):
    need_tool(browser)
    return lab.run("node", READERS / script, browser, lab.binary, *arguments).stdout


def use(lab, browser, *runs):
    """Each run is "SCENARIO:NAME", of NAME.spr and NAME.html."""
    read_page(lab, "viewer.mjs", browser, *runs)


def view(lab, name="out", *options, file=None):
    if file:
        file.save(lab, f"{name}.spr")
    return lab.sprof("view", f"{name}.spr", "--no-open", *options)


def assert_numbers(lab, tables, *options, browser="chromium", seed=1, rounds=4):
    """Every table equals the report's, and those that are named had rows."""
    view(lab, "out", *options)
    kind = "samples" if "function" in tables else "events"
    arguments = [kind, str(seed), str(rounds), "out", *options]
    compared = json.loads(read_page(lab, "viewer_numbers.mjs", browser, *arguments))
    assert [table for table in tables.split() if not compared.get(table)] == []


def contents(path):
    return gzip.decompress(base64.b64decode(re.search(r'stream">(.*?)<', path.read_text())[1]))


@pytest.mark.parametrize("browser, seed", [("chromium", 1), ("firefox-esr", 2)])
def test_numbers_of_samples(lab, browser, seed):
    viewer_profiles.shuffled(seed).save(lab)
    tables = "function line file module top-down bottom-up callers callees merge focus steps"
    assert_numbers(lab, tables, browser=browser, seed=seed)
    assert_numbers(lab, "wakers", browser=browser, seed=seed)
    use(lab, browser, "fullNames:out")


def test_numbers_of_events(lab):
    lab.record("auto", "--mode", "trace", lab.build("eventful", "-lsprof"))
    tables = "scopes io locks tasks exceptions instants counters objects leaks calls slowest"
    assert_numbers(lab, tables)


def test_numbers_of_the_heap(lab):
    lab.record("auto", "--events", "heap", lab.build("allocates"), "2000")
    assert_numbers(lab, "heap leaks")
    assert_numbers(lab, "function line top-down", "--heap", "bytes", rounds=2)
    use(lab, "chromium", "heap:out")


def test_lock_holders(lab):
    lab.record("auto", lab.build("locks"), "plain")
    assert_numbers(lab, "holders")
    use(lab, "chromium", "holders:out")


@browsers
def test_a_recording(lab, browser):
    lab.record("auto", lab.build("work"))
    assert view(lab).stderr == "sprof: wrote out.html\n"
    lab.sprof("view", "out.spr", "--no-open", "--state", "wait", "-o", "waits.html")
    use(lab, browser, "flame:out", "source:out", "hostile:out", "waits:waits")
    assert b"int main(" in contents(lab.folder / "out.html")
    lab.sprof("export", "out.spr", "--no-source", "-o", "bare.html")
    assert b"int main(" not in contents(lab.folder / "bare.html")


@browsers
def test_states_counters_and_comparisons(lab, browser):
    view(lab, "states", file=every_state())
    view(lab, "given", "--kernel", "--hide-runtime", "--state", "wall", file=every_state())
    view(lab, "faults", file=page_faults())
    page_faults(touched=600).save(lab, "more.spr")
    lab.sprof("diff", "more.spr", "faults.spr", "-o", "fewer.html")
    viewer_profiles.shifting(100, 2000, 100).save(lab, "old.spr")
    viewer_profiles.shifting(500, 600, 700).save(lab, "new.spr")
    lab.sprof("diff", "old.spr", "new.spr", "-o", "diff.html")
    view(lab, "gaps", file=viewer_profiles.with_gaps())
    use(lab, browser, "chartGaps:gaps")
    runs = "states:states chart:states givenFilters:given counts:faults countDiff:fewer diff:diff"
    use(lab, browser, *runs.split())


@browsers
@pytest.mark.parametrize(
    "scenarios", ["history keepsScroll thinBoxes steps", "searching keyboard smallWindow"]
)
def test_finding_and_keeping_a_place(lab, browser, scenarios):
    view(lab, file=viewer_profiles.tangle())
    use(lab, browser, *(f"{scenario}:out" for scenario in scenarios.split()))


@browsers
def test_the_timeline(lab, browser):
    view(lab, "build", file=viewer_profiles.build())
    lab.record("auto", lab.build("eventful", "-lsprof"))
    (lab.folder / "out.html").write_text(lab.sprof("export", "out.spr", "--format", "html").stdout)
    use(lab, browser, "processes:build", "scopes:out")


def test_a_thinned_counter_keeps_its_peak(lab):
    lab.record("auto", lab.build("eventful", "-lsprof"), "spiky")
    view(lab)
    use(lab, "chromium", "thinned:out")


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
