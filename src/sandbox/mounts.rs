//! The file system of the `namespaces` tier: the host read-only, with its own /tmp, /dev and /proc.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::mount::{MsFlags, mount};

use super::{CANONICAL_ROOT, Plan};

pub const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
/// How many entries of the host's /tmp stay in view, besides those that the plan names.
const MAX_CARRIED: usize = 300;

/// Returns the names in /tmp that belong to the host.
pub fn arrange(plan: &Plan) -> Result<BTreeSet<OsString>> {
    mount(None::<&str>, "/", None::<&str>, MsFlags::MS_REC | MsFlags::MS_PRIVATE, None::<&str>)
        .context("make mounts private")?;
    if let Some(folder) = &plan.writable {
        bind(folder, folder)?;
    }
    set_attributes(Path::new("/"), libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID, 0)
        .context("make the host read-only (needs Linux 5.12)")?;
    if let Some(folder) = &plan.writable {
        set_attributes(folder, 0, libc::MOUNT_ATTR_RDONLY).context("open the build folder")?;
    }
    let sealed = MsFlags::MS_RDONLY | MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
    mount(Some("proc"), "/proc", Some("proc"), sealed, None::<&str>).context("mount /proc")?;
    replace_dev(plan).context("build /dev")?;
    let host_entries = replace_tmp(plan).context("build /tmp")?;
    plan.hidden.iter().filter(|path| path.exists()).try_for_each(|path| bind(Path::new("/dev/null"), path))?;
    Ok(host_entries)
}

fn replace_dev(plan: &Plan) -> Result<()> {
    let host = Covered::open("/dev")?;
    tmpfs("/dev", "mode=755,size=64k")?;
    for device in DEVICES {
        host.carry(Path::new(device))?;
    }
    for (name, target) in [("fd", "fd"), ("stdin", "fd/0"), ("stdout", "fd/1"), ("stderr", "fd/2")] {
        symlink(Path::new("/proc/self").join(target), Path::new("/dev").join(name))?;
    }
    let in_shared_memory = top_entries(&plan.visible, "/dev/shm");
    if in_shared_memory.is_empty() {
        symlink(Path::new(CANONICAL_ROOT).join("tmp"), "/dev/shm")?;
    } else {
        fs::create_dir("/dev/shm")?;
        in_shared_memory.iter().try_for_each(|name| host.carry(&Path::new("shm").join(name)))?;
    }
    fs::create_dir("/dev/pts")?;
    symlink("pts/ptmx", "/dev/ptmx")?;
    let options = "newinstance,ptmxmode=0666,mode=0620,max=64";
    mount(Some("devpts"), "/dev/pts", Some("devpts"), MsFlags::MS_NOSUID | MsFlags::MS_NOEXEC, Some(options))
        .context("mount /dev/pts")?;
    let read_only = MsFlags::MS_BIND | MsFlags::MS_REMOUNT | MsFlags::MS_RDONLY | MsFlags::MS_NOSUID;
    mount(None::<&str>, "/dev", None::<&str>, read_only, None::<&str>).context("seal /dev")
}

/// /tmp is writable, since programs name it outright, and what the host keeps there stays
/// readable, since programs and their helpers often live there.
fn replace_tmp(plan: &Plan) -> Result<BTreeSet<OsString>> {
    let host = Covered::open("/tmp")?;
    let mut names = top_entries(&plan.visible, "/tmp");
    let plain = |entry: &fs::DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_file());
    names.extend(fs::read_dir("/tmp")?.flatten().filter(plain).take(MAX_CARRIED).map(|entry| entry.file_name()));
    names.retain(|name| Path::new("/tmp").join(name) != Path::new(CANONICAL_ROOT));
    let files = plan.limits.files() + names.len() as u64;
    tmpfs("/tmp", &format!("mode=1777,size={},nr_inodes={files}", plan.limits.disk))?;
    // The host's entries come and go while this runs.
    names.retain(|name| host.carry(Path::new(name)).is_ok());
    Ok(names)
}

fn top_entries(paths: &[PathBuf], folder: &str) -> BTreeSet<OsString> {
    paths.iter().filter_map(|path| Some(path.strip_prefix(folder).ok()?.iter().next()?.to_owned())).collect()
}

/// A folder of the host, held open so that it can be reached after it is mounted over.
struct Covered {
    path: &'static str,
    handle: File,
}

impl Covered {
    fn open(path: &'static str) -> Result<Self> {
        Ok(Covered { path, handle: File::open(path).with_context(|| format!("open {path}"))? })
    }

    fn carry(&self, name: &Path) -> Result<()> {
        let source = Path::new(&format!("/proc/self/fd/{}", self.handle.as_raw_fd())).join(name);
        let target = Path::new(self.path).join(name);
        if let Ok(destination) = fs::read_link(&source) {
            return Ok(symlink(destination, target)?);
        }
        if source.metadata()?.is_dir() {
            fs::create_dir(&target)?;
        } else {
            File::create(&target)?;
        }
        bind(&source, &target)
    }
}

fn bind(source: &Path, target: &Path) -> Result<()> {
    mount(Some(source), target, None::<&str>, MsFlags::MS_BIND | MsFlags::MS_REC, None::<&str>)
        .with_context(|| format!("bind {}", target.display()))
}

fn tmpfs(target: &str, options: &str) -> Result<()> {
    mount(Some("tmpfs"), target, Some("tmpfs"), MsFlags::MS_NOSUID | MsFlags::MS_NODEV, Some(options))
        .with_context(|| format!("mount a tmpfs on {target}"))
}

fn set_attributes(tree: &Path, set: u64, clear: u64) -> Result<()> {
    let path = std::ffi::CString::new(tree.as_os_str().as_bytes())?;
    let attributes = libc::mount_attr { attr_set: set, attr_clr: clear, propagation: 0, userns_fd: 0 };
    // SAFETY: the path and the attributes outlive the call, and the size is the struct's own.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            libc::AT_RECURSIVE,
            &attributes,
            size_of_val(&attributes),
        )
    };
    Ok(Errno::result(result).map(drop)?)
}
