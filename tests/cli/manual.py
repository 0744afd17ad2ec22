"""The pages of the manual, as their source has them and as man shows them."""

import functools
import subprocess

from harness import PROJECT
from needs import need_tool

SOURCES = {path.stem: path.read_text() for path in sorted((PROJECT / "man").glob("*.scd"))}


@functools.cache
def rendered(page):
    need_tool("scdoc")
    need_tool("groff")
    roff = subprocess.run(["scdoc"], input=SOURCES[page].encode(), capture_output=True, check=True)
    command = ["groff", "-man", "-t", "-Kutf8", "-Tutf8", "-P-cbou"]
    return subprocess.run(
        command, input=roff.stdout, capture_output=True, check=True
    ).stdout.decode()


def blocks(source):
    """The literal blocks, as a reader should see them."""
    return [block[1:].replace("\\\\", "\\") for block in source.split("```")[1::2]]
