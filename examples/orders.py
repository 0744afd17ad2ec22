"""Copies made-up orders the slow way, through JSON."""

import json


def copy_order(order: dict[str, object]) -> object:
    return json.loads(json.dumps(order))


def main() -> None:
    for number in range(2000):
        copy_order({"number": number, "prices": [number / 7] * 500})


main()
