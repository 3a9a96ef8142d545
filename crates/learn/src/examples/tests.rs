//! What needs no shell. The rest is in tests/cli/examples.rs.

use model::{Bytes, Caveat};
use proptest::prelude::*;

use super::*;

fn read(docs: &str) -> Vec<(Case, ExampleSource)> {
    let mut interface = Interface::blank();
    add("tool", &[Document::parse(docs)], Bench { pool: None, original: &|_| None, samples: &[] }, &mut interface);
    interface.examples.into_iter().zip(interface.example_sources).collect()
}

#[track_caller]
fn only(lines: &str) -> (Case, ExampleSource) {
    let mut found = read(&format!("```\n{lines}\n```\n"));
    assert_eq!(found.len(), 1, "{lines}: {found:?}");
    found.remove(0)
}

#[test]
fn a_file_that_is_not_shown_has_the_fields_that_are_asked_for() {
    let (case, source) = only("tool cut -f shape,size example.csv");
    assert!(case.files[0].content.text().lines().next().unwrap().contains("shape,size"));
    assert_eq!(source.caveat, Some(Caveat::InventedInput));
}

#[test]
fn an_example_that_names_the_hosts_files_is_never_run() {
    let (mut interface, asked) = (Interface::blank(), std::cell::RefCell::new(Vec::new()));
    let original = |case: &Case| {
        asked.borrow_mut().push(case.last_step().args.clone());
        None
    };
    add(
        "tool",
        &[Document::plain("$ tool /etc\n$ tool ../up\n$ tool here\n")],
        Bench { pool: None, original: &original, samples: &[] },
        &mut interface,
    );
    assert_eq!(asked.into_inner().concat().iter().collect::<HashSet<_>>(), [&Bytes::from("here")].into());
    assert_eq!(interface.example_sources[0].caveat, Some(Caveat::NamesHostFile));
}

#[test]
fn sentences_and_synopses_are_not_examples() {
    let docs = "tool - reads your files\ntool reads every file and prints it.\ntool isn't slow, it's quick\n\
        Pipe it | tool x\ntool usage::  How\ntool now only has 64-bit numbers\ntool [-a] FILE...\ntool <file> <other>\n$ rm -r tool\n";
    assert!(read(docs).is_empty(), "{:?}", read(docs));
}

#[test]
fn a_command_in_quotes_inside_a_sentence_is_an_example() {
    let found = read("So ``tool -n 1~2'' skips lines, and \"tool -q\" is quiet. It says \"tool failed\".\n");
    assert_eq!(Vec::from_iter(found.iter().map(|(_, source)| source.line.as_str())), ["tool -n 1~2", "tool -q"]);
}

#[test]
fn a_renamed_program_keeps_its_examples() {
    assert_eq!(
        read("# Hexer\n\n```\n$ hexer -n 2\n$ cargo install hexer\n```\n")[0].0.steps[0].args,
        ["-n", "2"].map(Bytes::from)
    );
}

proptest! {
    #[test]
    fn any_lines_give_valid_cases(pieces in prop::collection::vec(
        r#"(\n|\n\$ |tool |tool | |\||<|<<|>|\(|\)|\$|'|"|`|\\|\{ |\}|;|é|a|\.\./|/|f\.txt|\*|=|-|1|%|seq |printf |cat |head |paste |for |tr |mkdir )"#,
        0..40,
    )) {
        prop_assert!(read(&pieces.concat()).iter().all(|(case, _)| case.validate().is_ok()));
    }
}
