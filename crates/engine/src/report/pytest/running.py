"""Runs a case in a fresh folder, the way equivfuzz does, and reads back what it did."""

from __future__ import annotations

import base64
import contextlib
import ctypes
import os
import re
import stat
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import loopback

EXECUTABLE = Path(__file__).resolve().parents[2] / "executable"
CANONICAL_ROOT = b"/tmp/equivfuzz"
FIXED_TIME = 946684800
CLOCK_SLACK = 2
PR_CAPBSET_DROP = 24
MAX_SIBLINGS = 200
# The name of the file as a whole word. A colour code may stand before it.
OWN_NAME = re.compile(rb"(\x1b\[[0-9;m]*|(?<![\w\x80-\xff]))executable(?![\w\x80-\xff])")

# By path: the start of its line in a listing, a link's target, and a file's content.
Files = dict[bytes, tuple[bytes, bytes, bytes]]


@dataclass
class Outcome:
    exit: dict[str, int]
    stdout: bytes
    stderr: bytes = b""
    files: Files = field(default_factory=dict)
    times: bytes = b""
    period: tuple[float, float] = (0, 0)

    def stream(self, which: Any) -> bytes:
        changed = sorted(self.files.items(), key=lambda item: (not item[0].startswith(b"/"), item[0]))
        if which == "listing":
            return b"".join(head + path + target + b"\n" for path, (head, target, _) in changed)
        if isinstance(which, dict):
            return changed[which["content"]][1][2] if which["content"] < len(changed) else b""
        return {"stdout": self.stdout, "stderr": self.stderr, "times": self.times}[which]


def decode(value: Any) -> bytes:
    return value.encode() if isinstance(value, str) else base64.b64decode(value["base64"])


def drop_privileges() -> None:
    """The outcomes were recorded without capabilities, so that file modes bind root too."""
    os.umask(0o022)
    for capability in range(64 if os.geteuid() == 0 else 0):
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, capability, 0, 0, 0)


def lay(files: list[dict[str, Any]], work: bytes) -> None:
    for entry in files:
        path, kind = os.path.join(work, decode(entry["path"])), entry.get("kind", "file")
        os.makedirs(path if kind == "dir" else os.path.dirname(path), exist_ok=True)
        if kind == "symlink":
            os.symlink(decode(entry["target"]), path)
        elif kind == "file":
            Path(os.fsdecode(path)).write_bytes(decode(entry.get("content", "")))
    for entry in sorted(files, key=lambda entry: decode(entry["path"]), reverse=True):
        if "mode" in entry and entry.get("kind") != "symlink":
            os.chmod(os.path.join(work, decode(entry["path"])), int(entry["mode"], 8))


def snapshot(folder: bytes, prefix: bytes, backdate: bool, stats: dict[bytes, os.stat_result]) -> Files:
    found: Files = {}
    for name in os.listdir(folder) if os.path.isdir(folder) else []:
        path = os.path.join(folder, name)
        stats[prefix + name] = os.lstat(path)
        mode = stats[prefix + name].st_mode
        if stat.S_ISLNK(mode):
            found[prefix + name] = (b"symlink ", b" -> " + os.readlink(path), b"")
        else:
            kind = b"dir" if stat.S_ISDIR(mode) else b"file" if stat.S_ISREG(mode) else b"special"
            os.chmod(path, mode | 0o500)
            content = Path(os.fsdecode(path)).read_bytes() if kind == b"file" else b""
            found[prefix + name] = (b"%s %04o " % (kind, stat.S_IMODE(mode)), b"", content)
            found.update(snapshot(path, prefix + name + b"/", backdate, stats))
            os.chmod(path, mode)
        if backdate:
            os.utime(path, (FIXED_TIME, FIXED_TIME), follow_symlinks=False)
    return found


def chosen_times(before: Files, now: Files, stats: dict[bytes, os.stat_result], elapsed: int) -> bytes:
    """A line for each file whose time is not what writing it, or leaving it alone, would give it."""
    lines = []
    for path, (head, _, content) in sorted(now.items()):
        seconds, nanoseconds = divmod(stats[path].st_mtime_ns, 10**9)
        is_now = -CLOCK_SLACK <= int(stats[path].st_ctime) - seconds <= CLOCK_SLACK + elapsed
        is_kept = (seconds, nanoseconds) == (FIXED_TIME, 0)
        was_there = path in before and before[path][0].split()[0] == head.split()[0]
        if was_there and not head.startswith(b"file"):
            is_usual = is_now or is_kept
        else:
            is_usual = is_kept if was_there and before[path][2] == content else is_now
        if not is_usual:
            written = b"%04d-%02d-%02dT%02d:%02d:%02d.%09dZ" % (*time.gmtime(seconds)[:6], nanoseconds)
            lines.append(b"%s %s\n" % (b"now" if is_now else written, path))
    return b"".join(lines)


