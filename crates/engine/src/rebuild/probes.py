"""Rewrites a syntax tree to note what runs, or what is compared. exec/harness/tracer.py is what it calls.

Every node keeps its position, and every operation stays in its frame, so a traceback reads as before.
"""

from __future__ import annotations

import ast
from typing import Any

PLACEHOLDER = "\0tracer"
# Annotations may be kept as text, and a pattern takes no call.
LEFT_ALONE = ("annotation", "returns", "pattern", "ctx", "op", "ops", "type_params")
ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
MEMBERSHIPS = (ast.In, ast.NotIn)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
MOST_MEMBERS = 40
LOAD, STORE = ast.Load(), ast.Store()


def place(node: Any) -> dict[str, Any]:
    return {
        "lineno": node.lineno,
        "col_offset": node.col_offset,
        "end_lineno": node.end_lineno,
        "end_col_offset": node.end_col_offset,
    }


def point(node: Any) -> dict[str, Any]:
    """Where the node begins. A method call that spans lines would be put down to the last of them."""
    return {**place(node), "end_lineno": node.lineno, "end_col_offset": node.col_offset}


def tracer(name: str, at: dict[str, Any]) -> ast.expr:
    return ast.Attribute(ast.Constant(PLACEHOLDER, **at), name, LOAD, **at)


def call(method: str, node: Any, *args: Any) -> ast.expr:
    at = point(node)
    nodes = [arg if isinstance(arg, ast.AST) else ast.Constant(arg, **at) for arg in args]
    return ast.Call(tracer(method, at), nodes, [], **at)  # type: ignore[arg-type]


def is_idle(node: Any) -> bool:
    """Whether the statement only declares or documents. Some of these must come first."""
    kind = type(node)
    return (
        (kind is ast.Expr and type(node.value) is ast.Constant)
        or kind in (ast.Global, ast.Nonlocal)
        or (kind is ast.ImportFrom and node.module == "__future__")
    )


class Prober:
    """Gives a probe to each statement, each answer of a condition, each edge of `<` and each word after `in`."""

    def __init__(self) -> None:
        # For each probe: its file, its line, its function, and whether it stands for a statement.
        self.probes: list[tuple[int, int, int, bool]] = []
        self.functions = [""]
        # The probe of each statement, by its file and position.
        self.of_statement: dict[tuple[int, int, int], int] = {}
        self.file = self.function = 0

    def add(self, node: Any, count: int = 1, is_statement: bool = False) -> int:
        self.probes += [(self.file, node.lineno, self.function, is_statement)] * count
        return len(self.probes) - count

    def block(self, statements: list[Any]) -> list[Any]:
        probed: list[Any] = []
        for node in statements:
            if not is_idle(node):
                probe = self.of_statement[self.file, node.lineno, node.col_offset] = self.add(node, is_statement=True)
                at = point(node)
                target = ast.Subscript(tracer("hits", at), ast.Constant(probe, **at), STORE, **at)
                probed.append(ast.Assign([target], ast.Constant(1, **at), **at))
                self.visit(node)
            probed.append(node)
        return probed

    def condition(self, node: Any) -> Any:
        """For a place where only the truth of the value counts."""
        kind = type(node)
        if kind is ast.BoolOp:
            node.values = [self.condition(value) for value in node.values]
        elif kind is ast.UnaryOp and type(node.op) is ast.Not:
            node.operand = self.condition(node.operand)
        elif kind is not ast.Constant:
            self.visit(node)
            probe = self.add(node, 2)
            # `mark` returns None.
            true = ast.UnaryOp(ast.Not(), call("mark", node, probe, 1), **point(node))
            return ast.IfExp(node, true, call("mark", node, probe + 1, 1), **place(node))
        return node

    def visit(self, node: Any) -> None:
        kind = type(node)
        if kind is ast.Name or kind is ast.Constant or not isinstance(node, ast.AST):
            return
        outer = self.function
        if kind in FUNCTIONS:
            self.function = len(self.functions)
            self.functions.append(node.name)  # type: ignore[attr-defined]
        for field in node._fields:
            child = getattr(node, field, None)
            if not child or field in LEFT_ALONE:
                continue
            if field == "test" or field == "guard":
                setattr(node, field, self.condition(child))
            elif field == "ifs":
                child[:] = map(self.condition, child)
            elif type(child) is not list:
                self.visit(child)
            elif isinstance(child[0], ast.stmt):
                child[:] = self.block(child)
            else:
                for item in child:
                    self.visit(item)
        self.function = outer
        if kind is ast.Compare:
            self.comparison(node)

    def comparison(self, node: Any) -> None:
        members = [getattr(member, "value", None) for member in getattr(node.comparators[0], "elts", ())]
        if all(type(operator) in ORDERINGS for operator in node.ops):
            node.left = call("first", node.left, node.left)
            node.comparators = [call("next", operand, self.add(node, 3), operand) for operand in node.comparators]
        elif len(node.ops) == 1 and type(node.ops[0]) in MEMBERSHIPS and 1 < len(members) <= MOST_MEMBERS:
            if all(type(member) is str for member in members):
                node.left = call("member", node.left, self.add(node, len(members)), node.left, tuple(members))


