//! A case in the making, with the term that it is about kept apart from its setting.

use model::{Case, Frame, Interface};

use super::ordinary::furnish;
use super::phrase::Phrase;

#[derive(Clone, Default)]
pub struct Attempt {
    /// With [`Frame::HOLE`] where the phrase goes.
    pub setting: Case,
    pub filling: Option<Filling>,
}

#[derive(Clone)]
pub struct Filling {
    pub term: usize,
    pub phrase: Phrase,
    /// The code around the phrase.
    pub statement: Option<&'static str>,
    /// It was cut out of a whole case, and so its arguments are part of the setting.
    pub is_borrowed: bool,
}

impl Attempt {
    pub fn of(setting: Case) -> Self {
        Attempt { setting, filling: None }
    }

    pub fn case(&self, interface: &Interface) -> Case {
        let mut case = self.setting.clone();
        if let Some(Filling { term, phrase, statement, .. }) = &self.filling {
            let place = &interface.terms[*term].place;
            if let Some(statement) = statement {
                Frame::fill(&mut case, &[statement.to_string()], place);
            }
            Frame::fill(&mut case, &phrase.words(), place);
        }
        furnish(&mut case);
        case
    }
}
