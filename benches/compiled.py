"""Measures the probes and mutants of compiled rebuilds.

    lines PROGRAMS    the lines of one suite, by equivfuzz and by the language's own counter
    cost PROGRAMS     the time of `check` and of `compare` on the same cases, with probes and without
    audit PROGRAMS    mutants a second
    blame PAIRS       detection of undone fixes with probes and without, and whether a finding names the fix's lines

    PROGRAMS/NAME/plain/NAME      a build with debug information; opt/NAME may be an optimised one
    PROGRAMS/NAME/docs/           its docs
    PROGRAMS/NAME/counted/NAME    a build or a wrapper that leaves its counts somewhere under PROGRAMS/NAME
    PROGRAMS/NAME/share           prints the percentage that those counts cover, and deletes them

PAIRS is laid out as for fixes.py. Each pair.json also has "lines": [[FILE, FIRST, LAST], ...], in the rebuild's source.
Its "skip" may list options to leave out, such as one whose output holds the program's own path.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from common import EQUIVFUZZ, Report, Table, chosen, equivfuzz
from fixes import Fix, read_fixes

REPEATS = 3
GUIDES = "rebuilt-lines", "behaviour"


def builds(folder: Path) -> list[Path]:
    return [path for kind in ("plain", "opt") if (path := folder / kind / folder.name).exists()]


def search(program: Path, *flags: object) -> Report:
    """Against a copy, since a rebuild that is the original's own file is not read."""
    with tempfile.TemporaryDirectory() as scratch:
        twin, docs = shutil.copy(program, scratch), program.parent.parent / "docs"
        return equivfuzz("compare", twin, program, "--docs", docs, "--jobs", 1, "--seed", 1, *flags)


def lines(folder: Path, budget: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        suite = Path(scratch, "suite")
        search(builds(folder)[0], "--time", f"{budget}s", "--suite", suite)
        for build in builds(folder):
            own = equivfuzz("check", build, "--suite", suite)["coverage"]["lines"]
            print(f"{folder.name}, {build.parent.name}: {own['reached'] / own['total']:.1%} of {own['total']} lines")
        # Only the seccomp tier lets a counter write, so bubblewrap confines the files.
        jail = f"bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --bind {folder} {folder}".split()
        check = [EQUIVFUZZ, "check", str(folder / "counted" / folder.name), "--suite", str(suite)]
        flags = ["--sandbox", "seccomp", "--coverage", "behaviour", "--jobs", "1", "--out", str(folder / "out")]
        subprocess.run([*jail, *check, *flags], capture_output=True)
        shutil.rmtree(folder / "out", ignore_errors=True)
        print(f"{folder.name}, by its counter: {float(subprocess.check_output(folder / 'share')):.1f}%", flush=True)


def cost(folder: Path, budget: int) -> None:
    """Two searches would run other cases. So each is given one suite, and only as many cases as that holds."""
    with tempfile.TemporaryDirectory() as scratch:
        suite, single = Path(scratch, "suite"), Path(scratch, "single")
        size = search(builds(folder)[0], "--time", f"{budget}s", "--suite", suite)["suite"]["cases"]
        twin = shutil.copy(builds(folder)[0], scratch)
        equivfuzz("try", twin, builds(folder)[0], "--suite", single, "--", "--help")

        def seconds(build: Path, command: str, cases: Path, guide: str) -> float:
            with tempfile.TemporaryDirectory() as place:
                flags = ["--suite", shutil.copytree(cases, Path(place, "suite")), "--coverage", guide, "--jobs", 1]
                words = ["check", build] if command == "check" else ["compare", twin, build, "--cases", size]
                return float(equivfuzz(*words, *flags)["seconds"])

        for build in builds(folder):
            print(f"{folder.name}, {build.parent.name}, {build.stat().st_size / 1e6:.1f} MB, with probes and without:")
            for label, cases in ("check of one case", single), ("check", suite), ("compare", suite):
                times = [min(seconds(build, label.split()[0], cases, how) for _ in range(REPEATS)) for how in GUIDES]
                print(f"    {label}: {times[0]:.2f} s, {times[1]:.2f} s", flush=True)


def audit(folder: Path, budget: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        suite = Path(scratch, "suite")
        search(builds(folder)[0], "--time", f"{budget}s", "--suite", suite)
        for build in builds(folder):
            done = equivfuzz("audit", build, "--suite", suite, "--time", f"{budget}s", "--jobs", 1, "--seed", 1)
            counts = f"{done['caught']} caught of {done['planted']} planted of {done['possible']}"
            print(f"{folder.name}, {build.parent.name}: {counts}, {done['planted'] / done['seconds']:.0f} a second")


def names_the_fix(finding: Table, fix: Fix) -> bool:
    ranges = json.loads((fix.folder / "pair.json").read_bytes())["lines"]
    return any(
        Path(named["file"]).name == Path(file).name and first <= named["line"] <= last
        for named in finding.get("lines", [])
        for file, first, last in ranges
    )


def blame(fixes: list[Fix], budget: int, seed: int, guides: list[str]) -> None:
    totals: Counter[tuple[str, str]] = Counter()
    for fix in fixes:
        for guide in guides:
            flags = ["--coverage", guide, "--time", f"{budget}s", "--jobs", 1, "--seed", seed]
            flags += [f"--skip={name}" for name in json.loads((fix.folder / "pair.json").read_bytes()).get("skip", [])]
            report = equivfuzz("compare", fix.original, fix.rebuilt, "--docs", fix.folder / "docs", *flags)
            found = [finding for finding in report["findings"] if fix.is_shown_by(finding["case"])]
            named = [names_the_fix(finding, fix) for finding in found]
            tally = {f"detected, {guide}": bool(found), f"findings, {guide}": len(found), "naming it": sum(named)}
            for name, number in {**tally, "first naming it": sum(named[:1])}.items():
                totals.update({(fix.project, name): number, ("all", name): number})
    for project in [*sorted({fix.project for fix in fixes}), "all"]:
        pairs = sum(project in (fix.project, "all") for fix in fixes)
        print(f"{project}, {pairs} pairs:", "; ".join(f"{n} {name}" for (p, name), n in totals.items() if p == project))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    measures = {"lines": lines, "cost": cost, "audit": audit}
    parser.add_argument("measure", choices=[*measures, "blame"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="measure only these")
    parser.add_argument("--time", type=int, default=20, metavar="SECONDS", help="each run's budget [default: 20]")
    parser.add_argument("--seed", type=int, default=1, help="for blame [default: 1]")
    parser.add_argument("--coverage", choices=GUIDES, help="for blame: run only with this")
    parser.add_argument("--kept-aside", action="store_true", help="for blame: run only those projects")
    options = parser.parse_intermixed_args()
    if options.measure == "blame":
        fixes = read_fixes(options.folder, options.names, options.kept_aside)
        return blame(fixes, options.time, options.seed, [options.coverage] if options.coverage else list(GUIDES))
    for name in chosen(sorted(path.parent.name for path in options.folder.glob("*/plain")), options.names):
        measures[options.measure](options.folder.resolve() / name, options.time)


if __name__ == "__main__":
    main()
