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
use nix::mount::{MntFlags, MsFlags, mount, umount2};

use super::{CANONICAL_ROOT, Container, Plan};

pub const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
/// How many entries of the host's /tmp stay in view, besides those that the plan names.
const MAX_CARRIED: usize = 300;

/// Returns the names in /tmp that belong to the host.
pub fn arrange(plan: &Plan) -> Result<BTreeSet<OsString>> {
    propagate(Path::new("/"), MsFlags::MS_REC | MsFlags::MS_PRIVATE).context("make mounts private")?;
    if let Some(container) = plan.container.as_ref().filter(|_| !Path::new(Container::WORKSPACE).is_dir()) {
        add_workspace(&container.root).context("add /workspace")?;
    }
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
    plan.hidden.iter().filter(|path| path.exists()).try_for_each(|path| hide(path))?;
    if let Some(container) = &plan.container {
        bind(&container.workspace, Path::new(Container::WORKSPACE))?;
    }
    Ok(host_entries)
}

fn hide(path: &Path) -> Result<()> {
    if path.is_dir() { tmpfs(path, "mode=0,size=4k") } else { bind(Path::new("/dev/null"), path) }
}

/// No folder can be made in the host's root, so this moves to a copy of it.
fn add_workspace(new_root: &Path) -> Result<()> {
    let host = Covered::open("/")?;
    tmpfs(new_root, "mode=755,size=64k")?;
    // It lies in what is copied, and must not be copied into itself.
    propagate(new_root, MsFlags::MS_UNBINDABLE)?;
    for entry in fs::read_dir("/")?.flatten() {
        // One that cannot be mounted could not be read either.
        _ = host.carry_to(Path::new(&entry.file_name()), new_root);
    }
    fs::create_dir(new_root.join(&Container::WORKSPACE[1..]))?;
    propagate(new_root, MsFlags::MS_PRIVATE)?;
    std::env::set_current_dir(new_root)?;
    nix::unistd::pivot_root(".", ".")?;
    Ok(umount2(".", MntFlags::MNT_DETACH)?)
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
    let carried = if plan.rebuilt_reads.is_some() || plan.container.is_some() { 0 } else { MAX_CARRIED };
    names.extend(fs::read_dir("/tmp")?.flatten().filter(plain).take(carried).map(|entry| entry.file_name()));
    names.retain(|name| Path::new("/tmp").join(name) != Path::new(CANONICAL_ROOT));
    let kept = plan.container.as_ref().map(|container| &container.tmp);
    let is_writable = |folder: &&PathBuf| plan.writable.as_ref().is_some_and(|top| folder.starts_with(top));
    let left = kept.filter(|folder| !is_writable(folder)).map(Covered::open).transpose()?;
    let left_names: Vec<_> = left.iter().flat_map(|left| fs::read_dir(&left.path)).flatten().flatten().collect();
    let files = plan.limits.files() + (names.len() + left_names.len()) as u64;
    match kept.filter(is_writable) {
        Some(folder) => bind(folder, Path::new("/tmp"))?,
        None => tmpfs("/tmp", &format!("mode=1777,size={},nr_inodes={files}", plan.limits.disk))?,
    }
    // The host's entries come and go while this runs.
    names.retain(|name| host.carry(Path::new(name)).is_ok());
    for (left, name) in left.iter().cycle().zip(left_names.iter().map(fs::DirEntry::file_name)) {
        if Path::new("/tmp").join(&name) != Path::new(CANONICAL_ROOT) && names.insert(name.clone()) {
            left.carry_to(Path::new(&name), Path::new("/tmp"))?;
        }
    }
    Ok(names)
}

fn top_entries(paths: &[PathBuf], folder: &str) -> BTreeSet<OsString> {
    paths.iter().filter_map(|path| Some(path.strip_prefix(folder).ok()?.iter().next()?.to_owned())).collect()
}

/// A folder of the host, held open so that it can be reached after it is mounted over.
struct Covered {
    path: PathBuf,
    handle: File,
}

impl Covered {
    fn open(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        Ok(Covered { handle: File::open(&path).with_context(|| format!("open {}", path.display()))?, path })
    }

    fn carry(&self, name: &Path) -> Result<()> {
        self.carry_to(name, &self.path)
    }

    fn carry_to(&self, name: &Path, folder: &Path) -> Result<()> {
        let source = Path::new(&format!("/proc/self/fd/{}", self.handle.as_raw_fd())).join(name);
        let target = folder.join(name);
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

fn propagate(path: &Path, how: MsFlags) -> nix::Result<()> {
    mount(None::<&str>, path, None::<&str>, how, None::<&str>)
}

fn bind(source: &Path, target: &Path) -> Result<()> {
    mount(Some(source), target, None::<&str>, MsFlags::MS_BIND | MsFlags::MS_REC, None::<&str>)
        .with_context(|| format!("bind {}", target.display()))
}

fn tmpfs(target: impl AsRef<Path>, options: &str) -> Result<()> {
    let target = target.as_ref();
    mount(Some("tmpfs"), target, Some("tmpfs"), MsFlags::MS_NOSUID | MsFlags::MS_NODEV, Some(options))
        .with_context(|| format!("mount a tmpfs on {}", target.display()))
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
