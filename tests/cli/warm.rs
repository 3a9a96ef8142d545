//! Warm starts of Python rebuilds: what passes warm must pass cold.

use serde_json::{Value, json};

use crate::support::{Desk, each, list, needs};

const PYTHON: &str = "#!/usr/bin/python3\nimport sys\n";
/// Only a fork has a frame below the script's.
const SAY_START: &str = "print('warm' if sys._getframe().f_back else 'cold')";
const TURNED_OFF: &str = "warm starts were turned off";

/// Records `original`, which always starts cold, on just these steps.
fn record(desk: &Desk, original: &str, steps: &[Value]) {
    for (at, step) in steps.iter().enumerate() {
        desk.write(&format!("seeds/{at}.json"), json!({"steps": [step]}).to_string());
    }
    let args = format!("record {original} --suite s --seeds seeds --cases {} --seed 1 --jobs 1", steps.len());
    assert_eq!(desk.report(&args, 0)["suite"]["cases"], steps.len());
}

fn with_args<'a>(lines: impl IntoIterator<Item = &'a str>) -> Vec<Value> {
    lines.into_iter().map(|line| json!({"args": line.split(' ').collect::<Vec<_>>()})).collect()
}

/// Passes with warm starts left on.
#[track_caller]
fn passes(desk: &Desk, rebuilt: &str) {
    let report = desk.report(&format!("check {rebuilt} --suite s --jobs 1"), 0);
    assert_eq!(report["notes"], json!([]));
}

#[test]
fn warm_and_cold_starts_give_the_same_findings() {
    needs!("/usr/bin/python3");
    let desk = Desk::new();
    desk.script("old", "exec tr a-z A-Z");
    desk.program(
        "new",
        &format!("{PYTHON}sys.stdout.buffer.write(sys.stdin.buffer.read().upper().replace(b'\\t', b' '))"),
    );
    let [warm, cold] = ["", "--no-warm-start"]
        .map(|flag| desk.report(&format!("compare old new --cases 60 --seed 1 --coverage behaviour {flag}"), 1));
    assert_eq!(warm["findings"], cold["findings"]);
    assert!(!warm["notes"].to_string().contains("warm"));
}

#[test]
fn a_script_that_can_tell_a_warm_start_turns_it_off() {
    needs!("/usr/bin/python3");
    let desk = Desk::new();
    desk.script("old", "echo cold");
    desk.program("new", &format!("{PYTHON}{SAY_START}"));
    let report = desk.report("compare old new --cases 20 --seed 1", 0);
    assert!(each(&report["findings"], "id").is_empty() && report["notes"].to_string().contains(TURNED_OFF));
    desk.run("record old --suite s --cases 10").ends(0);
    desk.run("check new --suite s").ends(0).says(TURNED_OFF);
    desk.sh("cp new main.py").ends(0);
    desk.script("wrapper", "set -eu\nexec /usr/bin/python3 \"$(dirname \"$0\")/main.py\" \"$@\"");
    desk.run("check wrapper --suite s").ends(0).says(TURNED_OFF);
    let as_original = desk.report("compare new old --cases 20 --seed 1", 0);
    assert!(!as_original["notes"].to_string().contains("warm"));
}

#[test]
fn imports_surroundings_and_every_way_to_end_are_as_in_a_cold_start() {
    needs!("/usr/bin/python3");
    let desk = Desk::new();
    desk.write("starts.py", include_str!("../programs/starts.py"));
    desk.script("tool", "/usr/bin/python3 \"$(dirname \"$0\")/starts.py\" \"$@\"");
    let ways = desk.sh("./tool").ends(0).stdout;
    let mut steps = with_args(ways.lines());
    assert!(steps.len() > 30);
    steps.push(json!({"args": ["surroundings", "é", ""], "stdin": "in", "env": {"A": "a=b"}}));
    record(&desk, "./tool", &steps);
    passes(&desk, "./tool");
}

