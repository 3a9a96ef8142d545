"""Runs a case in a fresh folder, the way equivfuzz does, and reads back what it did."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any

import loopback
import terminal
from folders import FIXED_TIME, Files, Stats, chosen_times, decode, facts, fifos_fed, lay, snapshot, stated_times

EXECUTABLE = Path(__file__).resolve().parents[2] / "executable"
CANONICAL_ROOT = b"/tmp/equivfuzz"
PR_CAPBSET_DROP = 24
MAX_SIBLINGS = 200
# A program that is asleep at so many looks in a row waits for more input.
RESTS = 10
# The name of the file as a whole word. A colour code may stand before it.
OWN_NAME = re.compile(rb"(\x1b\[[0-9;m]*|(?<![\w\x80-\xff]))executable(?![\w\x80-\xff])")


# Whether a screen of this step is as expected: after so many keys, or at the end.
Fits = Callable[[int, "int | None", bytes], bool]


@dataclass
class Outcome:
    exit: dict[str, int] | str
    stdout: bytes
    stderr: bytes = b""
    files: Files = field(default_factory=dict)
    times: bytes = b""
    period: tuple[float, float] = (0, 0)
    facts: bytes = b""
    # On a terminal, the screen before each key.
    screens: list[bytes] = field(default_factory=list)

    def stream(self, which: Any) -> bytes:
        changed = sorted(self.files.items(), key=lambda item: (not item[0].startswith(b"/"), item[0]))
        if which == "listing":
            return b"".join(head + path + target + b"\n" for path, (head, target, _) in changed)
        if isinstance(which, dict) and "screen" in which:
            return [*self.screens, self.stdout][min(which["screen"], len(self.screens))]
        if isinstance(which, dict):
            return changed[which["content"]][1][2] if which["content"] < len(changed) else b""
        return {"stdout": self.stdout, "stderr": self.stderr, "times": self.times, "facts": self.facts}[which]


def prepare(step: dict[str, Any]) -> None:
    """The outcomes were recorded without capabilities, so that file modes bind root too."""
    os.umask(int(step.get("umask", "022"), 8))
    for descriptor, stream in enumerate(["stdin_is", "stdout_is"]):
        if step.get(stream) == "closed":
            os.close(descriptor)
    if step.get("stdout_is") == "full":
        os.dup2(os.open("/dev/full", os.O_WRONLY), 1)
    if "signal" in step:
        with contextlib.suppress(OSError):
            signal.signal(step["signal"], signal.SIG_DFL)
    for capability in range(64 if os.geteuid() == 0 else 0):
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, capability, 0, 0, 0)


def comes_to_rest(process: subprocess.Popen[bytes], deadline: float) -> bool:
    def is_busy(path: Path) -> bool:
        with contextlib.suppress(OSError):
            state, _, group = path.read_bytes().rpartition(b")")[2].split()[:3]
            return int(group) == process.pid and state in b"RD"
        return False

    rests = 0
    while rests < RESTS and process.returncode is None and time.time() < deadline:
        time.sleep(0.005)
        rests = 0 if any(map(is_busy, Path("/proc").glob("[0-9]*/task/*/stat"))) else rests + 1
    return rests == RESTS


def interrupt(process: subprocess.Popen[bytes], stdin: IO[bytes], step: dict[str, Any], deadline: float) -> None:
    """Feeds the input, sends the step's signal once the program waits for more, and only then ends the input."""
    with contextlib.suppress(OSError), stdin:
        stdin.write(decode(step.get("stdin", "")))
        stdin.flush()
        if comes_to_rest(process, deadline):
            os.killpg(process.pid, step["signal"])
            comes_to_rest(process, deadline)


def finish(start: Callable[[int], subprocess.Popen[bytes]], step: dict[str, Any], timeout: int) -> Outcome:
    """Runs a command to its end, with the stdin that the step asks for."""
    data, is_file = decode(step.get("stdin", "")), step.get("stdin_is") == "file"
    with tempfile.NamedTemporaryFile() as file, open(file.name, "rb", 0) as reader:
        file.write(data)
        file.flush()
        process = start(reader.fileno() if is_file else subprocess.PIPE)
        if "signal" in step:
            stdin, process.stdin = process.stdin or open(os.devnull, "wb"), None  # noqa: SIM115
            threading.Thread(target=interrupt, args=(process, stdin, step, time.time() + timeout), daemon=True).start()
        try:
            stdout, stderr = process.communicate(data if process.stdin else None, timeout=timeout)
        finally:
            loopback.end(process)
        code = process.returncode
        offset = b"stdin is left at byte %d\n" % reader.tell() if is_file and code == 0 else b""
        return Outcome({"code": code} if code >= 0 else {"signal": -code}, stdout, stderr, facts=offset)


def make_link(folder: bytes, name: str) -> bytes:
    """A wrapper finds its siblings through `dirname "$0"`, so they get links too."""
    link = os.path.join(folder, os.path.basename(name).encode())
    os.mkdir(folder)
    os.symlink(EXECUTABLE, link)
    for sibling in list(EXECUTABLE.parent.iterdir())[:MAX_SIBLINGS]:
        if sibling.name != os.path.basename(name):
            os.symlink(sibling, os.path.join(folder, os.fsencode(sibling.name)))
    return link


