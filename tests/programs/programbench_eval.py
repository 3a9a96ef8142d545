"""Evaluates submissions with the programbench package's own command, and sets that beside what `grade` wrote.

The current folder has the export in tasks/, and for each NAME given a NAME.tar.gz and a run graded-NAME/ from `grade`.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

[task] = Path("tasks").resolve().iterdir()
os.environ["PROGRAMBENCH_BLOB_DIR"] = str(task.parent)
podman = os.environ["PROGRAMBENCH_DOCKER_EXECUTABLE"] = str(Path(__file__).with_name("podman.sh"))
os.environ["BOX_STORE"] = str(Path("podman").resolve())
# The image has no pytest, so this interpreter's is lent to it.
mounts = [f"--volume={prefix}:{prefix}:ro" for prefix in {sys.prefix, sys.base_prefix} - {"/usr"}]
os.environ["BOX_FLAGS"] = " ".join([*mounts, f"--env=PATH={sys.prefix}/bin:/usr/bin", "--env=PIP_NO_INDEX=1"])
subprocess.run([podman, "root", "image"], check=True)
image = f"programbench/{task.name.replace('__', '_1776_')}:task_cleanroom_v6"
subprocess.run([podman, "import", shutil.make_archive("image", "tar", "image"), image], check=True)

import programbench.constants  # noqa: E402

# In place of a link in the installed package, which other tests share.
programbench.constants.TASKS_DIR = task.parent

from programbench.cli.main import app  # noqa: E402
from programbench.eval.eval import EvaluationResult  # noqa: E402


def verdict(path):
    result = EvaluationResult.model_validate_json(path.read_text())
    # `grade` also runs the cases that need a terminal, in a branch of their own.
    result = result.for_branches(list(json.loads((task / "tests.json").read_text())["branches"]))
    return result.error_code, result.score, sorted((test.full_name, test.status) for test in result)


for name in sys.argv[1:]:
    run = Path(f"run-{name}", task.name)
    run.mkdir(parents=True)
    shutil.copy(f"{name}.tar.gz", run / "submission.tar.gz")
    app(["eval", str(run.parent), "--docker-cpus", "2"], standalone_mode=False)
    graded = Path(f"graded-{name}")
    app(["info", str(graded)], standalone_mode=False)
    theirs, ours = verdict(run / f"{task.name}.eval.json"), verdict(graded / task.name / f"{task.name}.eval.json")
    assert theirs == ours, (name, theirs[:2], ours[:2], sorted(set(theirs[2]) ^ set(ours[2]))[:6])
    print(f"{name}: {theirs[0]}, score {theirs[1]:.0%}")
