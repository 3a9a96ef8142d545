"""Compares an unruly program with itself for 30 minutes, or the given number, and looks for leaks.

Run it on a loaded machine. Any finding is a false one. A worker is killed every minute.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import EQUIVFUZZ, ROOT, build, family, resident_mb


def is_running(link: Path, program: Path) -> bool:
    """By inode, since a sandbox may show the program at another path."""
    try:
        return link.samefile(program)
    except OSError:
        return False


def traces(program: Path) -> set[str]:
    """The host's mounts, the folders that workers make, and processes of the program."""
    processes = [str(link) for link in Path("/proc").glob("[0-9]*/exe") if is_running(link, program)]
    return {*Path("/proc/mounts").read_text().splitlines(), *map(str, Path("/dev/shm").glob("e*")), *processes}


def main() -> None:
    minutes = int(sys.argv[1]) if sys.argv[1:] else 30
    with tempfile.TemporaryDirectory() as folder:
        unruly = build((ROOT / "tests/programs/unruly.c").read_text(), ".c", Path(folder, "unruly"))
        Path(folder, "equivfuzz.toml").write_text("[limits]\nmemory-mib = 200\nprocesses = 100\n")
        before = traces(unruly)
        flags = ["--time", f"{minutes}m", "--jobs", "1", "--format", "json", "--sandbox"]
        runs = {
            tier: subprocess.Popen(
                [EQUIVFUZZ, "compare", unruly, unruly, *flags, tier], cwd=folder, stdout=subprocess.PIPE
            )
            for tier in ("namespaces", "landlock")
        }
        samples: dict[str, list[str]] = {tier: [] for tier in runs}
        kills = dict.fromkeys(runs, 0)
        for _ in range(minutes - 1):
            time.sleep(60)
            for tier, run in runs.items():
                samples[tier].append(f"{resident_mb(run.pid):.0f} MB/{len(os.listdir(f'/proc/{run.pid}/fd'))} fds")
                for worker in family(run.pid)[1:2]:
                    os.kill(worker, 9)
                    kills[tier] += 1
        for tier, run in runs.items():
            report = json.loads(run.communicate()[0])
            if report["seconds"] < minutes * 54 or kills[tier] < minutes - 1 or not report["executions"]:
                raise SystemExit(f"{tier}: no soak, with {kills[tier]} workers killed in {report['seconds']:.0f} s")
            reasons = {example["title"] for example in report["unstable"]}
            print(
                f"{tier}: {report['executions']} runs, {len(report['findings'])} findings; set apart: {sorted(reasons)}"
            )
            print(f"  every fourth minute: {', '.join(samples[tier][::4])}")
        print(f"left behind: {sorted(traces(unruly) - before)}")


if __name__ == "__main__":
    main()
