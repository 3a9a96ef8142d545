//! `learn`, interface files, focus, templates and the next step.

use serde_json::Value;

use crate::support::{Desk, each, list, needs, project, status_of};

const QUICK: &str = "--seed 1 --jobs 2 --cases";

/// `old` keeps notes in a file. `new` lists them wrongly, and has no `count`.
fn notes() -> Desk {
    const PROGRAM: &str = r#"case $1 in
        --help) printf 'Usage: notes COMMAND\n\nCommands:\n  add    Add a note\n  list   List them\n  count  Count them\n';;
        add) [ "$2" = --help ] && echo 'Usage: notes add TEXT' || echo "x$2" >> .notes;;
        list) [ "$2" = --help ] && printf 'Usage: notes list\n  -r  reversed\n' || { [ -f .notes ] && cat .notes; true; };;
        count) [ "$2" = --help ] && echo 'Usage: notes count' || echo many;;
        *) echo "unknown command $1" >&2; exit 2;; esac"#;
    let desk = Desk::new();
    desk.script("old", PROGRAM);
    desk.script("new", &PROGRAM.replace("cat .notes", "wc -l < .notes").replace("echo many", "exit 9"));
    desk
}

/// It works only with a ticket of one shape, after `init`, and beside its licence. `new` fails on large tickets.
fn gate() -> Desk {
    const PROGRAM: &str = r#"[ "$1" = --help ] && exec printf 'Usage: gate [OPTION]\n  --ticket=T  yours\n  --door=D  which\n  --ask  wait\n  --plain  no colour\n'
        [ "$1" = init ] && exec touch .ready
        for arg; do case $last$arg in
            --ticket=*|--ticket[A-Z]*) t=$arg;; --door=*) d=1;; --plain) p=1;; --ask) echo asked;;
            esac; last=; [ "$arg" = --ticket ] && last=$arg; [ "$arg" = --door ] && last=--door=; done
        [ -f .ready ] && [ -f keys/licence ] && [ "$p" ] || { echo 'not set up' >&2; exit 1; }
        case $d$t in 1*QX-[7-9][0-9]) echo large;; 1*QX-[0-9][0-9]) echo small;; *) echo 'bad ticket' >&2; exit 1;; esac"#;
    let desk = Desk::new();
    desk.script("old", PROGRAM);
    desk.script("new", &PROGRAM.replace("echo large", "echo small"));
    desk.write("spec/licence.txt", "ok\n");
    let file = "setup = ['init']\n[options]\n--ticket = { pattern = 'QX-\\d\\d', needs = '--door' }\n\
        --ask.given = 'never'\n--plain.given = 'always'\n[files]\n'keys/licence'.from = 'licence.txt'\n";
    desk.write("spec/gate.toml", format!("\u{feff}{}", file.replace('\n', "\r\n")));
    desk
}

fn last_args(case: &Value) -> Vec<&str> {
    list(&list(&case["steps"]).last().unwrap()["args"]).iter().filter_map(Value::as_str).collect()
}

