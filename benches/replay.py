"""Reads a campaign's JSON report, lists its causes for each pair, and runs a sample of reproducers in a shell.

The reproducers run without equivfuzz, so bubblewrap confines them.
"""

import json
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

JAIL = "bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --cap-drop ALL".split()


def differs(reproduce: str) -> bool:
    printed = subprocess.run(
        [*JAIL, "sh", "-c", reproduce], capture_output=True, timeout=60, stdin=subprocess.DEVNULL
    ).stdout
    _, original, rebuilt = (side.partition(b"\n")[2] for side in printed.split(b"== /"))
    return original != rebuilt


def main() -> None:
    report = json.loads(Path(sys.argv[1]).read_text())
    for pair in report["pairs"]:
        kinds = Counter(found["cause"]["kind"] for found in report["findings"] if found["pair"] == pair["name"])
        lacking, wording = kinds.pop("missing_option", 0), kinds.pop("wording", 0)
        print(f"| {pair['name']} | {kinds.total()} | {lacking} | {wording} | {pair['coverage']['equivalence']:.0%} |")
    in_shell = [found for found in report["findings"] if "equivfuzz try" not in found["reproduce"]]
    sample = random.Random(1).sample(in_shell, min(300, len(in_shell)))
    failed = [found for found in sample if not differs(found["reproduce"])]
    for found in failed:
        print(f"not reproduced: {found['pair']} {found['id']} {found['title']}")
    print(f"{len(report['findings'])} findings; {len(sample) - len(failed)} of {len(sample)} sampled reproduce")


if __name__ == "__main__":
    main()
