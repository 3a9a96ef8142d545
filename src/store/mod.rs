//! Suites and results on disk.

mod accepted;
mod agreements;
mod archive;
mod case_file;
mod copies;
mod dictionary;
mod exchange;
mod folder;
mod history;
mod index;
mod interface_file;
mod journal;
mod results;
mod seeds;
mod steering;
mod suite;
mod syntax;
mod table;
mod walk;

pub use accepted::{Accepted, add_accepted, read_accepted};
pub use archive::unpack;
pub use case_file::{read_case, read_case_line};
pub use copies::files_named_in;
pub use dictionary::read_dictionary;
pub use exchange::Exchange;
pub use folder::Folder;
pub use history::{History, Run};
pub use index::Card;
pub use interface_file::InterfaceFile;
pub use journal::{Absence, Attempt, Journal, RollCall};
pub use results::{Cache, Results, Unfinished};
pub use seeds::read_seeds;
pub use steering::Steering;
pub use suite::{Manifest, Origin, Suite};
pub use table::Table;
pub use walk::files_under;
