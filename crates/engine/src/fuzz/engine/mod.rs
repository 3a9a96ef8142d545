//! LibAFL's corpus, feedback, scheduler, stages and mutators, over our input type. Its types stay in this folder.

mod feedback;
mod fuzzer;
mod scheduler;
mod stages;

pub use fuzzer::Engine;
pub use stages::Stage;

type Corpus = libafl::corpus::InMemoryCorpus<generate::Draft>;
type State = libafl::state::StdState<Corpus, generate::Draft, libafl_bolts::rands::StdRand, Corpus>;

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
