"""Measures sessions with full-screen programs: the lines that they reach, their speed, and false findings.

    PROGRAMS/NAME/NAME     a build with debug information
    PROGRAMS/NAME/docs/    the project's own docs

A stripped copy is the original, so every finding is false. Lines are those of the cases that `compare` traced, by its
own counters. With --plain the rebuild is not traced. Run it under `taskset` for one core, or beside other work.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from common import Trouble, chosen, equivfuzz


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", type=Path, metavar="PROGRAMS")
    parser.add_argument("names", nargs="*", metavar="NAME", help="run only these")
    parser.add_argument("--time", default="60s", help="for each run [default: 60s]")
    parser.add_argument("--plain", action="store_true", help="without the rebuild's probes")
    options = parser.parse_intermixed_args()
    for name in chosen(sorted(path.parent.name for path in options.programs.glob("*/docs")), options.names):
        folder = options.programs.resolve() / name
        flags = ["--docs", folder / "docs", "--time", options.time, "--jobs", 1]
        flags += ["--coverage", "behaviour"] if options.plain else []
        with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
            subprocess.run(["strip", "-o", f"{scratch}/{name}", folder / name], check=True)
            try:
                report = equivfuzz("compare", f"{scratch}/{name}", folder / name, *flags)
            except Trouble as trouble:
                print(f"{name}: {trouble}", flush=True)
                continue
        keys, lines = report.get("keys", 0), report["coverage"].get("lines")
        reached = f"{lines['reached'] / lines['total']:.0%} of lines, " if lines else ""
        judged = f"{report['judged']['unjudged']} of {report['cases']} cases not judged"
        print(f"{name}: {reached}{keys} keys, {keys / report['seconds']:.0f} a second, {judged}", flush=True)
        for finding in report["findings"]:
            print(f"    false finding: {finding['title']}\n    {finding['reproduce']}", flush=True)


if __name__ == "__main__":
    main()
