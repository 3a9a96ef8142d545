//! Keeps modes, owners, times and attributes within a run's own folders. Landlock does not govern them.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use nix::errno::Errno;

use super::caller::{Call, Reply};

/// How a call's first arguments name its file.
#[derive(Clone, Copy)]
pub enum Naming {
    Descriptor,
    Path,
    /// A path whose last link is not followed.
    Link,
    /// A descriptor and a path, and where the flags are.
    At(Option<usize>),
}

pub const CALLS: [(&str, Naming); 18] = [
    ("chmod", Naming::Path),
    ("fchmod", Naming::Descriptor),
    ("fchmodat", Naming::At(None)),
    ("fchmodat2", Naming::At(Some(3))),
    ("chown", Naming::Path),
    ("lchown", Naming::Link),
    ("fchown", Naming::Descriptor),
    ("fchownat", Naming::At(Some(4))),
    ("utime", Naming::Path),
    ("utimes", Naming::Path),
    ("futimesat", Naming::At(None)),
    ("utimensat", Naming::At(Some(3))),
    ("setxattr", Naming::Path),
    ("lsetxattr", Naming::Link),
    ("fsetxattr", Naming::Descriptor),
    ("removexattr", Naming::Path),
    ("lremovexattr", Naming::Link),
    ("fremovexattr", Naming::Descriptor),
];

/// FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR, FS_IOC_SETVERSION and FS_IOC_ENABLE_VERITY, which need no right to write.
pub const REQUESTS: [u64; 4] = [0x4008_6602, 0x401c_5820, 0x4008_7602, 0x4080_6685];

pub fn approve(call: &Call, naming: Naming, own: &[PathBuf]) -> io::Result<Reply> {
    let file = match naming {
        Naming::Descriptor => call.locate(call.number(0), "".as_ref(), true),
        Naming::Path => call.locate(libc::AT_FDCWD, &call.path(0)?, true),
        Naming::Link => call.locate(libc::AT_FDCWD, &call.path(0)?, false),
        Naming::At(flags) => {
            let follows = flags.is_none_or(|at| call.number(at) & libc::AT_SYMLINK_NOFOLLOW == 0);
            call.locate(call.number(0), &call.path(1)?, follows)
        }
    }?;
    let place = std::fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
    // A pipe has no path, and nobody else can find a file that has no name.
    let is_own = own.iter().any(|top| place.starts_with(top)) || place.is_relative() || file.metadata()?.nlink() == 0;
    if is_own { Ok(Reply::Proceed) } else { Err(Errno::EPERM.into()) }
}
