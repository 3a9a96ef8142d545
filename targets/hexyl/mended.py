#!/usr/bin/python3
"""draft.py, mended by a model from what equivfuzz reported against hexyl 0.8."""

import os
import re
import sys
from typing import NoReturn

UNIT_NOTE = "The N argument can also include a unit"
HELP = {
    "length": f"Only read N bytes from the input. {UNIT_NOTE} with a decimal prefix (kB, MB, ..) or binary prefix "
    "(kiB, MiB, ..).\nExamples: --length=64, --length=4KiB",
    "bytes": "An alias for -n/--length",
    "skip": f"Skip the first N bytes of the input. {UNIT_NOTE} (see `--length` for details)",
    "block-size": "Sets the size of the `block` unit to SIZE.\nExamples: --block-size=1024, --block-size=4kB",
    "no-squeezing": "Displays all input data. Otherwise any number of groups of output lines which would be identical "
    "to the preceding group of lines, are replaced with a line comprised of a single asterisk.",
    "color": "When to use colors. The auto-mode only displays colors if the output goes to an interactive terminal "
    "[default: always]  [possible values: always, auto, never]",
    "border": "Whether to draw a border with Unicode characters, ASCII characters, or none at all "
    "[default: unicode]  [possible values: unicode, ascii, none]",
    "display-offset": f"Add N bytes to the displayed file position. {UNIT_NOTE} (see `--length` for details)",
    "help": "Prints help information",
    "version": "Prints version information",
}
UNITS = {
    "": 1,
    "b": 1,
    "kb": 10**3,
    "mb": 10**6,
    "gb": 10**9,
    "tb": 10**12,
    "kib": 2**10,
    "mib": 2**20,
    "gib": 2**30,
    "tib": 2**40,
}
BORDERS = {"unicode": "┌┬┐└┴┘─│┊", "ascii": "++++++-||", "none": "         "}
# Each option's letter and the name of its value, in the order of the help.
OPTIONS = {
    "length": ("n", "N"),
    "bytes": ("c", "N"),
    "skip": ("s", "N"),
    "block-size": ("", "SIZE"),
    "no-squeezing": ("v", ""),
    "color": ("", "WHEN"),
    "border": ("", "STYLE"),
    "display-offset": ("o", "N"),
    "help": ("h", ""),
    "version": ("V", ""),
}
CHOICES = {"color": ["always", "auto", "never"], "border": ["unicode", "ascii", "none"]}
# The values of each option, and how often it was given.
given: dict[str, list[str]] = {}
counts: dict[str, int] = {}


def paint(colour: str, text: str, has_colour: bool = True) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m" if has_colour else text


def warn(text: str, colour: str = "33") -> str:
    return paint(colour, text, os.isatty(2))


def spelled(name: str) -> str:
    return f"--{name} <{OPTIONS[name][1]}>".removesuffix(" <>")


def wrap(text: str, room: int) -> list[str]:
    """The least ragged lines, not the fullest."""
    words = re.findall(r".+?(?:(?<=\w-)(?=\w)| +(?![ .])|$)", text)
    best: list[tuple[int, list[str]]] = [(0, [])]
    for end in range(1, len(words) + 1):
        ways = []
        for start in range(end):
            line = "".join(words[start:end]).rstrip()
            gap, is_stub = room - len(line), start + 1 == end and len(line) < room / 4
            cost = -gap * 2500 if gap < 0 else gap * gap if end < len(words) else 25 * is_stub
            ways.append((best[start][0] + 1000 + cost, [*best[start][1], line]))
        best.append(min(ways, key=lambda way: way[0]))
    return best[-1][1]


def entry(head: str, column: int, text: str, width: int) -> str:
    """One option of the help. Where the terminal is narrow, its text starts on the next line."""
    taken = column + (8 if head.startswith("<") else 4)
    is_below = width >= taken > width * 0.4 and len(text) > width - taken
    indent, taken = (12, 12) if is_below else (column + 4, taken)
    room = width - taken if width > taken else 1000
    lines = [line for part in text.split("\n") for line in wrap(part, room)]
    body = ("\n" + " " * indent).join(lines)
    body, bracket, values = body.partition("[")
    values = re.sub(r"\b(always|auto|never|unicode|ascii|none)\b", lambda word: warn(word[0], "32"), values)
    gap = "\n" + " " * indent if is_below else " " * (column - len(head))
    head = re.sub(r"-\w(?=,)|--.*|<.*", lambda part: warn(part[0], "32"), head)
    return f"    {head}{gap}{body}{bracket}{values}\n" + "\n" * (is_below and len(lines) == 1)


