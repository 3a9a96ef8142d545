"""What share of a program's documented operations works in a recorded suite?

operations.toml lists the operations, and says where each stands in a command. The verdict comes from the suite's case
files alone, and not from what equivfuzz learned or reports. An operation works if some stored command

- has its word in the proper place,
- ended with success, or with the program's documented status for "false",
- drew no complaint on stderr,
- and printed something other than blanks, changed a file, or has its status as its result.

That does not show that the word changed the result; datamash_mutants.py asks that.
"""

import re
import statistics
import tomllib
from functools import cache

from common import ROOT, Entry, Run, Table, chosen, recorded_cases, recording_arguments, runs

PROGRAMS: dict[str, Table] = tomllib.loads((ROOT / "benches/operations.toml").read_text())
ASKS_FOR_HELP = {"--help", "-help", "--version", "-version"}
VISIBLE = str.maketrans({" ": "␣", "\t": "␣", "\n": "␤"})


@cache
def patterns(program: str) -> dict[str, re.Pattern[str]]:
    """By operation, what finds it in its proper place."""
    table = PROGRAMS[program]
    places = {
        group.get("name", "WORD").replace("WORD", word): group["place"].replace("WORD", re.escape(word))
        for group in table["operations"]
        for word in group["words"].split()
    }
    return {name: re.compile(place) for name, place in (places | table.get("others", {})).items()}


def blank(match: re.Match[str]) -> str:
    """The match, with `_` in place of each of its groups."""
    kept, at = "", match.start()
    for start, end in map(match.span, range(1, match.re.groups + 1)):
        if start >= at:
            kept, at = f"{kept}{match.string[at:start]}_", end
    return kept + match.string[at : match.end()]


def searched(run: Run, table: Table) -> list[str]:
    """The texts in which operations may stand."""
    texts = [" " + "".join(f"{arg.translate(VISIBLE) or '␀'} " for arg in run.args)]
    if table.get("input"):
        texts += [run.stdin, *(content for path, content in run.files.items() if path in run.args)]
    if "within" in table:
        texts = [part for text in texts for found in re.finditer(table["within"], text) for part in found.groups("")]
    return [re.sub(table["hide"], blank, text) for text in texts] if "hide" in table else texts


def succeeded(run: Run, table: Table) -> bool:
    complaint = re.sub(table.get("chatter", ""), "", run.stderr).strip()
    has_result = bool(run.stdout.strip() or run.wrote or table.get("status-is-result"))
    return run.status in table.get("statuses", [0]) and not complaint and has_result and not ASKS_FOR_HELP & {*run.args}


def working(program: str, entry: Entry) -> set[str]:
    """The operations that work in one stored case."""
    table = PROGRAMS[program]
    texts = [text for run in runs(entry) if succeeded(run, table) for text in searched(run, table)]
    return {name for name, pattern in patterns(program).items() if any(map(pattern.search, texts))}


def main() -> None:
    parser = recording_arguments(__doc__, "60s")
    parser.add_argument("programs", nargs="*", help="[default: all]")
    options = parser.parse_intermixed_args()
    shares = {}
    for program in chosen(PROGRAMS, options.programs):
        entries = recorded_cases(program, options)
        worked = {name for entry in entries for name in working(program, entry)}
        names = patterns(program)
        shares[program] = len(worked) / len(names)
        print(f"{program:9} {shares[program]:4.0%}: {len(worked)} of {len(names)} work in {len(entries)} cases")
        print(f"    missed: {' '.join(name for name in names if name not in worked) or 'none'}", flush=True)
    groups: dict[str, list[float]] = {}
    for program, share in shares.items():
        if program != "datamash":
            groups.setdefault("held out" if PROGRAMS[program].get("held-out") else "tuned on", []).append(share)
    for group, values in groups.items():
        print(f"mean of {len(values)} {group}, without datamash: {statistics.mean(values):.0%}")


if __name__ == "__main__":
    main()
