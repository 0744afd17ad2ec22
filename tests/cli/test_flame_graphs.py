"""Flame graphs as SVG files."""

import collections
import os
from xml.etree import ElementTree

import pytest
from harness import PROJECT
from spr_writer import File, every_state, page_faults

SVG = "{http://www.w3.org/2000/svg}"
Box = collections.namedtuple("Box", "name detail text x y width fill")


class Graph:
    def __init__(self, path):
        root = ElementTree.parse(path).getroot()
        tags = {element.tag.removeprefix(SVG) for element in root.iter()}
        assert tags <= {"svg", "style", "g", "title", "rect", "text", "tspan"}
        self.captions = "\n".join(text.text for text in root.findall(f"{SVG}text"))
        self.boxes = []
        for title, rect, *label in root.findall(f"{SVG}g"):
            name, _, detail = title.text.rpartition(": ")
            text = "".join(label[0].itertext()) if label else ""
            place = (float(rect.get(key)) for key in ("x", "y", "width"))
            self.boxes.append(Box(name, detail, text, *place, rect.get("fill")))

    def __getitem__(self, name):
        (box,) = (box for box in self.boxes if box.name == name)
        return box

    def names(self):
        return [box.name for box in self.boxes]

    def share(self, name):
        return pytest.approx(100 * self[name].width / self["all"].width, abs=0.2)

    def is_below(self, inner, outer):
        inner, outer = self[inner], self[outer]
        fits = outer.x <= inner.x and inner.x + inner.width <= outer.x + outer.width + 0.2
        return fits and inner.y > outer.y


def draw(lab, *arguments):
    lab.sprof(*arguments, "-o", "x.svg")
    return Graph(lab.folder / "x.svg")


def test_widths_and_figures(lab):
    every_state().save(lab)
    graph = draw(lab, "export", "out.spr")
    assert graph["all"].text == "all 550 ms" and graph["solve"].text == "solve 58%"
    assert graph.share("solve") == 320 / 5.5 and graph.share("read") == 100 / 5.5
    assert graph.is_below("read", "load") and graph.is_below("load", "main")
    assert graph["load"].x > graph["solve"].x + graph["solve"].width
    assert "Not drawn: 250 ms waiting (--state wait), 200 ms runnable" in graph.captions
    piped = lab.sprof("export", "out.spr", "--format", "svg").stdout
    assert piped == (lab.folder / "x.svg").read_text()

    graph = draw(lab, "export", "out.spr", "--state", "wall", "--focus", "nap")
    assert graph.share("[waiting: nanosleep]") == 100 and "--focus nap" in graph.captions
    assert "nothing to draw" in draw(lab, "export", "out.spr", "--from", "9").captions
    lab.sprof("export", "out.spr", "--format", "trace", "-o", "x.svg")
    assert "traceEvents" in (lab.folder / "x.svg").read_text()
    assert "will not be an SVG" in lab.sprof("report", "out.spr", "-o", "x.svg").stderr


def test_a_counter_of_two_programs(lab):
    file = page_faults()
    file.thread(pid=200, program="helper").count("setup", 500, 50)
    file.save(lab)
    graph = draw(lab, "export", "out.spr")
    assert "50000 page-faults" in graph.captions and graph.share("touch") == 30
    assert graph.is_below("setup", "helper") and graph.is_below("main", "app")


def test_recursion_is_folded_only_in_a_deep_graph(lab):
    for depth, count in [(5, 5), (100, 1)]:
        file = File()
        stack = "main;libc!eval;a;libc!eval;b;" + "even;odd;" * depth + "leaf"
        file.thread().user(stack, 30).user("main", 10)
        file.save(lab)
        graph = draw(lab, "export", "out.spr")
        assert graph.names().count("even") == count and graph.share("leaf") == 75
        assert graph.is_below("b", "a")
        assert ("recursive call" in graph.captions) == (count == 1)


def two_runs(lab):
    for name, solve, load, extra in [("a.spr", 200, 400, "gone"), ("b.spr", 500, 100, "added")]:
        file = File()
        thread = file.thread().user("main;run;solve", solve).user("main;load", load)
        thread.user("main;steady", 300).user("main;other", 300).user(f"main;{extra}", 100)
        file.save(lab, name)


def test_diff(lab):
    two_runs(lab)
    graph = draw(lab, "diff", "a.spr", "b.spr")
    assert graph["solve"].text == "solve +300 ms (+150%)" and graph["steady"].text == "steady"
    assert graph["load"].detail == "400 ms → 100 ms, -300 ms (-75%)"
    assert graph["solve"].fill == graph["added"].fill and graph["load"].fill == graph["gone"].fill
    assert len({graph[name].fill for name in ("solve", "run", "load", "steady")}) == 4
    assert "1.30 s → 1.30 s" in graph.captions and "+300 ms (+150%) in solve" in graph.captions
    lab.sprof("diff", "a.spr", "b.spr", "-o", "failed.svg", "--fail-above", "10", status=1)
    assert Graph(lab.folder / "failed.svg").boxes == graph.boxes


def test_in_a_browser_with_any_names(lab):
    names = ["</text><script>alert(1)</script>", "a&b]]>", "漢字" * 40, "W" * 90, "\1\uffff"]
    file = File()
    thread = file.thread().kernel("main;libc!read|k!vfs_read", 50, "read")
    thread.wait("main;nap", 50).runnable("main", 50)
    for name in names:
        thread.user(f"main;{name}", 50)
    file.save(lab)
    graph = draw(lab, "export", "out.spr", "--kernel", "--state", "wall")
    assert {*names[:4], "\\x01\ufffd"} <= set(graph.names())
    two_runs(lab)
    lab.sprof("diff", "a.spr", "b.spr", "-o", "diff.svg")
    lab.run("node", PROJECT / "tests" / "readers" / "flame_graph.mjs", "x.svg", "diff.svg")


def test_recording(lab):
    (lab.folder / "x.spr").write_text("unrelated")
    work = [lab.build("work"), "50", "150", "50"]
    assert "graph   x.svg (" in lab.sprof("-o", "x.svg", *work).stderr
    assert Graph(lab.folder / "x.svg").is_below("solve", "main")
    assert sorted(os.listdir(lab.folder)) == ["x.spr", "x.svg", "x.svg.spr", "x.svg.trace.json"]
    assert (lab.folder / "x.spr").read_text() == "unrelated"

    lab.sprof("-silent", "--no-trace", "--every", "100ms", "-o", "a-b.svg", *work)
    last = max(lab.folder.glob("a-b.svg-*.spr"), key=lambda path: int(path.stem.split("-")[-1]))
    assert Graph(lab.folder / "a-b.svg").captions == draw(lab, "export", last).captions
