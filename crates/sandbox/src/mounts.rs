//! The file system of the `namespaces` tier: a new root with its own /tmp, /dev and /proc, and with the
//! program's view of the host in it, read-only.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::mount::{MntFlags, MsFlags, mount, umount2};

use super::shared_memory::SHARED_MEMORY;
use super::{CANONICAL_ROOT, Container, Plan, View};

pub const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
/// Where the host's root is while the new one is put together.
const HOST: &str = "/.host";
/// Nobody may read it. It is mounted over each hidden file.
const BLANK: &str = "/.blank";
const TMP: &str = "/tmp";

/// Returns the names in /tmp that belong to the host.
pub fn arrange(plan: &Plan) -> Result<BTreeSet<OsString>> {
    let mut view = plan.views.first().cloned().unwrap_or_default();
    plan.writable.iter().for_each(|folder| view.grant(folder));
    change_root().context("make a new root")?;
    let sealed = MsFlags::MS_RDONLY | MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
    fs::create_dir("/proc")?;
    mount(Some("proc"), "/proc", Some("proc"), sealed, None::<&str>).context("mount /proc")?;
    build_dev().context("build /dev")?;
    let mut writable = vec![PathBuf::from(TMP), "/dev/pts".into()];
    let is_writable = |folder: &Path| plan.writable.as_ref().is_some_and(|top| folder.starts_with(top));
    build_tmp(plan, &view, is_writable).context("build /tmp")?;
    furnish(&view)?;
    if let Some(folder) = &plan.writable {
        bind(folder, folder)?;
        writable.push(folder.clone());
    }
    if let Some(Container { workspace, .. }) = &plan.container {
        bind(workspace, Path::new(Container::WORKSPACE))?;
        writable.extend(is_writable(workspace).then(|| Container::WORKSPACE.into()));
    }
    // A program that lies in the host's /dev/shm has made it a folder.
    _ = symlink(Path::new(CANONICAL_ROOT).join("tmp"), SHARED_MEMORY);
    umount2(HOST, MntFlags::MNT_DETACH).context("let go of the host")?;
    fs::remove_dir(HOST).and_then(|()| fs::remove_file(BLANK))?;
    make_read_only(Path::new("/"))?;
    for folder in writable {
        set_attributes(&folder, 0, 0, libc::MOUNT_ATTR_RDONLY)
            .with_context(|| format!("open {} for writing", folder.display()))?;
    }
    Ok(fs::read_dir(TMP)?.flatten().map(|entry| entry.file_name()).collect())
}

fn change_root() -> Result<()> {
    mount(None::<&str>, "/", None::<&str>, MsFlags::MS_REC | MsFlags::MS_PRIVATE, None::<&str>)?;
    tmpfs(Path::new(TMP), "mode=755")?;
    std::env::set_current_dir(TMP)?;
    fs::create_dir(&HOST[1..])?;
    nix::unistd::pivot_root(".", &HOST[1..])?;
    File::options().write(true).create_new(true).mode(0o0).open(BLANK)?;
    // Before anything is made, so that nothing can be made in the host's folders.
    make_read_only(Path::new(HOST))
}

fn build_dev() -> Result<()> {
    let dev = Path::new("/dev");
    DEVICES.iter().try_for_each(|device| bind(&dev.join(device), &dev.join(device)))?;
    for (name, target) in [("fd", "fd"), ("stdin", "fd/0"), ("stdout", "fd/1"), ("stderr", "fd/2")] {
        symlink(Path::new("/proc/self").join(target), dev.join(name))?;
    }
    fs::create_dir("/dev/pts")?;
    symlink("pts/ptmx", "/dev/ptmx")?;
    let options = "newinstance,ptmxmode=0666,mode=0620,max=64";
    mount(Some("devpts"), "/dev/pts", Some("devpts"), MsFlags::MS_NOSUID | MsFlags::MS_NOEXEC, Some(options))
        .context("mount /dev/pts")
}

/// /tmp is writable, since programs name it outright. It holds what a container's build has left there.
fn build_tmp(plan: &Plan, view: &View, is_writable: impl Fn(&Path) -> bool) -> Result<()> {
    let kept = plan.container.as_ref().map(|container| &container.tmp);
    if let Some(folder) = kept.filter(|folder| is_writable(folder)) {
        bind(folder, Path::new(TMP))?;
        return set_attributes(Path::new(TMP), 0, 0, libc::MOUNT_ATTR_RDONLY);
    }
    let left: Vec<PathBuf> = kept.into_iter().flat_map(|folder| entries(folder)).collect();
    let files = plan.limits.files() + left.len() as u64;
    tmpfs(Path::new(TMP), &format!("mode=1777,size={},nr_inodes={files}", plan.limits.disk))?;
    // The build's ways to its folder and to what it was shown are there too, and empty.
    let is_way = |place: &Path| view.leads_through(place) || kept.is_some_and(|folder| folder.starts_with(place));
    for source in left {
        let place = Path::new(TMP).join(source.file_name().unwrap_or_default());
        if place != Path::new(CANONICAL_ROOT) && !is_way(&place) {
            carry(&source, &place)?;
        }
    }
    Ok(())
}

