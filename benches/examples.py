"""What share of a program's documented examples does a recorded suite hold as written?

examples.toml lists them. An example counts if some stored command has just its arguments and the input that the docs
give it, and the original ended that command with success and no complaint. Input is compared without its final
newlines. Where the docs give no input, any will do. The verdict comes from the suite's case files alone.

Docs can be wrong. So each example whose input is given is first run on the original, and those that it refuses are
counted apart.
"""

import json
import os
import re
import shlex
import statistics
import subprocess
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from common import ROOT, Entry, Run, Table, case_id, chosen, failing, recorded_cases, recording_arguments, runs

PROGRAMS: dict[str, Table] = tomllib.loads((ROOT / "benches/examples.toml").read_text())


@dataclass
class Example:
    args: list[str]
    stdin: str | None
    files: dict[str, str]
    is_table: bool

    def is_held_by(self, run: Run) -> bool:
        def same(given: str, found: str) -> bool:
            if self.is_table:
                return [line.split() for line in given.splitlines()] == [line.split() for line in found.splitlines()]
            return given.rstrip("\n") == found.rstrip("\n")

        return (
            run.args == self.args
            and (self.stdin is None or same(self.stdin, run.stdin))
            and all(path in run.files and same(content, run.files[path]) for path, content in self.files.items())
        )

    def entry(self) -> Entry:
        """A case that expects success."""
        files = [{"path": path, "content": content} for path, content in self.files.items()]
        step = {"args": self.args} | ({"stdin": self.stdin} if self.stdin else {})
        return {"case": ({"files": files} if files else {}) | {"steps": [step]}, "expected": {"outcome": [{}]}}


def listed(program: str) -> list[Example]:
    table = PROGRAMS[program]
    examples = [
        Example(shlex.split(args), group.get("stdin"), group.get("files", {}), group.get("table", False))
        for group in table.get("examples", [])
        for args in group["args"]
    ]
    if "manual" in table:
        settings = os.environ | {"MANWIDTH": "2000", "LC_ALL": "C.UTF-8"}
        page = subprocess.run(["man", program], env=settings, capture_output=True, text=True, check=True).stdout
        if not (found := re.findall(table["manual"], page)):
            raise SystemExit(f"the manual page of {program} has no example")
        examples += [Example([argument], f"{stdin}\n", {}, False) for argument, stdin in found]
    return [example for at, example in enumerate(examples) if example not in examples[:at]]


def refused(program: str, examples: list[Example]) -> list[Example]:
    """Those with a given input on which the original itself does not succeed."""
    given = {case_id(each.entry()["case"]): each for each in examples if each.stdin is not None or each.files}
    if not given:
        return []
    with tempfile.TemporaryDirectory() as suite:
        manifest = {"format": 1, "name": program, "mode": "cli", "channels": ["exit"]}
        Path(suite, "manifest.json").write_text(json.dumps(manifest))
        failed = failing(program, Path(suite), {name: example.entry() for name, example in given.items()})
    return [example for name, example in given.items() if name in failed]


def main() -> None:
    parser = recording_arguments(__doc__, "60s")
    parser.add_argument("programs", nargs="*", help="[default: all]")
    parser.add_argument("--missed", type=int, default=5, metavar="N", help="how many to list for each [default: 5]")
    options = parser.parse_intermixed_args()
    counts = []
    for program in chosen(PROGRAMS, options.programs):
        documented = listed(program)
        wrong = refused(program, documented)
        examples = [example for example in documented if example not in wrong]
        commands = [run for entry in recorded_cases(program, options) for run in runs(entry)]
        accepted = [run for run in commands if run.status == 0 and not run.stderr]
        missed = [example for example in examples if not any(map(example.is_held_by, accepted))]
        held = len(examples) - len(missed)
        counts.append((held, len(examples)))
        apart = f"; the original refuses {len(wrong)} more" if wrong else ""
        print(f"{program:9} {held / len(examples):4.0%}: {held} of {len(examples)} held as written{apart}", flush=True)
        for label, some in ("missed", missed), ("refused", wrong):
            for example in some[: options.missed]:
                print(f"    {label}: {shlex.join([program, *example.args])}")
    held, total = map(sum, zip(*counts, strict=True))
    mean = statistics.mean(part / whole for part, whole in counts)
    print(f"{held} of {total} examples, {held / total:.0%}; mean of the programs {mean:.0%}")


if __name__ == "__main__":
    main()
