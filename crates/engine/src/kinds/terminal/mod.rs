//! Steps on a pseudo-terminal. They mix with steps on pipes, so the command kind calls on these parts.

mod driver;
mod generator;
mod keyboard;
mod passes;
mod picture;
mod quirks;
mod screen;
mod tempo;
mod walker;
mod worlds;

pub use driver::run;
pub use generator::{TerminalGenerator, any_terminal};
pub use passes::PASS;
pub use tempo::Tempo;
pub use walker::{Plan, Walker};
pub use worlds::worlds;
