//! Isolation: tiers, mounts, seccomp, Landlock, limits and spawning. All `unsafe` lives here.
#![allow(unsafe_code)]

mod caller;
mod census;
pub mod descriptors;
mod folders;
mod fork_server;
mod gate;
mod jail;
mod landlock;
mod loopback;
mod metadata;
mod mounts;
mod namespaces;
mod plan;
mod privileges;
pub mod probing;
mod redirect;
mod reexec;
mod rulesets;
mod seccomp;
mod shared_memory;
mod spawn;
mod stall;
mod view;
mod watch;

pub use census::{children, process_names};
pub use folders::{CANONICAL_ROOT, Folders, remove_tree};
pub use fork_server::fork_server;
pub use gate::open_terminal;
pub use jail::{Jail, exit_of};
pub use plan::{Container, Limits, Plan, Tier};
pub use redirect::Redirect;
pub use reexec::{STAND_IN, WORKER_VARIABLE, stand_in_path, worker_command};
pub use shared_memory::memory_is_noexec;
pub use spawn::{Child, Launch, set_terminal_size};
pub use stall::is_napping;
pub use view::View;
pub use watch::Watch;
