"""Executions a second on a trivial program, beside other ways to run it; and the gain of warm starts.

`check` replays cases with one argument and a line of input. `compare` also generates cases, with files
and terminals, on the same core. Both include starting up.
Needs afl++, bubblewrap, busybox and hexyl.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from common import ROOT, build, equivfuzz

ROUNDS = 5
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
    (folder / "in").mkdir()
    (folder / "in/seed").write_text("a\n")

    suite = folder / "suite"
    equivfuzz("record", trivial, "--suite", suite, "--cases", 1)
    for number in range(5000):
        case = {"steps": [{"args": [str(number)], "stdin": "a\n"}]}
        (suite / f"cases/{number}.json").write_text(json.dumps({"case": case, "expected": {"outcome": [{}]}}))

    def own(jobs: int) -> float:
        report = equivfuzz("compare", trivial, trivial, "--time", "5s", "--jobs", jobs)
        return float(report["executions"] / report["seconds"])

    def replay(jobs: int) -> float:
        report = equivfuzz("check", trivial, "--suite", suite, "--jobs", jobs)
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
        check, compare = medians["check"] / rate, medians["compare"] / rate
        print(f"{name:22} {rate:5.0f} a second; check is {check:.2f} of that, compare {compare:.2f}")


def warm_start() -> None:
    mended, draft = ROOT / "targets/hexyl/mended.py", ROOT / "targets/hexyl/draft.py"
    with tempfile.TemporaryDirectory() as suite:
        equivfuzz("record", "hexyl", "--suite", suite, "--cases", 2500, "--seed", 1)
        flags: list[list[str]] = [[], ["--no-warm-start"]]
        for rebuilt in mended, draft:
            rounds = [[equivfuzz("check", rebuilt, "--suite", suite, *flag) for flag in flags] for _ in range(3)]
            reports = [report for pair in rounds for report in pair]
            ids = {frozenset((found["id"], found["cases"]) for found in report["findings"]) for report in reports}
            if rebuilt == draft and not all(ids):
                raise SystemExit("the draft gave no finding, so there is nothing to compare")
            gain = statistics.median(cold["seconds"] / warm["seconds"] for warm, cold in rounds)
            print(f"{rebuilt.name}: {gain:.1f} times as fast warm as cold; same findings and counts: {len(ids) == 1}")


def first_finding() -> None:
    curve = equivfuzz("compare", "sort", "busybox", "--name", "sort", "--time", "5s")["curve"]
    print(f"sort against busybox: first finding by {next(point['seconds'] for point in curve if point['findings'])} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        spawning(Path(scratch))
    warm_start()
    first_finding()
