//! Suites and results on disk.

mod accepted;
mod archive;
mod folder;
mod history;
mod results;
mod seeds;
mod suite;
mod table;

pub use accepted::{Accepted, read_accepted};
pub use archive::unpack;
pub use folder::Folder;
pub use history::{History, Run};
pub use results::Results;
pub use seeds::{files_under, read_case, read_dictionary, read_seeds};
pub use suite::{Manifest, Origin, Suite};
pub use table::Table;
