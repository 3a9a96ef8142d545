"""What share of random one-token mutants in a Python rebuild does a suite recorded from the original catch?

It takes a folder of pairs, as rebuilds.py describes it, and uses those whose rebuild is a Python script. The mutants
are of four kinds by turns, each at a place drawn evenly from the whole script, so the same seed gives the same mutants:

    comparison   < and <=, > and >=, == and !=, `in` and `not in`, `is` and `is not` change places
    constant     a number grows by one, or True and False change places
    statement    an assignment, a call, `return`, `raise`, `break` or `continue` in a function is dropped
    string       one character of a string changes

A rebuild has failures of its own, so only the stored cases that it passes are used. A mutant is caught when one of them
fails with the mutant and passes again without it. Mutants in dead code, in code that only failing cases reach, or with
no effect count as missed, so 100% is out of reach: compare figures only at the same seed and number of mutants.
A pair whose suite cannot be recorded or checked is named and left out, and makes the exit status 1.
"""

import ast
import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path

from common import Pair, Trouble, build, catches, failing, pairs, recorded, recording_arguments, stored

KINDS = ["comparison", "constant", "statement", "string"]
SIBLINGS = [(ast.Lt, ast.LtE), (ast.Gt, ast.GtE), (ast.Eq, ast.NotEq), (ast.In, ast.NotIn), (ast.Is, ast.IsNot)]
SWAPS: dict[type[ast.cmpop], type[ast.cmpop]] = {
    one: other for first, second in SIBLINGS for one, other in ((first, second), (second, first))
}
DROPPABLE = (ast.Assign, ast.AugAssign, ast.Expr, ast.Return, ast.Raise, ast.Break, ast.Continue)


@dataclass
class Mutant:
    kind: str
    line: int
    change: str
    source: str


def places(tree: ast.Module) -> dict[str, list[ast.expr | ast.stmt]]:
    """The nodes that each kind of mutant may change. Docstrings and a format's specification are not among them."""
    nodes = list(ast.walk(tree))
    idle = {node for node in nodes if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)}
    specs = [node.format_spec for node in nodes if isinstance(node, ast.FormattedValue) and node.format_spec]
    spared = {inner for node in chain(idle, specs) for inner in ast.walk(node)}
    in_functions = {inner for node in nodes if isinstance(node, ast.FunctionDef) for inner in ast.walk(node)} - idle
    constants = [node for node in nodes if isinstance(node, ast.Constant) and node not in spared]
    return {
        "comparison": [node for node in nodes if isinstance(node, ast.Compare)],
        "constant": [node for node in constants if isinstance(node.value, int | float)],
        "statement": [node for node in nodes if isinstance(node, DROPPABLE) and node in in_functions],
        "string": [node for node in constants if isinstance(node.value, str) and node.value],
    }


def spoil(tree: ast.Module, node: ast.expr | ast.stmt, draw: random.Random) -> str:
    """Changes the tree at the node, and says how."""
    before = ast.unparse(node)
    match node:
        case ast.Compare(ops=operators):
            at = draw.randrange(len(operators))
            operators[at] = SWAPS[type(operators[at])]()
        case ast.Constant(value=bool(truth)):
            node.value = not truth
        case ast.Constant(value=int(number) | float(number)):
            node.value = number + 1
        case ast.Constant(value=str(string)):
            at = draw.randrange(len(string))
            node.value = string[:at] + ("y" if string[at] == "x" else "x") + string[at + 1 :]
        case _:
            for parent in ast.walk(tree):
                for _, block in ast.iter_fields(parent):
                    if isinstance(block, list) and node in block:
                        block[block.index(node)] = ast.Pass()
            return f"{before[:70]} is dropped"
    return f"{before[:50]} becomes {ast.unparse(node)[:50]}"


def mutants(source: str, draw: random.Random) -> Iterator[Mutant]:
    """No place is used twice, and asking for more mutants does not change the first ones."""
    counts = {kind: len(nodes) for kind, nodes in places(ast.parse(source)).items()}
    orders = [
        [(kind, at) for at in draw.sample(range(counts[kind]), counts[kind])] for kind in draw.sample(KINDS, len(KINDS))
    ]
    for kind, at in filter(None, chain.from_iterable(zip_longest(*orders))):
        tree = ast.parse(source)
        node = places(tree)[kind][at]
        change = spoil(tree, node, draw)
        try:
            compile(spoiled := ast.unparse(tree), "rebuilt", "exec")
        except (SyntaxError, ValueError):
            continue
        yield Mutant(kind, node.lineno, change, spoiled)


def is_python(program: Path) -> bool:
    with program.open("rb") as file:
        first = file.readline(200)
    return first.startswith(b"#!") and b"python" in first


def judge(pair: Pair, suite: Path, count: int, seed: int) -> list[tuple[Mutant, bool]]:
    source, entries = pair.rebuilt.read_text(), stored(suite)
    with tempfile.TemporaryDirectory() as scratch:

        def copy(name: str, code: str) -> Path:
            return build(f"{source.splitlines()[0]}\n{code}\n", ".py", pair.install(Path(scratch, name)))

        # It too is written anew from its syntax tree, so that the mutant is the only difference.
        faithful = copy("faithful", ast.unparse(ast.parse(source)))
        failed = failing(faithful, suite, entries)
        passed = {name: entry for name, entry in entries.items() if name not in failed}
        verdicts = []
        for mutant in islice(mutants(source, random.Random(f"{seed} {pair.name}")), count):
            try:
                verdicts.append((mutant, catches(copy("mutantping", mutant.source), faithful, suite, passed)))
            except Trouble as trouble:
                print(f"{pair.name}, line {mutant.line}: {trouble}")
                verdicts.append((mutant, False))
    caught = sum(is_caught for _, is_caught in verdicts)
    print(
        f"{pair.name:8} {caught} of {len(verdicts)} caught, by the {len(passed)} of {len(entries)} cases that it passes"
    )
    return verdicts


def main() -> None:
    parser = recording_arguments(__doc__, "8s")
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="the pairs [default: all]")
    parser.add_argument("--slips", type=int, default=6, help="for each pair [default: 6]")
    parser.add_argument("--seed", type=int, default=1, help="of the mutants [default: 1]")
    options = parser.parse_intermixed_args()
    made, caught = Counter[str](), Counter[str]()
    unmeasured = []
    for pair in pairs(options.folder, options.names):
        if not is_python(pair.rebuilt):
            print(f"{pair.name:8} is not a Python script")
            continue
        try:
            with recorded(f"pair-{pair.name}", pair.original, options, *pair.flags) as suite:
                verdicts = judge(pair, suite, options.mutants, options.seed)
        except Trouble as trouble:
            print(f"{pair.name:8} {trouble}", flush=True)
            unmeasured.append(pair.name)
            continue
        for mutant, is_caught in verdicts:
            made[mutant.kind] += 1
            caught[mutant.kind] += is_caught
            print("" if is_caught else f"    missed, line {mutant.line}: {mutant.change}\n", end="", flush=True)
    if not made:
        raise SystemExit("no mutant was made")
    kinds = ", ".join(f"{kind} {caught[kind]} of {made[kind]}" for kind in KINDS)
    print(f"{caught.total()} of {made.total()} caught, {caught.total() / made.total():.0%}: {kinds}")
    if unmeasured:
        raise SystemExit(f"left out: {' '.join(unmeasured)}")


if __name__ == "__main__":
    main()
