//! Approves signals that stay inside the run, where the kernel cannot confine them itself.

use std::os::fd::{AsRawFd, BorrowedFd};

use nix::unistd::{Pid, getpgid};

/// Answers one waiting call. Its first argument is the target in every call that is gated.
pub fn answer(listener: BorrowedFd) {
    // SAFETY: plain data, which the kernel wants zeroed.
    let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
    // SAFETY: the request fills one `seccomp_notif`.
    if unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) } != 0 {
        return;
    }
    let group_of = |pid: i32| getpgid(Some(Pid::from_raw(pid))).map(Pid::as_raw);
    let own = group_of(call.pid as i32).ok();
    let error = match call.data.args[0] as i32 {
        0 => 0,
        group @ ..0 if group.checked_neg() == own => 0,
        ..0 => libc::EPERM,
        process => match group_of(process) {
            Ok(group) if Some(group) == own => 0,
            Ok(_) => libc::EPERM,
            Err(_) => libc::ESRCH,
        },
    };
    let flags = if error == 0 { libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 } else { 0 };
    let reply = libc::seccomp_notif_resp { id: call.id, val: 0, error: -error, flags };
    // SAFETY: the request reads one `seccomp_notif_resp`. It fails only if the caller has died.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &reply) };
}
