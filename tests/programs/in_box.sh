#!/bin/sh
# Runs a command in a real container like ProgramBench's, whose root is ./root and whose /usr is this machine's.
# Needs root. BOX_FLAGS has further flags for podman.
set -e
mkdir -p root/usr root/etc root/tmp root/proc root/dev root/workspace
chmod 1777 root/tmp
for name in bin lib lib64; do ln -sfn "usr/$name" "root/$name"; done
echo 'agent:x:65534:65534::/workspace:/bin/sh' > root/etc/passwd
for name in alternatives chromium.d fonts; do
    [ ! -e "/etc/$name" ] || cp -Ra "/etc/$name" root/etc
done
exec podman --runtime runc --cgroup-manager cgroupfs --storage-driver vfs --root "$PWD/podman" --runroot "$PWD/run" \
    --tmpdir "$PWD/run" --events-backend none run --rm --network none --user 65534 --cap-drop SYS_PTRACE \
    --ulimit nofile=1024:1024 --ulimit nproc=4096:4096 --volume /usr:/usr:ro --volume "$PWD/tools:/usr/local/bin:ro" \
    --env PATH=/usr/local/bin:/usr/bin --env HOME=/workspace --workdir /workspace $BOX_FLAGS --rootfs "$PWD/root" "$@"