def help_text() -> str:
    width = os.get_terminal_size(2).columns if os.isatty(2) else 120
    heads = {name: (f"-{letter}, " if letter else "    ") + spelled(name) for name, (letter, _) in OPTIONS.items()}
    options = "".join(entry(heads[name], 28, text, width) for name, text in HELP.items())
    about = "\n".join(wrap("A command-line hex viewer", width))
    file = entry("<FILE>", 10, "The file to display. If no FILE argument is given, read from STDIN.", width)
    usage = f"{warn('USAGE:')}\n    hexyl [OPTIONS] [FILE]"
    return f"{warn('hexyl', '32')} 0.8.0\n{about}\n\n{usage}\n\n{warn('OPTIONS:')}\n{options}\n{warn('ARGS:')}\n{file}"


def refuse(message: str) -> NoReturn:
    used = [spelled(name) for name in sorted(given) if name in OPTIONS]
    usage = " ".join(used) if used else "[OPTIONS] [FILE]"
    ending = f"USAGE:\n    hexyl {usage}\n\nFor more information try {warn('--help', '32')}"
    sys.exit(f"{warn('error:', '1;31')} {message}\n\n{ending}")


def likeness(one: str, other: str) -> float:
    """Jaro-Winkler, with no limit on the common prefix."""
    reach, free = max(len(one), len(other)) // 2 - 1, set(range(len(other)))
    matches = swaps = last = 0
    for at, letter in enumerate(one):
        found = min((near for near in free if abs(near - at) <= reach and other[near] == letter), default=None)
        if found is not None:
            free.remove(found)
            matches, swaps, last = matches + 1, swaps + (found < last), found
    jaro = (matches / len(one) + matches / len(other) + (matches - swaps) / matches) / 3 if matches else 0
    return min(1, jaro + 0.1 * len(os.path.commonprefix([one, other])) * (1 - jaro))


def nearest(word: str, known: list[str]) -> str | None:
    return max((one for one in known if likeness(word, one) > 0.8), key=lambda one: likeness(word, one), default=None)


def unexpected(arg: str, hint: str = "") -> NoReturn:
    refuse(f"Found argument '{warn(arg)}' which wasn't expected, or isn't valid in this context{hint}")


def take(name: str, value: str | None) -> str | None:
    """Returns the name if its value is still to come."""
    if name in ("help", "version"):
        os.write(1, b"hexyl 0.8.0" if name == "version" else b"")
        sys.stderr.write(help_text() if name == "help" else "\n")
        sys.exit(0)
    counts[name] = counts.get(name, 0) + 1
    values = given.setdefault(name, [])
    if OPTIONS[name][1] and value is not None:
        values.append(value.lstrip("="))
    return name if OPTIONS[name][1] and value is None else None


def take_long(arg: str) -> str | None:
    name, equals, value = arg.lstrip("-").partition("=")
    if name not in OPTIONS:
        near = nearest(name, sorted(OPTIONS, key=lambda known: bool(OPTIONS[known][1])))
        if near:
            given.setdefault(near, [])
        unexpected(f"--{name}", f"\n\tDid you mean {paint('32', '--')}{paint('32', near)}?" if near else "")
    return take(name, value if equals else None)


def take_short(arg: str) -> str | None:
    for at, letter in enumerate(arg[1:], 2):
        name = next((name for name, (own, _) in OPTIONS.items() if own == letter), None) or unexpected(f"-{letter}")
        if OPTIONS[name][1]:
            return take(name, arg[at:] or None)
        take(name, None)
    return None


