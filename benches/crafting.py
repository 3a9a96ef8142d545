"""How many tasks does `craft` make of real programs, and does each one score as it must?

The folder holds `src/NAME`, a program's source with the script that starts it, and `suites/NAME`, recorded from that
script. Each program gets one `craft` on all cores. Then `score` is given each task's gold patch, and its untouched
source.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from common import chosen, equivfuzz


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="the programs [default: all]")
    parser.add_argument("--time", default="6m", help="the budget of each [default: 6m]")
    parser.add_argument("--out", type=Path, help="keep the tasks here")
    options = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in chosen(sorted(path.name for path in options.folder.glob("suites/*")), options.names):
            source, suite = options.folder / "src" / name, options.folder / "suites" / name
            out = (options.out or Path(scratch)) / name
            report = equivfuzz("craft", source, "--suite", suite, "--out", out, "--time", options.time)
            tasks = [out / "tasks" / task["id"] for task in report["tasks"]]
            depths = {row["depth"]: row["tasks"] for row in report["depths"]}
            kinds = Counter(task["kind"] for task in report["tasks"])
            print(f"{name}: {len(tasks)} tasks in {report['seconds']:.0f} s; by depth {depths}; {dict(kinds)}")
            print(f"  {report['behaviours_tried']} of {report['behaviours']} behaviours in {report['cases']} cases")
            print(f"  dropped {report['dropped']}", flush=True)
            gold = sum(equivfuzz("score", task, task / "hidden/gold.patch")["resolved"] for task in tasks)
            untouched = sum(equivfuzz("score", task)["share"] == 0 for task in tasks)
            print(f"  {gold} gold patches score 100%, {untouched} untouched tasks 0%", flush=True)


if __name__ == "__main__":
    main()
