"""How well does the estimate foretell the hidden-test pass rate of real rebuilds, and how much does it move?

It takes a folder of pairs, as rebuilds.py describes it. Each original is recorded once for each seed, on one worker,
and its rebuild is checked against that suite. The estimate has one fitted number, the factor on the odds. "Left out"
is the estimate with the factor that suits the other pairs best. Errors are in percentage points, over all seeds.
"""

import argparse
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import correlation, mean

from common import Pair, equivfuzz, pairs
from rebuilds import ranks

FACTORS = (1, 2, 3, 4, 5, 6, 8)


@dataclass
class Score:
    pair: Pair
    equivalence: float
    share: float
    low: float
    high: float
    # The weight of each sort of use, and the share of its panel that passed.
    panel: list[tuple[float, float]]

    def under(self, factor: int) -> float:
        return 100 * sum(weight * factor * passed / (factor * passed + 1 - passed) for weight, passed in self.panel)


def score(pair: Pair, seed: int, budget: str) -> Score:
    with tempfile.TemporaryDirectory() as scratch:
        rebuilt, suite, out = pair.install(Path(scratch, "rebuilt")), Path(scratch, "suite"), Path(scratch, "out")
        equivfuzz("record", pair.original, "--suite", suite, "--time", budget, "--seed", seed, "--jobs", 1, *pair.flags)
        coverage = equivfuzz("check", rebuilt, "--suite", suite, "--jobs", 1, "--log", "--out", out)["coverage"]
        parts = re.findall(r"panel weight=(\S+) passed=(\S+)", (out / "debug.log").read_text())
    if "estimate" not in coverage:
        raise SystemExit(f"no estimate for {pair.name}")
    share, low, high = (100 * coverage["estimate"][key] for key in ("share", "low", "high"))
    return Score(pair, 100 * coverage["equivalence"], share, low, high, [(float(a), float(b)) for a, b in parts])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="the pairs [default: all]")
    parser.add_argument("--time", default="30s", help="the budget of each recording [default: 30s]")
    parser.add_argument("--seeds", type=int, nargs="+", default=[2, 3], help="[default: 2 3]")
    parser.add_argument("--at-once", type=int, default=1, help="recordings side by side [default: 1]")
    options = parser.parse_intermixed_args()
    chosen = pairs(options.folder, options.names)
    with ThreadPoolExecutor(options.at_once) as pool:
        jobs = [pool.submit(score, pair, seed, options.time) for pair in chosen for seed in options.seeds]
    scores = [job.result() for job in jobs]

    def left_out(one: Score) -> float:
        others = [other for other in scores if other.pair != one.pair]
        return one.under(min(FACTORS, key=lambda k: sum(abs(it.under(k) - it.pair.pass_rate) for it in others)))

    def guess(one: Score) -> float:
        return mean(pair.pass_rate for pair in chosen if pair != one.pair)

    for pair in chosen:
        cells = [
            f"{it.share:5.1f} ({it.low:.0f} to {it.high:.0f}), left out {left_out(it):5.1f}, "
            f"equivalence {it.equivalence:5.1f}"
            for it in scores
            if it.pair == pair
        ]
        print(f"{pair.name:8} hidden tests {pair.pass_rate:5.1f} | {' | '.join(cells)}")
    rates = [it.pair.pass_rate for it in scores]
    for name, figures in {
        "estimate": [it.share for it in scores],
        "left out": list(map(left_out, scores)),
        "equivalence": [it.equivalence for it in scores],
        "the others' mean": list(map(guess, scores)),
    }.items():
        error = mean(abs(figure - rate) for figure, rate in zip(figures, rates, strict=True))
        print(f"{name}: mean error {error:.1f}, rank correlation {correlation(ranks(figures), ranks(rates)):.2f}")
    gaps = [max(own) - min(own) for own in ([it.share for it in scores if it.pair == pair] for pair in chosen)]
    print(f"between seeds: {mean(gaps):.1f} points on average; {sum(gap <= 2 for gap in gaps)} of {len(gaps)} within 2")
    print(f"in the interval: {sum(it.low <= it.pair.pass_rate <= it.high for it in scores)} of {len(scores)}")


if __name__ == "__main__":
    main()
