//! Each format, with program output that tries to be markup.

use serde_json::Value;

use crate::support::{Desk, needs};

const HOSTILE: &str =
    r#"printf '</script><img src=x onerror="document.title=1"><b id="injected">]]>&amp;\033]0;x\007```\n# \0\n'"#;

fn compared() -> Desk {
    let desk = Desk::new();
    desk.script("old", "echo calm");
    desk.script("new", HOSTILE);
    desk.run("compare old new --cases 10 --seed 1").ends(1);
    desk
}

#[test]
fn no_format_lets_a_control_code_through() {
    let desk = compared();
    for format in ["text", "json", "junit", "markdown", "html"] {
        let printed = desk.run(&format!("report --format {format}")).ends(0).says("onerror").stdout;
        assert!(!printed.contains(|letter: char| letter.is_control() && letter != '\n'), "{format}");
    }
    desk.sh("CLICOLOR_FORCE=1 equivfuzz report").says("\x1b[1m");
    desk.run("report --format markdown").says("````diff");
}

#[test]
fn junit_is_well_formed_with_a_failure_for_each_finding() {
    needs!("python3");
    let count = "import sys, xml.etree.ElementTree as tree; print(len(tree.parse(sys.stdin).findall('.//failure')))";
    let desk = compared();
    let findings = crate::support::list(&desk.report("report", 0)["findings"]).len();
    assert_eq!(
        desk.sh(&format!("equivfuzz report --format junit | python3 -c \"{count}\"")).stdout,
        format!("{findings}\n")
    );
}

#[test]
fn the_page_shows_a_thousand_findings_as_text_in_chromium() {
    needs!("chromium");
    let desk = compared();
    let mut report = desk.report("report", 0);
    let numbered = |number: u32| {
        let mut finding = report["findings"][0].clone();
        finding["id"] = format!("{number:06x}").into();
        finding
    };
    report["findings"] = (0..1000).map(numbered).collect::<Value>();
    desk.write(".equivfuzz/report.json", report.to_string());
    let browse = "HOME=$PWD chromium --headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom file://$PWD/page.html";
    let page = desk.sh(&format!("equivfuzz report --format html > page.html && {browse}")).ends(0).stdout;
    let shown = &page[..page.find("<script").unwrap()];
    assert!(shown.contains("1000 findings") && shown.contains("&lt;/script&gt;&lt;img"), "{shown}");
    assert!(!shown.contains("<b id=\"injected\"") && !shown.contains("<title>1<"));
}

#[test]
fn the_page_can_be_linked_to_read_and_used_by_keyboard() {
    needs!("chromium", "busybox", "python:pytest", "python:playwright");
    let desk = Desk::new();
    let pair =
        |name: &str, rebuilt: &str| format!("[[pair]]\nname = '{name}'\noriginal = '{name}'\nrebuilt = '{rebuilt}'\n");
    desk.write(
        "night.toml",
        format!(
            "suite = 's'\ncases = 300\nseed = 1\n{}{}{}",
            pair("sort", "busybox"),
            pair("cut", "busybox"),
            pair("tac", "absent")
        ),
    );
    desk.sh("equivfuzz campaign --config night.toml --format html > page.html").ends(1);
    desk.sh("EQUIVFUZZ_PAGE=page.html python3 -B -m pytest -q -p no:cacheprovider $PROJECT/tests/page").ends(0);
}

#[test]
fn completions_and_the_manual_page_name_the_commands() {
    for what in ["bash", "zsh", "fish", "man"] {
        Desk::new().run(&format!("generate {what}")).ends(0).says("campaign").says("shard");
    }
}
