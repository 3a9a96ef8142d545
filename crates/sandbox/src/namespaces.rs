//! Moves the worker into namespaces of its own, as their first process.

use std::fs;
use std::os::fd::AsRawFd;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl;
use nix::sys::signal::Signal;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, fork, getegid, geteuid};

/// Returns in a child that is process 1 of the new PID namespace, which no program inside can
/// signal. The calling process only waits for it.
pub fn enter() -> Result<()> {
    let (user, group) = (geteuid(), getegid());
    let all = CloneFlags::CLONE_NEWUSER
        | CloneFlags::CLONE_NEWNS
        | CloneFlags::CLONE_NEWNET
        | CloneFlags::CLONE_NEWPID
        | CloneFlags::CLONE_NEWIPC
        | CloneFlags::CLONE_NEWUTS;
    unshare(all).context("create user namespaces")?;
    fs::write("/proc/self/setgroups", "deny").context("write setgroups")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1")).context("map the user id")?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1")).context("map the group id")?;
    // SAFETY: the worker has a single thread, so the child may go on running any code.
    if let ForkResult::Parent { child } = unsafe { fork() }.context("fork into the PID namespace")? {
        let _ = waitpid(child, None);
        std::process::exit(0);
    }
    prctl::set_pdeathsig(Signal::SIGKILL).context("tie the worker to its parent")?;
    raise_loopback().context("bring up the loopback interface")
}

fn raise_loopback() -> nix::Result<()> {
    let handle = socket(AddressFamily::Inet, SockType::Datagram, SockFlag::SOCK_CLOEXEC, None)?;
    // SAFETY: `ifreq` is plain data for which zeroes are valid.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
    request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
    // SAFETY: SIOCSIFFLAGS reads one `ifreq`, which outlives the call.
    Errno::result(unsafe { libc::ioctl(handle.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) }).map(drop)
}
