//! Entry points for `cargo fuzz`. Each reads untrusted bytes, and uses the result as a command would.

use engine::kinds::target;
use engine::oracle::{Behaviour, Profile, Rules};
use engine::{report, store};
use fastrand::Rng;
use generate::GeneratorConfig;
use learn::{Document, interface_from_docs};
use model::{Entry, Interface, ProgramKind, text};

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
        _ = report::programbench(vec![entry], &Rules::default(), None);
    }
    serde_json::from_slice::<Interface>(bytes).into_iter().filter(Interface::is_sound).for_each(propose);
}

fn propose(interface: Interface) {
    let (commands, mut rng) =
        (target(ProgramKind::Cli).producers(&interface, GeneratorConfig::default()).generator, Rng::with_seed(0));
    for _ in 0..5 {
        Profile::of(&commands.borrow().fresh(&mut rng).case, &interface);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HELP: &str = "Usage: x [OPTION]... FILE...\n\nCommands:\n  add  adds\n\nOptions:\n  \
        -w, --width=N  one of: 1, 2\n  -q             reads $QUIET and `length(é)`\n";
    const MANUAL: &str =
        ".TH X 1\n.SH SYNOPSIS\n.B x\n[\\fIOPTION\\fR]...\n.SH OPTIONS\n.TP\n\\fB\\-w\\fR \\fIN\\fR\nwidth\n";
    const CASE: &str =
        r#"{"files": [{"path": "a", "content": "1\n"}], "steps": [{"args": ["-w", "a"], "stdin": "b"}]}"#;
    const ENTRY: &str = include_str!("../tests/fixtures/format-1/suite/cases/03/030108c8ea48608ca007.json");
    const INTERFACE: &str = include_str!("../tests/fixtures/format-1/suite/interfaces/0e130e5f2bd5498a6517.json");
    const MUTANTS: usize = 100;

    /// A target asserts for itself, and must not panic.
    fn exercise(target: fn(&[u8]), sample: &str) {
        let mut rng = Rng::with_seed(1);
        target(sample.as_bytes());
        for _ in 0..MUTANTS {
            let mut bytes = sample.as_bytes().to_vec();
            let [at, from] = [(); 2].map(|()| rng.usize(..bytes.len()));
            match rng.u8(..4) {
                0 => bytes.truncate(at),
                1 => bytes[at] = rng.u8(..),
                2 => bytes.insert(at, bytes[from]),
                _ => _ = bytes.remove(at),
            }
            target(&bytes);
        }
    }

    #[test]
    fn the_targets_for_docs_bear_damaged_samples() {
        for (target, sample) in [(help as fn(&[u8]), HELP), (manual, MANUAL)] {
            let learned = interface_from_docs("x", &[Document::parse(sample)]);
            assert!(learned.commands[0].options.iter().any(|option| option.is_spelled("-w")), "{sample}");
            exercise(target, sample);
        }
    }

    #[test]
    fn the_targets_for_stored_files_bear_damaged_samples() {
        store::read_case(CASE.as_bytes()).unwrap();
        exercise(case, CASE);
        serde_json::from_str::<Entry>(ENTRY).unwrap().validate().unwrap();
        exercise(suite, ENTRY);
        assert!(serde_json::from_str::<Interface>(INTERFACE).unwrap().is_sound());
        exercise(suite, INTERFACE);
    }
}
