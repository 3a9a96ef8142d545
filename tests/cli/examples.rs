//! The examples of docs whose input a real shell makes, in the sandbox.

use model::{Bytes, Case, Caveat, ExampleSource, Interface, Step};

use crate::support::Desk;

fn read_on(desk: &Desk, docs: &str) -> Vec<(Case, ExampleSource)> {
    desk.script("tool", "cat");
    desk.write("docs.md", docs);
    desk.run("record ./tool --docs docs.md --suite s --cases 1 --jobs 1").ends(0);
    let stored = desk.read(&format!("s/interfaces/{}", desk.stored("s/interfaces")[0].display()));
    let interface: Interface = serde_json::from_str(&stored).unwrap();
    interface.examples.into_iter().zip(interface.example_sources).collect()
}

fn read(docs: &str) -> Vec<(Case, ExampleSource)> {
    read_on(&Desk::new(), docs)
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
fn one_call_feeds_the_next_and_no_other_command_of_the_docs_is_run() {
    let desk = Desk::new();
    desk.script("bin/stranger", "echo run");
    let docs = format!("```\necho a | tool x | tool y\n{} | tool z\n```\n", desk.path("bin/stranger").display());
    let found = read_on(&desk, &docs);
    let of = |arg: &str| found.iter().find(|(case, _)| case.steps[0].args == [Bytes::from(arg)]).unwrap();
    assert_eq!((&*of("y").0.steps[0].stdin.text(), of("y").1.caveat), ("a\n", None));
    assert_eq!(of("z").1.caveat, Some(Caveat::UnknownProducer));
}
