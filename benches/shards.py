"""What do four shards gain from sharing? Each way gets the same time in all, and is scored by its merged suite."""

import subprocess
import tempfile
from pathlib import Path

from common import EQUIVFUZZ, equivfuzz

PROGRAMS = ["sort", "od", "sed"]
SHARDS, SECONDS = 4, 20


def distinct_cases(program: str, shards: int, shares: bool) -> int:
    """Four shards share two cores, so one alone gets twice as long on one core."""
    with tempfile.TemporaryDirectory() as folder:
        suites = [Path(folder, str(shard)) for shard in range(shards)]
        flags = ["--time", f"{SECONDS if shards > 1 else 2 * SECONDS}s", "--jobs", "1", "--out", folder]
        flags += ["--share", f"{folder}/shared"] if shares else []
        commands = [
            [EQUIVFUZZ, "record", program, "--suite", str(suite), "--shard", f"{suite.name}/{shards}", *flags]
            for suite in suites
        ]
        if any([run.wait() for run in [subprocess.Popen(words, stdout=subprocess.DEVNULL) for words in commands]]):
            raise SystemExit(f"a shard of {program} failed")
        merged = Path(folder, "merged")
        equivfuzz("merge", *suites, "--suite", merged)
        # Pruning leaves one case for each thing that is new, whichever shards found it.
        return int(equivfuzz("prune", "--suite", merged)["kept"])


if __name__ == "__main__":
    for name in PROGRAMS:
        one, apart, sharing = (
            distinct_cases(name, 1, False),
            distinct_cases(name, SHARDS, False),
            distinct_cases(name, SHARDS, True),
        )
        print(f"{name}: one shard {one} cases, four apart {apart}, four that share {sharing}", flush=True)
