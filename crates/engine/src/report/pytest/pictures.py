"""Writes the rows that tmux has captured as equivfuzz writes a screen: `‹bold red›` starts a style and `‹›` ends it."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field

NAMES = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"]
ON_LETTERS = {1: "bold", 2: "dim", 3: "italic"}
ON_BLANKS = {4: "underline", 7: "inverse", 9: "strike"}
HIDDEN = 8
ENDS = {22: {1, 2}, 23: {3}, 24: {4}, 27: {7}, 28: {8}, 29: {9}}
# The alternate character set, which tmux shows between Shift Out and Shift In.
LINES = dict(zip("_`abcdefghijklmnopqrstuvwxyz{|}~", " ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·"))
PIECES = re.compile(r"\x1b\[([0-9;:]*)m|\x1b\].*?\x1b\\|(.)")


def colour(index: int) -> str:
    return f"colour{index}" if index >= 16 else "bright-" * (index // 8) + NAMES[index % 8]


@dataclass
class Pen:
    """It lasts from row to row."""

    flags: set[int] = field(default_factory=set)
    colours: dict[int, str] = field(default_factory=dict)
    draws_lines: bool = False

    def set(self, parameters: str) -> None:
        codes = iter(int(code.partition(":")[0] or 0) for code in parameters.split(";"))
        for code in codes:
            if code == 0:
                self.flags, self.colours = set(), {}
            elif code in (38, 48, 58):
                is_indexed = next(codes, 5) == 5
                name = colour(next(codes, 0)) if is_indexed else "#" + "".join(f"{next(codes, 0):02x}" for _ in "rgb")
                self.colours[code // 10] = name
            elif code in (39, 49):
                self.colours.pop(code // 10, None)
            elif 30 <= code < 48 or 90 <= code < 108:
                self.colours[code // 10 if code < 90 else code // 10 - 6] = colour(code % 10 + 8 * (code >= 90))
            else:
                self.flags = self.flags - ENDS[code] if code in ENDS else self.flags | {code}

    def style(self, is_blank: bool) -> str:
        """Only what can be seen counts: a blank has no visible weight or ink."""
        visible = ON_BLANKS if is_blank else {**ON_LETTERS, **ON_BLANKS}
        parts = [name for code, name in visible.items() if code in self.flags]
        parts += [self.colours[3]] if 3 in self.colours and (parts or not is_blank) else []
        return " ".join(parts + (["on-" + self.colours[4]] if 4 in self.colours else []))


def row(captured: str, pen: Pen) -> str:
    line, current, gap = "", "", 0
    for piece in PIECES.finditer(captured):
        letter = piece[2]
        if piece[1] is not None:
            pen.set(piece[1])
        elif letter in ("\x0e", "\x0f"):
            pen.draws_lines = letter == "\x0e"
        elif letter and unicodedata.category(letter) in ("Mn", "Me", "Cf") and not gap:
            line += letter
        elif letter:
            letter = LINES.get(letter, letter) if pen.draws_lines else letter
            is_blank = letter in " \t" or HIDDEN in pen.flags
            style = pen.style(is_blank)
            if is_blank and not style:
                gap += 1
                continue
            if current and (style != current or (gap and pen.style(is_blank=True))):
                line, current = line + "‹›", ""
            line += " " * gap + (f"‹{style}›" if style != current else "") + (" " if is_blank else letter)
            current, gap = style, 0
    return line + ("‹›\n" if current else "\n")


def rows(captured: list[str]) -> list[str]:
    pen = Pen()
    return [row(line, pen) for line in captured]
