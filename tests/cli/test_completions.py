"""Each shell's completions, asked for in that shell."""

import re
import shlex

import pytest
from harness import until


def ask_bash(lab, line):
    words = shlex.join(re.sub("=", " = ", line).split(" "))
    script = f"source ./script; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); "
    return lab.run("bash", "-c", script + '_sprof; echo "${COMPREPLY[@]}"').stdout.split()


def ask_fish(lab, line):
    script = f"source ./script; complete -C {shlex.quote(line)}"
    answers = lab.run(
        "fish", "--no-config", "-c", script, env={"HOME": lab.folder, "PATH": "/usr/bin"}
    ).stdout
    return [answer.split("\t")[0].split("=")[-1] for answer in answers.splitlines()]


def ask_zsh(lab, line):
    """zsh completes only on a terminal. The matches are taken as its functions add them."""
    (lab.folder / "script").rename(lab.folder / "_sprof")
    (lab.folder / ".zshrc").write_text(
        "fpath=($PWD $fpath); autoload compinit; compinit -u -D\n"
        "compadd() { local -a m; [[ ${@[1,(i)(-|--)]} == *-[OAD]\\ * ]] ||\n"
        '  { builtin compadd -O m "$@"; print -rl -- $m >> found }; builtin compadd "$@" }\n'
        "finish() { zle complete-word; : > done }; zle -N finish; bindkey '^I' finish; : > ready\n"
    )
    tmux = ["tmux", "-S", lab.folder / "tmux", "-f", "/dev/null"]
    lab.run(*tmux, "new", "-d", "env", f"ZDOTDIR={lab.folder}", "zsh", "-d")
    try:
        until((lab.folder / "ready").exists)
        lab.run(*tmux, "send-keys", line, "Tab")
        until((lab.folder / "done").exists)
    finally:
        lab.run(*tmux, "kill-server")
    return (lab.folder / "found").read_text().split()


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize(
    "line, offered, withheld",
    [
        ("sprof anno", "annotate", "report"),
        ("sprof --no-tr", "--no-trace", "--trace"),
        ("sprof -silent --eng", "--engine", "--rate"),
        ("sprof -silent sle", "sleep", "--silent"),
        ("sprof --rate 10 --engine ", "ptrace", "text"),
        ("sprof export a.spr --format ", "pprof", "csv"),
        ("sprof report --by=r", "rank", "line"),
        ("sprof diff --", "--fail-above", "--asm"),
        ("sprof merge --", "--output", "--rate"),
        ("sprof symb", "symbolize", "report"),
        ("sprof symbolize --", "--debug-path", "--rate"),
        ("sprof rec", "record", "report"),
        ("sprof record -g -F 99 --eng", "--engine", "--rate"),
        ("sprof record -e faults sle", "sleep", "--silent"),
        ("sprof help anno", "annotate", "report"),
        ("sprof diff --by ", "line", "rank"),
        ("sprof export a.spr --format s", "svg", "csv"),
        ("sprof ctl 12 s", "save", "off"),
    ],
)
def test_completion(lab, shell, line, offered, withheld):
    (lab.folder / "script").write_text(lab.sprof("--completions", shell).stdout)
    answers = {"bash": ask_bash, "zsh": ask_zsh, "fish": ask_fish}[shell](lab, line)
    assert offered in answers and withheld not in answers
