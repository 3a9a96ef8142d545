"""Plants each bug of targets/planted/bugs.toml in turn, and gives `compare` 10 s to find it.

A finding is the planted bug only if `try` shows that its case differs on the copy with the bug, and agrees on a
copy without it. Any other finding is a false one, and is listed.

Arguments: the budget, then the beginnings of the names of the bugs to plant.
"""

import sys
import tempfile
import tomllib
from pathlib import Path

from common import ROOT, Trouble, build, equivfuzz, isolates

FOLDER = ROOT / "targets/planted"


def main() -> None:
    budget, *wanted = sys.argv[1:] or ["10s"]
    counts, false_count = [], 0
    for name, bug in tomllib.loads((FOLDER / "bugs.toml").read_text()).items():
        if not name.startswith(tuple(wanted or ["fold", "uniq", "total"])):
            continue
        file = FOLDER / bug["file"]
        source, docs = file.read_text(), file.with_suffix(".md")
        if bug["line"] not in source or bug["line"] == bug["with"]:
            raise SystemExit(f"{name} changes nothing in {file.name}")
        with tempfile.TemporaryDirectory() as folder:
            original = build(source, file.suffix, Path(folder, "original", file.stem))
            rebuilt = build(source.replace(bug["line"], bug["with"]), file.suffix, Path(folder, "rebuilt", file.stem))
            faithful = build(source, file.suffix, Path(folder, "faithful", file.stem))
            # The installed manual of a program with the same name would describe another program.
            flags = ["--mode", "service"] if docs.exists() else ["--name", f"my{file.stem}"]
            reads = ["--docs", docs] if docs.exists() and not name.startswith("board") else []
            if name.startswith("board"):
                original, flags = FOLDER / "board.py", ["--mode", "web"]
            try:
                report = equivfuzz("compare", original, rebuilt, "--time", budget, *flags, *reads)
            except Trouble as trouble:
                print(f"{name:26} {trouble}", flush=True)
                counts.append(0)
                continue
            findings = report["findings"]
            false = [found for found in findings if not isolates(found["case"], original, rebuilt, faithful, *flags)]
        first = next((point["seconds"] for point in report["curve"] if point["findings"]), "-")
        counts.append(len(findings) - len(false))
        false_count += len(false)
        print(f"{name:26} {counts[-1]} findings, the first by {first} s, {report['cases']} cases", flush=True)
        for finding in findings if counts[-1] > 3 else false:
            print(f"    {'not the bug: ' if finding in false else ''}{finding['title']}")
    if not counts:
        raise SystemExit(f"no bug's name begins with {' or '.join(wanted)}")
    found, few = sum(count > 0 for count in counts), sum(0 < count <= 3 for count in counts)
    print(f"{found} of {len(counts)} found, {few} as at most three findings; {false_count} false findings")


if __name__ == "__main__":
    main()
