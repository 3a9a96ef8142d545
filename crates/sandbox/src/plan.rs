//! What a sandbox is asked to be.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::View;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tier {
    Namespaces,
    Landlock,
    Seccomp,
    /// Limits alone, for a command prefix that must reach its container.
    Prefix,
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Tier::Namespaces => "namespaces",
            Tier::Landlock => "landlock",
            Tier::Seccomp => "seccomp",
            Tier::Prefix => "prefix",
        })
    }
}

/// Limits on one run. Its time limit comes with each request.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    /// Resident bytes, summed over the run's processes.
    pub memory: u64,
    /// Bytes of stdout, of stderr, and of the files that are read back.
    pub output: usize,
    pub disk: u64,
    /// Processes and threads.
    pub processes: usize,
}

impl Limits {
    /// Entries in the run's folders.
    pub fn files(&self) -> u64 {
        (self.disk / 4096).max(1000)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Limits { memory: 1 << 30, output: 1 << 20, disk: 64 << 20, processes: 512 }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub tier: Tier,
    pub limits: Limits,
    /// What runs may read; each gets one. The `namespaces` tier makes its view of mounts, so it takes only one.
    pub views: Vec<View>,
    /// A folder of the host that programs may write to: a build's workspace, or scratch space.
    pub writable: Option<PathBuf>,
    /// Chromium does not start without a Unix socket. It alone may then make one.
    pub for_browser: bool,
    /// Without namespaces: the folders are on a disk from which programs can run, and runs get a /dev/shm.
    pub is_roomy: bool,
    pub container: Option<Container>,
}

/// Folders of the host that the `namespaces` tier shows where a container would have them.
/// They can be written only if they lie in the plan's writable folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Container {
    pub workspace: PathBuf,
    pub tmp: PathBuf,
}

impl Container {
    pub const WORKSPACE: &str = "/workspace";

    pub fn make_in(folder: &Path) -> std::io::Result<Container> {
        let [workspace, tmp] = ["workspace", "tmp"].map(|name| folder.join(name));
        [&workspace, &tmp].into_iter().try_for_each(std::fs::create_dir)?;
        Ok(Container { workspace, tmp })
    }

    pub fn on_host(&self, inside: &Path) -> PathBuf {
        let moved = |from: &str, to: &Path| Some(to.join(inside.strip_prefix(from).ok()?)).filter(|path| path.exists());
        moved(Self::WORKSPACE, &self.workspace).or_else(|| moved("/tmp", &self.tmp)).unwrap_or(inside.to_owned())
    }
}

impl Plan {
    pub fn new(tier: Tier, limits: Limits, view: View) -> Self {
        let (writable, for_browser, is_roomy, container) = Default::default();
        Plan { tier, limits, views: vec![view], writable, for_browser, is_roomy, container }
    }
}
