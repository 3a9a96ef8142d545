#!/usr/bin/python3
"""A quick, model-written rebuild of hexyl 0.8, from its help and one look at its output."""

import argparse
import re
import sys

UNITS = {"": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
BORDERS = {"unicode": "┌┬┐└┴┘─│┊", "ascii": "++++++-||", "none": "         "}


def size(text: str, block: int) -> int:
    found = re.fullmatch(r"(\d+)([a-zA-Z]*)", text)
    units = {**UNITS, "block": block}
    if not found or found[2].lower() not in units:
        sys.exit(f"Error: invalid size {text}")
    return int(found[1]) * units[found[2].lower()]


def look(byte: int) -> tuple[str, str]:
    if byte == 0:
        return "38;5;242", "0"
    if byte > 127:
        return "33", "×"
    if chr(byte).isspace():
        return "32", "_"
    return ("36", chr(byte)) if chr(byte).isprintable() else ("35", "•")


def main() -> None:
    parser = argparse.ArgumentParser(prog="hexyl", description="A command-line hex viewer")
    parser.add_argument("-n", "--length", "-c", "--bytes")
    parser.add_argument("-s", "--skip", default="0")
    parser.add_argument("--block-size", default="512")
    parser.add_argument("-v", "--no-squeezing", action="store_true")
    parser.add_argument("--color", default="always", choices=["always", "auto", "never"])
    parser.add_argument("--border", default="unicode", choices=list(BORDERS))
    parser.add_argument("-o", "--display-offset", default="0")
    parser.add_argument("-V", "--version", action="version", version="hexyl 0.8.0")
    parser.add_argument("file", nargs="?")
    args = parser.parse_args()
    block = size(args.block_size, 512)
    skip = size(args.skip, block)
    data = (open(args.file, "rb") if args.file else sys.stdin.buffer).read()[skip:]
    if args.length:
        data = data[: size(args.length, block)]
    offset = skip + size(args.display_offset, block)
    has_colour = args.color == "always" or (args.color == "auto" and sys.stdout.isatty())
    marks = BORDERS[args.border]

    def paint(colour: str, text: str) -> str:
        return f"\x1b[{colour}m{text}\x1b[0m" if has_colour else text

    def rule(corners: str) -> None:
        if args.border != "none":
            print(corners[0] + corners[1].join(marks[6] * width for width in (8, 25, 25, 8, 8)) + corners[2])

    rule(marks[:3])
    previous, is_squeezed = b"", False
    for start in range(0, len(data), 16):
        row = data[start : start + 16]
        if row == previous and not args.no_squeezing:
            if not is_squeezed:
                print("*")
            is_squeezed = True
            continue
        previous, is_squeezed = row, False
        halves = row[:8], row[8:]
        digits = [" " + "".join(paint(look(b)[0], f"{b:02x} ") for b in h) + "   " * (8 - len(h)) for h in halves]
        letters = ["".join(paint(*look(b)) for b in h) + " " * (8 - len(h)) for h in halves]
        position = paint("38;5;242", f"{offset + start:08x}")
        print(marks[7].join(["", position, marks[8].join(digits), marks[8].join(letters), ""]))
    rule(marks[3:6])


main()