class Logger:
    """Sends comparisons through the tracer. The outcome of such a run is never judged, so it may differ in detail."""

    def __init__(self, prober: Prober) -> None:
        self.prober = prober
        # For each comparison, the probe of its statement.
        self.comparisons: list[int] = []
        self.probe = 0

    def add(self) -> int:
        self.comparisons.append(self.probe)
        return len(self.comparisons) - 1

    def visit(self, node: Any) -> Any:
        kind = type(node)
        if kind is ast.Name or kind is ast.Constant or not isinstance(node, ast.AST):
            return node
        if isinstance(node, ast.stmt):
            self.probe = self.prober.of_statement.get((self.prober.file, node.lineno, node.col_offset), self.probe)
        for field in node._fields:
            child = getattr(node, field, None)
            if type(child) is list:
                child[:] = map(self.visit, child)
            elif child is not None and field not in LEFT_ALONE:
                setattr(node, field, self.visit(child))
        if isinstance(node, ast.Compare):
            return self.comparison(node)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.args and not node.keywords:
            method, subject = node.func.attr, node.func.value
            if method in ("startswith", "endswith"):
                return call("affixed", node, self.add(), method, subject, *node.args)
            if method == "get":
                node.args[0] = self.key(subject, node.args[0])
        elif isinstance(node, ast.Subscript) and type(node.ctx) is ast.Load:
            node.slice = self.key(node.value, node.slice)
        return node

    def key(self, table: Any, key: Any) -> Any:
        """A table is named a second time, so it must be a name."""
        if type(table) is ast.Name and type(key) in (ast.Name, ast.Call, ast.Subscript, ast.Attribute):
            return call("looked_up", key, self.add(), ast.Name(table.id, LOAD, **point(key)), key)
        return key

    def comparison(self, node: ast.Compare) -> Any:
        operands = [node.left, *node.comparators]
        if any(type(operator) in (ast.Is, ast.IsNot) for operator in node.ops):
            return node
        if len(operands) == 2:
            return self.link(node.ops[0], *operands)
        if all(type(middle) is ast.Name for middle in operands[1:-1]):
            return ast.BoolOp(ast.And(), list(map(self.link, node.ops, operands, operands[1:])), **place(node))
        return node

    def link(self, operator: Any, left: Any, right: Any) -> Any:
        name = type(operator).__name__
        if type(operator) in MEMBERSHIPS:
            method = "searched" if type(left) is ast.Constant else "sought"
        else:
            if is_fixed(left) or (is_length(right) and not is_length(left) and not is_fixed(right)):
                left, right, name = right, left, name.translate(str.maketrans("LG", "GL"))
            method, left = ("measured", left.args[0]) if is_length(left) else ("compared", left)
        return call("apply", left, name, call(method, left, self.add(), left, right))


def is_fixed(node: Any) -> bool:
    return type(node) is ast.Constant or (type(node) is ast.Name and node.id.isupper())


def is_length(node: Any) -> bool:
    return type(node) is ast.Call and getattr(node.func, "id", "") == "len" and len(node.args) == 1
