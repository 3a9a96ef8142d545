"""Reads a campaign's JSON report, lists its causes for each pair, and runs a sample of reproducers in a shell.

The reproducers run without equivfuzz, so bubblewrap confines them. One counts only if both programs start, their
outputs differ in more than their own paths, and each program repeats its output on a second run.
"""

import json
import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

JAIL = "bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --cap-drop ALL".split()
# Each program runs in a folder from mktemp.
SCRATCH = re.compile(rb"/tmp/tmp\.\w{10}")


def outputs(reproduce: str) -> list[bytes]:
    """What each program printed, with its own path taken out."""
    printed = subprocess.run(
        [*JAIL, "sh", "-c", reproduce], capture_output=True, timeout=60, stdin=subprocess.DEVNULL
    ).stdout
    sides = [side.partition(b"\n") for side in printed.split(b"== /")[1:]]
    return [SCRATCH.sub(b"", output.replace(b"/" + path, b"")) for path, _, output in sides]


def differs(reproduce: str) -> bool:
    sides = outputs(reproduce)
    have_started = len(sides) == 2 and not any(re.search(rb"\[exit 12[67]\]", side) for side in sides)
    return have_started and sides[0] != sides[1] and outputs(reproduce) == sides


def main() -> None:
    report = json.loads(Path(sys.argv[1]).read_text())
    for pair in report["pairs"]:
        kinds = Counter(found["cause"]["kind"] for found in report["findings"] if found["pair"] == pair["name"])
        lacking, wording = kinds.pop("missing_option", 0), kinds.pop("wording", 0)
        print(f"| {pair['name']} | {kinds.total()} | {lacking} | {wording} | {pair['coverage']['equivalence']:.0%} |")
    in_shell = [found for found in report["findings"] if "equivfuzz try" not in found["reproduce"]]
    sample = random.Random(1).sample(in_shell, min(300, len(in_shell)))
    if not sample:
        raise SystemExit("the report has no reproducer for a shell")
    failed = [found for found in sample if not differs(found["reproduce"])]
    for found in failed:
        print(f"not reproduced: {found['pair']} {found['id']} {found['title']}")
    print(f"{len(report['findings'])} findings; {len(sample) - len(failed)} of {len(sample)} sampled reproduce")


if __name__ == "__main__":
    main()
