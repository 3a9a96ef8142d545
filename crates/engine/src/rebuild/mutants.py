"""Lists the one-token mutants that could be planted in a syntax tree. exec/harness/tracer.py plants them."""

from __future__ import annotations

import ast
import random
from collections.abc import Iterator
from typing import Any, NamedTuple

SIBLING_OPERATORS = {
    **{"Lt": "LtE", "LtE": "Lt", "Gt": "GtE", "GtE": "Gt", "Eq": "NotEq", "NotEq": "Eq"},
    **{"In": "NotIn", "NotIn": "In", "Is": "IsNot", "IsNot": "Is", "And": "Or", "Or": "And"},
    **{"Add": "Sub", "Sub": "Add", "Mult": "Add", "Div": "FloorDiv", "FloorDiv": "Mult"},
    **{"LShift": "RShift", "RShift": "LShift", "BitAnd": "BitOr", "BitOr": "BitAnd", "BitXor": "BitOr"},
}
SYMBOLS = {
    **{"Lt": "<", "LtE": "<=", "Gt": ">", "GtE": ">=", "Eq": "==", "NotEq": "!="},
    **{"In": "in", "NotIn": "not in", "Is": "is", "IsNot": "is not", "And": "and", "Or": "or"},
    **{"Add": "+", "Sub": "-", "Mult": "*", "Div": "/", "FloorDiv": "//"},
    **{"LShift": "<<", "RShift": ">>", "BitAnd": "&", "BitOr": "|", "BitXor": "^"},
}
SIBLING_FUNCTIONS = {"min": "max", "max": "min", "any": "all", "all": "any"}
SIBLING_METHODS = {
    **{"startswith": "endswith", "endswith": "startswith", "lower": "upper", "upper": "lower"},
    **{"strip": "rstrip", "lstrip": "strip", "rstrip": "strip", "ljust": "rjust", "rjust": "ljust"},
    **{"find": "rfind", "rfind": "find", "partition": "rpartition", "rpartition": "partition"},
}
DROPPED = (ast.Assign, ast.AugAssign, ast.Expr, ast.Return, ast.Raise, ast.Break, ast.Continue, ast.Delete)
LEFT_ALONE = ("annotation", "returns", "pattern", "format_spec", "type_params")
SHOWN = 50
# Of a string, this much on each side of the changed letter is shown, and looked for in cases.
AROUND = 8


class Mutant(NamedTuple):
    statement: ast.stmt
    line: int
    change: str
    # Cases that hold this text are the likeliest to catch it.
    clue: str
    route: list[str | int]
    replacement: str


def shown(node: ast.AST) -> str:
    text = " ".join(ast.unparse(node).split())
    return f"`{text if len(text) <= SHOWN else text[:SHOWN] + '…'}`"


def swapped(operator: ast.AST, node: ast.AST) -> Iterator[tuple[str, str]]:
    old = type(operator).__name__
    if new := SIBLING_OPERATORS.get(old):
        yield f"replace `{SYMBOLS[old]}` with `{SYMBOLS[new]}` in {shown(node)}", f"{new}()"


def respelled(text: Any, draw: random.Random) -> tuple[str, str, str]:
    """The change, the clue and the replacement, for a string or bytes."""
    at = draw.randrange(len(text))
    letters = ("Q", "Z") if isinstance(text, str) else (b"Q", b"Z")
    letter = letters[text[at : at + 1] == letters[0]]
    start, end = max(0, at - AROUND), at + 1 + AROUND
    old, new = text[start:end], text[start:at] + letter + text[at + 1 : end]
    dots = "…" * (start > 0), "…" * (end < len(text))
    change = f"replace {ascii(old).join(dots)} with {ascii(new).join(dots)}"
    clue = old.encode(errors="ignore").decode() if isinstance(old, str) else old.decode(errors="ignore")
    return change, clue, f"old[:{at}] + {letter!r} + old[{at + 1}:]"


def changes(node: Any, holder: Any, draw: random.Random) -> Iterator[tuple[str, str, list[str | int], str]]:
    """Each is the change in words, a clue, the route from the node, and the replacement."""
    if isinstance(node, ast.Compare):
        for at, operator in enumerate(node.ops):
            for change, new in swapped(operator, node):
                yield change, "", ["ops", at], new
    elif isinstance(node, (ast.BinOp, ast.BoolOp, ast.AugAssign)):
        for change, new in swapped(node.op, node):
            yield change, "", ["op"], new
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, (ast.Not, ast.USub)):
        sign = "not" if isinstance(node.op, ast.Not) else "-"
        yield f"drop `{sign}` from {shown(node)}", "", [], "UnaryOp(Not(), old)" if sign == "not" else "old.operand"
    elif isinstance(node, ast.Call):
        for field, siblings in (("id", SIBLING_FUNCTIONS), ("attr", SIBLING_METHODS)):
            if sibling := siblings.get(name := getattr(node.func, field, "")):
                yield f"replace `{name}` with `{sibling}` in {shown(node)}", "", ["func", field], repr(sibling)
    elif isinstance(node, ast.Constant) and isinstance(node.value, (bool, int, float)):
        other = not node.value if isinstance(node.value, bool) else node.value + draw.choice((1, -1))
        context = f" in {shown(holder)}" if isinstance(holder, (ast.expr, ast.keyword, *DROPPED)) else ""
        if other != node.value and abs(other) < 1e100:
            yield f"replace {node.value} with {other}{context}", "", ["value"], repr(other)
    elif isinstance(node, ast.Constant) and isinstance(node.value, (str, bytes)) and node.value:
        change, clue, replacement = respelled(node.value, draw)
        yield change, clue, ["value"], replacement
    if isinstance(node, DROPPED) and not isinstance(holder, (ast.Module, ast.ClassDef)):
        yield f"drop {shown(node)}", "", [], "Pass()"


def mutants(node: Any, route: list[str | int], statement: Any, draw: random.Random) -> Iterator[Mutant]:
    for field, value in ast.iter_fields(node):
        for at, child in enumerate(value) if isinstance(value, list) else [(-1, value)]:
            is_docstring = isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant)
            if field in LEFT_ALONE or is_docstring or not isinstance(child, ast.AST):
                continue
            own_route = [*route, field, at] if at >= 0 else [*route, field]
            own = child if isinstance(child, ast.stmt) else statement
            for change, clue, rest, replacement in changes(child, node, draw):
                # Before Python 3.12, what is inside an f-string may have no true line.
                line = max(own.lineno, getattr(child, "lineno", 0))
                yield Mutant(own, line, change, clue, own_route + rest, replacement)
            yield from mutants(child, own_route, own, draw)
