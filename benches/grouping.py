"""Is each bug one finding? Several mutants are planted at once in a real rebuild, and it is compared with itself.

It takes a folder of pairs, as rebuilds.py describes it. The mutants are those of random_mutants.py, drawn until enough
of them each fail some, but not most, cases of a short recording. That choice is kept under --suites.

The true causes come from mending each mutant in turn: a mutant shows in a case if mending it changes what the faulty
program does. A mutant is *met* if it shows in a case of the suite that `compare` leaves. Each finding is credited to at
most one mutant that shows in its own example, so that as many mutants as possible have one. A mutant that is met and
has no finding is *hidden*.
"""

import ast
import json
import random
import tempfile
from pathlib import Path

from common import Pair, Trouble, build, case_id, equivfuzz, failing, pairs, recording_arguments, stored
from random_mutants import KINDS, is_python, places, spoil

Place = tuple[str, int]
SCREENED_CASES = 120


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


def measure(pair: Pair, kept: Path, count: int, budget: str, scratch: Path) -> tuple[int, int, int]:
    """Returns the numbers of findings, of mutants that were met, and of those that are hidden."""
    clean, _ = planted(pair, [], scratch / "clean")
    choice = kept / f"mutants-{pair.name}.json"
    if not choice.exists():
        choice.write_text(json.dumps(choose(pair, clean, scratch, count)))
    mutants = [(kind, at) for kind, at in json.loads(choice.read_text())]
    (faulty, changes), suite = planted(pair, mutants, scratch / "all"), scratch / "suite"
    log = ["--log", "--out", kept / pair.name]
    report = equivfuzz("compare", clean, faulty, "--suite", suite, "--time", budget, "--jobs", 1, *pair.flags, *log)
    entries, faults = stored(suite), scratch / "faults"
    (scratch / "seeds").mkdir()
    failed = failing(faulty, suite, entries)
    for name in failed:
        (scratch / f"seeds/{name}.json").write_text(json.dumps(entries[name]["case"]))
    equivfuzz("record", faulty, "--suite", faults, "--seeds", scratch / "seeds", "--cases", len(failed), *pair.flags)
    mended = [
        planted(pair, [other for other in mutants if other != mutant], scratch / f"mended{mutants.index(mutant)}")[0]
        for mutant in mutants
    ]
    noise = failing(planted(pair, mutants, scratch / "copy")[0], faults, stored(faults))
    changed = [failing(program, faults, stored(faults)) - noise for program in mended]
    findings = report["findings"]
    shows = [{at for at, failed in enumerate(changed) if case_id(finding["case"]) in failed} for finding in findings]
    met, owners = {at for at, failed in enumerate(changed) if failed}, credit(shows)
    print(f"{pair.name}: {len(findings)} findings; {len(met)} of {len(mutants)} met, {len(met - set(owners))} hidden")
    for at, change in enumerate(changes):
        print(f"  mutant {at}, in {len(changed[at])} cases{', HIDDEN' * (at in met - set(owners))}: {change}"[:170])
    for finding, own in zip(findings, shows, strict=True):
        print(f"  {sorted(own)} {finding['id']} {finding['title']}"[:170], flush=True)
    return len(findings), len(met), len(met - set(owners))


def main() -> None:
    parser = recording_arguments(__doc__, "60s")
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="the pairs [default: all]")
    parser.add_argument("--slips", type=int, default=8, help="for each pair [default: 8]")
    options = parser.parse_intermixed_args()
    counts = []
    for pair in (pair for pair in pairs(options.folder, options.names) if is_python(pair.rebuilt)):
        with tempfile.TemporaryDirectory() as scratch:
            kept = options.suites or Path(scratch)
            kept.mkdir(parents=True, exist_ok=True)
            counts.append(measure(pair, kept, options.mutants, options.time, Path(scratch)))
    findings, met, hidden = map(sum, zip(*counts, strict=True))
    print(f"{findings / (met - hidden):.2f} findings a bug; {hidden} of {met} bugs hidden, {hidden / met:.0%}")


if __name__ == "__main__":
    main()
