"""Source and machine code in the terminal."""

import re

import pytest

SOURCE = """\
static volatile unsigned sink;
static inline unsigned divide(unsigned a) { return a % (sink | 3) + a / (sink | 5); }
int main(void)
{
\tfor (unsigned i = 0; i < 40000000; i++) /* \x1b[31m */
\t\tsink = divide(i);
}
"""


@pytest.fixture
def recording(lab):
    (lab.folder / "old").mkdir()
    (lab.folder / "old" / "app.c").write_text(SOURCE)
    lab.run("gcc", "-O2", "-g", "old/app.c", "-o", "app")
    return lab.record("auto", "./app")


def annotate(lab, *words, status=0):
    result = lab.sprof("annotate", "out.spr", *words, status=status)
    return result.stdout + result.stderr


def test_lines_statements_and_code(lab, recording):
    lines = {
        row["line"]: row
        for row in recording.report("--level", "line")["lines"]
        if "app.c" in row["file"]
    }
    text = annotate(lab, "app.c")
    shown = {
        int(line): (float(own), float(total))
        for own, total, line in re.findall(r"([\d.]+)% +([\d.]+)% +(\d+)  ", text)
    }
    assert shown.keys() == lines.keys() and "note:" not in text and "\x1b" not in text
    for number, row in lines.items():
        assert shown[number] == pytest.approx((row["self_percent"], row["total_percent"]), abs=0.06)
    statements = [
        float(own) for own in re.findall(r"([\d.]+)% +[\d.]+% +\^ column", annotate(lab, "divide"))
    ]
    assert len(statements) > 1 and sum(statements) == pytest.approx(shown[2][0], abs=0.3)
    code = re.findall(
        r"^ +(\d+) +\S+% +\S+% +[0-9a-f]{3,}  \w+", annotate(lab, "main", "--asm"), re.M
    )
    expected = recording.ms("main") * 1e6 / recording.facts["period_ns"]
    assert sum(map(int, code)) == pytest.approx(expected, abs=len(code))
    assert "has a function or file" in annotate(lab, "x", status=1)


def test_moved_and_changed_sources(lab, recording):
    (lab.folder / "old").rename(lab.folder / "new")
    assert "was not found" in annotate(lab, "main")
    for place in "new", f"elsewhere:{lab.folder}/old=new":
        text = annotate(lab, "main", "--source-path", place)
        assert "sink = divide(i);" in text and "note:" not in text
    (lab.folder / "new" / "app.c").write_bytes(SOURCE.replace("\n", "\r\n").encode())
    assert annotate(lab, "main", "--source-path", "new") == text
    (lab.folder / "new" / "app.c").write_text("/* new */\n" + SOURCE)
    assert "has changed since the recording" in annotate(lab, "main", "--source-path", "new")
    lab.run("gcc", "-O1", "-g", "new/app.c", "-o", "app")
    assert "has been rebuilt" in annotate(lab, "main", "--asm", status=1)
