"""Is each bug one finding? A program is compared with itself with several bugs at once.

A folder under FOLDER is one of two things. It may be a pair, as rebuilds.py describes it. Then mutants of
random_mutants.py are planted in the rebuild, drawn until enough of them each fail some, but not most, cases of a short
recording. That choice is kept under --suites. Or it is a pair as fixes.py describes it, with several real fixes undone,
and with `mended/FIX/NAME` for each: the program in which only that fix is back.

The true causes come from mending each bug in turn: a bug shows in a case if mending it changes what the faulty program
does. A bug is *met* if it shows in a case of the suite that `compare` leaves. Each finding is credited to at most one
bug that shows in its own example, so that as many bugs as possible have one. A bug that is met and has no finding is
*hidden*.
"""

import ast
import json
import random
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from common import Pair, Trouble, build, case_id, chosen, equivfuzz, failing, pairs, recording_arguments, stored
from random_mutants import KINDS, places, spoil

Place = tuple[str, int]
SCREENED_CASES = 120
# A given case that hangs would be waited for, for minutes.
HASTE = "--timeout", "1s"


@dataclass
class Subject:
    clean: Path
    faulty: Path
    # For each bug, the faulty program without it.
    mended: dict[str, Path]
    flags: list[object]


def planted(pair: Pair, mutants: list[Place], folder: Path) -> tuple[Path, list[str]]:
    source = pair.rebuilt.read_text()
    tree = ast.parse(source)
    nodes = places(tree)
    changes = [
        f"line {nodes[kind][at].lineno}: {spoil(tree, nodes[kind][at], random.Random(at))}" for kind, at in mutants
    ]
    return build(f"{source.splitlines()[0]}\n{ast.unparse(tree)}\n", ".py", pair.install(folder)), changes


def choose(pair: Pair, clean: Path, scratch: Path, count: int) -> list[Place]:
    equivfuzz("record", pair.original, "--suite", scratch / "screen", "--cases", 400, "--seed", 1, *pair.flags)
    entries = stored(scratch / "screen")
    passed = sorted(entries.keys() - failing(clean, scratch / "screen", entries))
    draw = random.Random(pair.name)
    cases = {name: entries[name] for name in draw.sample(passed, min(len(passed), SCREENED_CASES))}
    nodes, mutants, lines = places(ast.parse(pair.rebuilt.read_text())), list[Place](), set[int]()
    for turn in range(40 * count):
        kind = KINDS[turn % len(KINDS)]
        at = draw.randrange(len(nodes[kind]))
        try:
            program, _ = planted(pair, [(kind, at)], scratch / f"screen{turn}")
            failed = failing(program, scratch / "screen", cases, "--time", "6s", "--jobs", 2)
        except Trouble:
            continue
        if 0 < len(failed) < len(cases) / 2 and nodes[kind][at].lineno not in lines:
            mutants.append((kind, at))
            lines.add(nodes[kind][at].lineno)
        if len(mutants) == count:
            break
    return mutants


def credit(shows: list[set[int]]) -> dict[int, int]:
    """A largest matching of mutants to findings, given the mutants that show in each finding."""
    owners: dict[int, int] = {}

    def place(finding: int, seen: set[int]) -> bool:
        for mutant in sorted(shows[finding] - seen):
            seen.add(mutant)
            if mutant not in owners or place(owners[mutant], seen):
                owners[mutant] = finding
                return True
        return False

    for finding in range(len(shows)):
        place(finding, set())
    return owners


def with_mutants(pair: Pair, kept: Path, count: int, scratch: Path) -> Subject:
    clean, _ = planted(pair, [], scratch / "clean")
    choice = kept / f"mutants-{pair.name}.json"
    if not choice.exists():
        choice.write_text(json.dumps(choose(pair, clean, scratch, count)))
    mutants = [(kind, at) for kind, at in json.loads(choice.read_text())]
    faulty, changes = planted(pair, mutants, scratch / "all")
    mended = {
        change: planted(pair, mutants[:at] + mutants[at + 1 :], scratch / f"mended{at}")[0]
        for at, change in enumerate(changes)
    }
    return Subject(clean, faulty, mended, pair.flags)


