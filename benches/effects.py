"""What share of each program's documented options shows an effect within 30 s?

An option that heads a line of the program's `--help`, and that was learned under none of that line's spellings,
counts as missed too. Otherwise learning fewer options would raise the share.

Arguments: the budget, then the programs.
"""

import json
import re
import statistics
import sys
import tempfile
from pathlib import Path

from common import equivfuzz, runs, stored

PROGRAMS = ["hexyl", "sd", "lz4", "zstd", "jq", "mlr", "gojq", "shfmt", "brotli", "sort", "cut", "nl"]


def in_help(suite: Path) -> list[list[str]]:
    """The spellings at the head of each line of the stored help, except those that ask for help or the version."""
    pages = [
        run.stdout + run.stderr for entry in stored(suite).values() for run in runs(entry) if run.args == ["--help"]
    ]
    heads = re.findall(r"(?m)^ {0,8}(-\S+(?:,? -\S+)*)", max(pages, key=len))
    lines = [re.findall(r"(?<![^ ,])--?[A-Za-z][\w-]*", head) for head in heads]
    return [spellings for spellings in lines if spellings and not {"--help", "--version"} & {*spellings}]


def in_interface(suite: Path) -> set[str]:
    commands = [each for path in suite.glob("interfaces/*.json") for each in json.loads(path.read_bytes())["commands"]]
    return {name for command in commands for option in command["options"] for name in option["names"]}


def main() -> None:
    budget, *wanted = sys.argv[1:] or ["30s"]
    shares = []
    for program in wanted or PROGRAMS:
        with tempfile.TemporaryDirectory() as suite:
            report = equivfuzz("record", program, "--suite", suite, "--time", budget, "--jobs", 1)
            equivfuzz("try", program, program, "--suite", suite, "--", "--help")
            documented, learned = in_help(Path(suite)), in_interface(Path(suite))
        options = [feature for feature in report["coverage"]["features"] if feature["kind"] == "option"]
        missed = [option["name"] for option in options if option["status"] == "not_reached"]
        unlearned = sorted({spellings[-1] for spellings in documented if not learned & {*spellings}})
        total = len(options) + len(unlearned)
        shares.append(1 - (len(missed) + len(unlearned)) / total)
        print(f"{program:8} not learned: {' '.join(unlearned)}\n" if unlearned else "", end="")
        print(f"{program:8} {shares[-1]:4.0%} of {total:3}; missed: {' '.join(missed)[:400]}", flush=True)
    print(f"mean {statistics.mean(shares):.0%}")


if __name__ == "__main__":
    main()
