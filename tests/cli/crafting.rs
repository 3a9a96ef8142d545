//! `craft` and `score`.

use serde_json::{Value, json};

use crate::support::{Desk, list, needs, needs_tier, tier_works, wait_until};

const TEXTS: [&str; 6] = ["a b a", "to be or not to be", "1 2 2", "pear fig pear pear", "x", "One one two two two"];

/// Records the cases with these arguments, each on every text.
fn record(desk: &Desk, program: &str, lines: &[&[&str]]) {
    let cases = lines.iter().flat_map(|args| TEXTS.map(|text| json!({"steps": [{"args": args, "stdin": text}]})));
    cases.enumerate().for_each(|(at, case)| desk.write(&format!("seeds/{at}.json"), case.to_string()));
    desk.run(&format!("record {program} --seeds seeds --suite s --cases {} --seed 1", lines.len() * TEXTS.len()))
        .ends(0);
}

fn tally() -> Desk {
    let desk = Desk::new();
    desk.sh("cp -r $PROJECT/targets/tally app").ends(0);
    record(&desk, "app/tally.py", &[&[], &["--fold"], &["--bars"], &["--bars", "--scale"], &["--total"]]);
    desk
}

fn task<'a>(report: &'a Value, depth: u64, kind: &str) -> &'a Value {
    let found = list(&report["tasks"]).iter().find(|task| task["depth"] == depth && task["kind"] == kind);
    found.unwrap_or_else(|| panic!("no {kind} task of depth {depth} in {report:#}"))
}

fn folder(task: &Value) -> String {
    format!("o/tasks/{}", task["id"].as_str().unwrap())
}

#[test]
fn a_chain_is_crafted_hidden_and_scored_link_by_link() {
    needs!("/usr/bin/python3", "git");
    let desk = tally();
    let listing = || desk.sh("ls -lR --full-time app").stdout;
    let before = listing();
    let report = desk.report("craft app --suite s --out o", 0);
    assert_eq!((listing(), &report["complete"]), (before, &json!(true)));
    assert!(report["dropped"]["too_small"].as_u64() > Some(0), "{report:#}");
    let chain = task(&report, 2, "logic");
    assert_eq!(
        [&chain["chain"][0]["features"], &chain["chain"][1]["features"]],
        [&json!(["--bars"]), &json!(["--scale"])]
    );
    let top = folder(chain);
    desk.sh(&format!("grep -rE 'BAR_LETTER|ljust|Draws|second place' {top}/visible")).ends(1);
    assert!(desk.read(&format!("{top}/visible/statement.md")).contains("a |##"));

    desk.run(&format!("score {top}")).ends(1).says("0% of the chain");
    desk.run(&format!("score {top} {top}/hidden/gold.patch")).ends(0).says("Resolved: 100%");
    desk.sample("half/tally.py", "targets/tally/tally.py", "0 to ", "up to ");
    let half = desk.report(&format!("score {top} half"), 1);
    assert_eq!((&half["share"], &half["depths"][1]["passed"]), (&json!(0.5), &json!(0)));
    desk.sample("careless/tally.py", "targets/tally/tally.py", " different ", " other ");
    desk.run(&format!("score {top} careless")).ends(1).says("Not resolved: 100%");
    desk.write("broken.patch", "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n");
    desk.run(&format!("score {top} broken.patch")).ends(1).says("the patch does not apply");

    desk.sh(&format!("mkdir linked chosen && ln -s $PWD/app/tally.py linked && cp -r {top} chosen/it")).ends(0);
    desk.run("score chosen/it linked").ends(1).says("tally.py is a link that leads out");
    desk.sh("cp -r app backup").ends(0);
    let backup = desk.path("backup/tally.py").display().to_string();
    desk.program("borrower/tally.py", &format!("#!/usr/bin/env -S -u {backup} sh\nexec {backup} \"$@\"\n"));
    desk.run("score chosen/it borrower").ends(1);
    desk.run("score chosen/it borrower --allow-read backup").ends(0);
    desk.write("careless/equivfuzz.toml", "compare = 'exit'");
    desk.sh("cd careless && equivfuzz score ../chosen/it .").ends(1);

    // This is the whole program for as long as it can read a seed and none of the answers.
    let answers =
        [format!("{top}/hidden/gold.patch"), format!("{top}/hidden/suite/manifest.json"), "app/tally.py".into()];
    let peek = format!(
        "import sys\ndef reads(path):\n    try: return bool(open(path).read())\n    except OSError: return False\n\
        assert reads({:?}) and not any(map(reads, {:?}))\n",
        desk.path("seeds/0.json"),
        answers.map(|answer| desk.path(&answer))
    );
    desk.sample("peeker/tally.py", "targets/tally/tally.py", "import sys\n", &peek);
    for tier in ["namespaces", "landlock"].into_iter().filter(|tier| tier_works(tier)) {
        desk.run(&format!("score {top} peeker --allow-read . --sandbox {tier}")).ends(0);
        desk.run(&format!("score chosen/it peeker --allow-read . --sandbox {tier}")).ends(0);
    }
    desk.sample(
        "peeker/tally.py",
        "targets/tally/tally.py",
        "import sys\n",
        &format!("import sys\nopen({:?}).read()\n", desk.path("app/tally.py")),
    );
    desk.run(&format!("score {top} peeker --allow-read .")).ends(1);
}

