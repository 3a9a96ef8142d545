//! `compare`, `try` and `show` on command-line programs.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Desk, each, list, needs, status_of};

#[test]
fn every_finding_on_real_pairs_reproduces_in_a_shell() {
    needs!("busybox", "toybox", "coreutils", "bash");
    let desk = Desk::new();
    for (name, rebuilt) in [("fold", "busybox"), ("wc", "toybox"), ("head", "coreutils"), ("sort", "busybox")] {
        let report = desk.report(&format!("compare {name} {rebuilt} --name {name} --cases 120 --seed 1"), 1);
        for reproduce in each(&report["findings"], "reproduce") {
            let printed = desk.shell(reproduce).env("TMPDIR", desk.path("")).output().unwrap().stdout;
            let second = format!("== {}\n", report["rebuilt"].as_str().unwrap());
            let at = printed.windows(second.len()).position(|window| window == second.as_bytes()).unwrap();
            let first = printed.iter().position(|byte| *byte == b'\n').unwrap() + 1;
            assert_ne!(printed[first..at], printed[at + second.len()..], "{reproduce}");
        }
    }
}

#[test]
fn a_noisy_program_does_not_differ_from_itself() {
    for name in ["date", "shuf", "mktemp", "ls", "stat", "sort"] {
        let report = Desk::new().report(&format!("compare {name} {name} --cases 60 --seed 2"), 0);
        assert_eq!(report["coverage"]["equivalence"], 1.0, "{name}");
        let agreeing = each(&report["coverage"]["features"], "status").iter().filter(|is| **is == "agrees").count();
        assert!(agreeing >= 3, "{name} was hardly judged");
    }
}

#[test]
fn a_bug_beside_a_noisy_field_is_found() {
    let desk = Desk::new();
    desk.script("old", r#"echo "run $(date +%N) lines $(wc -l)""#);
    desk.script("new", r#"echo "run $(date +%N) lines $(grep -c '')""#);
    desk.write("seeds/unended", "one\ntwo");
    let report = desk.report("compare old new --seeds seeds --cases 60 --seed 1", 1);
    assert!(each(&report["findings"][0]["diffs"], "original")[0].starts_with("run ‹varies› lines "));
}

#[test]
fn a_planted_bug_is_one_small_finding_with_the_same_id_whatever_the_seed() {
    needs!("cc");
    let desk = Desk::new();
    desk.plant("uniq-count-width");
    let reports = [1, 2].map(|seed| desk.report(&format!("compare old new --cases 300 --seed {seed}"), 1));
    assert_eq!(each(&reports[0]["findings"], "title"), ["stdout differs in white space with --count"]);
    assert_eq!(each(&reports[0]["findings"], "id"), each(&reports[1]["findings"], "id"));
    assert_eq!(reports[0]["findings"][0]["case"]["steps"][0]["stdin"], "a\n");
    assert_eq!((status_of(&reports[0], "--count"), status_of(&reports[0], "--unique")), ("differs", "agrees"));
    desk.run(&format!("show {}", each(&reports[1]["findings"], "id")[0])).ends(0).says("To reproduce:");
}

#[test]
fn an_option_that_the_rebuild_ignores_is_one_finding_however_it_shows() {
    let desk = Desk::new();
    let program = |loud: &str| {
        format!(
            r#"[ "$1" = --help ] && printf '  -u  loud\n  -p  print\n  -w  write\n' && exit
            word=a; while getopts upw o; do case $o in u) {loud};; p) print=1;; w) write=1;; *) exit 2;; esac; done
            [ -z "$print" ] || echo $word; [ -z "$write" ] || echo $word > out"#
        )
    };
    desk.script("old", &program("word=A"));
    desk.script("new", &program(":"));
    let report = desk.report("compare old new --cases 200 --seed 1", 1);
    assert_eq!(each(&report["findings"], "ignores"), ["-u"]);
    assert!(each(&report["findings"], "title")[0].starts_with("-u has no effect with -"));
}

