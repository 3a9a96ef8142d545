//! Entry points for `cargo fuzz`. Each reads untrusted bytes, and uses the result as a command would.

use fastrand::Rng;

use crate::judge::{Behaviour, Profile, Rules};
use crate::learn::{Document, interface_from_docs};
use crate::model::{Entry, Interface, text};
use crate::search::{Commands, Means, Proposer};
use crate::{report, store};

pub fn help(bytes: &[u8]) {
    propose(interface_from_docs("x", &[Document::plain(&String::from_utf8_lossy(bytes))]));
}

pub fn manual(bytes: &[u8]) {
    propose(interface_from_docs("x", &[Document::parse(&text::decode(bytes))]));
}

pub fn case(bytes: &[u8]) {
    if let Ok(case) = store::read_case(bytes) {
        assert_eq!(store::read_case(&serde_json::to_vec(&case).expect("a case is JSON")).ok().as_ref(), Some(&case));
        Profile::of(&case, &Interface::blank());
        report::case_in_full(&case, "x", None);
    }
}

/// The bytes are one of a suite's files: a stored case, or an interface.
pub fn suite(bytes: &[u8]) {
    if let Some(entry) = serde_json::from_slice::<Entry>(bytes).ok().filter(|entry| entry.validate().is_ok()) {
        let mut other = entry.expected.outcome.clone();
        other.steps.iter_mut().for_each(|step| step.stdout.reverse());
        Rules::default().difference(&entry.expected, &other);
        Behaviour::of(&entry.case, &entry.expected.outcome, &entry.effects, &Interface::blank());
        _ = report::programbench(vec![entry], &Rules::default());
    }
    serde_json::from_slice::<Interface>(bytes).into_iter().filter(Interface::is_sound).for_each(propose);
}

fn propose(interface: Interface) {
    let (mut commands, mut rng) = (Commands::new(interface.clone(), Means::default()), Rng::with_seed(0));
    for _ in 0..5 {
        Profile::of(&commands.fresh(&mut rng).case, &interface);
    }
}
