"""Measures how soon `compare` and a naive tester notice that one real fix to a real program has been undone.

    PAIRS/PROJECT/KEPT-ASIDE              if present, the project is run only with --kept-aside
    PAIRS/PROJECT/PAIR/pair.json          {"program": NAME}; other keys are for people
    PAIRS/PROJECT/PAIR/original/NAME      the program
    PAIRS/PROJECT/PAIR/rebuilt/NAME       the same program with the fix undone
    PAIRS/PROJECT/PAIR/docs/              the project's own docs
    PAIRS/PROJECT/PAIR/witness.json       a case on which the two differ, which only --verify reads

A detection is a finding whose case, under `equivfuzz try`, tells the original from the rebuild and not from itself.
Its time is when the tester had confirmed it, from the tester's start. A run stops at its first detection. One that is
confirmed as the budget ends counts at the budget.
"""

import argparse
import hashlib
import json
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from statistics import mean

import naive
from common import EQUIVFUZZ, Report, Table, chosen, isolates

MARKS = 1, 5, 20
# With one seed and both testers, this many pairs take about ten minutes.
SUBSET = 18
FOUND = re.compile(r'^ *([\d.]+)s found finding="([^"]+)" by="([^"]+)"', re.MULTILINE)


@dataclass(frozen=True)
class Fix:
    project: str
    folder: Path
    original: Path
    rebuilt: Path

    @property
    def name(self) -> str:
        return f"{self.project}/{self.folder.name}"

    def is_shown_by(self, case: Table) -> bool:
        return isolates(case, self.original, self.rebuilt, self.original)


@dataclass(frozen=True)
class Detection:
    seconds: float
    source: str


# What one tester did on each pair with each seed.
Results = dict[tuple[Fix, int], Detection | None]


def read_fix(folder: Path) -> Fix:
    try:
        program = json.loads((folder / "pair.json").read_bytes())["program"]
        fix = Fix(folder.parent.name, folder, folder / "original" / program, folder / "rebuilt" / program)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise SystemExit(f"{folder}/pair.json names no program: {error}") from error
    for path in fix.original, fix.rebuilt, folder / "docs", folder / "witness.json":
        if not path.exists():
            raise SystemExit(f"{path} is missing")
    return fix


def read_fixes(root: Path, wanted: list[str], kept_aside: bool) -> list[Fix]:
    folders = sorted(path.parent for path in root.resolve().glob("*/*/pair.json"))
    fixes = [read_fix(folder) for folder in folders if (folder.parent / "KEPT-ASIDE").exists() == kept_aside]
    for name in wanted:
        if not kept_aside and (root / name.partition("/")[0] / "KEPT-ASIDE").exists():
            raise SystemExit(f"{name} is kept aside, and runs only with --kept-aside")
    names = chosen(dict.fromkeys(name for fix in fixes for name in (fix.project, fix.name)), wanted)
    return [fix for fix in fixes if fix.project in names or fix.name in names]


def subset(fixes: list[Fix]) -> list[Fix]:
    """Pairs from each project in turn, in the order of their names' hashes, so that nobody picks them."""
    shuffled = sorted(fixes, key=lambda fix: hashlib.sha256(fix.name.encode()).digest())
    projects = [[fix for fix in shuffled if fix.project == name] for name in sorted({fix.project for fix in fixes})]
    return [fix for turn in zip_longest(*projects) for fix in turn if fix][:SUBSET]


