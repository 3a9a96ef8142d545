//! What is read from the rebuild, which is the user's own: its lines, its constants and the mutants that it could have.

mod footprints;
mod hints;
mod lines;
mod outline;
mod wording;

pub use footprints::{Footprint, Sources};
pub use hints::Hints;
pub use lines::LineTally;
pub use outline::{Outline, Python, Survey};
pub use wording::Wording;
