"""Prints cases for cpio: write an archive, then append to it, list it or extract it. Model-written from its manual."""

import json
import random
import sys

random.seed(sys.argv[1])
FILES: list[dict[str, str]] = [{"path": "to", "kind": "dir"}, {"path": "link", "kind": "symlink", "target": "a"}]
TEXTS = {"a": "one\n", "d/b": "four" * 300, "d/e/holes": "\0" * 2048 + "x", "patterns": "d/*\n", "long/" * 25 + "f": ""}
FILES += [{"path": path, "content": text, "mode": random.choice(["0644", "4755"])} for path, text in TEXTS.items()]
FORMATS = ["bin", "odc", "newc", "crc", "tar", "ustar", "hpbin", "hpodc"]
ANY = ["-v", "-V", "-B", "-C7", "--block-size=2", "--quiet", "-Wall", "-Wtruncate", "-R0:0", "-Rroot.", "-R:root"]
OUT = [*ANY, "-a", "-L", "--reproducible", "--renumber-inodes", "--no-absolute-filenames"]
IN = [*ANY, "-d", "-d", "-m", "-u", "-b", "-s", "-S", "-f", "a", "-Epatterns", "--sparse", "--no-preserve-owner"]
IN += ["--to-stdout", "--only-verify-crc", "--no-absolute-filenames"]


def step(args: list[str], more: list[str]) -> dict[str, object]:
    names = random.choices([*TEXTS, "d", "d/e", "link", "./a", "missing"], k=random.randint(1, 5))
    return {"args": args + random.sample(more, random.randint(0, 3)), "stdin": "".join(name + "\n" for name in names)}


for _ in range(300):
    style = "-H" + random.choice(FORMATS)
    write, append = step(["-o", style, "-Oarchive"], OUT), step(["-oA", style, "-Oarchive"], OUT)
    read = step(["-i", "-Iarchive", *random.choice([["-Dto", "-d"], ["-u"], [], [style], ["-tv"], ["-tvn"]])], IN)
    copy = step(["-p", "to"], [*OUT[:-3], "-d", "-d", "-d", "-l", "-m", "-u", "--sparse"])
    # Copying with -l makes hard links, which an archive then has to keep.
    links = [{"args": ["-pl", "to"], "stdin": "a\n"}, {"args": ["-o", style, "-Oarchive"], "stdin": "a\nto/a\n"}]
    steps = random.choice(
        [[write], [write, read], [write, read], [write, append], [copy], [copy, copy], [*links, read]]
    )
    print(json.dumps({"files": FILES, "steps": steps}))