#[test]
fn a_message_that_follows_a_prompt_on_its_line_is_one_finding() {
    let desk = Desk::new();
    let program =
        |message: &str| format!(r#"printf '%s' "$(head -c 4 | tr -cd a-z)" >&2; echo 'tool: {message}' >&2; exit 1"#);
    desk.script("old", &program("failed to open the terminal for reading: no such device or address"));
    desk.script("new", &program("no terminal"));
    let report = desk.report("compare old new --cases 50 --seed 1", 1);
    assert_eq!(list(&report["findings"]).len(), 1);
    assert!(report["findings"][0]["cases"].as_u64().unwrap() > 10, "{report}");
}

#[test]
fn input_that_shares_words_with_a_message_is_shrunk_away() {
    let desk = Desk::new();
    desk.script("old", r#"[ "$1" != zq ] || { echo 'tool: extra operand given' >&2; exit 1; }"#);
    desk.script("new", "");
    desk.write("seeds/case.json", r#"{"steps": [{"args": ["zq"], "stdin": "tool extra\n"}]}"#);
    let report = desk.report("compare old new --seeds seeds --cases 1 --seed 1", 1);
    assert_eq!(report["findings"][0]["case"], json!({"steps": [{"args": ["zq"]}]}));
}

#[test]
fn a_seed_gives_the_same_findings_at_any_number_of_jobs() {
    needs!("busybox");
    let desk = Desk::new();
    let [one, three] = [1, 3]
        .map(|jobs| desk.report(&format!("compare cut busybox --name cut --cases 250 --seed 5 --jobs {jobs}"), 1));
    assert!(list(&one["findings"]).len() > 1);
    assert_eq!(one["findings"], three["findings"]);
}

#[test]
fn crashes_come_first_and_wording_last() {
    let desk = Desk::new();
    let body = |crash: &str, message: &str| {
        format!(
            "case $1 in --help) echo '  -a  one'; echo '  -b  two';; -a) {crash};; -b|'') echo fine;; *) echo {message} >&2; exit 2;; esac"
        )
    };
    desk.script("old", &body("echo one", "bad usage"));
    desk.script("new", &body("kill -SEGV $$", "wrong call"));
    let report = desk.report("compare old new --cases 80 --seed 1", 1);
    let kinds: Vec<_> = list(&report["findings"]).iter().map(|finding| &finding["cause"]["kind"]).collect();
    assert_eq!(kinds, ["crash", "wording"]);
}

#[test]
fn a_case_in_which_the_original_crashes_is_listed_apart() {
    let desk = Desk::new();
    desk.script("old", "case $1 in --help) echo '  -a  one';; -a) kill -SEGV $$;; esac");
    desk.script("new", "case $1 in --help) echo '  -a  one';; esac");
    let report = desk.report("compare old new --cases 60 --seed 1", 0);
    assert_eq!(report["unstable"][0]["title"], "the original ends badly (killed by SIGSEGV)");
}

#[test]
fn content_kind_mode_and_target_of_files_all_count() {
    let desk = Desk::new();
    for (old, new) in [
        ("echo a > f", "echo b > f"),
        ("mkdir f", ": > f"),
        (": > f; chmod 600 f", ": > f"),
        ("ln -s a f", "ln -s b f"),
        (": > ~/f", ":"),
    ] {
        desk.script("old", old);
        desk.script("new", new);
        assert_eq!(desk.report("try old new", 1)["findings"][0]["channels"], json!(["files"]), "{old}");
    }
}

#[test]
fn channels_masks_and_ignore_rules_narrow_what_counts() {
    let desk = Desk::new();
    desk.script("old", "echo v1.0 ok; echo this >&2");
    desk.script("new", "echo v2.5 ok; echo that >&2");
    assert_eq!(desk.report("try old new --compare stdout,exit", 1)["findings"][0]["channels"], json!(["stdout"]));
    desk.write("equivfuzz.toml", "compare = ['stdout']\nmasks = ['v[0-9.]+']");
    desk.run("try old new").ends(0);
    desk.run("try old new --compare stderr").ends(1);
    desk.write("equivfuzz.toml", "[[ignore]]\noutput = 'v2'\nreason = 'a new version'");
    assert_eq!(desk.report("compare old new --cases 30", 0)["ignored"][0]["reason"], "a new version");
}

#[test]
fn try_takes_stdin_and_the_files_that_its_arguments_name() {
    let desk = Desk::new();
    desk.write("in.txt", "one\ntwo\n");
    desk.sh("echo three | equivfuzz try cat tac --name cat -- in.txt -").ends(1).says("+ two").says("three");
}

#[test]
fn try_prints_what_both_programs_printed_as_it_is() {
    Desk::new().run("try echo echo -- the original: a").ends(0).says("both: exit 0").says("  the original: a");
}

#[test]
fn the_budget_holds_even_if_the_rebuild_hangs() {
    let desk = Desk::new();
    desk.script("new", "[ $# = 1 ] || sleep 100");
    desk.write("quick.json", r#"{"steps": [{"args": ["-"], "stdin": "a\n"}]}"#);
    let began = Instant::now();
    let report = desk.report("compare cat new --seeds quick.json --time 5s", 1);
    // The promise is 10% + 2 s. A loaded machine may add to that in starting and ending the process.
    assert!(report["seconds"].as_f64().unwrap() < 7.5 && began.elapsed() < Duration::from_secs(12), "{report}");
    // With a budget in cases, no load can end the run before the hang is confirmed.
    desk.script("new", r#"[ "$1" = - ] && sleep 100; exit 0"#);
    let report = desk.report("compare cat new --seeds quick.json --cases 1", 1);
    assert!(list(&report["findings"]).iter().any(|finding| finding["cause"]["kind"] == "hang"), "{report}");
}

#[test]
fn an_interrupt_prints_what_was_found() {
    let desk = Desk::new();
    let child = desk.shell("exec equivfuzz compare cat tac --name cat --time 1h --suite s > out 2>&1").spawn();
    let mut child = child.unwrap();
    crate::support::wait_until("there is a finding", || !desk.stored("s/findings").is_empty());
    desk.sh(&format!("kill -INT {}", child.id())).ends(0);
    assert_eq!(child.wait().unwrap().code(), Some(1));
    desk.sh("cat out").says("Different").says("interrupted");
}

#[test]
fn the_library_runs_a_comparison() {
    let report = equivfuzz::Comparison::new("cat", "tac").name("cat").cases(40).seed(1).run().unwrap();
    assert!(report.is_different() && report.equivalence().unwrap() < 1.0);
    let json: serde_json::Value = serde_json::from_str(&report.to_json()).unwrap();
    assert_eq!(report.findings().map(|finding| finding.id()).collect::<Vec<_>>(), each(&json["findings"], "id"));
    assert!(report.findings().any(|finding| finding.title().contains("order")), "{report}");
    let error = equivfuzz::Comparison::new("cat", "no-such-program").run().unwrap_err();
    assert!(error.to_string().contains("no-such-program"));
}

#[test]
fn the_sample_rebuild_lacks_long_options_and_its_other_bug_is_told_once() {
    let report = Desk::new().report("compare basename $PROJECT/targets/basename/basename.sh --cases 900 --seed 1", 1);
    let titles = each(&report["findings"], "title");
    assert!(titles.contains(&"lacks the option --zero"), "{titles:?}");
    assert!(
        list(&report["findings"]).iter().all(|finding| finding["cases"].as_u64().unwrap() < 200),
        "one cause ate the budget"
    );
    assert!(titles.iter().all(|title| !title.contains('`')), "{titles:?}");
    let wrong = list(&report["findings"]).iter().filter(|finding| finding["cause"]["kind"] == "wrong_output");
    let cases: Vec<_> = wrong.map(|finding| list(&finding["case"]["steps"][0]["args"])).collect();
    // The suffix is the whole name, given as an operand or by `-s`.
    let is_that_bug = |args: &&&[serde_json::Value]| matches!(args, [.., one, other] if one == other);
    assert_eq!(cases.iter().filter(is_that_bug).count(), 1, "{cases:?}");
}

#[test]
fn late_output_and_files_that_an_argument_names_outside_the_folder_are_compared() {
    crate::support::needs_tier!("namespaces");
    let desk = Desk::new();
    let writer = |word: &str| format!(r#"[ $# = 2 ] && echo {word} > "${{2#*=}}"; echo $$ > /tmp/scratch; true"#);
    desk.script("old", &writer("right"));
    desk.script("new", &writer("wrong"));
    for place in ["../out", "/tmp/out", "--to=/tmp/out"] {
        desk.run(&format!("try old old -- go {place}")).ends(0);
        desk.run(&format!("try old new -- go {place}")).ends(1).says("+ wrong");
    }
    desk.script("late", r#"[ "$1" = go ] && (sleep 0.2; echo late) & exit 0"#);
    desk.run("try true late -- go").ends(1).says("+ late");
}
