#!/usr/bin/env python3
"""A gitgen rewrite script: reads a JVM's log, and either gives it more heap or gives up."""

import json
import re
import sys

MOST_HEAP_MIB = 6144
HOPELESS = ("UnsupportedClassVersionError", "NoClassDefFoundError", "Could not find or load main class")


def mebibytes(size: str) -> int:
    number, unit = re.findall(r"(\d+)([MG])", size.upper())[0]
    return int(number) * (1024 if unit == "G" else 1)


def answer(entry: dict[str, object], log: str) -> dict[str, object]:
    for error in HOPELESS:
        if error in log:
            return {"retry": False, "reason": f"{error}: another run of this image would fail the same way"}
    given = entry.get("args")
    args = [str(arg) for arg in given] if isinstance(given, list) else []
    heap = next((mebibytes(arg) for arg in args if arg.startswith("-Xmx")), None)
    if "java.lang.OutOfMemoryError" not in log or heap is None:
        return {"values": entry}
    if heap >= MOST_HEAP_MIB:
        return {"retry": False, "reason": f"out of heap at {heap} MiB, which looks like a leak"}
    heap = min(heap * 2, MOST_HEAP_MIB)
    # A JVM needs room beside its heap.
    memory = max(heap * 4 // 3, mebibytes(str(entry.get("memory", "0Mi"))))
    args = [f"-Xmx{heap}m" if arg.startswith("-Xmx") else arg for arg in args]
    return {"values": {**entry, "args": args, "memory": f"{memory}Mi"}}


if __name__ == "__main__":
    failure = json.load(sys.stdin)
    json.dump(answer(failure["values"], failure["log"] or ""), sys.stdout)
