# Lay this over mini-swe-agent's own programbench.yaml, whose system prompt and rules stay.
# Run it from the root of this project, after box/build.
agent:
  instance_template: |
    /workspace holds a program, ./executable, and its documentation. Write a program from scratch that behaves
    the same, by the rules in the system prompt. There is no network.

    Leave a ./compile.sh that builds ./executable on a fresh checkout. List what it builds in .gitignore, and commit
    your work.

    The tool `equivfuzz` finds differences between the two programs, and only ever executes the original.
    Begin with `equivfuzz generate skill`, which prints its one-page guide, and follow that before your first build.

    In every reply, say what you are doing and call the bash tool at least once. Each command runs in a new shell
    and may take three minutes. When you are done, run `echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT` by itself.
environment:
  # A list replaces the one beneath it, so all but the last two entries repeat ProgramBench's limits.
  run_args: [
    --rm, --network, none, --cpus, "20", --memory, 60g, --memory-swap, 60g, --user, agent, --cap-drop, SYS_PTRACE,
    --volume, "./target/box/equivfuzz:/usr/local/bin/equivfuzz:ro",
  ]
