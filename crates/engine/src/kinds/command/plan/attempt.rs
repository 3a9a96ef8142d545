//! A case in the making, with the term that it is about kept apart from its setting.

use generate::{Draft, Policy};
use model::{Case, Frame, Interface};

use super::ordinary::furnish;
use super::phrase::Phrase;

#[derive(Clone, Default)]
pub struct Attempt {
    /// With [`Frame::HOLE`] where the phrase goes.
    pub setting: Draft,
    pub filling: Option<Filling>,
}

#[derive(Clone)]
pub struct Filling {
    pub term: usize,
    pub phrase: Phrase,
    /// The code around the phrase.
    pub statement: Option<String>,
    /// It was cut out of a whole case, and so its arguments are part of the setting.
    pub is_borrowed: bool,
}

impl Attempt {
    pub fn of(setting: Draft) -> Self {
        Attempt { setting: setting.under(Policy::Plain), filling: None }
    }

    /// The decisions that made it go with the draft, and not with what is later made of the attempt.
    pub fn take_draft(&mut self, interface: &Interface) -> Draft {
        let fresh = self.setting.as_base().under(Policy::Plain);
        Draft { case: self.case(interface), ..std::mem::replace(&mut self.setting, fresh) }
    }

    pub fn case(&self, interface: &Interface) -> Case {
        let mut case = self.setting.case.clone();
        if let Some(Filling { term, phrase, statement, .. }) = &self.filling {
            let place = &interface.terms[*term].place;
            if let Some(statement) = statement {
                Frame::fill(&mut case, std::slice::from_ref(statement), place);
            }
            Frame::fill(&mut case, &phrase.words(), place);
        }
        furnish(&mut case);
        case
    }
}
