#!/usr/bin/python3
"""A model-written full-screen program: a list of lines to move in, search, sort and save."""

import os
import sys
import termios
import tty

HELP = ["Keys", "", "  j    down", "  k    up", "  /    search", "  :sort    sort", "  :write    save", "  q    quit"]


def draw(rows, status, cursor):
    body = "".join(f"\x1b[{at + 2};1H{row[:70]}" for at, row in enumerate(rows[:8]))
    os.write(1, f"\x1b[2J\x1b[H\x1b[7mLister\x1b[m{body}\x1b[99;1H{status}{cursor}".encode(errors="replace"))


def ask(rows, mark):
    text = ""
    while True:
        draw(rows, mark + text, "")
        key = os.read(0, 1).decode("latin-1")
        if key == "\r":
            return text
        text += key if key.isalnum() and key.isascii() else ""


def browse(lines):
    at = 0
    while True:
        draw(lines[at:], f"line {at + 1} of {len(lines)}", "\x1b[2;1H")
        key = os.read(0, 1)
        if key == b"q":
            return
        if key == b"j":
            at = min(at + 1, len(lines) - 1)
        elif key == b"k":
            at = max(at - 1, 0)
        elif key == b"?":
            draw(HELP, "any key returns", "\x1b[2;1H")
            os.read(0, 1)
        elif key == b"/":
            wanted = ask(lines[at:], "/")
            at = next((number for number in range(at + 1, len(lines)) if wanted in lines[number]), at)
        elif key == b":":
            command = ask(lines[at:], ":")
            if command == "sort":
                lines.sort()
            elif command == "write":
                with open("saved.txt", "w") as saved:
                    saved.write("\n".join(lines))


def main():
    if sys.argv[1:2] == ["--help"]:
        return print("Usage: lister [FILE]")
    if not os.isatty(0):
        sys.exit("lister: needs a terminal")
    try:
        with open(sys.argv[1] if sys.argv[1:] else os.devnull, encoding="ascii", errors="ignore") as file:
            lines = ["".join(filter(str.isprintable, line)) for line in file] or [""]
    except OSError:
        sys.exit("lister: cannot read that")
    modes = termios.tcgetattr(0)
    tty.setraw(0)
    os.write(1, b"\x1b[?1049h")
    browse(lines)
    os.write(1, b"\x1b[?1049l")
    termios.tcsetattr(0, termios.TCSANOW, modes)


main()
