//! Which files of some folders are read, and which files take a process's output. Neither opens a file.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor};

/// Often enough for the kernel's queue, which holds some thousands of events.
const BETWEEN_LOOKS: Duration = Duration::from_millis(25);

pub type Paths = HashSet<OsString>;

/// The kernel does not say who read a file, so this has more than what the rebuild read.
pub struct Reads(Arc<Mutex<State>>);

struct State {
    /// None where there is none to be had, and once events were lost.
    inotify: Option<Inotify>,
    watched: HashMap<WatchDescriptor, PathBuf>,
    read: Paths,
}

impl Reads {
    pub fn start() -> Self {
        let inotify = Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK).ok();
        let state = Arc::new(Mutex::new(State { inotify, watched: HashMap::default(), read: Paths::default() }));
        let shared = Arc::downgrade(&state);
        // Without the thread the queue may overflow, which is noticed.
        _ = std::thread::Builder::new().spawn(move || {
            while shared.upgrade().map(|state| drop(Reads(state).up_to_date())).is_some() {
                std::thread::sleep(BETWEEN_LOOKS);
            }
        });
        Reads(state)
    }

    /// Takes a file, or a folder for the files that lie directly in it. Says whether that worked.
    pub fn watch(&self, path: &Path) -> bool {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let events = AddWatchFlags::IN_ACCESS | AddWatchFlags::IN_CLOSE_NOWRITE;
        let watch = state.inotify.as_ref().and_then(|inotify| inotify.add_watch(path, events).ok());
        watch.map(|watch| state.watched.insert(watch, path.to_owned())).is_some()
    }

    pub fn watched(&self) -> Paths {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).watched.values().map(Into::into).collect()
    }

    /// Nothing if any file may have been read.
    pub fn so_far(&self) -> Option<Paths> {
        let state = self.up_to_date();
        state.inotify.as_ref().map(|_| state.read.clone())
    }

    fn up_to_date(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        while let Some(events) = state.inotify.as_ref().and_then(|inotify| inotify.read_events().ok()) {
            for event in events {
                state.inotify.take_if(|_| event.mask.contains(AddWatchFlags::IN_Q_OVERFLOW));
                // Python lists this folder before it reads a package, which may lie deeper than what is watched.
                let is_file = !event.mask.contains(AddWatchFlags::IN_ISDIR);
                let counts = |path: &&PathBuf| is_file || (event.name.is_none() && path.ends_with("site-packages"));
                let watched = state.watched.get(&event.wd).filter(counts);
                let path = watched.map(|path| event.name.map_or(path.clone(), |name| path.join(name)));
                state.read.extend(path.map(source_of));
            }
        }
        state
    }
}

/// Python reads the bytecode in place of a module, for as long as that is unchanged.
fn source_of(file: PathBuf) -> OsString {
    let cache = file.parent().filter(|folder| folder.ends_with("__pycache__"));
    let module = cache.zip(file.file_prefix()).map(|(cache, name)| cache.with_file_name(name).with_extension("py"));
    module.unwrap_or(file).into()
}

/// The files to which a process's stdout or stderr goes now, directly or through `tee`.
pub fn logs() -> Paths {
    let listed = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let outputs = |process: PathBuf| match fs::read(process.join("comm")) {
        Ok(name) if name == b"tee\n" => listed(&process.join("fd")).filter(|link| !link.ends_with("0")).collect(),
        Ok(_) => vec![process.join("fd/1"), process.join("fd/2")],
        Err(_) => Vec::new(),
    };
    listed(Path::new("/proc")).flat_map(outputs).flat_map(fs::read_link).map(Into::into).collect()
}