def make_link(folder: bytes, name: str) -> bytes:
    """A wrapper finds its siblings through `dirname "$0"`, so they get links too."""
    link = os.path.join(folder, os.path.basename(name).encode())
    os.mkdir(folder)
    os.symlink(EXECUTABLE, link)
    for sibling in list(EXECUTABLE.parent.iterdir())[:MAX_SIBLINGS]:
        if sibling.name != os.path.basename(name):
            os.symlink(sibling, os.path.join(folder, os.fsencode(sibling.name)))
    return link


def run_as_named(case: dict[str, Any], name: str, timeout: int) -> list[Outcome]:
    """A script prints the name of its file, whatever argv[0] is. Only a run through a link of the right name tells
    that from the same word in other output."""
    outcomes = run_case(case, name, timeout, is_linked=False)
    texts = (text for one in outcomes for text in [one.stdout, one.stderr, *(file[2] for file in one.files.values())])
    if name == EXECUTABLE.name or "request" in case["steps"][0] or not any(map(OWN_NAME.search, texts)):
        return outcomes
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        linked = run_case(case, name, timeout, is_linked=True)
        if [one.exit for one in linked] == [one.exit for one in outcomes]:
            return linked
    # It does not work from elsewhere, so it does look at its own path.
    for one in outcomes:
        one.stdout, one.stderr = (
            OWN_NAME.sub(lambda found: found[1] + name.encode(), text) for text in (one.stdout, one.stderr)
        )
    return outcomes


def run_case(case: dict[str, Any], name: str, timeout: int, is_linked: bool) -> list[Outcome]:
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="e", dir="/tmp") as made:
        root = os.fsencode(made)
        work, home, tmp = (os.path.join(root, part) for part in (b"work", b"home", b"tmp"))
        for folder in (work, home, tmp):
            os.mkdir(folder)
        lay(case.get("files", []), work)
        before = snapshot(work, b"", backdate=True, stats={})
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

        def start(step: dict[str, Any], port: str = "") -> subprocess.Popen[bytes]:
            env = {**usual, **{key.encode(): decode(value) for key, value in step.get("env", {}).items()}}
            args = [name.encode(), *map(decode, step.get("args", []))]
            if port:
                env[b"PORT"] = port.encode()
                args = [arg.replace(b"$PORT", port.encode()) for arg in args]
            out = subprocess.DEVNULL if port else subprocess.PIPE
            return subprocess.Popen(
                args,
                executable=program,
                cwd=work,
                env=env,
                stdin=out,
                stdout=out,
                stderr=out,
                preexec_fn=drop_privileges,
                start_new_session=True,
            )

        def tidy(text: bytes) -> bytes:
            named = text.replace(program, name.encode()).replace(os.fsencode(EXECUTABLE), name.encode())
            return named.replace(root, CANONICAL_ROOT)

        if "request" in case["steps"][0]:
            requests = [{**step["request"], "body": decode(step["request"].get("body", ""))} for step in case["steps"]]
            replies = loopback.ask_server(lambda port: start(case["steps"][0], port), requests)
            return [Outcome({"status": status}, tidy(text), period=(began, time.time())) for status, text in replies]
        outcomes = []
        for step in case["steps"]:
            with loopback.scripted(
                [{**reply, "body": decode(reply.get("body", ""))} for reply in step.get("replies", [])]
            ) as sent:
                process = start(step)
                try:
                    stdout, stderr = process.communicate(decode(step.get("stdin", "")), timeout=timeout)
                finally:
                    loopback.end(process)
            stats: dict[bytes, os.stat_result] = {}
            now = {**snapshot(work, b"", False, stats), **snapshot(home, b"~/", False, stats)}
            times = chosen_times(before, now, stats, int(time.time() - began))
            files = {
                path: (head, tidy(target), tidy(content))
                for path, (head, target, content) in now.items()
                if before.get(path) != now[path]
            }
            files.update({path: (b"removed ", b"", b"") for path in before if path not in now})
            if sent:
                files[b"/requests sent"] = (b"file 0644 ", b"", b"".join(sent))
            code = process.returncode
            ending = {"code": code} if code >= 0 else {"signal": -code}
            outcomes.append(Outcome(ending, tidy(stdout), tidy(stderr), files, times, (began, time.time())))
        return outcomes