fn furnish(view: &View) -> Result<()> {
    for (path, is_shown) in view.changes() {
        if is_shown {
            show(path)?;
        } else if is_own(path) {
            continue;
        } else if path.is_dir() {
            tmpfs(path, "mode=755")?;
        } else if path.exists() {
            mount(Some(BLANK), path, None::<&str>, MsFlags::MS_BIND, None::<&str>)
                .with_context(|| format!("hide {}", path.display()))?;
        }
    }
    for (step, target) in view.hidden_ways().filter(|(step, _)| !is_own(step)) {
        // What cannot be made is there already, or lies in what the sandbox has of its own.
        _ = make_way(step);
        _ = target.map_or_else(|| fs::create_dir(step), |target| symlink(target, step));
    }
    Ok(())
}

/// Whether the sandbox has its own in this place.
fn is_own(path: &Path) -> bool {
    path == Path::new(TMP)
        || path.starts_with(CANONICAL_ROOT)
        || path.starts_with("/proc")
        || (path.starts_with("/dev") && !path.starts_with(SHARED_MEMORY))
}

fn show(path: &Path) -> Result<()> {
    if ["/", "/dev", TMP].iter().any(|shared| path == Path::new(shared)) {
        // What cannot be mounted, as when it has gone meanwhile, could not be read either.
        entries(path).for_each(|entry| _ = show(&entry));
    } else if !is_own(path) && on_host(path).symlink_metadata().is_ok() {
        make_way(path)?;
        carry(path, path)?;
    }
    Ok(())
}

/// Makes the folders above `path`. Those in /tmp get a file system of their own, which no run can litter.
fn make_way(path: &Path) -> Result<()> {
    let top = path.ancestors().skip(1).find(|folder| folder.parent() == Some(Path::new(TMP)));
    if let Some(top) = top.filter(|top| !top.exists()) {
        tmpfs(top, "mode=755")?;
    }
    Ok(fs::create_dir_all(path.parent().unwrap_or(path))?)
}

fn on_host(path: &Path) -> PathBuf {
    Path::new(HOST).join(path.strip_prefix("/").unwrap_or(path))
}

/// Of a folder of the host, by the paths that they have there.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(on_host(folder)).into_iter().flatten().flatten().map(move |entry| folder.join(entry.file_name()))
}

fn carry(source: &Path, place: &Path) -> Result<()> {
    match on_host(source).read_link() {
        Ok(target) => Ok(symlink(target, place)?),
        Err(_) => bind(source, place),
    }
}

/// Puts the host's `source` in `place`.
fn bind(source: &Path, place: &Path) -> Result<()> {
    let source = on_host(source);
    let bound = || -> Result<()> {
        if source.is_dir() {
            fs::create_dir_all(place)?;
        } else if !place.exists() {
            fs::create_dir_all(place.with_file_name("")).and_then(|()| File::create(place))?;
        }
        Ok(mount(Some(&source), place, None::<&str>, MsFlags::MS_BIND | MsFlags::MS_REC, None::<&str>)?)
    };
    bound().with_context(|| format!("bind {}", place.display()))
}

fn tmpfs(place: &Path, options: &str) -> Result<()> {
    fs::create_dir_all(place)?;
    mount(Some("tmpfs"), place, Some("tmpfs"), MsFlags::MS_NOSUID | MsFlags::MS_NODEV, Some(options))
        .with_context(|| format!("mount a tmpfs on {}", place.display()))
}

fn make_read_only(tree: &Path) -> Result<()> {
    set_attributes(tree, libc::AT_RECURSIVE, libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID, 0)
        .context("make the host read-only (needs Linux 5.12)")
}

fn set_attributes(mounted: &Path, flags: i32, set: u64, clear: u64) -> Result<()> {
    let path = std::ffi::CString::new(mounted.as_os_str().as_bytes())?;
    let attributes = libc::mount_attr { attr_set: set, attr_clr: clear, propagation: 0, userns_fd: 0 };
    // SAFETY: the path and the attributes outlive the call, and the size is the struct's own.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            &attributes,
            size_of_val(&attributes),
        )
    };
    Ok(Errno::result(result).map(drop)?)
}
