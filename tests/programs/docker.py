#!/usr/bin/env python3
"""As much of Docker as `programbench eval` uses. An image or a container is a folder, which bubblewrap enters."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

STORE = Path(os.environ["DOCKER_STORE"])
command, *words = sys.argv[1:]


def folder(name):
    return STORE / name.replace("/", "_")


if command == "run":
    name, image = words[words.index("--name") + 1], folder(words[-3])
    if image.exists():
        shutil.copytree(image, folder(name), symlinks=True)
    for part in ("workspace", "opt", "tmp", "etc"):
        (folder(name) / part).mkdir(parents=True, exist_ok=True)
    (folder(name) / "etc/resolv.conf").touch()
    settings = [words[at + 1] for at, word in enumerate(words) if word == "-e"]
    (folder(name) / "env").write_text(shlex.join(settings))
    print(name)
elif command == "exec":
    while words[0] in ("-i", "-w"):
        del words[: 1 + (words[0] == "-w")]
    root = folder(words[0])
    shared = ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", sys.prefix]
    jail = ["bwrap", "--bind", root, "/", "--dev", "/dev", "--proc", "/proc", "--unshare-net", "--chdir", "/workspace"]
    jail += [word for path in shared for word in ("--ro-bind-try", path, path)]
    env = ["env", "-i", f"PATH={sys.prefix}/bin:/usr/bin", "PIP_NO_INDEX=1", *shlex.split((root / "env").read_text())]
    sys.exit(subprocess.call([*jail, *env, *words[1:]]))
elif command == "cp":
    shutil.copy(*(f"{folder(word.split(':')[0])}{word.split(':')[1]}" if ":" in word else word for word in words))
elif command == "commit":
    shutil.copytree(folder(words[0]), folder(words[1]), symlinks=True)