#[test]
fn a_killed_craft_goes_on_to_the_same_tasks() {
    needs!("/usr/bin/python3", "git");
    let desk = tally();
    desk.sh("cd app && echo '*.local' > .gitignore && touch key.local data.local").ends(0);
    desk.run("craft app --suite s --out q --tasks 1 --include data.local").ends(0).says("key.local");
    assert!(desk.sh("find q -name '*.local'").stdout.trim().ends_with("visible/source/data.local"));
    desk.sh("find q -name key.local | grep .").ends(1);
    desk.write("book/tasks/plan.txt", "mine");
    desk.run("craft app --suite s --out book").ends(2).says("plan.txt is not as equivfuzz wrote it");
    desk.run("craft app --suite s --out p --tasks 1").ends(0).says("1 verified task in").says("There is more to try");
    let mut first = desk.shell("exec equivfuzz craft app --suite s --out o --jobs 1 > /dev/null").spawn().unwrap();
    wait_until("a task is stored", || !desk.stored("o/tasks").is_empty());
    first.kill().unwrap();
    first.wait().unwrap();
    let (resumed, fresh) =
        (desk.report("craft app --suite s --out o", 0), desk.report("craft app --suite s --out p", 0));
    assert_eq!(resumed["tasks"], fresh["tasks"]);

    desk.run("craft app --suite s --out app/o").ends(2).says("--out lies in the source");
    desk.run("score s").ends(2).says("is not a task");
    desk.write("app/more.py", "print(1)\n");
    desk.run("craft app --suite s --out o").ends(2).says("from another source");
    desk.write("app/more.py", "print(1)\ndef (:\n");
    desk.run("craft app --suite s --out o").ends(2).says("more.py:2 cannot be parsed as Python");
    desk.script("wrapper/run", &format!("exec {} \"$@\"", desk.path("app/tally.py").display()));
    desk.write("wrapper/unused.py", "print(1)\n");
    desk.run("craft wrapper --suite s --out r").ends(2).says("must find its code from its own path");
    desk.sh("cp -r app other && sed -i s,/app/,/other/, wrapper/run").ends(0);
    desk.run("craft wrapper --suite s --out r --allow-read other")
        .ends(2)
        .says("runs no Python or JavaScript of its copy");
}

#[test]
fn a_masker_s_removals_are_verified_and_what_is_built_is_left_out() {
    needs!("cc", "git", "jq");
    let desk = Desk::new();
    let branch = |name: &str, factor: u8| {
        let lines = [
            format!("if (argc > 1 && !strcmp(argv[1], \"--{name}\")) {{"),
            format!("int {name}_first = size * {factor};"),
            format!("int {name}_second = {name}_first + 1;"),
            format!("size = {name}_second;"),
            format!("fputs(\"{name} \", stdout); }}"),
        ];
        lines.map(|line| format!("{line} /* {name} */\n")).concat()
    };
    let help = r#"if (argc > 1 && !strcmp(argv[1], "--help")) return !puts("Usage: size [OPTION]\n  --twice  double\n  --thrice  triple\n  --ten  tenfold");"#;
    desk.write(
        "app/size.c",
        format!(
            "#include <stdio.h>\n#include <string.h>\nint main(int argc, char **argv) {{\n{help}\n\
        int size = 0;\nwhile (getchar() > 0) size++;\n{}{}{}printf(\"%d\\n\", size);\n}}\n",
            branch("twice", 2),
            branch("thrice", 3),
            branch("ten", 10)
        ),
    );
    desk.sh("cd app && cc size.c -o size").ends(0);
    record(&desk, "app/size", &[&[], &["--twice"], &["--thrice"], &["--ten"]]);
    desk.script(
        "mask",
        r#"name=$(jq -r '.remove[0].features[0][2:]'); sed -i "/\* $name \*/d" size.c
        case $name in thrice) sed -i 's/size = 0/size = 1/' size.c;; ten) echo out of tokens; exit 3;; esac"#,
    );
    desk.run("craft app --suite s --out o").ends(2).says("give --masker");
    let crafted = desk.run("craft app --suite s --out o --masker ./mask --build 'cc size.c -o size' --format json");
    let report = crafted.ends(0).says("out of tokens").json();
    assert_eq!(
        (list(&report["tasks"]).len(), &report["dropped"]),
        (1, &json!({"masker_failed": 1, "breaks_others": 1}))
    );
    let top = folder(task(&report, 1, "masker"));
    assert!(!desk.path(&format!("{top}/visible/source/size")).exists());
    desk.run(&format!("score {top}")).ends(1);
    desk.run(&format!("score {top} {top}/hidden/gold.patch")).ends(0);

    assert_eq!(report["complete"], false);
    desk.sh("sed -i 's/echo out of tokens; exit 3/umask 77; touch token/' mask").ends(0);
    let report = desk.report("craft app --suite s --out o --masker ./mask --build 'cc size.c -o size'", 0);
    assert_eq!((list(&report["tasks"]).len(), &report["complete"]), (2, &json!(true)));
    desk.sh("find o -name token | grep .").ends(1);
}

