"""Makes short calls in every way that Python has. With "oracle", it traces itself instead, and
prints who calls whom and which lines run."""

import asyncio
import functools
import json
import sys
import time


def leaf(number):
    return number + 1


def by_key(number):
    return -leaf(number)


class Shape:
    def __init__(self, side):
        self.side = leaf(side)

    @property
    def area(self):
        return self.side * leaf(self.side)

    def __add__(self, other):
        return Shape(self.side + other.area)

    class Corner:
        @staticmethod
        def count():
            return leaf(3)


def inner_numbers():
    for number in range(5):
        yield leaf(number)


def numbers():
    yield from inner_numbers()


def outer():
    def nested(total, number):
        return total + leaf(number)

    return functools.reduce(nested, numbers(), 0)


def fails(depth):
    if not depth:
        raise ValueError
    fails(depth - 1)


def größe_λ():
    try:
        fails(2)
    except ValueError:
        return Shape.Corner.count()


def once():
    sorted(range(6), key=by_key)
    Shape(2) + Shape(3)
    outer()
    for _ in numbers():
        größe_λ()


async def step():
    for _ in range(50):
        once()
    await asyncio.sleep(0)


async def task(seconds):
    end = time.process_time() + seconds
    await step()
    while time.process_time() < end:
        await step()


def trace_itself():
    edges, lines = set(), set()

    def trace(frame, event, argument):
        if frame.f_code.co_filename != __file__:
            return None
        name = frame.f_code.co_name
        lines.update({(name, frame.f_lineno), (name, frame.f_code.co_firstlineno)})
        if frame.f_back.f_code.co_filename == __file__:
            edges.add((frame.f_back.f_code.co_name, name))
        return trace

    sys.settrace(trace)
    asyncio.run(task(0.05))
    sys.settrace(None)
    print(json.dumps({"edges": list(edges), "lines": list(lines)}))


if sys.argv[1] == "oracle":
    trace_itself()
else:
    asyncio.run(task(float(sys.argv[1])))
