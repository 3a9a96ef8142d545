//! Steps on a pseudo-terminal. They mix with steps on pipes, so the command kind calls on these parts.

mod driver;
mod generator;
mod passes;
mod picture;
mod quirks;
mod screen;

pub use driver::run;
pub use generator::TerminalGenerator;
pub use passes::PASS;
