//! Long sessions with a full-screen program.

use serde_json::{Value, json};

use crate::support::{Desk, each, list, needs, needs_tier, project};

const PYTHON: &str = "/usr/bin/python3";
const SEARCH: (&str, &str) = ("range(at + 1, len(lines))", "range(at + 2, len(lines))");
const SORT: (&str, &str) = ("lines.sort()", "lines.sort(reverse=True)");
const COUNT: (&str, &str) = ("of {len(lines)}", "of {len(lines) + 1}");
const CLOCK: (&str, &str) = (r"Lister\x1b[m", r"Lister\x1b[m {__import__('time').time_ns() % 999983}");

fn write(desk: &Desk, name: &str, edits: &[(&str, &str)]) {
    let mut source = std::fs::read_to_string(project("tests/programs/lister.py")).unwrap();
    for (line, with) in edits {
        assert!(source.contains(line), "{line}");
        source = source.replace(line, with);
    }
    desk.program(name, &source);
}

/// `both` are made in the original too.
fn pair(both: &[(&str, &str)], bugs: &[(&str, &str)]) -> Desk {
    let desk = Desk::new();
    write(&desk, "old/lister", both);
    write(&desk, "new/lister", &[both, bugs].concat());
    desk
}

fn session(keys: &str) -> String {
    let events = Vec::from_iter(keys.chars().map(|key| json!({"keys": key})));
    let step = json!({"args": ["a.txt"], "terminal": {"events": events}});
    json!({"files": [{"path": "a.txt", "content": "pear\nfig\nplum\nfig\n"}], "steps": [step]}).to_string()
}

fn keys_of(finding: &Value) -> String {
    let events = &finding["case"]["steps"][0]["terminal"]["events"];
    events.as_array().into_iter().flatten().map(|event| event["keys"].as_str().unwrap_or("…")).collect()
}

#[test]
fn a_search_at_a_prompt_and_a_command_that_only_the_help_screen_names_are_found_with_the_fewest_keys() {
    needs!(PYTHON);
    let desk = pair(&[], &[SEARCH, SORT]);
    let report = desk.report("compare old/lister new/lister --cases 120 --seed 1", 1);
    let keys = Vec::from_iter(list(&report["findings"]).iter().map(keys_of));
    assert!(
        keys.contains(&":sort\r".to_owned()) && keys.iter().any(|keys| keys.starts_with('/') && keys.len() <= 3),
        "{keys:?}"
    );
    assert!(report["keys"].as_u64() > Some(500), "{}", report["keys"]);
}

