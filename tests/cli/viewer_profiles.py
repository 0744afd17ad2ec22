"""Made-up profiles for the viewer's tests."""

import random

from spr_writer import DISK, FRAME, FRAME_SITE, FUNCTION, MODULE, PROCESS, SITE, THREAD, TIMER
from spr_writer import MS, File, Thread


class InliningFile(File):
    """A frame "host+helper" has `helper` inlined. All helpers share one line of a header.
    A name with parameters is one of several overloads."""

    def frame(self, text):
        host, _, helper = text.partition("+")
        if not helper:
            return super().frame(text)
        module = self.once(MODULE, self.text("/bin/app"))
        source, header = self.text("app.c"), self.text("shared.h")
        outer = self.once(FUNCTION, module, self.text(host), 0, source)
        name, has_parameters, _ = helper.partition("(")
        full_name = self.text(helper) if has_parameters else 0
        inner = self.once(FUNCTION, module, self.text(name), full_name, header)
        frame = self.once(FRAME, module, 1000 * outer + inner)
        self.add(SITE, 0, outer, source, 10 * outer + 1)
        previous_site = 1  # the file gives the distance back
        self.add(FRAME_SITE, frame, self.add(SITE, previous_site, inner, header, 7))
        return frame


def shuffled(seed):
    """Recursion, inlines, overloads, runtime and kernel frames, markers and wakers, in each
    state. Some samples overlap, and are out of order."""
    rng = random.Random(seed)
    frames = "a b c d a+get b+get b+put(int) b+put(char) libc!qsort libc!malloc".split()
    frames.append("/lib/libz.so!inflate")
    kernel = ["", "|k!vfs_read", "|k!vfs_read;ext4!ext4_read", "|k!schedule"]

    def stack():
        root = rng.choice(["main", "main", "main", "[truncated]", "libc!clone"])
        return ";".join([root, *rng.choices(frames, k=rng.randint(1, 5))])

    file = InliningFile()
    threads = [file.thread(f"t{i % 3}", pid=100 + 50 * (i % 2)) for i in range(6)]
    for thread in threads:
        for _ in range(40):
            ms, waker = rng.randint(1, 9), rng.choice(threads)
            rng.choice(
                [
                    lambda: thread.user(stack(), ms),
                    lambda: thread.user(stack(), ms),
                    lambda: thread.kernel(stack() + rng.choice(kernel), ms, "read"),
                    lambda: thread.kernel("[exit]|k!do_exit", ms),
                    lambda: thread.unsampled("[not sampled]", ms),
                    lambda: thread.runnable(stack(), ms),
                    lambda: thread.wait(stack() + rng.choice(kernel), 3 * ms, "poll"),
                    lambda: thread.woken(stack(), 3 * ms, waker, stack()),
                    lambda: thread.woken(stack(), ms, rng.choice([TIMER, DISK]), syscall="read"),
                ]
            )()
            thread.now -= rng.choice([0, 0, 0, min(thread.now, 12 * MS)])
    return file


def tangle():
    """A recursion, a library, a deep stack, and 1500 functions of a millisecond each."""
    file = File()
    main = file.thread().user("main;walk;step;walk;leaf", 200).user("main;walk;leaf", 50)
    main.user("main;walk;libc!qsort;libc!msort;compare", 100)
    main.user("main;operator()", 10).user(";".join(["main", *(f"deep{i}" for i in range(80))]), 5)
    for i in range(1500):
        main.user(f"main;many;tiny{i}", 1)
    return file


def build():
    """ninja, which only waits; 70 compiles, of which 10 differ only in a folder;
    and a linker of 100 threads."""
    file = File()

    def add_threads(pid, parent, command, count=1):
        name = file.text(command.split()[0])
        process = file.add(PROCESS, pid, parent, name, file.text(command))
        threads = [Thread(file, file.add(THREAD, process, pid + i, name)) for i in range(count)]
        file.threads += threads
        return threads

    add_threads(100, 1, "ninja")[0].wait("main", 100, "poll")
    for i in range(70):
        source = f"src/unit{i}.c" if i < 60 else f"src/part{i}/lib/util.c"
        add_threads(200 + i, 100, f"cc1 -O2 {source}")[0].user("main;compile", i + 1)
    for thread in add_threads(900, 100, "ld", 100):
        thread.user("main;link", 6)
    return file


def shifting(outer_ms, inner_ms, wait_ms):
    file = File()
    main = file.thread().user("main;outer", outer_ms).user("main;outer;inner", inner_ms)
    main.wait("main;libc!read", wait_ms, "read")
    return file


def with_gaps():
    """Nothing is known of 5 ms, and later of 100."""
    file = File()
    main = file.thread()
    for name, gap_ms in ("first", 5), ("second", 100), ("third", 0):
        main.user(f"main;{name}", 100).now += gap_ms * MS
    return file
