"""Plants each bug of targets/planted/bugs.toml in turn, and gives `compare` 10 s to find it.

Arguments: the budget, then the beginnings of the names of the bugs to plant.
"""

import sys
import tempfile
import tomllib
from pathlib import Path

from common import ROOT, build, equivfuzz

FOLDER = ROOT / "targets/planted"


def main() -> None:
    budget, *wanted = sys.argv[1:] or ["10s"]
    counts = []
    for name, bug in tomllib.loads((FOLDER / "bugs.toml").read_text()).items():
        if not name.startswith(tuple(wanted or ["fold", "uniq", "total"])):
            continue
        file = FOLDER / bug["file"]
        source, docs = file.read_text(), file.with_suffix(".md")
        with tempfile.TemporaryDirectory() as folder:
            original = build(source, file.suffix, Path(folder, "original", file.stem))
            rebuilt = build(source.replace(bug["line"], bug["with"]), file.suffix, Path(folder, "rebuilt", file.stem))
            # The installed manual of a program with the same name would describe another program.
            flags = ["--mode", "service", "--docs", docs] if docs.exists() else ["--name", f"my{file.stem}"]
            if name.startswith("board"):
                original, flags = FOLDER / "board.py", ["--mode", "web"]
            report = equivfuzz("compare", original, rebuilt, "--time", budget, *flags)
        first = next((point["seconds"] for point in report["curve"] if point["findings"]), "-")
        counts.append(len(report["findings"]))
        print(f"{name:26} {counts[-1]} findings, the first by {first} s, {report['cases']} cases", flush=True)
        for finding in report["findings"] if counts[-1] > 3 else []:
            print(f"    {finding['title']}")
    found, few = sum(count > 0 for count in counts), sum(0 < count <= 3 for count in counts)
    print(f"{found} of {len(counts)} found, {few} as at most three findings")


if __name__ == "__main__":
    main()