#[test]
fn all_that_a_user_would_see_is_compared_after_each_key() {
    needs!(PYTHON);
    let bugs = [
        (("any key returns", "any key goes back"), "?x", "press ?"),
        ((r#"{len(lines)}", "\x1b[2;1H")"#, r#"{len(lines)}", f"\x1b[2;{at + 1}H")"#), "jk", "differs in its cursor"),
        ((r#"b"\x1b[?1049h""#, r#"b"\x1b[?1049h\x1b]2;a\x07""#), "", "has another title"),
        (("    termios.tcsetattr(0, termios.TCSANOW, modes)\n", ""), "q", "left with no echo, raw input, raw output"),
        ((r#"b"\x1b[?1049l""#, r#"b"\x1b[?1049lbye""#), "q", "bye"),
        ((r#""\n".join(lines)"#, r#"" ".join(lines)"#), ":write\r", "file saved.txt"),
        ((r#"key == b"q""#, r#"key in b"qk""#), "jkjq", "original: still running; rebuild: exit 0"),
    ];
    for (bug, keys, said) in bugs {
        let desk = pair(&[], &[bug]);
        desk.write("case.json", session(keys));
        desk.run("try old/lister new/lister --case case.json").ends(1).says(said);
    }
}

#[test]
fn a_finding_shows_both_screens_and_replays_in_tmux() {
    needs!(PYTHON, "tmux");
    let desk = pair(&[], &[SEARCH]);
    desk.write("case.json", session("/f\rkkk"));
    let command = "try old/lister new/lister --case case.json";
    desk.run(command).ends(1).says("type ‘/f’, press Enter\n").says(" 3 plum         │\n     ^^^^         │ ^^^^\n");
    let shown = desk.sh(desk.report(command, 1)["findings"][0]["reproduce"].as_str().unwrap()).ends(0).stdout;
    let (original, rebuilt) = shown.split_once("new/lister").unwrap();
    assert!(original.contains("line 2 of 4") && rebuilt.contains("line 4 of 4"), "{shown}");
}

#[test]
fn a_wrong_first_screen_hides_no_bug_behind_it_even_once_it_is_accepted() {
    needs!(PYTHON);
    let desk = pair(&[], &[COUNT, ("7mLister", "7mLisper")]);
    desk.write("seeds/a.json", session("jjjk"));
    let command = "compare old/lister new/lister --seeds seeds --cases 15 --seed 1 --suite s";
    let first = desk.report(command, 1);
    assert!(list(&first["findings"]).iter().all(|finding| keys_of(finding).is_empty()), "{}", first["findings"]);
    desk.run(&format!("accept {} --reason known", each(&first["findings"], "id").join(" "))).ends(0);
    write(&desk, "new/lister", &[COUNT, ("7mLister", "7mLisper"), ("at = max(at - 1, 0)", "at = max(at - 2, 0)")]);
    for command in ["check new/lister --suite s", "compare old/lister new/lister --seeds seeds --cases 15 --seed 1"] {
        let report = desk.report(command, 1);
        assert!(
            list(&report["findings"]).iter().any(|finding| keys_of(finding).ends_with('k')),
            "{}",
            report["findings"]
        );
    }
}

#[test]
fn an_accepted_mistake_in_the_data_of_a_first_screen_covers_only_its_like() {
    needs!(PYTHON);
    let capitals = ("{row[:70]}", "{row[:70] if at else row[:70].upper()}");
    let desk = pair(&[], &[capitals]);
    desk.write("seeds/a.json", session("jjk:sort\rj"));
    desk.run("record old/lister --suite s --seeds seeds --cases 1").ends(0);
    let found = desk.report("check new/lister --suite s", 1);
    desk.run(&format!("accept {} --reason known", each(&found["findings"], "id")[0])).ends(0);
    desk.run("check new/lister --suite s").ends(0);
    for bug in [SORT, ("at = max(at - 1, 0)", "sys.exit(7)"), ("max(at - 1, 0)", "max(at - 2, 0)")] {
        write(&desk, "new/lister", &[capitals, bug]);
        desk.run("check new/lister --suite s").ends(1);
        desk.run("compare old/lister new/lister --seeds seeds --cases 1").ends(1);
    }
}

#[test]
fn a_rebuild_that_sleeps_before_it_draws_is_not_called_wrong() {
    needs!(PYTHON);
    let desk = pair(&[], &[("at = min(at + 1,", "__import__('time').sleep(0.12); at = min(at + 1,")]);
    desk.write("case.json", session("jk"));
    desk.run("try old/lister new/lister --case case.json").ends(2).says("taken before it was drawn");
}

#[test]
fn a_clock_is_masked_where_it_stands_and_a_rebuild_may_draw_late() {
    needs!(PYTHON);
    let late =
        ("def draw(rows, status, cursor):\n", "def draw(rows, status, cursor):\n    __import__('time').sleep(0.005)\n");
    let desk = pair(&[CLOCK], &[late]);
    let report = desk.report("compare old/lister new/lister --cases 22 --seed 1 --suite s", 0);
    assert!(report["keys"].as_u64() > Some(100), "{report}");
    desk.run("check new/lister --suite s").ends(0);
    write(&desk, "new/lister", &[CLOCK, COUNT]);
    desk.run("check new/lister --suite s").ends(1);
}

#[test]
fn a_python_rebuild_starts_warm_on_a_terminal_and_tells_its_lines() {
    needs!(PYTHON);
    needs_tier!("namespaces");
    let desk = pair(&[], &[("Keys", "Keys")]);
    desk.write("seeds/a.json", session("jjkk:sort\r:write\r/f\r?x"));
    desk.run("record old/lister --suite s --seeds seeds --cases 1").ends(0);
    let report = desk.report("check new/lister --suite s", 0);
    let lines = &report["coverage"]["lines"];
    assert!(lines["reached"].as_f64().unwrap() > 0.75 * lines["total"].as_f64().unwrap(), "{lines}");
}

#[test]
fn a_screen_that_lists_the_machines_own_folders_is_neither_judged_nor_stored() {
    needs!(PYTHON);
    needs_tier!("namespaces");
    let desk = pair(
        &[(
            "draw(HELP,",
            "draw([' ' + name for name in ['bin', 'dev', 'etc', 'usr', os.path.realpath(__file__)[-10]]],",
        )],
        &[],
    );
    desk.write("case.json", session("j").replace("plum", "bin, dev, etc, usr and equivfuzz too"));
    desk.run("try old/lister new/lister --case case.json").ends(0);
    desk.write("case.json", session("?"));
    desk.run("try old/lister new/lister --case case.json --suite s").ends(2).says("led out of the case's folder");
    desk.sh("find s -path '*cases/*.json' | grep .").ends(1);
}

#[test]
fn a_session_of_an_earlier_edition_is_judged_by_its_last_screen() {
    needs!(PYTHON);
    let desk = pair(&[], &[("any key returns", "any key goes back")]);
    desk.write("case.json", session("?xj"));
    desk.run("try old/lister old/lister --case case.json --suite s").ends(0);
    desk.run("check new/lister --suite s").ends(1);
    let path = &desk.path("s/cases").join(&desk.stored("s/cases")[0]);
    let mut entry: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let screen =
        entry["expected"]["outcome"][0]["stdout"].as_str().unwrap().split("‹terminal").next().unwrap().to_owned();
    entry["expected"] = json!({"outcome": [{"exit": "running", "stdout": screen}], "edition": 1});
    std::fs::write(path, entry.to_string()).unwrap();
    desk.run("check new/lister --suite s").ends(0);
    write(&desk, "new/lister", &[COUNT]);
    desk.run("check new/lister --suite s").ends(1);
}

#[test]
fn exported_sessions_pass_on_the_original_and_fail_at_a_screen_in_the_middle() {
    needs!(PYTHON, "tmux", "python:pytest");
    let desk = pair(&[CLOCK], &[("any key returns", "any key goes back")]);
    for (name, keys) in [("a", "j?x:write\r"), ("b", "/f\rq")] {
        desk.write(&format!("seeds/{name}.json"), session(keys));
    }
    desk.run("record old/lister --suite s --seeds seeds --cases 2").ends(0);
    assert_eq!(desk.report("export programbench --suite s --out task", 0)["tests"], 2);
    desk.sh("cp old/lister task/executable && task/eval/run.sh").ends(0).says("2 passed");
    desk.sh("cp new/lister task/executable && task/eval/run.sh")
        .ends(1)
        .says("1 failed, 1 passed")
        .says("{'screen': 2}");
}

#[test]
fn a_program_that_hands_its_output_to_a_pager_is_not_taken_for_that_pager() {
    needs!(PYTHON);
    let desk = Desk::new();
    write(&desk, "old/pager", &[]);
    let pager = desk.path("old/pager").display().to_string();
    let script = |mark: &str| {
        format!(
            r#"[ "$1" = --help ] && {{ echo 'usage: show [--loud] [FILE]'; exit; }}
            [ -f "$1" ] && [ -t 1 ] && exec {pager} "$1"
            [ "$1" = --loud ] && echo "{mark}" || echo "shown $#""#
        )
    };
    desk.script("old/show", &script("!"));
    desk.script("old/other", &script("?"));
    let report = desk.report("compare old/show old/other --cases 150 --seed 1", 1);
    assert!(report["keys"].as_u64().unwrap_or(0) < 50, "{}", report["keys"]);
    assert!(each(&report["findings"], "title").iter().all(|title| title.contains("--loud")), "{report}");
    write(&desk, "old/more", &[(r#"== b"q""#, r#"in b"qj""#)]);
    desk.script("old/other", &script("!").replace("/pager", "/more"));
    desk.run("compare old/show old/other --cases 60 --seed 1").ends(1).says("press");
}

#[test]
fn a_warm_start_on_a_terminal_has_the_buffers_of_a_cold_one() {
    needs!(PYTHON);
    let desk = Desk::new();
    let (data, message) = ("sys.stdout.buffer.write(b'a' * 1500)", "print('b', file=sys.stderr)");
    for (name, first, second) in [("old/say", message, data), ("new/say", data, message)] {
        desk.program(name, &format!("#!{PYTHON}\nimport sys\ninput()\n{first}\n{second}\n"));
    }
    desk.write("seeds/a.json", session("abcdefghijklmnopqrst\r"));
    desk.run("compare old/say new/say --seeds seeds --cases 1").ends(1);
}
