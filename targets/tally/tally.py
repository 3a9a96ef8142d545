#!/usr/bin/python3
"""A model-written sample for `craft`: its options build on each other."""

import argparse
import sys
from collections import Counter

BAR_LETTER = "#"


def bars(counts: list[tuple[str, int]], scaled: bool) -> list[str]:
    """Draws each count as a row of letters."""
    width = max((len(word) for word, _ in counts), default=0)
    rows = []
    for word, count in counts:
        rows.append(f"{word.ljust(width)} |{BAR_LETTER * count}")
    if scaled:
        # The scale has a mark at every second place.
        longest = max((count for _, count in counts), default=0)
        marks = "".join("-+"[place % 2] for place in range(longest))
        rows.append(f"{'':{width}} +{marks}")
        rows.append(f"{'':{width}} 0 to {longest}")
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="tally", description="Count the words of standard input.")
    parser.add_argument("--fold", action="store_true", help="ignore case")
    parser.add_argument("--bars", action="store_true", help="draw a bar chart")
    parser.add_argument("--scale", action="store_true", help="with --bars, add a scale")
    parser.add_argument("--total", action="store_true", help="add the totals")
    options = parser.parse_args()
    words = sys.stdin.buffer.read().decode(errors="replace").split()
    if options.fold:
        words = [word.lower() for word in words]
    counts = Counter(words).most_common()
    if options.bars:
        lines = bars(counts, options.scale)
    else:
        lines = [f"{count} {word}" for word, count in counts]
    if options.total:
        letters = sum(map(len, words))
        lines.append(f"{len(words)} words in all")
        lines.append(f"{len(counts)} different words")
        lines.append(f"{letters} letters in all")
    for line in lines:
        print(line)


if __name__ == "__main__":
    main()