def parse(args: list[str]) -> None:
    waiting, are_over = None, False
    for arg in args:
        if arg == "--" and not are_over:
            are_over = True
        elif arg.startswith("-") and arg != "-" and not are_over:
            waiting = take_long(arg) if arg.startswith("--") else take_short(arg)
        elif waiting and not are_over:
            given[waiting].append(arg)
            waiting = None
        elif "FILE" in given:
            unexpected(arg)
        else:
            given["FILE"] = [arg]
    for name, choices in CHOICES.items():
        given[name] = given.get(name) or choices[:1]
    for name in ([waiting] if waiting and not given[waiting] else []) + list(given):
        values = given[name]
        if name in OPTIONS and OPTIONS[name][1] and not values:
            refuse(f"The argument '{warn(spelled(name))}' requires a value but none was supplied")
        for value in values if name in CHOICES else []:
            if value not in CHOICES[name]:
                near = nearest(value, CHOICES[name])
                hint = f"\n\tDid you mean '{paint('32', near)}'?" if near else ""
                listed = ", ".join(sorted(warn(choice, "32") for choice in CHOICES[name]))
                hint = f"\n\t[possible values: {listed}]\n{hint}"
                refuse(f"'{warn(value)}' isn't a valid value for '{warn(spelled(name))}'{hint}")
        if counts.get(name, 0) > 1:
            refuse(
                f"The argument '{warn(spelled(name))}' was provided more than once, but cannot be used multiple times"
            )


def size(name: str, block: int | None = None) -> int | None:
    """Nothing for a value that is absent or malformed."""
    text, units = given.get(name, [""])[0], UNITS if block is None else UNITS | {"block": block}
    if found := re.fullmatch(r"(?:\+0x|0x\+?)([0-9a-fA-F]+)", text):
        number = int(found[1], 16)
    elif (found := re.fullmatch(r"\+?([0-9]+)([a-zA-Z]*)", text)) and found[2].lower() in units:
        number = int(found[1]) * units[found[2].lower()]
    else:
        return None
    return number if number < 2**63 else None


def look(byte: int) -> tuple[str, str]:
    if byte == 0:
        return "38;5;242", "0"
    if byte > 127:
        return "33", "×"
    if byte in b" \t\n\f\r":
        return "32", " " if byte == 32 else "_"
    return ("36", chr(byte)) if chr(byte).isprintable() else ("35", "•")


def show(data: bytes, offset: int) -> None:
    has_colour = given["color"] == ["always"] or (given["color"] == ["auto"] and os.isatty(1))
    marks = BORDERS[given["border"][0]]
    digits = [paint(look(byte)[0], f"{byte:02x} ", has_colour) for byte in range(256)]
    letters = [paint(*look(byte), has_colour) for byte in range(256)]

    def line(position: str, row: bytes = b"") -> None:
        halves = row[:8], row[8:]
        left = marks[8].join(" " + "".join(digits[b] for b in half) + "   " * (8 - len(half)) for half in halves)
        right = marks[8].join("".join(letters[b] for b in half) + " " * (8 - len(half)) for half in halves)
        print(marks[7].join(["", paint("38;5;242", position, has_colour) + " " * (8 - len(position)), left, right, ""]))

    is_squeezed = False
    for start in range(0, len(data), 16):
        row = data[start : start + 16]
        if start and data[start - 16 : start + 16] == row[:1] * 32 and "no-squeezing" not in given:
            if not is_squeezed:
                line("*")
            is_squeezed = True
        else:
            line(f"{(offset + start) % 2**64:08x}", row)
            is_squeezed = False
    if data and len(data) % 16 == 0 and data[-16:] == data[-1:] * 16 and "no-squeezing" not in given:
        line(f"{(offset + len(data)) % 2**64:08x}")


def rule(corners: slice) -> None:
    marks = BORDERS[given["border"][0]]
    left, middle, right = list(marks[corners])
    if left != " ":
        print(left + middle.join(marks[6] * width for width in (8, 25, 25, 8, 8)) + right)


def main() -> None:
    parse([os.fsencode(arg).decode(errors="replace") for arg in sys.argv[1:]])
    block = size("block-size")
    block = 512 if block is None else block
    skip, length = size("skip", block), size("length" if "length" in given else "bytes", block)
    try:
        source = os.open(given["FILE"][0], os.O_RDONLY) if "FILE" in given else 0
        data, unskipped = b"", skip or 0
        if "FILE" in given:
            os.lseek(source, unskipped, os.SEEK_CUR)
            unskipped = 0
        wanted = None if length is None else unskipped + length
        while (wanted is None or len(data) < wanted) and (more := os.read(source, 1 << 16)):
            data += more
    except OSError as error:
        sys.exit(f"Error: {error.strerror} (os error {error.errno})")
    offset = size("display-offset", block)
    rule(slice(3))
    show(data[unskipped:][:length], (skip or 0) if offset is None else offset)
    rule(slice(3, 6))


main()
