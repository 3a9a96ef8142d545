"""Plays a step's keys in tmux, and reads the screen before each of them and at the end."""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pictures
from folders import decode

ENVIRONMENT = {b"TERM": b"screen-256color", b"NCURSES_NO_UTF8_ACS": b"1", b"ESCDELAY": b"10"}
FORMATS = (
    "pane_tty pane_width history_size cursor_y cursor_x cursor_flag alternate_on wrap_flag keypad_cursor_flag "
    "mouse_any_flag mouse_button_flag mouse_all_flag mouse_sgr_flag pane_title"
).split()
NO_TITLE = "equivfuzz-no-title"
# Seconds for a screen that is not yet as expected, and for a program to see that no sequence follows Escape.
PATIENCE = 2
FIRST_PATIENCE = 5
ESCAPE = 0.15
# tmux cannot say whether these were left on.
UNKNOWN_MODES = ("a style", "bracketed paste")


class Session:
    """A tmux server of its own, whose one pane runs this file."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        self.facts: dict[str, str] = {}

    def tmux(self, *args: str, data: bytes = b"") -> str:
        command = ["tmux", "-u", "-S", str(self.folder / "socket"), "-f", os.devnull, *args]
        env = {"PATH": os.environ.get("PATH", ""), "LC_ALL": "C.UTF-8"}
        return subprocess.run(command, input=data, env=env, capture_output=True, check=True).stdout.decode()

    def status(self) -> int | None:
        path = self.folder / "status"
        return int(path.read_text()) if path.exists() else None

    def is_ready(self) -> bool:
        """Whether the program has started, and all of its session is asleep."""
        path = self.folder / "session"
        leader = path.read_bytes() if path.exists() else b""
        for stat in Path("/proc").glob("[0-9]*/task/*/stat"):
            with contextlib.suppress(OSError):
                state, _, _, session = stat.read_bytes().rpartition(b")")[2].split()[:4]
                if session == leader and state in b"RD":
                    return False
        return bool(leader)

    def screen(self, expected: bytes) -> tuple[bytes, bytes]:
        """As it is written before a key, and at the end."""
        has_ended = self.status() is not None
        asked = "\t".join(f"#{{{name}}}" for name in FORMATS)
        said, *captured = self.tmux("display", "-p", asked, ";", "capture-pane", "-peN", "-S", "-").split("\n")[:-1]
        facts = self.facts = dict(zip(FORMATS, said.split("\t", len(FORMATS) - 1)))
        rows, above = pictures.rows(captured), int(facts["history_size"])
        descriptor = os.open(facts["pane_tty"], os.O_RDONLY | os.O_NOCTTY)
        incoming, outgoing, _, line = termios.tcgetattr(descriptor)[:4]
        os.close(descriptor)
        is_alternate, is_hidden, row = facts["alternate_on"] == "1", facts["cursor_flag"] == "0", int(facts["cursor_y"])
        modes = {
            "alternate screen": is_alternate,
            "hidden cursor": is_hidden,
            "text below the cursor": any(text != "\n" for text in rows[above + row + 1 :]),
            "mouse reports": facts["mouse_any_flag"] == "1",
            "no wrapping": facts["wrap_flag"] == "0",
            "no echo": not line & termios.ECHO,
            "raw input": not (line & termios.ICANON and line & termios.ISIG and incoming & termios.ICRNL),
            "raw output": not (outgoing & termios.OPOST and outgoing & termios.ONLCR),
            **{name: name.encode() in expected.partition("‹terminal: left".encode())[2] for name in UNKNOWN_MODES},
        }

        def written(skipped: int, width: int) -> bytes:
            left, text = ", ".join(name for name, is_left in modes.items() if is_left), "".join(rows[skipped:])
            cursor = f"cursor at {above - skipped + row + 1},{min(int(facts['cursor_x']) + 1, width)}"
            is_taken = is_alternate or not line & termios.ICANON
            at_end, running = left and f"left with {left}", "cursor hidden" if is_hidden else cursor * is_taken
            title = "" if facts["pane_title"] in ("", NO_TITLE) else "title " + facts["pane_title"]
            state = [part for part in (at_end if has_ended else running, title) if part]
            if has_ended or not state:
                text = re.sub(r"\n+\Z", "\n", text) if text.strip("\n") else ""
            return (text + (f"‹terminal: {'; '.join(state)}›\n" if state else "")).encode()

        width = int(facts["pane_width"])
        return written(above, width), written(above if is_alternate else 0, width)

    def send(self, keys: bytes) -> None:
        """Arrows, the mouse and a paste go in the form that the program has asked for."""
        has = {name for name, value in self.facts.items() if value == "1"}
        if pasted := re.fullmatch(rb"(?s)\x1b\[200~(.+)\x1b\[201~", keys):
            self.tmux("load-buffer", "-", ";", "paste-buffer", "-pr", data=pasted[1])
            return
        if report := re.fullmatch(rb"\x1b\[<(\d\d?);(\d{1,3});(\d{1,3})([Mm])", keys):
            button, column, row = map(int, report.groups()[:3])
            if not has & ({"mouse_button_flag", "mouse_all_flag"} if button & 32 else {"mouse_any_flag"}):
                return
            old = bytes(min(number + 32, 255) for number in (3 if report[4] == b"m" else button, column, row))
            keys = keys if "mouse_sgr_flag" in has else b"\x1b[M" + old
        elif re.fullmatch(rb"\x1b\[[A-DFH]", keys) and "keypad_cursor_flag" in has:
            keys = b"\x1bO" + keys[2:]
        self.tmux("send-keys", "-H", *keys.hex(" ").split())
        time.sleep(ESCAPE * keys.endswith(b"\x1b"))


def play(
    launch: dict[str, Any],
    step: dict[str, Any],
    timeout: int,
    expected: bytes,
    fits: Callable[[int | None, bytes], bool],
) -> tuple[int | None, list[bytes]]:
    """The wait status and each screen. `fits` says whether one is as expected after so many keys, or at the end."""
    terminal, screens = step["terminal"], []
    events = terminal.get("events", [])
    with tempfile.TemporaryDirectory(prefix="t", dir="/tmp") as folder:
        session = Session(folder)
        Path(folder, "launch").write_text(json.dumps({**launch, "step": step}))
        size = ["-x", str(terminal.get("cols", 80)), "-y", str(terminal.get("rows", 24))]
        options = ["set", "-g", "status", "off", ";", "set", "-g", "history-limit", "2000", ";"]
        session.tmux(*options, "new-session", "-d", *size, sys.executable, __file__, folder)
        try:
            for sent in range(len(events) + 1):
                deadline = time.time() + (PATIENCE if sent else min(timeout, FIRST_PATIENCE))
                while True:
                    is_ready, status = session.is_ready(), session.status()
                    is_last = sent == len(events) or status is not None
                    shown = session.screen(expected)[is_last]
                    is_right = fits(None if is_last else sent, shown) and (
                        not is_last or launch["ends"] == (status is not None)
                    )
                    if (is_ready and is_right) or time.time() > deadline + timeout * (not is_ready):
                        break
                    time.sleep(0.01)
                screens.append(shown)
                if is_last or not is_right:
                    break
                session.send(decode(events[sent]["keys"]))
            return status, screens
        finally:
            with contextlib.suppress(OSError, ValueError):
                os.killpg(int(Path(folder, "session").read_text()), signal.SIGKILL)
            with contextlib.suppress(subprocess.CalledProcessError):
                session.tmux("kill-server")


def run_in_pane(folder: Path) -> None:
    """Starts the program, and outlives it, so that the screen and the terminal's modes stay as it left them."""
    from running import prepare

    launch = json.loads((folder / "launch").read_bytes())
    step, env = launch["step"], {os.fsencode(name): os.fsencode(value) for name, value in launch["env"].items()}
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP):
        signal.signal(number, lambda *_: None)
    os.write(1, f"\x1b]2;{NO_TITLE}\x07".encode())
    data = decode(step.get("stdin", ""))
    process = subprocess.Popen(
        launch["args"],
        executable=launch["program"],
        cwd=launch["cwd"],
        env={**ENVIRONMENT, **env},
        stdin=subprocess.PIPE if data else None,
        preexec_fn=lambda: prepare(step),
    )

    def note(name: str, number: int) -> None:
        (folder / "next").write_text(str(number))
        (folder / "next").rename(folder / name)

    note("session", os.getpid())
    process.communicate(data or None)
    note("status", process.returncode)
    time.sleep(600)


if __name__ == "__main__":
    run_in_pane(Path(sys.argv[1]))
