//! What happens inside a worker: a driver for each way of talking to a program.

mod browser;
mod command;
mod devtools;
mod escapes;
mod files;
mod pipes;
mod prefix;
mod screen;
mod scripted;
mod service;
mod stage;
mod terminal;
mod trapped;
mod warm;

pub use stage::Stage;