#[test]
fn neither_a_masker_nor_a_temporary_folder_outlives_its_command() {
    needs!("/usr/bin/python3", "git", "setsid");
    let desk = tally();
    desk.script(
        "mask",
        &format!("setsid sleep 600 & echo $$ $! > {0}~; mv {0}~ {0}; wait", desk.path("pids").display()),
    );
    for signal in ["TERM", "KILL"] {
        desk.sh("rm -f pids; mkdir -p tmp").ends(0);
        let command =
            "TMPDIR=$PWD/tmp exec equivfuzz craft app --suite s --out o --masker ./mask --jobs 1 >/dev/null 2>&1";
        let mut craft = desk.shell(command).spawn().unwrap();
        wait_until("the masker runs", || desk.path("pids").exists());
        desk.sh(&format!("kill -{signal} {}", craft.id())).ends(0);
        craft.wait().unwrap();
        let is_gone = |pid: &str| !std::path::Path::new("/proc").join(pid).exists();
        wait_until("the masker and its child end", || desk.read("pids").split_whitespace().all(is_gone));
        wait_until("the folders are gone", || desk.path("tmp").read_dir().unwrap().next().is_none());
    }
}

#[test]
fn a_web_app_loses_its_logic_or_its_controls_too() {
    needs!("chromium", "busybox", "git");
    needs_tier!("namespaces");
    let desk = Desk::new();
    desk.script("app/serve", "exec busybox httpd -f -p $PORT -h \"$(dirname \"$0\")\"");
    desk.write(
        "app/index.html",
        "<input aria-label=Word>\n<button id=flip>Flip</button>\n<p></p>\n<script src=app.js></script>\n",
    );
    let script = "document.getElementById('flip').onclick = () => {\n  const word = document.querySelector('input').value;\n  \
        const letters = [...word];\n  letters.reverse();\n  const flipped = letters.join('');\n  \
        document.querySelector('p').textContent = flipped;\n};\n";
    desk.write("app/app.js", script);
    for word in ["pear", "fig", "plum"] {
        let actions = [
            json!({"do": "open"}),
            json!({"do": "fill", "role": "textbox", "name": "Word", "text": word}),
            json!({"do": "click", "role": "button", "name": "Flip"}),
        ];
        desk.write(
            &format!("seeds/{word}.json"),
            json!({"steps": actions.map(|action| json!({"action": action}))}).to_string(),
        );
    }
    desk.run("record app/serve --mode web --seeds seeds --suite s --cases 3 --jobs 1").ends(0);
    let report = desk.report("craft app --suite s --out o --jobs 1", 0);
    let [logic, controls] = ["logic", "controls"].map(|kind| folder(task(&report, 1, kind)));
    let has_button = |top: &str| desk.read(&format!("{top}/visible/source/index.html")).contains("Flip");
    assert!(has_button(&logic) && !has_button(&controls));
    assert!(desk.read(&format!("{logic}/visible/statement.md")).contains("+ gif"));
    let untouched = desk.report(&format!("score {controls} --jobs 1"), 1);
    assert_eq!((&untouched["share"], &untouched["guards"]["passed"]), (&json!(0.0), &untouched["guards"]["cases"]));
}
