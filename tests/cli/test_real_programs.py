"""Whole stacks on Debian's own programs, as root and as an ordinary user."""

import pytest

from harness import ALL_MODES, modes, needs_arm64

pytestmark = needs_arm64  # scripts/soak measures this where the CPU is real

COMMANDS = {
    "python3": [
        "python3",
        "-c",
        "import argparse, ast\nast.dump(ast.parse(open(argparse.__file__).read()))",
    ],
    "g++": ["/usr/bin/g++", "-O2", "-c", "-xc++", "-", "-o", "out.o"],
    "sqlite3": ["sqlite3", ":memory:"],
}
INPUTS = {
    "python3": "",
    "g++": "#include <utility>\nauto f(std::pair<int, long> a, decltype(a) b) { return a < b; }",
    "sqlite3": """create table t as with recursive n(i) as (select 1 union all select i + 1 from n
        where i < 15000) select i, hex(randomblob(8)) as h from n;
        create index by_h on t(h); select count(distinct substr(h, 1, 4)) from t;""",
}


@modes(ALL_MODES)
@pytest.mark.parametrize("program", COMMANDS)
def test_whole_stacks(lab, mode, program):
    samples = lab.record(mode, *COMMANDS[program], input=INPUTS[program]).facts["samples"]
    whole = 100 * (1 - samples["truncated"] / samples["cpu"])
    print(f"{program}, {mode}: {whole:.2f} % of {samples['cpu']} stacks are whole")
    assert samples["cpu"] > 400 and whole >= 99.5
