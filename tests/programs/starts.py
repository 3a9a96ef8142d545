"""Ways in which a warm start could differ from a cold one. The argument names one; with none, they are listed."""

import sys

WAYS = {}


def way(function):
    WAYS[function.__name__] = function
    return function


class Loud:
    def __del__(self):
        print("finalised", sys is None, {1} | set())


def never_called():
    import argparse
    import decimal
    import json.tool
    import urllib.parse
    import xml.etree.ElementTree

    return argparse, decimal, json, urllib, xml


@way
def modules():
    print(sorted(set(sys.modules) - {"linecache"}))


@way
def missing_submodule():
    import urllib

    print(urllib.parse.quote("a b"))


@way
def brought_along():
    import argparse  # noqa: F401
    import json
    import xml.etree
    from collections import abc
    from importlib import import_module

    print(json.decoder.__name__, hasattr(json, "tool"), hasattr(xml.etree, "ElementTree"), abc.Set, json.__spec__.name)
    print(import_module("xml.etree.ElementTree").fromstring("<a/>").tag, import_module("decimal").Decimal(1) / 3)
    modules()


@way
def blocked_module():
    sys.modules["_decimal"] = None
    import decimal

    print(decimal.Decimal.__module__, "_pydecimal" in sys.modules)


@way
def shadowed_module():
    with open("gettext.py", "w") as file:
        file.write("print('own gettext')\ngettext = ngettext = str\n")
    sys.dont_write_bytecode = True
    sys.path.insert(0, "")
    import argparse  # noqa: F401


@way
def absent_module():
    import no_such_module  # noqa: F401


@way
def surroundings():
    import os

    print(sys.argv, sys.path, getattr(sys, "orig_argv", None), sys.flags, os.getcwd(), sorted(os.environ.items()))
    print(list(globals()), __file__, __spec__, __package__, __doc__, type(__loader__), type(__builtins__))
    print(globals().get("__annotations__"), os.open(".", 0), sys.stdout.line_buffering, sys.stdin.read())


@way
def moment_of_import():
    import multiprocessing.process

    print(multiprocessing.process.ORIGINAL_DIR)


@way
def depth():
    def deepest(level):
        try:
            return deepest(level + 1)
        except RecursionError:
            return level

    print(deepest(0), sys.getrecursionlimit())
    sys.setrecursionlimit(200)
    print(deepest(0), sys.getrecursionlimit())


@way
def endless_recursion():
    endless_recursion()


@way
def chained_error():
    try:
        {"a": {1}}["b"]
    except KeyError as error:
        raise ValueError(len({1, 2}) + sorted({"a"})) from error


@way
def own_hook():
    sys.excepthook = lambda *_: sys.exit(7)
    raise ValueError


@way
def interrupt():
    print("before")
    raise KeyboardInterrupt


@way
def exit_with():
    print("before")
    sys.exit(eval(sys.argv[2]))


@way
def abrupt_exit():
    import os

    print("never flushed")
    os._exit(3)


@way
def exit_handlers():
    import atexit

    atexit.register(lambda: print("last", globals().get("__file__")))
    atexit.register(print, "first")
    if sys.argv[2:]:
        eval(sys.argv[2])


@way
def late_thread():
    import threading

    def finish():
        threading.main_thread().join()
        print("after the main thread")

    threading.Thread(target=finish).start()


@way
def finalisers():
    global kept, cycle
    local, kept, cycle = Loud(), Loud(), [Loud()]
    cycle.append(cycle)
    if sys.argv[2:]:
        eval(sys.argv[2], {"sys": sys, "local": local})


@way
def suspended_generator():
    def counting():
        try:
            yield 1
        finally:
            print("closed")

    global kept
    next(kept := counting())


@way
def open_transaction():
    import sqlite3

    global kept
    kept = sqlite3.connect("data")
    kept.execute("begin")
    kept.execute("create table t (a)")


@way
def unflushed_files():
    import json

    global kept
    kept, json.kept = open("global", "w"), open("in-a-module", "w")
    print("written", file=kept)
    print("written", file=json.kept)


@way
def broken_pipe():
    import os

    print("lost")
    reader, writer = os.pipe()
    os.close(reader)
    os.dup2(writer, 1)
    if sys.argv[2:]:
        sys.exit(5)


@way
def replaced_stdout():
    sys.stdout = open(1, "w", encoding="latin-1", closefd=False)
    print("é")
    sys.stderr.close()


@way
def sets():
    import collections

    words, groups = {"a", "b"}, collections.defaultdict(set)
    groups[1].add("c")
    words |= frozenset("d") | groups[1]
    print(sorted(words - {"a"}), groups, set(), type(words), type(words) is set, isinstance({}.keys() | [], set))
    print(max(word for word in words), {frozenset("a"): 1}[frozenset({"a"})])
    words[0]


if sys.argv[1:2] and sys.argv[1] in WAYS:
    WAYS[sys.argv[1]]()
else:
    print(*WAYS, sep="\n")
    for code in ["None", "256", "-1", "2**70", "'text'", "(1,2)", "True"]:
        print("exit_with", code)
    for name in ["exit_handlers", "finalisers", "broken_pipe"]:
        print(f"{name} sys.exit(4)\n{name} 1/0")
