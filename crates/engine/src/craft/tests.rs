use std::path::Path;

use fixedbitset::FixedBitSet;
use model::{ControlName, Expectation, Mask, Outcome, Rule, Span, StepOutcome, Stream, Tree};

use super::draft::Draft;
use super::{Project, without_controls};

fn source(files: &[(&str, &str)]) -> anyhow::Result<Project> {
    let mut tree = Tree::default();
    files.iter().for_each(|(name, text)| tree.write(Path::new(name), text.as_bytes()));
    Project::parse(tree)
}

/// The behaviour's own statements begin with `GO`, and only it runs those that begin with `only`.
fn masked(files: &[(&str, &str)], control: Option<&str>) -> Vec<String> {
    let source = source(files).unwrap();
    let starting = |starts: &[&str]| {
        let mut found = FixedBitSet::with_capacity(source.statements.len());
        for file in source.files.values() {
            let text = |number: &usize| &file.script.text[source.statements[*number].span.clone()];
            found.extend(
                file.statements.clone().filter(|at| starts.iter().any(|start| text(at).starts_with(start.as_bytes()))),
            );
        }
        found
    };
    let (mut needed, all) = (starting(&["GO", "only"]), starting(&[""]));
    needed.toggle_range(..);
    let gone = source.spread(starting(&["GO"]).ones(), &needed, &all);
    let mut draft = Draft::without(&source, &gone, &needed).unwrap();
    assert!(control.is_none_or(|name| draft.remove_control(&ControlName::new("button", name)) == Some(true)));
    draft.finish().unwrap().files().map(|(_, text)| String::from_utf8(text.into()).unwrap()).collect()
}

#[track_caller]
fn becomes(name: &str, cases: &[(&str, &str)]) {
    for (before, after) in cases {
        assert_eq!(masked(&[(name, before)], None), [*after], "{before}");
        let [before, after] = [before, after].map(|text| text.replace('\n', "\r\n"));
        assert_eq!(masked(&[(name, &before)], None), [after], "{before:?}");
    }
}

#[test]
fn python_closes_up_around_what_is_removed() {
    becomes(
        "a.py",
        &[
            ("a()\n# why\nif x:\n    GO()  # how\nb()\n", "a()\nb()\n"),
            ("if x:\n    GO()\nelif y:\n    b()\n", "if y:\n    b()\n"),
            ("if x:\n    a()\n# why\nelif y:\n    GO()\nelse:\n    b()\n", "if x:\n    a()\nelse:\n    b()\n"),
            ("if x:\n    GO()\nelif y:\n    GO()\nelse:\n    for a in b:\n        c()\n", "for a in b:\n    c()\n"),
            ("try:\n    a()\nexcept A:\n    GO()\nexcept B:\n    GO()\nelse:\n    b()\n", "a()\nb()\n"),
            ("try:\n    a()\nexcept A:\n    GO()\nfinally:\n    b()\n", "try:\n    a()\nfinally:\n    b()\n"),
            ("match x:\n    case 1:\n        GO()\n    case _:\n        b()\n", "match x:\n    case _:\n        b()\n"),
            ("a()\nfor x in y:\n    if x: GO()\n", "a()\n"),
            ("a(); GO()\n", "a(); \n"),
            ("\u{feff}a()\n\nif x:\n    GO()\n\nb()\n", "\u{feff}a()\n\nb()\n"),
            ("@route\ndef f():\n    \"\"\"How.\"\"\"\n    # Why\n    GO()\n", "@route\ndef f():\n    pass\n"),
        ],
    );
}

#[test]
fn helpers_constants_imports_and_their_comments_go_too() {
    let before = "import re\nfrom os import path, sep\n\nWORDS = re.compile('w')\n\n\n# Splits.\ndef split_up(x):\n    \
        only(WORDS, sep, split_up)\n\n\ndef main():\n    # As split_up does.\n    a(path)\n    if x:\n        GO(split_up)\n";
    becomes("a.py", &[(before, "from os import path\n\n\ndef main():\n    a(path)\n")]);
}

#[test]
fn a_function_that_other_cases_reach_without_its_name_stays() {
    becomes("a.py", &[("def do_x():\n    a()\nif x:\n    GO(do_x)\n", "def do_x():\n    a()\n")]);
}

#[test]
fn javascript_closes_up_around_what_is_removed() {
    becomes(
        "a.js",
        &[
            ("if (x) {\n  GO();\n} else if (y) {\n  b();\n}\n", "if (y) {\n  b();\n}\n"),
            ("if (x) a();\nelse if (y) GO();\nb();\n", "if (x) a();\nb();\n"),
            ("if (x) {\n  GO();\n} else {\n  a();\n  b();\n}\n", "a();\nb();\n"),
            (
                "switch (x) {\n  case 1:\n  case 2:\n    GO();\n  default:\n    b();\n}\n",
                "switch (x) {\n  default:\n    b();\n}\n",
            ),
            (
                "on('x', () => {\n  // How\n  GO(f);\n});\n/** Helps. */\nfunction f() { only(); }\n",
                "on('x', () => {});\n",
            ),
            ("run({\n  a: 1,\n  // Why\n  zap: function () { GO(); },\n  b: 2\n});\n", "run({\n  a: 1,\n  b: 2\n});\n"),
        ],
    );
    let page = "<script>a()</script><p>it's</p><script>if (x) { GO() }</script><script>{{ b }} {% c %}</script>";
    becomes("a.html", &[(page, "<script>a()</script><p>it's</p><script></script><script>{{ b }} {% c %}</script>")]);
}

#[test]
fn a_control_goes_with_the_code_that_selects_it() {
    let page =
        "<p>\n  <button id=\"wipe\" <%= a > b %>>Clear <b>all</b> ({{ n }})</button>\n  <button>Clear</button>\n</p>\n";
    let script = "const wiper = $('#wipe');\nwiper.onclick = () => { GO(); };\n$('#wipe-all').hide();\n";
    assert_eq!(
        masked(&[("a.html", page), ("a.js", script)], Some("Clear all (2)")),
        ["<p>\n  <button>Clear</button>\n</p>\n", "$('#wipe-all').hide();\n"]
    );
}

#[test]
fn a_page_reads_alike_with_and_without_a_control_and_keeps_its_masks() {
    let page = |text: &str| Outcome { steps: vec![StepOutcome { stdout: text.into(), ..StepOutcome::default() }] };
    let mask =
        |start| Mask { step: 0, stream: Stream::Stdout, rule: Rule::Spans(vec![Span::anything(start..start + 2)]) };
    let expected = Expectation {
        outcome: page("a\n[button \"Go (2)\"]\nat 12\n[link \"Go\"]\n"),
        masks: vec![mask(23)],
        gauges: Vec::new(),
        edition: Expectation::EDITION,
    };
    let without = page("a at 12\n[link \"Go\"]\n");
    let (expected, actual) = without_controls(&expected, &without, &[&ControlName::new("button", "Go")]);
    assert_eq!(
        (expected, &actual),
        (Expectation { masks: vec![mask(5)], ..Expectation::exactly(without.clone()) }, &without)
    );
}

#[test]
fn only_the_program_s_own_source_must_parse() {
    let error = source(&[("a.py", "a()\ndef (:\n")]).err().unwrap().to_string();
    assert!(error.starts_with("a.py:2 cannot be parsed as Python"), "{error}");
    assert_eq!(
        source(&[("a.py", "a()\n"), ("node_modules/b.js", "(("), ("c.min.js", "((")]).unwrap().statement_count(),
        1
    );
}
