//! How some chosen cases ended, where counts are not enough.

use foldhash::HashMap;

use super::{Case, Judgement, Unjudged, quick_hash};

const NOT_RUN: Judgement = Judgement::Unjudged(Unjudged::NotRun);

#[derive(Default)]
pub struct Watched(HashMap<u64, Judgement>);

impl Watched {
    pub fn of<'a>(cases: impl Iterator<Item = &'a Case>) -> Self {
        Watched(cases.map(|case| (quick_hash(case), NOT_RUN)).collect())
    }

    /// A case may run twice, as a seed and from the suite. Once it is judged, it stays so.
    pub fn note(&mut self, case: &Case, judgement: Judgement) {
        if !self.0.is_empty()
            && let Some(known @ Judgement::Unjudged(_)) = self.0.get_mut(&quick_hash(case))
        {
            *known = judgement;
        }
    }

    pub fn judgement(&self, case: &Case) -> Judgement {
        self.0.get(&quick_hash(case)).copied().unwrap_or(NOT_RUN)
    }
}