#[test]
fn a_run_starts_cold_just_when_it_looks_at_the_order_of_a_set() {
    needs!("/usr/bin/python3");
    let ordered = [
        "[*{'a', 'b'}]",
        "str(set('ab'))",
        "'%s' % [frozenset('ab')]",
        "{letter for letter in 'ab'}.pop()",
        "''.join(WORDS | {'c'})",
        "dict.fromkeys(set.union(WORDS, 'c'))",
        "list(dict(a=1, b=2).keys() - {'c'})",
        "sorted(WORDS, key=len)",
        "hash('a')",
        "[*helper.groups['a']]",
        "argparse.ArgumentParser().add_argument('word', choices=WORDS)",
        "view = dict(a=1, b=2).items(); list(view ^ view)",
        "list(map(lambda keys: keys() & 'ab', [dict(a=1, b=2).keys]))",
        "import hashlib; list(hashlib.algorithms_guaranteed)",
        "from ast import literal_eval as read; read('[{1}]')",
        "eval('0')",
        "'a'.__hash__()",
        "any(print(end='') for word in WORDS)",
    ];
    let blind = [
        "'a' in WORDS, len(WORDS)",
        "sorted(WORDS - {'c'})",
        "any(w > 'c' for w in WORDS)",
        "[*{'a'}]",
        "[key for key, _ in sorted(dict(a=1).items())]",
        "0",
    ];
    let desk = Desk::new();
    desk.write("helper.py", "import collections\ngroups = collections.defaultdict(set)\ngroups['a'].update('xy')\n");
    let program = |name: &str, expressions: &[&str], end: &str| {
        let choice = |(at, code)| format!("if sys.argv[1:] == ['{at}']: {code}\n");
        let choices: String = expressions.iter().enumerate().map(choice).collect();
        let start = "import argparse, helper\nWORDS = {'a', 'b'}\nopen('log', 'a').write('ran')\n";
        desk.program(name, &format!("{PYTHON}{start}{choices}{end}"));
    };
    desk.script("old", "printf ran > log; echo cold");
    record(&desk, "old", &(0..ordered.len()).map(|at| json!({"args": [at.to_string()]})).collect::<Vec<_>>());
    program("ordered", &ordered, SAY_START);
    passes(&desk, "ordered");
    // All in one run, which must stay warm to be told from a cold one.
    program("blind", &[], &format!("{}\n{SAY_START}", blind.join("\n")));
    desk.run("check blind --suite s").ends(0).says(TURNED_OFF);
}

#[test]
fn a_set_that_no_one_noticed_does_not_pass_by_one_lucky_seed() {
    needs!("/usr/bin/python3");
    let desk = Desk::new();
    desk.script("old", "echo a b");
    record(&desk, "old", &Vec::from_iter((0..30).map(|at| json!({"args": [at.to_string()]}))));
    let hidden = "print(*getattr(dict(a=1, b=2), 'keys')() - [])";
    desk.program("new", &format!("{PYTHON}{hidden}"));
    desk.run("check new --suite s --jobs 1").ends(1).says(TURNED_OFF);
}

#[test]
fn a_module_that_this_path_never_imported_is_missing() {
    needs!("/usr/bin/python3");
    let desk = Desk::new();
    desk.script("old", "echo a%20b");
    record(&desk, "old", &with_args("a b c d e f g h i quote-this-text".split(' ')));
    let body = "import urllib\ndef unused(): import urllib.parse\n\
        print(urllib.parse.quote('a b') if 'quote-this-text' in sys.argv else 'a%20b')";
    desk.program("new", &format!("#!/usr/bin/python3 -S\nimport sys\n{body}"));
    desk.run("check new --suite s --jobs 1").ends(1).says("AttributeError");
}

#[test]
fn each_fork_draws_its_own_random_numbers() {
    needs!("/usr/bin/python3");
    let desk = Desk::new();
    desk.script("old", ":");
    desk.write("twice.json", r#"{"steps": [{"args": ["draw"]}, {"args": ["draw"]}]}"#);
    desk.run("try old old --case twice.json --suite s").ends(0);
    let body = "import os, random\nname = os.environ['TMPDIR'] + f'/{random.random()}'\nopen(name, 'x')";
    desk.program("new", &format!("{PYTHON}{body}"));
    passes(&desk, "new");
}

#[test]
fn what_a_cold_start_meets_before_the_script_is_not_skipped() {
    needs!("/usr/bin/python3");
    let desk = Desk::new();
    desk.script("old", ":");
    record(&desk, "old", &with_args("a b c d e f g h i j".split(' ')));
    desk.program("warned", &format!("{PYTHON}sys.argv is 1"));
    desk.write("gettext.py", "print('own gettext')\ngettext = ngettext = str\n");
    desk.program("shadowed", &format!("{PYTHON}import argparse"));
    for (rebuilt, cause) in [("warned", "SyntaxWarning"), ("shadowed", "own gettext")] {
        let report = desk.report(&format!("check {rebuilt} --suite s --jobs 1"), 1);
        assert!(report["findings"].to_string().contains(cause) && list(&report["notes"]).is_empty(), "{report}");
        assert_eq!(report["suite"]["results"]["passed"], 0);
    }
}
