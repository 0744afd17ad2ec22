"""Makes an installed tree independent of the conda prefix in which it was built.

Usage: carry.py TREE PREFIX DEBIAN_FILES ELFUTILS_BUILD GLIBC_VERSION
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import licences

CARRIED = "lib/sprof/carried"
# sprof loads these and libdebuginfod on first use, so it does not name them as needed.
LOADED_LATER = ["libcapstone.so.?", "libmicrohttpd.so.12"]
GLIBC_PART = re.compile(r"ld-linux.*|lib(c|dl|m|pthread|resolv|rt|util)\.so\.\d")

# What a path under the prefix becomes. sprof opens the system's CA bundle as descriptor 0 of the
# process that uses libcurl.
NEW_PATHS = {
    b"/share/terminfo": b"/etc/terminfo:/lib/terminfo:/usr/share/terminfo",
    b"/ssl/cacert.pem": b"/proc/self/fd/0",
}
# Any other leads nowhere: nobody can make a file under this one.
NOWHERE = b"/dev/null"


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def needed_beyond_glibc(file: Path) -> list[str]:
    names = run("patchelf", "--print-needed", file).split()
    return [name for name in names if not GLIBC_PART.fullmatch(name)]


def find_libraries(program: Path, prefix: Path, elfutils: Path) -> dict[str, Path]:
    """The file for each name by which the program, or a library of it, asks for a library."""
    debuginfod = elfutils / "debuginfod" / "libdebuginfod.so.1"
    found = {debuginfod.name: debuginfod}
    names = needed_beyond_glibc(program) + needed_beyond_glibc(debuginfod)
    for pattern in LOADED_LATER:
        (library,) = (prefix / "lib").glob(pattern)
        names.append(library.name)
    while names:
        name = names.pop()
        if name not in found:
            found[name] = (prefix / "lib" / name).resolve(strict=True)
            names += needed_beyond_glibc(found[name])
    return found


def set_rpath(file: Path, rpath: str) -> None:
    """Unlike DT_RUNPATH, DT_RPATH is searched before LD_LIBRARY_PATH."""
    run("patchelf", "--force-rpath", "--set-rpath", rpath, file)


def remove_rpath(file: Path) -> None:
    set_rpath(file, "")  # Removal alone would leave the text in the file.
    run("patchelf", "--remove-rpath", file)


def replace_paths(file: Path, prefix: bytes) -> None:
    """conda pads each string that holds its prefix with zeros, so a new one may be longer."""

    def replace(match: re.Match[bytes]) -> bytes:
        text = match[0].rstrip(b"\0")
        new = NEW_PATHS.get(text.removeprefix(prefix), text.replace(prefix, NOWHERE))
        if len(new) >= len(match[0]):
            sys.exit(f"{file} has no room to replace {text.decode()}")
        return new.ljust(len(match[0]), b"\0")

    file.write_bytes(re.sub(re.escape(prefix) + rb"[^\0]*\0+", replace, file.read_bytes()))


def use_letter_folders(terminfo_library: Path) -> None:
    """conda's ncurses looks for xterm in 78/, as on macOS, and Linux systems have it in x/. The
    new format has the length of the old, since strings may share their ends."""
    terminfo_library.write_bytes(terminfo_library.read_bytes().replace(b"./%02x", b"././%c"))


def check_glibc(file: Path, limit: str) -> None:
    needs = run("readelf", "--version-info", "--wide", file).partition("Version needs")[2]
    for version in re.findall(r"Name: GLIBC_(\S+)", needs):
        # A name such as ABI_DT_RELR is that of a feature of some newer glibc.
        is_number = re.fullmatch(r"[\d.]+", version)
        if not is_number or list(map(int, version.split("."))) > list(map(int, limit.split("."))):
            sys.exit(f"{file} needs GLIBC_{version}, which glibc {limit} does not have")


def main(tree: Path, prefix: Path, debian: Path, elfutils: Path, glibc: str) -> None:
    program = tree / "bin" / "sprof"
    libraries = find_libraries(program, prefix, elfutils)
    (tree / CARRIED).mkdir()
    for name, source in libraries.items():
        library = shutil.copyfile(source, tree / CARRIED / name)
        run("strip", "--strip-unneeded", library)
        set_rpath(library, "$ORIGIN")
        replace_paths(library, bytes(prefix))
        check_glibc(library, glibc)
    use_letter_folders(tree / CARRIED / "libtinfow.so.6")

    run("strip", program)
    set_rpath(program, f"$ORIGIN/../{CARRIED}")
    check_glibc(program, glibc)

    # These enter the profiled program. They keep their symbols, which name their frames.
    run("strip", "--strip-debug", tree / "lib" / "libsprof.a")
    for library in [(tree / "lib" / "libsprof.so").resolve(), *tree.glob("lib/sprof/*.so")]:
        run("strip", "--strip-debug", library)
        remove_rpath(library)
        check_glibc(library, glibc)
        if extra := needed_beyond_glibc(library):
            sys.exit(f"{library} must need only glibc, but needs {', '.join(extra)}")

    licences.collect(tree / "share/doc/sprof/licences", libraries, prefix, debian, elfutils)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:5]), sys.argv[5])
