"""Gathers the licence of each library in the portable archive, with an index."""

import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any


def conda_owners(prefix: Path) -> dict[Path, Any]:
    """The record of the package that installed each file."""
    records = [json.loads(path.read_text()) for path in prefix.glob("conda-meta/*.json")]
    return {prefix.resolve() / file: record for record in records for file in record["files"]}


def copy_from_conda(folder: Path, record: Any) -> str:
    info = Path(record["link"]["source"]) / "info"
    if not any(info.glob("licenses/*")):
        sys.exit(f"conda-forge's {record['name']} {record['version']} has no licence file")
    shutil.copytree(info / "licenses", folder / record["name"], dirs_exist_ok=True)
    home = json.loads((info / "about.json").read_text()).get("home", "")
    return f"{record['name']} {record['version']}, {record['license']}, from conda-forge; {home}"


def copy_from_debian(folder: Path, package: str, debian: Path) -> str:
    """Debian's notices point to the system's copies of the long licences."""
    (folder / package).mkdir()
    notice = debian / "usr/share/doc" / package / "copyright"
    shutil.copy(notice, folder / package)
    for path in re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notice.read_text()):
        shutil.copy(path, folder / package)
    return f"{package}, from Debian"


def copy_from_elfutils(folder: Path, elfutils: Path) -> str:
    (folder / "libdebuginfod").mkdir()
    for file in elfutils.glob("COPYING*"):
        shutil.copy(file, folder / "libdebuginfod")
    version = re.findall(r'PACKAGE_VERSION "(.*)"', (elfutils / "config.h").read_text())[0]
    return f"libdebuginfod {version}, LGPL-3.0-or-later, built from Debian's source of elfutils"


def copy_from_gcc(folder: Path, prefix: Path) -> str:
    (folder / "libgcc").mkdir()
    (exception,) = prefix.glob("share/licenses/gcc-libs/RUNTIME.LIBRARY.EXCEPTION")
    shutil.copy(exception, folder / "libgcc")
    shutil.copy("/usr/share/common-licenses/GPL-3", folder / "libgcc")
    return "libgcc, GPL-3.0 with the GCC runtime library exception, from conda-forge"


def collect(
    folder: Path, libraries: dict[str, Path], prefix: Path, debian: Path, elfutils: Path
) -> None:
    folder.mkdir(parents=True)
    # The two archives are linked into sprof and its own libraries.
    origins = {
        "libgcc.a": copy_from_gcc(folder, prefix),
        "libiberty.a": copy_from_debian(folder, "libiberty-dev", debian),
        "libcjson.so.1": copy_from_debian(folder, "libcjson1", debian),
        "libdebuginfod.so.1": copy_from_elfutils(folder, elfutils),
    }
    owners = conda_owners(prefix)
    for name in libraries.keys() - origins.keys():
        origins[name] = copy_from_conda(folder, owners[libraries[name]])
    lines = [f"{name}: {origin}\n" for name, origin in sorted(origins.items())]
    heading = "Each library, and its package. The folder of that name holds the licence.\n\n"
    (folder / "INDEX").write_text(heading + "".join(lines))
