"""Are there false findings? Each program is compared with itself, on both confining tiers, so every finding is one.

Every other round, the rebuild is a copy of the program, and so may start warm. It goes round the programs with new
seeds until so many cases have run in all. Run it beside other work, for load. A report with a finding is kept in the
given folder, whose `rounds.jsonl` lets a later start go on.
"""

import argparse
import json
import shutil
from itertools import count, product
from pathlib import Path

from common import Trouble, chosen, equivfuzz

# From Debian's packages. mcookie, pwgen and jot are random, and lzop, ncal, pv and tree show times.
PROGRAMS = (
    "caesar cflow col colrm compress dateutils.dconv diff3 diffstat dos2unix figlet getopt gperf iconv indent jo jot "
    "lzip lzop mcookie morse namei ncal par pv pwgen recode tree unifdef uuencode wdiff"
).split()
TIERS = ["namespaces", "landlock"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="the programs [default: all]")
    parser.add_argument("--cases", type=int, default=1_000_000, help="in all [default: 1000000]")
    parser.add_argument("--time", default="20s", help="for each run [default: 20s]")
    options = parser.parse_intermixed_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    log = options.folder / "rounds.jsonl"
    done = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
    turns = list(product(TIERS, chosen(PROGRAMS, options.names)))
    for number in count(len(done)):
        if sum(run["cases"] for run in done) >= options.cases:
            break
        tier, name = turns[number % len(turns)]
        program = shutil.which(name) or shutil.which(name, path="/usr/games") or name
        run = {"name": name, "tier": tier, "cases": 0, "unjudged": 0, "findings": 0}
        try:
            rebuilt = shutil.copy(program, options.folder.resolve()) if number // len(turns) % 2 else program
            report = equivfuzz("compare", program, rebuilt, "--sandbox", tier, "--time", options.time, "--jobs", 2)
            run |= {"cases": report["cases"], "unjudged": report["judged"]["unjudged"]}
            run["findings"] = len(report["findings"])
            if report["findings"]:
                (options.folder / f"{number}-{name}.json").write_text(json.dumps(report))
        except Trouble as trouble:
            run["trouble"] = str(trouble)
        done.append(run)
        with log.open("a") as file:
            print(json.dumps(run), file=file)
        print(run, flush=True)
    cases, unjudged, findings = (sum(run[key] for run in done) for key in ("cases", "unjudged", "findings"))
    troubled = sum("trouble" in run for run in done)
    print(f"{len(done)} runs, {cases} cases, {unjudged} not judged: {findings} false findings, {troubled} in trouble")


if __name__ == "__main__":
    main()
