"""Says which statements of a Python rebuild a run must have reached if an edit changes it.

Stdin has the old and the new source of each file, as JSON with one character for each byte. For each file this prints
the old lines of those statements, or null if the edit may change any run.
"""

from __future__ import annotations

import sys

sys.path[:] = [folder for folder in sys.path if folder]

import ast  # noqa: E402
import json  # noqa: E402
import symtable  # noqa: E402
import warnings  # noqa: E402

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# A chain of `elif` is as deep as it is long.
DEPTH = 10_000

probes: dict[str, Any] = {}
exec(compile(sys.argv[1], "probes", "exec", dont_inherit=True), probes)
is_idle = probes["is_idle"]


class Version:
    def __init__(self, source: str) -> None:
        text: Any = source.encode("latin-1")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            compile(text, "rebuild", "exec", dont_inherit=True)
        self.warnings = [str(warning.message) for warning in caught]
        self.tree = ast.parse(text)
        # How each function and class binds its names, by its name and line.
        self.bindings: dict[tuple[str, int], list[Any]] = {}
        self.bind(symtable.symtable(text, "rebuild", "exec"))

    def bind(self, table: symtable.SymbolTable) -> None:
        ways = (
            (one.get_name(), one.is_local(), one.is_declared_global(), one.is_nonlocal()) for one in table.get_symbols()
        )
        self.bindings.setdefault((table.get_name(), table.get_lineno()), []).append(
            {way for way in ways if any(way[1:])}
        )
        for child in table.get_children():
            self.bind(child)


def yields(node: ast.AST) -> bool:
    own = (child for child in ast.iter_child_nodes(node) if not isinstance(child, (*SCOPES, ast.Lambda)))
    return isinstance(node, (ast.Yield, ast.YieldFrom)) or any(map(yields, own))


class Edit:
    """Each method says whether the difference, if any, could be put down to statements inside what it was given."""

    def __init__(self, old: Version, new: Version) -> None:
        self.old, self.new = old, new
        self.lines: list[int] = []

    def node(self, old: Any, new: Any) -> bool:
        if type(old) is not type(new):
            return False
        if type(old) is list:
            if old and isinstance(old[0], ast.stmt):
                return self.block(old, new)
            return len(old) == len(new) and all(map(self.node, old, new))
        if not isinstance(old, ast.AST):
            return bool(old == new)
        if isinstance(old, SCOPES):
            if old.name != new.name:
                return False
            # Calling a generator runs none of its statements.
            if yields(old) != yields(new):
                return False
            # A name that is bound in one branch is local in all of them.
            if self.old.bindings.get((old.name, old.lineno)) != self.new.bindings.get((new.name, new.lineno)):
                if not self.mark([statement for statement in old.body if not is_idle(statement)][:1]):
                    return False
        return all(self.node(getattr(old, field, None), getattr(new, field, None)) for field in old._fields)

    def block(self, old: list[Any], new: list[Any]) -> bool:
        """Whatever comes after the first statement that differs is reached only through that one."""
        differing = (at for at, pair in enumerate(zip(old, new)) if not self.node(*pair))
        at = next(differing, min(len(old), len(new)))
        if at == len(old) == len(new):
            return True
        # A docstring, a `global` or a `__future__` counts without being reached.
        if any(map(is_idle, old[at : at + 1] + new[at : at + 1])):
            return False
        return self.mark([statement for statement in old[: at + 1] if not is_idle(statement)][-1:])

    def mark(self, statements: list[Any]) -> bool:
        self.lines += [statement.lineno for statement in statements]
        return bool(statements)


def edited_lines(then: str, now: str) -> list[int] | None:
    try:
        edit = Edit(Version(then), Version(now))
    except (SyntaxError, ValueError):
        return None
    return edit.lines if edit.old.warnings == edit.new.warnings and edit.node(edit.old.tree, edit.new.tree) else None


sys.setrecursionlimit(DEPTH)
warnings.simplefilter("ignore")
print(json.dumps([edited_lines(then, now) for then, now in json.load(sys.stdin)]))
