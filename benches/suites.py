"""Do 100 kills at random moments lose a stored case? And how do time and memory grow with a suite?"""

import json
import os
import random
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from common import EQUIVFUZZ, equivfuzz


def kills(folder: Path) -> None:
    """Each suite takes ten kills, so that cases are still being written when they come."""
    stored = lost = 0
    for number in range(10):
        suite = folder / f"killed-{number}"
        seen: dict[Path, bytes] = {}
        for _ in range(10):
            command = [EQUIVFUZZ, "campaign", "od", "od", "--suite", str(suite), "--out", str(folder), "--jobs", "1"]
            process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
            time.sleep(random.uniform(0, 3))
            seen |= {path: path.read_bytes() for path in suite.glob("cases/*/*.json") if path not in seen}
            process.kill()
            if process.wait() != -9:
                raise SystemExit("a campaign did not resume")
        report = equivfuzz("check", "od", "--suite", suite)
        stored += len(seen)
        lost += sum(not path.exists() or path.read_bytes() != content for path, content in seen.items())
        # A case that cannot be read gets a note, and one that holds a wrong outcome fails.
        lost += len(report["notes"]) + sum(finding["cases"] for finding in report["findings"])
    if not stored:
        raise SystemExit("no case was stored before a kill")
    print(f"100 kills: {lost} of {stored} stored cases lost or damaged")


def measured(*args: object) -> str:
    began = time.monotonic()
    process = subprocess.Popen([EQUIVFUZZ, *map(str, args)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    # A run of some cases is no pass.
    if os.waitstatus_to_exitcode(status) != (2 if "--cases" in args else 0):
        raise SystemExit(f"{args[0]} failed")
    return f"{time.monotonic() - began:.2f} s, {usage.ru_maxrss / 1000:.0f} MB"


def growth(folder: Path) -> None:
    """The cases are copies of recorded ones, told apart by a variable."""
    equivfuzz("record", "od", "--suite", folder / "real", "--cases", 1000, "--seed", 1)
    entries = [json.loads(path.read_text()) for path in folder.glob("real/cases/*/*.json")]
    entries = [entry for entry in entries if len(json.dumps(entry)) < 4000]
    for size in 10_000, 100_000:
        suite = folder / str(size)
        shutil.copytree(folder / "real", suite, ignore=shutil.ignore_patterns("cases"))
        for number in range(size):
            entry = entries[number % len(entries)]
            entry["case"]["steps"][0]["env"] = {"COPY": str(number)}
            path = suite / f"cases/{number % 256}/{number}.json"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(entry))
        first, later = (measured("check", "od", "--suite", suite, "--cases", 1, "--out", folder) for _ in range(2))
        whole = measured("check", "od", "--suite", suite, "--out", folder)
        merging = measured("merge", suite, "--suite", folder / f"merged-{size}", "--out", folder)
        if (merged := len(list(folder.glob(f"merged-{size}/cases/**/*.json")))) != size:
            raise SystemExit(f"merging {size} cases gave {merged}")
        search = measured("compare", "od", "od", "--suite", suite, "--cases", 1000, "--out", folder / "search")
        print(f"{size} cases: one case {first}, and again {later}; all {whole}; merge {merging}; compare {search}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        growth(Path(scratch))
        kills(Path(scratch))
