"""Python programs, one for each argument. Each prints what it measured as NAME=VALUE lines."""

import ctypes
import multiprocessing
import os
import sys
import threading
import time
import zlib

DATA = bytes(range(256)) * 4000


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(5000):
            pass


def compress(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        zlib.compress(DATA)


def timed(work, seconds):
    start = time.thread_time()
    work(seconds)
    print(f"{work.__name__}={1000 * (time.thread_time() - start):.3f}")


def split():
    timed(spin, 0.4)  # the larger part
    timed(compress, 0.2)  # the smaller part
    time.sleep(0.2)  # the nap


def even():
    spin(0.002)


def odd():
    spin(0.002)


def reuse():
    """Each function is freed before the next, of the same size, is made."""
    addresses = set()
    for number in range(200):
        source = "\n" * (number % 2) + f"def made_{number:03}():\n    callee()\n"
        names = {"callee": odd if number % 2 else even}
        exec(compile(source, f"<file {number:03}>", "exec"), names)
        addresses.add(id(names[f"made_{number:03}"].__code__))
        names[f"made_{number:03}"]()
        names.clear()
    print(f"addresses={len(addresses)}.0")


def hog():
    spin(0.4)


def contend():
    """The main thread needs the GIL for moments, and another has it nearly all the time."""
    thread = threading.Thread(target=hog)
    thread.start()
    while thread.is_alive():
        time.sleep(0)  # the wait for the GIL


def in_thread():
    spin(0.15)


def threads():
    idle = threading.Event()
    sleeper = threading.Thread(target=idle.wait)
    workers = [threading.Thread(target=in_thread) for _ in range(3)]
    for thread in sleeper, *workers:
        thread.start()
    for thread in workers:
        thread.join()
    idle.set()


def called_back(_):
    spin(0.01)


def callbacks():
    """Threads that libc has made call into Python, each with a state that lasts for that call."""
    libc = ctypes.CDLL(None)
    callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(called_back)
    for _ in range(40):
        thread = ctypes.c_ulong()
        assert libc.pthread_create(ctypes.byref(thread), None, callback, None) == 0
        libc.pthread_join(thread, None)


def in_child():
    spin(0.2)


def children():
    for method in "fork", "spawn":
        child = multiprocessing.get_context(method).Process(target=in_child)
        child.start()
        child.join()


def recurse(depth):
    return recurse(depth - 1) if depth else spin(0.3)


def deep():
    sys.setrecursionlimit(10000)
    recurse(int(sys.argv[2]))


def in_other_interpreter():
    from concurrent import interpreters

    interpreters.create().exec("def elsewhere():\n for _ in range(20000000): pass\nelsewhere()")


def in_greenlet(parent):
    while True:
        spin(0.002)
        parent.switch()


def greenlets():
    import greenlet

    others = [greenlet.greenlet(in_greenlet) for _ in range(3)]
    for other in others * 50:
        other.switch(greenlet.getcurrent())


def serve():
    threading.Thread(target=spin, args=[1000], daemon=True).start()
    print(f"pid={os.getpid()}", flush=True)
    sys.stdin.read()  # the wait for input


if __name__ == "__main__":
    globals()[sys.argv[1]]()