def compare(fix: Fix, seed: int, budget: float, stops_early: bool) -> tuple[Report, str, bool]:
    """The report, the debug log, and whether the run was stopped at a confirmed finding."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        log = Path(folder, "out/debug.log")
        command = [EQUIVFUZZ, "compare", fix.original, fix.rebuilt, "--docs", fix.folder / "docs", "--seed", seed]
        command += ["--time", f"{round(budget * 1000)}ms", "--jobs", 1, "--format", "json", "--log", "--out", "out"]
        seen, is_stopped = 0, False
        with subprocess.Popen(
            list(map(str, command)), cwd=folder, stdin=subprocess.DEVNULL, stdout=out, stderr=err
        ) as run:
            while stops_early and not is_stopped and run.poll() is None:
                time.sleep(0.2)
                if log.exists():
                    with log.open("rb") as file:
                        file.seek(seen)
                        lines = file.read().rpartition(b"\n")[0]
                    seen += len(lines)
                    is_stopped = bool(FOUND.search(lines.decode(errors="replace")))
            if is_stopped:
                run.send_signal(signal.SIGINT)
        out.seek(0)
        err.seek(0)
        if not (printed := out.read()):
            raise SystemExit(f"`compare` gave no report on {fix.name}: {err.read().decode(errors='replace').strip()}")
        report: Report = json.loads(printed)
        if report["verdict"] == "trouble" and not is_stopped:
            print(f"    no verdict, which counts as a miss: {report.get('trouble') or report.get('notes')}")
        return report, log.read_text(errors="replace") if log.exists() else "", is_stopped


def logged(finding: str, log: str) -> Detection | None:
    """When the finding was confirmed, and the source of its first case."""
    return next((Detection(float(line[1]), line[3]) for line in FOUND.finditer(log) if line[2] == finding), None)


def by_equivfuzz(fix: Fix, seed: int, budget: float, stops_early: bool = True) -> Detection | None:
    report, log, is_stopped = compare(fix, seed, budget, stops_early)
    at_the_end = Detection(report["seconds"], "unknown")
    found = [(logged(finding["id"], log) or at_the_end, finding["case"]) for finding in report["findings"]]
    for detection, case in sorted(found, key=lambda entry: entry[0].seconds):
        if fix.is_shown_by(case):
            return detection
    # What stopped the run was no detection, so the rest of the budget is still due.
    return by_equivfuzz(fix, seed, budget, stops_early=False) if is_stopped else None


def by_naive(fix: Fix, seed: int, budget: float) -> Detection | None:
    with closing(naive.differences(fix.original, fix.rebuilt, seed, budget)) as found:
        return next((Detection(seconds, "random") for seconds, case in found if fix.is_shown_by(case)), None)


TESTERS: dict[str, Callable[[Fix, int, float], Detection | None]] = {"equivfuzz": by_equivfuzz, "naive": by_naive}


def share(results: Results, fixes: list[Fix], seeds: list[int], seconds: float) -> str:
    """The mean over seeds of the share detected, with the lowest and the highest."""
    shares = [
        mean(found is not None and found.seconds <= seconds for found in (results[fix, seed] for fix in fixes))
        for seed in seeds
    ]
    return f"{mean(shares):.0%}" + (f" ({min(shares):.0%} to {max(shares):.0%})" if len(seeds) > 1 else "")


def print_table(results: dict[str, Results], fixes: list[Fix], seeds: list[int], budget: float) -> None:
    marks = [*(mark for mark in MARKS if mark < budget), budget]
    print("\n| Project | Pairs | Tester |", *(f"By {mark:g} s |" for mark in marks), "First detecting case from |")
    print("|---|--:|---|" + "--:|" * len(marks) + "---|")
    projects = sorted({fix.project for fix in fixes})
    for label, group in [*((name, [fix for fix in fixes if fix.project == name]) for name in projects), ("All", fixes)]:
        for tester, runs in results.items():
            sources = Counter(found.source for (fix, _), found in runs.items() if found and fix in group)
            shares = [share(runs, group, seeds, mark) for mark in marks]
            counts = ", ".join(f"{source} {count}" for source, count in sources.most_common())
            print("|", " | ".join([label, str(len(group)), tester, *shares, counts]), "|")


def verify(fixes: list[Fix]) -> None:
    broken = [fix.name for fix in fixes if not fix.is_shown_by(json.loads((fix.folder / "witness.json").read_bytes()))]
    print(f"{len(fixes) - len(broken)} of {len(fixes)} witnesses show a difference")
    if broken:
        raise SystemExit(f"these do not: {' '.join(broken)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", type=Path, metavar="PAIRS")
    parser.add_argument("names", nargs="*", metavar="PROJECT[/PAIR]", help="run only these")
    parser.add_argument("--seeds", type=int, nargs="+", metavar="N", help="[default: 1 2 3, or 1 with --subset]")
    parser.add_argument("--time", type=float, default=20, metavar="SECONDS", help="each run's budget [default: 20]")
    parser.add_argument("--tester", choices=TESTERS, help="run only this one")
    parser.add_argument("--subset", action="store_true", help=f"run {SUBSET} fixed pairs, in about ten minutes")
    parser.add_argument("--kept-aside", action="store_true", help="run only those projects, and print only totals")
    parser.add_argument("--verify", action="store_true", help="only check that each witness shows a difference")
    options = parser.parse_intermixed_args()
    if not 0 < options.time < float("inf"):
        parser.error("--time must be a number of seconds above 0")
    fixes = read_fixes(options.pairs, options.names, options.kept_aside)
    fixes = subset(fixes) if options.subset else fixes
    if options.verify:
        return verify(fixes)
    seeds = sorted(set(options.seeds or ([1] if options.subset else [1, 2, 3])))
    results: dict[str, Results] = {tester: {} for tester in TESTERS if options.tester in (None, tester)}
    for seed in seeds:
        for fix in fixes:
            for tester, runs in results.items():
                found = TESTERS[tester](fix, seed, options.time)
                runs[fix, seed] = found and Detection(min(found.seconds, options.time), found.source)
                if not options.kept_aside:
                    result = f"{found.seconds:.2f} s, {found.source}" if found else "missed"
                    print(f"{fix.name}, seed {seed}, {tester}: {result}", flush=True)
    print_table(results, fixes, seeds, options.time)


if __name__ == "__main__":
    main()
