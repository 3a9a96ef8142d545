#!/bin/sh
# Runs a command in a container like ProgramBench's, whose root is ./root. It also gets the programs in ./tools.
set -e
export BOX_STORE=$PWD/podman
podman=$(dirname "$0")/podman.sh
[ -d root/usr ] || "$podman" root root
echo 'agent:x:65534:65534::/workspace:/bin/sh' > root/etc/passwd
exec "$podman" run --rm --user 65534 --cap-drop SYS_PTRACE --volume "$PWD/tools:/usr/local/bin:ro" \
    --env PATH=/usr/local/bin:/usr/bin --env HOME=/workspace --workdir /workspace --rootfs "$PWD/root" "$@"
