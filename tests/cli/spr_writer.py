"""Writes results files from made-up samples, so that a test knows every number in them."""

import collections
import struct
import zlib

from harness import Recording

MS = 1_000_000
STRING, RUN, MODULE, FRAME, STACK, FUNCTION, SITE, FRAME_SITE = 1, 2, 4, 5, 6, 7, 8, 9
PROCESS, THREAD, SAMPLE, TOTALS, END = 10, 11, 13, 14, 16
SOURCE, ENGINE, UNIT, WAKE = 28, 35, 36, 37
RUNNING, WAITING, RUNNABLE, CPU_IDLE = range(4)
IDLE, IN_KERNEL, IN_FAULT, UNSAMPLED = 1, 2, 4, 8
UNSEEN, NOT_WOKEN, FOLLOWED, OTHER_PROCESS, TIMER, DISK, NETWORK, KERNEL = range(8)
MARKERS = {
    "[truncated]": 1,
    "[kernel]": 3,
    "[not sampled]": 4,
    "[not sampled: short threads]": 5,
    "[not sampled: short children]": 6,
    "[exit]": 7,
    "[idle]": 8,
}
MODULES = {"app": "/bin/app", "libc": "/lib/libc.so.6", "k": "[kernel]", "ext4": "[kernel]/ext4"}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def chunk(records):
    """Its Zstandard frame has one block, which is not compressed."""
    block = (len(records) << 3 | 1).to_bytes(3, "little") + records
    frame = struct.pack("<IBI", 0xFD2FB528, 0xA0, len(records)) + block
    header = b"RECS" + struct.pack("<II", len(frame), len(records))
    return header + struct.pack("<I", zlib.crc32(header + frame)) + frame


class Thread:
    """Each call adds the thread's next milliseconds. A stack is "outermost;...;innermost", and a
    frame that is not the program's own is "module!function". The kernel's frames follow a bar."""

    def __init__(self, file, number):
        self.file, self.number, self.now = file, number, 0

    def add(self, stack, ms, state, syscall="", flags=0, weight=0):
        self.now += ms * MS
        file = self.file
        stack, _, kernel_stack = stack.partition("|")
        weight = weight or ms * MS
        fields = [self.number, file.stack(stack), weight, state, file.text(syscall), flags]
        fields += [0, file.stack(kernel_stack)] if kernel_stack else []
        file.add(SAMPLE, file.step_to(self.now), *fields)
        return self

    def user(self, stack, ms, syscall="", flags=0):
        for _ in range(ms):
            self.add(stack, 1, RUNNING, syscall, flags)
        self.file.covered += ms * MS
        return self

    def count(self, stack, samples, weight, flags=0):
        """Samples of a counter, a millisecond apart."""
        for _ in range(samples):
            self.add(stack, 1, RUNNING, flags=flags, weight=weight)
        self.file.uncovered += samples * MS
        return self

    def kernel(self, stack, ms, syscall=""):
        return self.user(stack, ms, syscall, IN_KERNEL)

    def fault(self, stack, ms):
        return self.user(stack, ms, flags=IN_KERNEL | IN_FAULT)

    def unsampled(self, marker, ms, flags=0):
        self.file.uncovered += ms * MS
        return self.add(marker, ms, RUNNING, flags=UNSAMPLED | flags)

    def runnable(self, stack, ms):
        return self.add(stack, ms, RUNNABLE)

    def wait(self, stack, ms, syscall="futex"):
        return self.add(stack, ms, WAITING, syscall, IDLE if "poll" in syscall else 0)

    def woken(self, stack, ms, waker, waker_stack="", syscall="futex"):
        """A wait that a thread ends, or one of the other wakers."""
        self.wait(stack, ms, syscall)
        file = self.file
        fields = [self.now, ms * MS, ms * MS, self.number, file.stack(stack), file.text(syscall)]
        fields.append(IDLE if "poll" in syscall else 0)
        fields += [FOLLOWED, waker.number, file.stack(waker_stack)] if waker_stack else [waker]
        file.add(WAKE, *fields)
        return self


