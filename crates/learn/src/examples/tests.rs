use model::{Bytes, Caveat, Step};
use proptest::prelude::*;

use super::*;

fn read(docs: &str) -> Vec<(Case, ExampleSource)> {
    let mut interface = Interface::blank();
    add("tool", &[Document::parse(docs)], &[], &|_| None, &mut interface);
    interface.examples.into_iter().zip(interface.example_sources).collect()
}

#[track_caller]
fn only(lines: &str) -> (Case, ExampleSource) {
    let mut found = read(&format!("```\n{lines}\n```\n"));
    assert_eq!(found.len(), 1, "{lines}: {found:?}");
    found.remove(0)
}

#[test]
fn input_is_what_the_line_would_give() {
    for (line, stdin) in [
        ("seq 3 | tool x", "1\n2\n3\n"),
        ("seq -w 8 2 10 | tool x", "08\n10\n"),
        ("$ ( echo X ; seq -0.5 0.25 0 ) \\\n    | tool x", "X\n-0.50\n-0.25\n0.00\n"),
        ("seq 3 | paste - - | tool x", "1\t2\n3\t\n"),
        ("seq 3 | paste -sd, | tool x", "1,2,3\n"),
        ("seq 20 | tail -n 3 | head -2 | sort -nr |\n  tool x", "19\n18\n"),
        (r"printf '%s\t%02d\n' a 1 b 2 | tool x", "a\t01\nb\t02\n"),
        (r"printf 'a\x41\101é%%' | tool x", "aAAé%"),
        (r#"echo -ne "a\tb" | tr '\t' , | tool x > out && rm -r out"#, "a,b"),
        ("yes no | head -n2 | tool x # twice", "no\nno\n"),
        ("$ N=2\n$ tool x <<END\n> a $N\n> END", "a 2\n"),
        ("cat <<'END' | tool x\n $N\n\nEND", " $N\n\n"),
        (r"tool x <<< $'a\tb'", "a\tb\n"),
        ("echo a > f; echo \"$(echo b)\" >> f\ntool x < f", "a\nb\n"),
        ("$ cat f\n1  2\n\n3\n\n# Now:\n$ cat f | ./tool x 2>&1", "1  2\n\n3\n"),
        ("tool x\n   [1]\n=> 1", "[1]\n"),
    ] {
        let (case, source) = only(line);
        assert_eq!(case, Case::single(Step { stdin: stdin.into(), ..Step::with_args(["x"]) }), "{line}");
        assert_eq!(source.caveat, None, "{line}");
    }
}

#[test]
fn words_and_variables_are_read_as_a_shell_would() {
    let (case, source) = only("$ export A=1\n$ B='x y' tool -t$'\\t' \"a\\\"$A\" \\\n  'two\nlines' ''   (a remark)");
    assert_eq!(case.steps[0].args, ["-t\t", "a\"1", "two\nlines", ""].map(Bytes::from));
    assert_eq!(case.steps[0].env, [("A".into(), "1".into()), ("B".into(), "x y".into())].into());
    assert!(source.line.starts_with("B='x y' tool -t"));
}

#[test]
fn files_come_from_where_the_docs_print_them() {
    let found = read(
        "Given `in.csv`:\n\n```\na,b\n1,2\n```\n\n    $ tool in.csv late.txt <(seq 1) -o made.txt\n    $ cat late.txt\n    z\n",
    );
    let files: Vec<_> = found[0].0.files.iter().map(|file| (file.path.text(), file.content.text())).collect();
    assert_eq!(
        files,
        [("in.csv", "a,b\n1,2\n"), ("late.txt", "z\n"), ("piped2", "1\n")].map(|(a, b)| (a.into(), b.into()))
    );
}

#[test]
fn a_file_that_is_not_shown_has_the_fields_that_are_asked_for() {
    let (case, source) = only("tool cut -f shape,size example.csv");
    assert!(case.files[0].content.text().lines().next().unwrap().contains("shape,size"));
    assert_eq!(source.caveat, Some(Caveat::InventedInput));
}

#[test]
fn what_cannot_run_as_written_is_marked() {
    for (line, caveat) in [
        ("curl -s https://example.org | grep a | tool x", Caveat::NeedsNetwork),
        ("tool get https://example.org/a", Caveat::NeedsNetwork),
        ("ps aux | tool x", Caveat::UnknownProducer),
        ("seq 999999999999 | tool x", Caveat::UnknownProducer),
        ("echo | tool $(date)", Caveat::UnknownProducer),
        ("$ echo | tool x\ntool: no x", Caveat::ShowsFailure),
    ] {
        assert_eq!(only(line).1.caveat, Some(caveat), "{line}");
    }
}

#[test]
fn an_example_that_names_the_hosts_files_is_never_run() {
    let (mut interface, asked) = (Interface::blank(), std::cell::RefCell::new(Vec::new()));
    let original = |case: &Case| {
        asked.borrow_mut().push(case.last_step().args.clone());
        None
    };
    add("tool", &[Document::plain("$ tool /etc\n$ tool ../up\n$ tool here\n")], &[], &original, &mut interface);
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
