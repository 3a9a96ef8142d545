#!/bin/sh
# Runs a command in a stand-in for ProgramBench's container, whose root is ./root and whose /dev/shm is Docker's.
# Needs root and a mount namespace of its own.
set -e
mkdir -p shm root/tmp root/workspace
chmod 1777 root/tmp
mount -t tmpfs -o "noexec,size=${SHM_SIZE:-64m}" shm shm
echo 'agent:x:65534:65534::/workspace:/bin/sh' > passwd
exec bwrap --bind root / --ro-bind /usr /usr --ro-bind /etc /etc --ro-bind passwd /etc/passwd --ro-bind tools /usr/local/bin \
    --ro-bind /bin /bin --ro-bind /lib /lib --ro-bind-try /lib64 /lib64 --dev /dev --bind shm /dev/shm --bind /proc /proc \
    --cap-add ALL --clearenv --setenv PATH /usr/local/bin:/usr/bin --setenv HOME /workspace --chdir /workspace "$@"