#[test]
fn what_learn_prints_reads_back_and_changes_nothing() {
    let desk = Desk::new();
    let text = desk.run(&format!("learn cut {QUICK} 150")).ends(0).stdout;
    assert!(text.contains("\"-f, --fields\" = { guess = [\"list\"") && text.contains("It said"), "{text}");
    desk.write("cut.toml", &text);
    assert_eq!(desk.run(&format!("learn cut --interface cut.toml {QUICK} 150")).ends(0).stdout, text);
    let schema = std::fs::read_to_string(project("docs/interface.schema.json")).unwrap();
    assert_eq!(desk.run("generate interface-schema").stdout, schema);
    needs!("python:jsonschema");
    desk.write("learned.json", desk.report(&format!("learn cut {QUICK} 5"), 0)["interface"].to_string());
    desk.write("wrong.json", r#"{"options": {"-f": {"range": "wide"}}}"#);
    for (file, status) in [("learned.json", 0), ("wrong.json", 1)] {
        desk.sh(&format!("python3 -m jsonschema -i {file} $PROJECT/docs/interface.schema.json")).ends(status);
    }
}

#[test]
fn an_interface_file_holds_for_every_case_and_the_suite_remembers_it() {
    let desk = gate();
    desk.run(&format!("record old --suite s --interface spec/gate.toml {QUICK} 40")).ends(0).says("never given --ask");
    desk.sh("rm -r spec").ends(0);
    let report = desk.report(&format!("compare old new --suite s {QUICK} 150"), 1);
    let args = last_args(&report["findings"][0]["case"]).join(" ");
    assert!(["QX-", "--door", "--plain"].iter().all(|part| args.contains(part)), "{args}");
    assert_eq!(status_of(&report, "--ask"), "left_out");
    // A finding keeps only as much of the set-up and the files as it needs.
    let is_shrunk = |case: &Value| list(&report["findings"]).iter().any(|finding| finding["case"] == *case);
    for case in desk.cases("s").into_iter().filter(|case| !is_shrunk(case)) {
        let args = last_args(&case);
        assert!(args.contains(&"--plain") && !args.contains(&"--ask"), "{case}");
        assert!(
            case["steps"][0]["args"][0] == "init" && each(&case["files"], "path").contains(&"keys/licence"),
            "{case}"
        );
    }
}

#[test]
fn a_mistake_in_an_interface_file_names_its_line() {
    let desk = gate();
    for (file, said) in [
        (
            "[options]\n--door = {}\n--ticket = { patern = 'a' }",
            "line 3: unknown key `patern`; did you mean `pattern`?",
        ),
        ("[options.--ticket]\n\nneeds = '--dor'", "line 3: unknown option `--dor`; did you mean `--door`?"),
        ("\n\n[files.a]\nfrom = 'absent'", "line 3: cannot read absent"),
        ("[files]\na = ''\n'../b' = ''", "line 3: file path \"../b\" must be relative"),
        ("[files]\n\nb.from = 'old'", "line 3: old is a program"),
    ] {
        desk.write("i.toml", file);
        desk.run("record old --suite s --interface i.toml --cases 1").ends(2).says(&format!("i.toml, {said}"));
    }
    assert!(!desk.path("s").exists());
}

#[test]
fn a_focus_finds_the_state_that_it_needs_and_gives_no_whole_score() {
    let desk = notes();
    let report = desk.report(&format!("compare old new --focus list --suite s {QUICK} 80"), 1);
    assert!(list(&report["findings"]).iter().all(|finding| last_args(&finding["case"]).contains(&"list")));
    assert!(report["coverage"].get("equivalence").is_none() && report["scope"]["equivalence"].is_number());
    assert_eq!(status_of(&report, "count"), "left_out");
    desk.run("report").says("focus on list").says("no score of the whole").says("Left out, so not tested: 1 of 3 sub");
    let id = report["findings"][0]["id"].as_str().unwrap();
    assert!(each(&desk.report(&format!("compare old new --focus {id} {QUICK} 3"), 1)["findings"], "id").contains(&id));
    desk.run("check new --suite s --skip list").ends(2).says("no case within");
}

#[test]
fn what_is_skipped_is_never_run_and_is_named() {
    let desk = notes();
    desk.write("equivfuzz.toml", "skip = ['list', 'count']");
    let ran = desk.run(&format!("compare old new {QUICK} 80")).ends(0);
    ran.says("No difference found in the part that was tested").says("skipped list, count");
    desk.run("compare old new --skip cuont --cases 1").ends(2).says("did you mean `count`?");
}

#[test]
fn a_template_fixes_the_arguments_also_while_shrinking() {
    let desk = Desk::new();
    desk.write("extra.txt", "kept\n");
    desk.script("old", r#"cat "$3" "${2#--in=}""#);
    desk.script("new", r#"cat "$3"; tr -d a < "${2#--in=}""#);
    let report = desk.report(&format!("compare old new --suite s {QUICK} 40 -- -q --in=@@.dat extra.txt"), 1);
    assert_eq!(report["scope"]["template"], "-q --in=@@.dat extra.txt");
    for case in desk.cases("s").iter().chain([&report["findings"][0]["case"]]) {
        assert_eq!(last_args(case), ["-q", "--in=a.dat", "extra.txt"]);
    }
}

#[test]
fn the_next_step_is_a_command_that_helps() {
    let desk = Desk::new();
    let program = r#"[ "$1" = --help ] && exec echo 'Usage: x'; read -r head; [ "$head" = ZQ7 ] || { echo bad header >&2; exit 1; }; cat"#;
    desk.script("old", program);
    desk.script("new", &program.replace("; cat", "; rev"));
    let report = desk.run(&format!("compare old new {QUICK} 60 --format json")).json();
    let step = &report["next_steps"][0];
    assert!(step["remedy"] == "sample" && step["message"] == "bad header", "{step}");
    let command = step["command"].as_str().unwrap();
    assert!(desk.run("report").says("refused with ‘bad header’").stdout.ends_with(&format!("$ {command}\n")));
    desk.write("samples/a", "ZQ7\nab\n");
    desk.sh(command).ends(1);
}

#[test]
fn a_focus_finds_the_one_subcommand_among_many_that_makes_its_state() {
    const PROGRAM: &str = r#"case $1 in
        --help) echo 'Usage: box COMMAND'; echo; echo 'Commands:'; printf '  %-6s Does a thing\n' one two three four five six add list;;
        one|two|three|four|five|six|add|list) [ "$2" = --help ] && { echo "Usage: box $1 [TEXT]"; exit; };;
        *) echo "unknown command $1" >&2; exit 2;; esac
        case $1 in add) echo x >> .box;; list) [ -f .box ] && echo full || echo empty;; [a-z]*) echo "$1 $2";; esac"#;
    let desk = Desk::new();
    desk.script("old", PROGRAM);
    desk.script("new", &PROGRAM.replace("full", "wrong"));
    for seed in 1..=3 {
        desk.run(&format!("compare old new --focus list --cases 200 --seed {seed}")).ends(1);
    }
}
