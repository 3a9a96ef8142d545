#!/usr/bin/python3
"""Tries each way to change a file's metadata and a process's priority, and lists those that were allowed."""

import os
import sys

if len(sys.argv) != 3:
    sys.exit()
file = sys.argv[1]
process = os.getpid() if sys.argv[2] == "self" else int(sys.argv[2])
link = os.path.join(os.environ["TMPDIR"], "link")
os.symlink(os.path.abspath(file), link)
held = os.open(file, os.O_RDONLY)
attempts = {
    "chmod": lambda: os.chmod(file, 0o666),
    "fchmod": lambda: os.chmod(held, 0o666),
    "chmod-by-link": lambda: os.chmod(link, 0o666),
    "chmod-by-proc": lambda: os.chmod(f"/proc/self/fd/{held}", 0o666),
    "chown": lambda: os.chown(file, os.getuid(), -1),
    "utime": lambda: os.utime(file),
    "futime": lambda: os.utime(held, (1, 1)),
    "nice": lambda: os.setpriority(os.PRIO_PROCESS, process, 19),
    "scheduler": lambda: os.sched_setscheduler(process, os.SCHED_BATCH, os.sched_param(0)),
    "affinity": lambda: os.sched_setaffinity(process, os.sched_getaffinity(0)),
}
allowed = []
for name, attempt in attempts.items():
    try:
        attempt()
        allowed.append(name)
    except PermissionError:
        pass
print("allowed:", *allowed)
