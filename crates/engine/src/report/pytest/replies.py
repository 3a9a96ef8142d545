"""What HTTP lets two replies differ in, and the cookies that a browser would keep."""

from __future__ import annotations

import http.cookiejar
import re
import time

A_YEAR_AND_MORE = 400 * 24 * 60


def sendable(target: str) -> str:
    path, mark, query = target.partition("?")

    def encode(letters: str, text: str) -> str:
        return re.sub(f"[{letters}]", lambda found: f"%{ord(found[0]):02X}", text)

    return (encode("<>`", path) + mark + encode('<>"', query)).partition("#")[0]


class Jar:
    def __init__(self) -> None:
        self.values: dict[tuple[str, str], str] = {}

    def take(self, header: str, target: str) -> str:
        """Returns the header with its date told from now."""
        (name, _, value), *rest = (part.strip().partition("=") for part in header.split(";"))
        attributes = {key.strip().lower(): text.strip() for key, _, text in rest}
        path = attributes.get("path", "")
        key = name, path if path.startswith("/") else target.partition("?")[0].rpartition("/")[0] or "/"
        end = http.cookiejar.http2time(attributes.get("expires", ""))  # type: ignore[attr-defined]
        left = None if end is None else int(end - time.time())
        age = int(attributes["max-age"]) if re.fullmatch(r"-?\d+", attributes.get("max-age", "")) else left
        self.values[key] = value
        if age is not None and age <= 0:
            del self.values[key]
        if left is None:
            return header
        minutes = (left + 30) // 60
        when = "past" if left <= 0 else "in over 400 days" if minutes >= A_YEAR_AND_MORE else f"in {minutes} min"
        return re.sub(r"(?i)(;\s*expires\s*=)[^;]*", rf"\g<1>{when}", header)

    def offer(self, target: str) -> str:
        asked = target.partition("?")[0]
        keys = [(name, path) for name, path in self.values if asked == path or asked.startswith(path.rstrip("/") + "/")]
        return "; ".join(f"{key[0]}={self.values[key]}" for key in sorted(keys, key=lambda key: (-len(key[1]), key)))


def as_same_cookie(line: bytes, other: bytes) -> bytes | None:
    (pair, _, own), (other_pair, mark, theirs) = line.partition(b";"), other.partition(b";")

    def meaning(attributes: bytes) -> set[tuple[bytes, bytes]]:
        each = [part.strip().partition(b"=") for part in attributes.split(b";") if part.strip()]
        named = {(key.lower(), text if key.lower() == b"path" else text.lower()) for key, _, text in each}
        return {(key, b"" if key == b"expires" and b" GMT" in theirs else text) for key, text in named}

    is_same = pair.startswith(b"set-cookie: ") and pair.partition(b"=")[0] == other_pair.partition(b"=")[0]
    return pair + mark + theirs if is_same and meaning(own) == meaning(theirs) else None


def respell(wanted: bytes, actual: bytes) -> bytes:
    """`actual`, with the headers that mean the same spelled as in `wanted`."""
    theirs, own = ((b"\n" + reply).partition(b"\n\n")[0].split(b"\n")[1:] for reply in (wanted, actual))
    body = actual[sum(len(line) + 1 for line in own) :]
    lengths = [[line for line in lines if line.startswith(b"content-length: ")] for lines in (theirs, own)]
    if not all(lengths):
        own = [line for line in own if line not in lengths[1]] + lengths[0]
    lines = [next(filter(None, (as_same_cookie(line, other) for other in theirs)), line) for line in own]
    return b"".join(line + b"\n" for line in sorted(lines)) + body