def with_fixes_undone(folder: Path) -> Subject:
    name = json.loads((folder / "pair.json").read_text())["program"]
    mended = {fix.name: fix / name for fix in sorted(folder.glob("mended/*"))}
    return Subject(folder / "original" / name, folder / "rebuilt" / name, mended, ["--docs", folder / "docs"])


def measure(subject: Subject, out: Path, flags: list[object], scratch: Path) -> tuple[int, int, int, int, int]:
    """Returns the numbers of findings, of bugs met, of those hidden, of differing cases, and of those unconfirmed."""
    suite, faults, faulty = scratch / "suite", scratch / "faults", subject.faulty
    flags = ["--jobs", 1, "--log", "--out", out, *subject.flags, *flags]
    report = equivfuzz("compare", subject.clean, faulty, "--suite", suite, *flags)
    findings, entries = report["findings"], stored(suite)
    cases = {name: entries[name]["case"] for name in failing(faulty, suite, entries)}
    cases |= {case_id(finding["case"]): finding["case"] for finding in findings}
    if not cases:
        print(f"{out.name}: no bug met", flush=True)
        return 0, 0, 0, 0, 0
    (scratch / "seeds").mkdir()
    for name, case in cases.items():
        (scratch / f"seeds/{name}.json").write_text(json.dumps(case))
    # A case on which the faulty program crashes cannot be recorded. If it is a finding's, it is tried by itself.
    with suppress(Trouble):
        equivfuzz(
            "record",
            faulty,
            "--suite",
            faults,
            "--seeds",
            scratch / "seeds",
            "--cases",
            len(cases),
            *HASTE,
            *subject.flags,
        )
    wrong = stored(faults)
    noise = failing(faulty, faults, wrong)
    changed = [failing(program, faults, wrong) - noise for program in subject.mended.values()]
    for name in {case_id(finding["case"]) for finding in findings} - wrong.keys():
        for program, failed in zip(subject.mended.values(), changed, strict=True):
            with suppress(Trouble):
                if equivfuzz("try", program, faulty, "--case", scratch / f"seeds/{name}.json", *HASTE)["findings"]:
                    failed.add(name)
    shows = [{at for at, failed in enumerate(changed) if case_id(finding["case"]) in failed} for finding in findings]
    met = {at for at, failed in enumerate(changed) if failed}
    hidden = met - set(credit(shows))
    unconfirmed = sum(gap["cases"] for gap in report.get("not_judged", []) if gap["reason"] == "unconfirmed")
    differing = report["judged"]["differed"] + unconfirmed
    print(
        f"{out.name}: {len(findings)} findings; {len(met)} of {len(changed)} met, {len(hidden)} hidden; "
        f"{unconfirmed} of {differing} differing cases unconfirmed"
    )
    for at, bug in enumerate(subject.mended):
        print(f"  bug {at}, in {len(changed[at])} cases{', HIDDEN' * (at in hidden)}: {bug}"[:170])
    for finding, own in zip(findings, shows, strict=True):
        print(f"  {sorted(own)} {finding['id']} {finding['title']}"[:170], flush=True)
    return len(findings), len(met), len(hidden), differing, unconfirmed


def main() -> None:
    parser = recording_arguments(__doc__, "60s")
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="the pairs [default: all]")
    parser.add_argument("--mutants", type=int, default=8, help="for each pair [default: 8]")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_intermixed_args()
    counts, folder = [], options.folder.resolve()
    for name in chosen(sorted(path.parent.name for path in folder.glob("*/pair.json")), options.names):
        with tempfile.TemporaryDirectory() as temporary:
            scratch = Path(temporary)
            kept = options.suites or scratch
            kept.mkdir(parents=True, exist_ok=True)
            if (folder / name / "mended").is_dir():
                subject = with_fixes_undone(folder / name)
            else:
                subject = with_mutants(pairs(folder, [name])[0], kept, options.mutants, scratch)
            counts.append(measure(subject, kept / name, ["--time", options.time, "--seed", options.seed], scratch))
    findings, met, hidden, differing, unconfirmed = map(sum, zip(*counts, strict=True))
    print(f"{findings / (met - hidden):.2f} findings a bug; {hidden} of {met} bugs hidden, {hidden / met:.0%}")
    print(f"{unconfirmed} of {differing} differing cases unconfirmed, {unconfirmed / differing:.1%}")


if __name__ == "__main__":
    main()
