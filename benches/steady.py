"""Does a long `compare` keep its rate and its memory? And what do blocks cost after the first minute?

Arguments: `rate` (10 minutes), `blocks` (2 minutes), or `hour PAIRS NAME` for a real pair with a suite. Rates are for
each second of processor time that equivfuzz and its programs used, so that other load on the machine does not count.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import EQUIVFUZZ, Report, build, family, pairs, resident_mb


def processor_seconds(root: int) -> float:
    """Of the live processes, and of those that they have waited for."""
    ticks = 0
    for process in family(root):
        try:
            ticks += sum(map(int, Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:15]))
        except OSError:
            continue
    return ticks / os.sysconf("SC_CLK_TCK")


def cases_at(report: Report, second: float) -> float:
    curve = [{"seconds": 0, "cases": 0}, *report["curve"]]
    before, after = next(pair for pair in zip(curve, curve[1:], strict=False) if pair[1]["seconds"] >= second)
    share = (second - before["seconds"]) / (after["seconds"] - before["seconds"])
    return float(before["cases"] + share * (after["cases"] - before["cases"]))


def follow(command: str, minutes: int, *runs: list[object]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--time", f"{minutes * 65}s", "--jobs", "1", "--format", "json", "--out", folder]
        commands = [[EQUIVFUZZ, command, *map(str, args), *flags] for args in runs]
        processes = [subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) for words in commands]
        began, marks = time.monotonic(), [[(0.0, 0.0)] * len(runs)]
        for minute in range(1, minutes + 1):
            time.sleep(began + minute * 60 - time.monotonic())
            marks.append([(processor_seconds(process.pid), resident_mb(process.pid)) for process in processes])
        for at, process in enumerate(processes):
            report = json.loads(process.communicate()[0])
            name = " ".join(map(str, runs[at]))
            for minute in sorted({1, *range(10, minutes, 10), minutes}):
                cases = cases_at(report, minute * 60) - cases_at(report, minute * 60 - 60)
                used, memory = marks[minute][at][0] - marks[minute - 1][at][0], marks[minute][at][1]
                print(f"{name}: minute {minute}: {cases / used:.0f} cases a second, {memory:.0f} MB")


if __name__ == "__main__":
    if sys.argv[1:] == ["blocks"]:
        follow("compare", 2, ["od", "od"], ["od", "od", "--coverage", "blocks"])
    elif sys.argv[1:2] == ["hour"]:
        with tempfile.TemporaryDirectory() as scratch:
            (pair,) = pairs(Path(sys.argv[2]), sys.argv[3:])
            rebuilt = pair.install(Path(scratch, "rebuild"))
            follow("campaign", 60, [pair.original, rebuilt, "--suite", Path(scratch, "suite"), *pair.flags])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            trivial = build("int main(void) { return 0; }", ".c", Path(scratch, "trivial"))
            follow("compare", 10, [trivial, trivial])
