"""A copy of the scripts, on a system whose package manager and build tools are mocks."""

import shutil

from harness import PROJECT

BASICS = """bash cat chmod cp dirname env find grep head ln mkdir readlink rm sed tail tar touch
    true uname"""

# Meson notes its environment, and ninja makes a sprof that prints its own.
MESON = """[[ $1 == setup ]] || exit 0
[[ $2 != --wipe ]] || shift
mkdir -p "$2" && env > "$2/build.ninja" """
NINJA = """printf '#!/usr/bin/env bash\\necho "sprof ran"; env' > "$2/sprof"
chmod +x "$2/sprof" """

# A package is installed unless it has a file in missing/, and conflicts if that file says so.
DPKG_QUERY = """[[ ! -e $SYSTEM/missing/${!#} ]] && echo installed"""
APT_GET = """for word; do
    [[ -e $SYSTEM/missing/$word ]] || continue
    case " $* " in
    *" --no-remove "*) ! grep -q conflicts "$SYSTEM/missing/$word" || exit 100 ;;&
    *" --simulate "*) echo "Inst $word (1 Debian [all])" ;;
    *" install "*) rm "$SYSTEM/missing/$word" ;;
    *" download "*) cp "$SYSTEM/${word}_1_all.deb" . || exit 100 ;;
    esac
done"""


class MockSystem:
    def __init__(self, lab):
        self.lab, self.folder = lab, lab.folder
        self.project = self.folder / "my clone"
        shutil.copytree(PROJECT / "scripts", self.project / "scripts")
        for folder in self.project, self.folder / "bin", self.folder / "missing":
            folder.mkdir(exist_ok=True)
            folder.chmod(0o777)
        for name in BASICS.split():
            self.add_real(name)
        self.add("meson", MESON)
        self.add("ninja", NINJA)
        self.add("cc")
        self.add("scdoc")
        self.add("clang")
        self.add("pkg-config", '[[ " $ABSENT_MODULES " != *" $2 "* ]]')

    def add_real(self, name):
        (self.folder / "bin" / name).symlink_to(shutil.which(name))

    def add(self, name, body=""):
        path = self.folder / "bin" / name
        path.write_text(f'#!/usr/bin/env bash\necho "{name} $*" >> "$SYSTEM/calls"\n{body}\n')
        path.chmod(0o755)

    def add_apt(self, missing=(), conflicting=()):
        self.add("dpkg-query", DPKG_QUERY)
        self.add("apt-get", APT_GET)
        for name in *missing, *conflicting:
            (self.folder / "missing" / name).write_text("conflicts" if name in conflicting else "")

    def offer(self, name, files, links):
        """Makes a real archive for apt-get to download."""
        root = self.folder / name
        control = f"Package: {name}\nVersion: 1\nArchitecture: all\n"
        for path, text in {"DEBIAN/control": control, **files}.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
            (root / path).chmod(0o755)
        for path, target in links.items():
            (root / path).symlink_to(target)
        self.lab.run("dpkg-deb", "--build", root, f"{name}_1_all.deb")

    def run(self, script, *arguments, absent="", **options):
        """Runs as an ordinary user. `absent` names the modules that pkg-config does not find."""
        env = {"PATH": self.folder / "bin", "SYSTEM": self.folder, "ABSENT_MODULES": absent}
        path = self.project / "scripts" / script
        return self.lab.run(path, *arguments, mode="user", env=env, **options)

    def calls(self, program):
        lines = (self.folder / "calls").read_text().splitlines()
        return [line for line in lines if line.split()[0] == program]

    def meson_environment(self):
        lines = (self.project / "build" / "build.ninja").read_text().splitlines()
        return dict(line.split("=", 1) for line in lines)
