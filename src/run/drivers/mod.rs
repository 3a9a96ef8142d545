//! What happens inside a worker: a driver for each way of talking to a program.

mod command;
mod files;
mod pipes;
mod prefix;
mod screen;
mod scripted;
mod service;
mod stage;
mod terminal;

pub use service::generated_ids;
pub use stage::Stage;
