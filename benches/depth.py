"""How deep do `compare` and then `audit` get into real rebuilds, and what does the suite catch afterwards?

It takes a folder of pairs, as rebuilds.py describes it. Each gets one `compare` with a suite, on one worker, which
gives the share of a Python rebuild's lines that ran, the share of the learned options that showed an effect, and the
time of the tenth finding. A Python rebuild then gets one `audit` with the original. Last, a short `audit` with another
seed and no original plants fresh mutants. Mutants in dead code or with no effect count as missed, so 100% is out of
reach.

With --suites, random_mutants.py can try its own mutants on the same suites.
"""

import argparse
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from common import Pair, Report, equivfuzz, pairs

FIRST_FINDINGS = 10


def of_compare(report: Report) -> dict[str, float]:
    options = [feature["status"] for feature in report["coverage"]["features"] if feature["kind"] == "option"]
    figures = {"% of options": 100 - 100 * options.count("not_reached") / len(options)}
    if lines := report["coverage"].get("lines"):
        figures["% of lines"] = 100 * lines["reached"] / lines["total"]
    if late := [point["seconds"] for point in report["curve"] if point["findings"] >= FIRST_FINDINGS]:
        figures["s to ten findings"] = late[0]
    return figures


def measure(pair: Pair, suite: Path, options: argparse.Namespace) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        rebuilt, flags = pair.install(Path(folder)), ["--suite", suite, "--jobs", 1]
        figures = of_compare(equivfuzz("compare", pair.original, rebuilt, "--time", options.time, *flags, *pair.flags))
        if "% of lines" in figures and not options.no_audit:
            hunt = ["--original", pair.original, "--name", pair.argv0]
            equivfuzz("audit", rebuilt, *hunt, "--time", options.time, "--seed", 1, *flags)
            fresh = equivfuzz("audit", rebuilt, "--time", options.fresh_time, "--seed", 2, *flags)
            unnoticed = sum(survivor["reason"] == "unnoticed" for survivor in fresh["survivors"])
            figures |= {"fresh mutants": fresh["planted"], "% caught": 100 * fresh["caught"] / fresh["planted"]}
            figures["% caught where a passing case runs"] = 100 * fresh["caught"] / max(1, fresh["caught"] + unnoticed)
        return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="the pairs [default: all]")
    parser.add_argument("--time", default="60s", help="of `compare`, and of `audit` after it [default: 60s]")
    parser.add_argument("--fresh-time", default="25s", help="for the fresh mutants [default: 25s]")
    parser.add_argument("--no-audit", action="store_true", help="measure `compare` alone")
    parser.add_argument("--suites", type=Path, metavar="DIR", help="keep the suites here")
    options = parser.parse_intermixed_args()
    columns = defaultdict(list)
    for pair in pairs(options.folder, options.names):
        with tempfile.TemporaryDirectory() as scratch:
            suite = Path(options.suites or scratch, f"pair-{pair.name}").resolve()
            if suite.exists():
                raise SystemExit(f"{suite} is there already, and would give this run a head start")
            figures = measure(pair, suite, options)
        print(f"{pair.name:8} {', '.join(f'{value:.1f} {name}' for name, value in figures.items())}", flush=True)
        for name, value in figures.items():
            columns[name].append(value)
    for name, values in columns.items():
        print(f"mean of {len(values)}: {statistics.mean(values):.1f} {name}")


if __name__ == "__main__":
    main()
