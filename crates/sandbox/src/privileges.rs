//! Brings the worker to the known, powerless state that every run inherits.

use anyhow::{Context, Result};
use caps::CapSet;
use nix::sys::prctl;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::SigSet;
use nix::sys::stat::{Mode, umask};

use super::Limits;

const OPEN_FILES: u64 = 1024;

/// Undoes what the caller's shell may have left: ignored signals, open descriptors, a umask.
pub fn forget_the_caller(kept: &[i32]) -> Result<()> {
    // Blocked, not ignored: a child then needs one call to get the defaults back.
    SigSet::all().thread_block().context("block signals")?;
    // Out of the caller's session, neither Ctrl-C nor the caller's terminal is within reach.
    nix::unistd::setsid().context("leave the caller's session")?;
    for signal in 1..=libc::SIGRTMAX() {
        // SAFETY: a zeroed action is the default one, and is as large as the kernel reads. The raw
        // call also reaches the two signals that libc keeps for itself.
        unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, [0u64; 4].as_ptr(), 0, 8) };
    }
    let listed = std::fs::read_dir("/proc/self/fd").context("list /proc/self/fd")?;
    let open: Vec<i32> = listed.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2 && !kept.contains(descriptor)) {
        // SAFETY: the worker has opened nothing else that is still in use, so nothing owns these.
        unsafe { libc::close(descriptor) };
    }
    umask(Mode::from_bits_truncate(0o022));
    Ok(())
}

/// Memory and processes are counted by the watch: `RLIMIT_AS` breaks Go and the JVM, and
/// `RLIMIT_NPROC` does not bind root.
pub fn set_limits(limits: &Limits) -> Result<()> {
    setrlimit(Resource::RLIMIT_CORE, 0, 0).context("forbid core dumps")?;
    let file_size = getrlimit(Resource::RLIMIT_FSIZE)?.1.min(limits.disk);
    setrlimit(Resource::RLIMIT_FSIZE, file_size, file_size).context("limit file size")?;
    let most = getrlimit(Resource::RLIMIT_NOFILE)?.1;
    setrlimit(Resource::RLIMIT_NOFILE, OPEN_FILES.min(most), most).context("limit open files")?;
    // Should the host run out of memory first, the kernel picks a fuzzed program. Best effort.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    Ok(())
}

/// With `no_new_privs`, not even uid 0 gets a capability back from `exec`.
pub fn drop_all() -> Result<()> {
    prctl::set_no_new_privs().context("set no_new_privs")?;
    // Needs CAP_SETPCAP; whoever lacks it has nothing to lose here.
    let _ = caps::clear(None, CapSet::Bounding);
    for set in [CapSet::Ambient, CapSet::Inheritable, CapSet::Effective, CapSet::Permitted] {
        caps::clear(None, set).with_context(|| format!("drop {set:?} capabilities"))?;
    }
    prctl::set_dumpable(false).context("hide the worker's memory and descriptors")
}
