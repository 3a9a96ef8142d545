"""Compiles in the zygote the patterns that its forks keep compiling, so that later forks find them in `re`'s cache."""

import marshal
import mmap
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NOTE_BYTES = 1 << 16
# Well under the size of the cache, so that a run's own patterns push none out.
MOST_PATTERNS = 300
# A pattern that comes from a case is seldom met again.
RUNS_TO_RECUR = 2

builtins: "Any" = sys.modules["builtins"]


def refuse(*_: object) -> None:
    raise ImportError


class Memo:
    def __init__(self, re: "Any") -> None:
        """`re` is the preloaded module, or None."""
        self.re = re
        self.cache: dict[Any, Any] = getattr(re, "_cache", {})
        self.known = set(self.cache)
        self.runs: dict[tuple[Any, int], int] = {}
        self.notes = mmap.mmap(-1, NOTE_BYTES)

    def note(self) -> None:
        """In a fork, at its end."""
        if len(self.cache) > len(self.known):
            keys = self.cache.keys() - self.known
            notes = marshal.dumps([(text, int(flags)) for _, text, flags in keys if type(text) in (str, bytes)])
            if len(notes) <= NOTE_BYTES:
                self.notes[: len(notes)] = notes

    def learn(self) -> None:
        """In the zygote, between two forks."""
        if not self.notes[0]:
            return
        keys = marshal.loads(self.notes)
        self.notes[0] = 0
        # A pattern that warns or names a character imports a module, and each run must do that for itself.
        importer, builtins.__import__ = builtins.__import__, refuse
        for key in keys:
            self.runs[key] = self.runs.get(key, 0) + 1
            if self.runs[key] == RUNS_TO_RECUR and len(self.cache) < MOST_PATTERNS:
                try:
                    self.re.compile(*key)
                except Exception:
                    pass
        builtins.__import__ = importer
        self.known = set(self.cache)
