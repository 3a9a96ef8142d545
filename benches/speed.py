"""Executions a second on a trivial program, beside other ways to run it; and where the time of a search goes.

`check` replays cases with one argument and a line of input. `compare` also generates cases, with files
and terminals, on the same core. Both include starting up. The rebuild is a copy of the original, so it is forked
unless a row says cold. Needs afl++, bubblewrap and busybox.
"""

import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from common import build, equivfuzz

ROUNDS = 3
TRIVIAL = "int main(void) { return 0; }"
LOOP = """#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char **argv) {
    for (int left = atoi(argv[1]), status; left > 0; left--) {
        if (vfork() == 0) execvp(argv[2], argv + 2), _exit(127);
        if (wait(&status) < 0 || status) return 1;
    }
    return 0;
}"""
BUBBLEWRAP = "bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --tmpfs /run".split()
AFL_SETTINGS = ["AFL_NO_UI", "AFL_SKIP_CPUFREQ", "AFL_NO_AFFINITY", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES"]


def timed(runs: int, *command: object) -> float:
    began = time.monotonic()
    settings = {"PATH": os.environ["PATH"]} | dict.fromkeys(AFL_SETTINGS, "1")
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL, env=settings)
    return runs / (time.monotonic() - began)


def spawning(folder: Path) -> None:
    trivial, loop = build(TRIVIAL, ".c", folder / "trivial"), build(LOOP, ".c", folder / "loop")
    copy = build(TRIVIAL, ".c", folder / "copy/trivial")
    os.utime(copy, (0, 0))
    (folder / "in").mkdir()
    (folder / "in/seed").write_text("a\n")

    suite = folder / "suite"
    equivfuzz("record", trivial, "--suite", suite, "--cases", 1)
    for number in range(5000):
        case = {"steps": [{"args": [str(number)], "stdin": "a\n"}]}
        (suite / f"cases/{number}.json").write_text(json.dumps({"case": case, "expected": {"outcome": [{}]}}))

    def own(jobs: int, *flags: str) -> float:
        report = equivfuzz("compare", trivial, copy, "--time", "4s", "--jobs", jobs, *flags)
        return float(report["executions"] / report["seconds"])

    def replay(jobs: int, *flags: str) -> float:
        report = equivfuzz("check", copy, "--suite", suite, "--jobs", jobs, *flags)
        if report["findings"] or report["cases"] < 5000:
            raise SystemExit("the trivial program did not pass all its cases")
        return float(report["executions"] / report["seconds"])

    def two_loops() -> float:
        return timed(8000, "sh", "-c", '"$@" & "$@" && wait $!', "sh", loop, 4000, trivial)

    def afl() -> float:
        with tempfile.TemporaryDirectory(dir="/dev/shm") as out:
            return timed(5000, "afl-fuzz", "-n", "-E", 5000, "-i", folder / "in", "-o", out, "--", trivial)

    ways: dict[str, tuple[int, Callable[[], float]]] = {
        "check": (1, lambda: replay(1)),
        "compare": (1, lambda: own(1)),
        "check, landlock": (1, lambda: replay(1, "--sandbox", "landlock")),
        "compare, landlock": (1, lambda: own(1, "--sandbox", "landlock")),
        "check, cold": (1, lambda: replay(1, "--no-warm-start")),
        "compare, cold": (1, lambda: own(1, "--no-warm-start")),
        "bare vfork + exec": (1, lambda: timed(4000, loop, 4000, trivial)),
        "AFL++ -n": (1, afl),
        "bubblewrap": (1, lambda: timed(200, loop, 200, *BUBBLEWRAP, trivial)),
        "bare, two at once": (2, two_loops),
        "check, two workers": (2, lambda: replay(2)),
        "compare, two workers": (2, lambda: own(2)),
    }
    cores = sorted(os.sched_getaffinity(0))
    rates: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, (count, way) in ways.items():
            os.sched_setaffinity(0, cores[:count])
            rates[name].append(way())
    os.sched_setaffinity(0, cores)
    medians = {name: statistics.median(measured) for name, measured in rates.items()}
    for name, rate in medians.items():
        bare, afl_rate = medians["bare vfork + exec"], medians["AFL++ -n"]
        print(f"{name:22} {rate:5.0f} a second: {rate / bare:.2f} of bare, {rate / afl_rate:.2f} of AFL++")


def time_spent(folder: Path) -> None:
    """One worker, so that the coordinator has a core to itself."""
    flags = ["--name", "sort", "--time", "30s", "--jobs", 1, "--log", "--out", folder]
    report = equivfuzz("compare", "sort", "busybox", *flags)
    line = next(line for line in (folder / "debug.log").read_text().splitlines() if "where the time went" in line)
    units = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
    spent = {name: float(number) * units[unit] for name, number, unit in re.findall(r"(\w+)=([\d.]+)(\w+)", line)}
    share = spent["trying_cases"] / (spent["trying_cases"] + spent["confirming_and_shrinking"])
    cost = spent["generating_and_learning"] / report["executions"]
    print(f"sort against busybox: {len(report['findings'])} findings, {share:.0%} of the time on new cases")
    print(f"the coordinator takes {cost * 1e6:.0f} µs a run, and so feeds {1e-3 / cost:.0f} cores at 1 ms a run")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        spawning(Path(scratch))
        time_spent(Path(scratch))
