//! Web apps in a real browser.

use crate::support::{Desk, list, needs, needs_tier};

#[test]
fn other_routes_and_markup_pass_and_a_removed_feature_is_a_task() {
    needs!("chromium", "/usr/bin/python3");
    needs_tier!("namespaces");
    let desk = Desk::new();
    desk.sample("reference", "targets/planted/board.py", "", "");
    desk.plant("board-depth-2");
    desk.run("compare reference old --mode web --suite s --cases 8 --seed 1 --jobs 1").ends(0);
    let report = desk.report("check new --suite s --jobs 1", 1);
    assert!(
        report["coverage"]["depths"][0]["failed"] == 0 && report["coverage"]["depths"][1]["failed"].as_u64() > Some(0)
    );
    let task = desk.report("task new old --suite s --jobs 1", 0);
    assert_eq!((&task["valid"], &task["broken"][0]["depth"]), (&true.into(), &2.into()));
}

#[test]
fn a_finding_has_plain_steps_and_both_screenshots() {
    needs!("chromium", "/usr/bin/python3");
    needs_tier!("namespaces");
    let desk = Desk::new();
    desk.plant("board-depth-1");
    desk.run("compare old new --mode web --cases 3 --seed 1 --jobs 1").ends(1).says("1. open the app");
    assert_eq!(list(&desk.report("report", 0)["findings"][0]["screenshots"]).len(), 2);
}

#[test]
fn a_page_that_asks_before_it_is_left_is_left() {
    needs!("chromium", "busybox");
    needs_tier!("namespaces");
    let desk = Desk::new();
    let page = "<script>onbeforeunload = (event) => event.preventDefault()</script><input aria-label=Name><a href=b.html>Go</a>";
    desk.write("site/index.html", page);
    desk.write("site/b.html", "<h1>Arrived</h1>");
    desk.script("app", &format!("exec busybox httpd -f -p $PORT -h {}", desk.path("site").display()));
    // Chromium asks only once a key has been pressed.
    let actions =
        [r#""do": "enter", "role": "textbox", "name": "Name""#, r#""do": "click", "role": "link", "name": "Go""#];
    desk.write(
        "case.json",
        format!(r#"{{"steps": [{{"action": {{{}}}}}, {{"action": {{{}}}}}]}}"#, actions[0], actions[1]),
    );
    desk.run("try app app --case case.json").ends(0).says("Arrived");
}

#[test]
fn gestures_are_found_and_done_on_an_app_that_writes_beside_its_source() {
    needs!("chromium", "/usr/bin/python3");
    needs_tier!("namespaces");
    let desk = Desk::new();
    desk.sh("mkdir app && cp $PROJECT/tests/programs/gestures.* app").ends(0);
    desk.script("app/serve", "cp -R \"$(dirname \"$0\")\"/. . && exec /usr/bin/python3 gestures.py");
    desk.run("record app/serve --mode web --suite s --cases 12 --seed 1 --jobs 1").ends(0);
    let pages = desk.sh("cat s/cases/*/*.json");
    let seen = [
        "Secret",
        "did double-click",
        "did click",
        "did drop fig",
        "did slide",
        "did Escape",
        "did upload name,count",
        "did blur",
    ];
    seen.iter().fold(pages, |pages, text| pages.says(text));
    // Only a reload visits twice, since each case has a new database.
    desk.sh("grep -r 'visit 2' s/cases | grep -v reload").ends(1);
}

#[test]
fn dialogs_are_compared_also_where_the_page_is_left_but_not_with_a_recording_that_has_none() {
    needs!("chromium", "busybox");
    needs_tier!("namespaces");
    let desk = Desk::new();
    for (name, question) in [("old", "Sure?"), ("new", "Really?")] {
        let act = format!("alert(prompt('Name', 'Ann')); confirm('{question}') && location.assign('b.html')");
        desk.write(&format!("{name}.d/index.html"), format!("<button onclick=\"{act}\">Go</button>"));
        desk.write(&format!("{name}.d/b.html"), "Arrived");
        desk.script(name, &format!("exec busybox httpd -f -p $PORT -h \"$(dirname \"$0\")/{name}.d\""));
    }
    desk.write("case.json", r#"{"steps": [{"action": {"do": "click", "role": "button", "name": "Go"}}]}"#);
    let shown = desk.run("try ./old ./old --case case.json --suite s").ends(0);
    shown.says("Arrived").says(r#"prompt "Name" = "Ann""#).says(r#"alert "fig""#);
    desk.run("check ./new --suite s --jobs 1").ends(1).says(r#"confirm "Really?""#);
    desk.sh(r#"sed -i -E 's/‹dialog.*›\\n//; s/,"edition":[0-9]+//' s/cases/*/*.json"#).ends(0);
    desk.run("check ./new --suite s --jobs 1").ends(0);
}

#[test]
fn one_app_does_not_get_what_the_browser_cached_from_the_other() {
    needs!("chromium", "/usr/bin/python3");
    needs_tier!("namespaces");
    let desk = Desk::new();
    desk.sample("old", "tests/programs/cached_script.py", "", "");
    desk.sample("new", "tests/programs/cached_script.py", "old one", "new one");
    desk.write("case.json", r#"{"steps": [{"action": {"do": "open"}}]}"#);
    desk.run("try ./old ./new --case case.json").ends(1).says("from the old one").says("from the new one");
}