class File:
    def __init__(self, unit="", pid=100):
        self.records, self.ids, self.counts = [], {}, collections.Counter()
        self.threads, self.time, self.covered, self.uncovered = [], 0, 0, 0
        self.version = 2 if unit else 1
        self.add(RUN, 1 if unit else MS, 0, pid, self.text("app"), self.text("perf"))
        if unit:
            self.add(UNIT, self.text(unit))

    def add(self, kind, *fields, body=b""):
        body = body or b"".join(map(varint, fields))
        self.records.append(varint(kind) + varint(len(body)) + body)
        self.counts[kind] += 1
        return self.counts[kind]

    def once(self, kind, *fields, body=b""):
        if (kind, fields, body) not in self.ids:
            self.ids[kind, fields, body] = self.add(kind, *fields, body=body)
        return self.ids[kind, fields, body]

    def text(self, text):
        return self.once(STRING, body=text.encode()) if text else 0

    def step_to(self, time):
        step, self.time = time - self.time, time
        return 2 * step if step >= 0 else -2 * step - 1

    def frame(self, text):
        if text in MARKERS:
            return self.once(FRAME, 0, MARKERS[text])
        place, _, name = text.rpartition("!")
        module = self.once(MODULE, self.text(MODULES.get(place or "app", place)))
        file = 0 if place else self.text("app.c")
        function = self.once(FUNCTION, module, self.text(name), 0, file)
        frame = self.once(FRAME, module, function)
        self.once(FRAME_SITE, frame, self.once(SITE, 0, function, file, 10 * function))
        return frame

    def stack(self, text):
        if text not in self.ids:
            callers, _, innermost = text.rpartition(";")
            caller = self.stack(callers) if callers else 0
            distance = self.counts[STACK] + 1 - caller if caller else 0
            self.ids[text] = self.add(STACK, distance, self.frame(innermost))
        return self.ids[text]

    def thread(self, name="app", pid=100, tid=None, program="app"):
        process = self.once(PROCESS, pid, 0, self.text(program), self.text(program))
        tid = pid + len(self.threads) if tid is None else tid
        self.threads.append(Thread(self, self.add(THREAD, process, tid, self.text(name))))
        return self.threads[-1]

    def save(self, lab, name="out.spr", has_all_states=True):
        end = self.step_to(max(thread.now for thread in self.threads))
        used = self.covered + self.uncovered
        self.add(TOTALS, end, 0, 0, used, self.covered, 0, 0, has_all_states)
        self.add(END, 0)
        parts = (b"".join(self.records[i : i + 2000]) for i in range(0, len(self.records), 2000))
        header = b"\x89SPROF\r\n" + struct.pack("<I", self.version)
        (lab.folder / name).write_bytes(header + b"".join(map(chunk, parts)))
        return Recording(lab, path=name)


def every_state():
    """360 ms of user time, 190 in the kernel, 200 runnable and 250 waiting."""
    file = File()
    main = file.thread()
    main.user("main;solve", 300).kernel("main;load;libc!read", 100, "read")
    main.fault("main;touch", 60).user("main;touch", 20).kernel("main;solve", 20)
    main.runnable("main;solve", 200).wait("main;nap;libc!nanosleep", 250, "nanosleep")
    main.unsampled("[not sampled]", 10)
    children = "[not sampled: short children]"
    file.thread("short children", tid=0).unsampled(children, 30).unsampled(children, 10, IN_KERNEL)
    return file


READ = "main;load;libc!read"


def with_kernel_stacks():
    """100 ms of user time, 100 in the kernel and 50 waiting."""
    file = File()
    main = file.thread().user("main;solve", 100)
    main.kernel(f"{READ}|k!vfs_read;ext4!ext4_read;k!__copy", 60, "read")
    main.kernel(f"{READ}|k!vfs_read", 10, "read").kernel(READ, 5, "read")
    main.fault("main;touch|k!handle_fault;k!clear_page", 20)
    main.wait(f"{READ}|k!vfs_read;k!mutex_lock;k!schedule", 50, "read")
    main.kernel("[exit]|k!do_exit", 5)
    return file


def page_faults(touched=300, unit="page-faults"):
    """Samples of 50 each: by default 20,000 in user code, and 5,000 in the kernel."""
    file = File(unit)
    main = file.thread().count("main;touch", touched, 50).count("main;parse", 100, 50)
    main.count(f"{READ}|k!vfs_read;k!__copy", 100, 50, IN_KERNEL)
    return file
