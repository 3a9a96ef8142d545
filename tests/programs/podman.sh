#!/bin/sh
# Podman with no registry and no network, whose containers use this machine's /usr. It keeps its state in BOX_STORE.
# `root FOLDER` makes a root for such a container. Needs root.
set -e
command=$1
shift
case $command in
    root)
        mkdir -p "$1/usr" "$1/etc" "$1/opt" "$1/tmp" "$1/proc" "$1/dev" "$1/workspace"
        touch "$1/etc/resolv.conf"
        chmod 1777 "$1/tmp"
        for name in bin lib lib64; do ln -sfn "usr/$name" "$1/$name"; done
        for name in alternatives chromium.d fonts; do [ ! -e "/etc/$name" ] || cp -a "/etc/$name" "$1/etc"; done
        exit
        ;;
    run) set -- --network none --ulimit nofile=1024:1024 --ulimit nproc=4096:4096 --volume /usr:/usr:ro $BOX_FLAGS "$@" ;;
esac
exec podman --runtime runc --cgroup-manager cgroupfs --storage-driver vfs --events-backend none \
    --root "$BOX_STORE/store" --runroot "$BOX_STORE/run" --tmpdir "$BOX_STORE/run" "$command" "$@"
