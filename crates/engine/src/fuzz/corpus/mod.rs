//! The cases that are kept to go on from, in LibAFL's corpus. Its types stay in this folder.

mod feedback;
mod havoc;
mod kept;
mod tournament;

pub use kept::{Corpus, Novelty, Run};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
struct CaseInput(model::Case);

impl libafl::inputs::Input for CaseInput {}

type Cases = libafl::corpus::InMemoryCorpus<CaseInput>;
type State = libafl::state::StdState<Cases, CaseInput, libafl_bolts::rands::StdRand, Cases>;

/// LibAFL asks each part for its name.
macro_rules! named {
    ($($type:ty),*) => {$(
        impl libafl_bolts::Named for $type {
            fn name(&self) -> &std::borrow::Cow<'static, str> {
                &std::borrow::Cow::Borrowed(stringify!($type))
            }
        }
    )*};
}
use named;
