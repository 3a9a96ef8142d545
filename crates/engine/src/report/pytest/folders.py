"""Lays a case's files, and reads a folder back."""

from __future__ import annotations

import base64
import contextlib
import os
import stat
import threading
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

FIXED_TIME = 946684800
CLOCK_SLACK = 2
LEAST_SPARSE = 32 << 10

# By path: the start of its line in a listing, a link's target, and a file's content.
Files = dict[bytes, tuple[bytes, bytes, bytes]]
Stats = dict[bytes, os.stat_result]


def decode(value: Any) -> bytes:
    return value.encode() if isinstance(value, str) else base64.b64decode(value["base64"])


def nanoseconds(written: str) -> int:
    whole, _, fraction = written.rstrip("Z").partition(".")
    return int(datetime.fromisoformat(whole + "+00:00").timestamp()) * 10**9 + int(fraction.ljust(9, "0"))


def lay(files: list[dict[str, Any]], work: bytes) -> None:
    for entry in sorted(files, key=lambda entry: entry.get("kind") == "hardlink"):
        path, kind = os.path.join(work, decode(entry["path"])), entry.get("kind", "file")
        os.makedirs(path if kind == "dir" else os.path.dirname(path), exist_ok=True)
        if kind == "symlink":
            os.symlink(decode(entry["target"]), path)
        elif kind == "hardlink":
            os.link(os.path.join(work, decode(entry["target"])), path)
        elif kind == "fifo":
            os.mkfifo(path)
        elif kind == "file":
            with open(path, "wb") as file:
                file.truncate(file.seek(entry.get("hole", 0)))
                file.write(decode(entry.get("content", "")))
    for entry in sorted(files, key=lambda entry: decode(entry["path"]), reverse=True):
        if "mode" in entry and entry.get("kind") not in ("symlink", "hardlink"):
            os.chmod(os.path.join(work, decode(entry["path"])), int(entry["mode"], 8))


def stated_times(files: list[dict[str, Any]]) -> dict[bytes, int]:
    """In nanoseconds, by path. A hard link has the time of its target."""
    own = {decode(entry["path"]): nanoseconds(entry["time"]) for entry in files if "time" in entry}
    links = {decode(entry["path"]): decode(entry["target"]) for entry in files if entry.get("kind") == "hardlink"}
    return {**own, **{path: own.get(target, FIXED_TIME * 10**9) for path, target in links.items()}}


def snapshot(folder: bytes, prefix: bytes, times: dict[bytes, int] | None, stats: Stats) -> Files:
    """With `times`, it also gives each entry its own, or the usual one."""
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
            found.update(snapshot(path, prefix + name + b"/", times, stats))
            os.chmod(path, mode)
        if times is not None:
            moment = times.get(prefix + name, FIXED_TIME * 10**9)
            os.utime(path, ns=(moment, moment), follow_symlinks=False)
    return found


def chosen_times(before: Files, now: Files, stats: Stats, stated: dict[bytes, int], elapsed: int) -> bytes:
    """A line for each file whose time is not what writing it, or leaving it alone, would give it."""
    lines = []
    for path, (head, _, content) in sorted(now.items()):
        seconds, fraction = divmod(stats[path].st_mtime_ns, 10**9)
        is_now = -CLOCK_SLACK <= int(stats[path].st_ctime) - seconds <= CLOCK_SLACK + elapsed
        is_kept = stats[path].st_mtime_ns == stated.get(path, FIXED_TIME * 10**9)
        was_there = path in before and before[path][0].split()[0] == head.split()[0]
        if was_there and not head.startswith(b"file"):
            is_usual = is_now or is_kept
        else:
            is_usual = is_kept if was_there and before[path][2] == content else is_now
        if not is_usual:
            written = b"%04d-%02d-%02dT%02d:%02d:%02d.%09dZ" % (*time.gmtime(seconds)[:6], fraction)
            lines.append(b"%s %s\n" % (b"now" if is_now else written, path))
    return b"".join(lines)


def facts(files: list[dict[str, Any]], stats: Stats) -> bytes:
    """Only a case that has a hard link or a hole asks about them."""
    lines, first_names = [], dict[int, bytes]()
    for path, found in sorted(item for item in stats.items() if stat.S_ISREG(item[1].st_mode)):
        first = first_names.setdefault(found.st_ino, path)
        if first != path and any(entry.get("kind") == "hardlink" for entry in files):
            lines.append(b"%s is a hard link to %s\n" % (path, first))
        if found.st_size >= max(LEAST_SPARSE, found.st_blocks * 1024) and any("hole" in entry for entry in files):
            lines.append(b"%s is sparse\n" % path)
    return b"".join(lines)


@contextlib.contextmanager
def fifos_fed(files: list[dict[str, Any]], work: bytes) -> Iterator[None]:
    """Gives each FIFO its content as soon as it has a reader."""
    waiting, ended = [entry for entry in files if entry.get("kind") == "fifo"], threading.Event()

    def feed() -> None:
        while waiting and not ended.wait(0.001):
            for entry in waiting[:]:
                path = os.path.join(work, decode(entry["path"]))
                with contextlib.suppress(OSError):
                    if stat.S_ISFIFO(os.lstat(path).st_mode):
                        with open(os.open(path, os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as fifo:
                            waiting.remove(entry)
                            fifo.write(decode(entry.get("content", "")))

    feeder = threading.Thread(target=feed)
    feeder.start()
    try:
        yield
    finally:
        ended.set()
        feeder.join()
