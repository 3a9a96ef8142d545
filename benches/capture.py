"""What does `capture` add to one call?

A shell loop calls `sort` on a file in a folder of 20 small files, and times itself. It runs plainly and under `capture`
by turns, once by the program's name and once by its path. Each figure is the median of five rounds.
"""

import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from common import EQUIVFUZZ

CALLS, ROUNDS, FILES = 200, 5, 20


def milliseconds(folder: Path, program: str, prefix: list[str]) -> float:
    loop = (
        f"a=$(date +%s%N); for _ in $(seq {CALLS}); do {program} 0.txt > /dev/null; done; echo $(($(date +%s%N) - a))"
    )
    done = subprocess.run([*prefix, "sh", "-c", loop], cwd=folder, capture_output=True, text=True, check=True)
    if prefix and f"Captured {CALLS} calls" not in done.stderr:
        raise SystemExit(done.stderr)
    return int(done.stdout) / CALLS / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as top:
        folder = Path(top, "work")
        folder.mkdir()
        for number in range(FILES):
            (folder / f"{number}.txt").write_text("pear\nfig\n" * 100)
        capture = [EQUIVFUZZ, "capture", "sort", "--suite", f"{top}/suite", "--"]
        for program in "sort", str(shutil.which("sort")):
            rounds = [[milliseconds(folder, program, prefix) for prefix in ([], capture)] for _ in range(ROUNDS)]
            plain, captured = map(statistics.median, zip(*rounds, strict=True))
            print(f"{program}: {plain:.1f} ms plainly, {captured:.1f} ms captured, {captured - plain:.1f} ms more")


if __name__ == "__main__":
    main()