def run_as_named(test: dict[str, Any], fits: Fits) -> list[Outcome]:
    """A script prints the name of its file, whatever argv[0] is. Only a run through a link of the right name tells
    that from the same word in other output."""
    case, name = test["case"], test["name"]
    if any("terminal" in step for step in case["steps"]):
        # A longer name would move the cells around it.
        with contextlib.suppress(OSError):
            linked = run_case(test, fits, is_linked=True)
            if all(fits(at, None, one.stdout) for at, one in enumerate(linked) if "terminal" in case["steps"][at]):
                return linked
    outcomes = run_case(test, fits, is_linked=False)
    texts = (text for one in outcomes for text in [one.stdout, one.stderr, *(file[2] for file in one.files.values())])
    if name == EXECUTABLE.name or "request" in case["steps"][0] or not any(map(OWN_NAME.search, texts)):
        return outcomes
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        linked = run_case(test, fits, is_linked=True)
        if [one.exit for one in linked] == [one.exit for one in outcomes]:
            return linked
    # It does not work from elsewhere, so it does look at its own path.
    for one in outcomes:
        one.stdout, one.stderr = (
            OWN_NAME.sub(lambda found: found[1] + name.encode(), text) for text in (one.stdout, one.stderr)
        )
    return outcomes


def run_case(test: dict[str, Any], fits: Fits, is_linked: bool) -> list[Outcome]:
    case, name, timeout = test["case"], test["name"], test["timeout"]
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="e", dir="/tmp") as made:
        root = os.fsencode(made)
        work, home, tmp = (os.path.join(root, part) for part in (b"work", b"home", b"tmp"))
        for folder in (work, home, tmp):
            os.mkdir(folder)
        given = case.get("files", [])
        lay(given, work)
        stated = stated_times(given)
        before = snapshot(work, b"", stated, stats={})
        program = make_link(os.path.join(tmp, b".bin"), name) if is_linked else os.fsencode(EXECUTABLE)
        began = time.time()
        for folder in (work, home, tmp, root):
            os.utime(folder, (FIXED_TIME, FIXED_TIME))
        usual = {
            b"PATH": os.environb.get(b"PATH", b""),
            b"LC_ALL": b"C.UTF-8",
            b"TZ": b"UTC",
            b"HOME": home,
            b"TMPDIR": tmp,
        }

        def command(step: dict[str, Any]) -> tuple[list[bytes], dict[bytes, bytes]]:
            env = {**usual, **{key.encode(): decode(value) for key, value in step.get("env", {}).items()}}
            return [name.encode(), *map(decode, step.get("args", []))], env

        def play(at: int) -> Outcome:
            (args, env), expected = command(case["steps"][at]), test["expected"][at]
            launch = {
                "program": os.fsdecode(program),
                "args": list(map(os.fsdecode, args)),
                "env": {os.fsdecode(key): os.fsdecode(value) for key, value in env.items()},
                "cwd": os.fsdecode(work),
                "ends": expected["ends"],
            }
            last = b"".join(decode(stream["text"]) for stream in expected["streams"] if stream["stream"] == "stdout")
            code, screens = terminal.play(
                launch, case["steps"][at], timeout, last, lambda sent, text: fits(at, sent, tidy(text))
            )
            ending: Any = "running" if code is None else {"code": code} if code >= 0 else {"signal": -code}
            return Outcome(ending, screens[-1], screens=list(map(tidy, screens[:-1])))

        def start(step: dict[str, Any], stdin: int, port: str = "") -> subprocess.Popen[bytes]:
            args, env = command(step)
            if port:
                env[b"PORT"] = port.encode()
                args = [arg.replace(b"$PORT", port.encode()) for arg in args]
            out = subprocess.DEVNULL if port else subprocess.PIPE
            return subprocess.Popen(
                args,
                executable=program,
                cwd=work,
                env=env,
                stdin=stdin,
                stdout=out,
                stderr=out,
                preexec_fn=partial(prepare, step),
                start_new_session=True,
            )

        def tidy(text: bytes) -> bytes:
            named = text.replace(program, name.encode()).replace(os.fsencode(EXECUTABLE), name.encode())
            return named.replace(root, CANONICAL_ROOT)

        if "request" in case["steps"][0]:
            requests = [{**step["request"], "body": decode(step["request"].get("body", ""))} for step in case["steps"]]
            replies = loopback.ask_server(lambda port: start(case["steps"][0], subprocess.DEVNULL, port), requests)
            return [Outcome({"status": status}, tidy(text), period=(began, time.time())) for status, text in replies]
        outcomes = []
        for at, step in enumerate(case["steps"]):
            script = [{**reply, "body": decode(reply.get("body", ""))} for reply in step.get("replies", [])]
            with loopback.scripted(script) as sent, fifos_fed(given, work):
                ran = play(at) if "terminal" in step else finish(partial(start, step), step, timeout)
            stats: Stats = {}
            now = {**snapshot(work, b"", None, stats), **snapshot(home, b"~/", None, stats)}
            times = chosen_times(before, now, stats, stated, int(time.time() - began))
            files = {
                path: (head, tidy(target), tidy(content))
                for path, (head, target, content) in now.items()
                if before.get(path) != now[path]
            }
            files.update({path: (b"removed ", b"", b"") for path in before if path not in now})
            if sent:
                files[b"/requests sent"] = (b"file 0644 ", b"", b"".join(sent))
            period, known = (began, time.time()), ran.facts + facts(given, stats)
            outcomes.append(
                Outcome(ran.exit, tidy(ran.stdout), tidy(ran.stderr), files, times, period, known, ran.screens)
            )
        return outcomes
