//! The search: proposing cases, keeping the new ones, and running differences to ground.

mod dispatch;
mod docket;
mod engine;
mod explorer;
mod findings;
mod inquiry;
mod keeper;
mod mission;
mod propose;
mod shrink;
mod trial;

pub use dispatch::search;
pub use keeper::RIPENING;
pub use mission::{Harvest, Listener, Mission, Progress};
pub use propose::{Commands, Means, Pages, Proposer, Requests};
pub use trial::effects_of;
