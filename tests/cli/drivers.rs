//! Workflows, terminals, servers and clients.

use serde_json::{Value, json};

use crate::support::{Desk, each, list, needs, needs_tier};

fn find(bug: &str, flags: &str) -> (Desk, Value) {
    let desk = Desk::new();
    desk.plant(bug);
    let seed = if flags.contains("--seed ") { "" } else { "--seed 1" };
    let report = desk.report(&format!("compare old new {seed} {flags}"), 1);
    let reproduce = report["findings"][0]["reproduce"].as_str().unwrap();
    if reproduce.contains("equivfuzz try") {
        desk.sh(reproduce).ends(1);
    }
    (desk, report)
}

#[test]
fn a_bug_that_needs_four_steps_is_found_and_scored_by_depth() {
    needs!("cc");
    let (desk, report) = find("notes-four-steps", "--cases 600 --suite s --seed 2");
    let finding = &report["findings"][0];
    // The first steps may have given way to the file that they write.
    let steps = list(&finding["case"]["steps"]);
    assert_eq!((&steps[steps.len() - 1]["args"][0], &finding["step"]), (&json!("restore"), &json!(steps.len() - 1)));
    // One step shows it too, but only on a file that earlier steps wrote.
    for path in desk.stored("s/cases").iter().map(|path| desk.path("s/cases").join(path)) {
        let entry: serde_json::Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        if entry["case"]["files"].is_array() && list(&entry["case"]["steps"]).len() == 1 {
            std::fs::remove_file(path).unwrap();
        }
    }
    let depths = &desk.report("check new --suite s", 1)["coverage"]["depths"];
    assert!(depths[0]["failed"] == 0 && depths[3]["failed"].as_u64() > Some(0), "{depths}");
    desk.script("dummy", "");
    assert!(desk.report("check dummy --suite s", 1)["coverage"]["depths"][1]["blocked"].as_u64() > Some(0));
    desk.sh("grep -rq '\"parent\"' s/cases").ends(0);
}

#[test]
fn a_bug_that_shows_only_on_a_terminal_is_found() {
    needs!("cc");
    let (desk, report) = find("notes-terminal-only", "--cases 700");
    desk.run(&format!("show {}", each(&report["findings"], "id")[0])).ends(0).says("- ‹bold›").says("+ ‹underline›");
}

#[test]
fn a_bug_after_three_keys_is_found() {
    needs!("cc");
    let (_, report) = find("menu-three-keys", "--cases 60");
    assert_eq!(list(&report["findings"][0]["case"]["steps"][0]["terminal"]["events"]).len(), 3);
}

#[test]
fn a_bug_in_a_clients_request_is_found() {
    needs!("cc");
    needs_tier!("namespaces");
    let (_, report) = find("fetch-request", "--cases 200");
    assert_eq!(report["findings"][0]["diffs"][0]["label"], "requests sent");
}

#[test]
fn a_bug_in_a_servers_state_is_found() {
    needs!("/usr/bin/python3");
    needs_tier!("namespaces");
    let (_, report) = find("shelf-state", "--mode service --docs $PROJECT/targets/planted/shelf.md --cases 60");
    assert!(list(&report["findings"][0]["case"]["steps"]).len() >= 3);
}

#[test]
fn real_programs_agree_with_themselves_and_their_suites_replay() {
    needs!("sqlite3", "tar", "less", "tty-clock", "busybox", "curl");
    needs_tier!("namespaces");
    let server = "--name httpd --mode service -- -f -p '$PORT'";
    let counts = [("sqlite3", 70), ("tar", 100), ("less", 35), ("tty-clock", 25), ("curl", 45)];
    for (program, cases, flags) in
        counts.map(|(name, cases)| (name, cases, "")).into_iter().chain([("busybox", 30, server)])
    {
        let desk = Desk::new();
        desk.run(&format!("compare {program} {program} --suite s --cases {cases} --seed 1 {flags}")).ends(0);
        desk.run(&format!("check {program} --suite s")).ends(0);
    }
}

#[test]
fn a_screen_that_draws_the_time_passes_at_another_hour() {
    needs!("faketime", "tty-clock");
    let desk = Desk::new();
    desk.script("now", "exec faketime -f +0m tty-clock \"$@\"");
    desk.script("later", "exec faketime -f +1877m tty-clock \"$@\"");
    desk.write("framed.json", r#"{"steps": [{"args": ["-x"], "terminal": {}}]}"#);
    desk.run("try now now --name clock --case framed.json --suite s").ends(0).says("1 added");
    desk.run("check later --suite s").ends(0);
    desk.script("later", "exec faketime -f +1877m tty-clock -D \"$@\"");
    desk.run("check later --suite s").ends(1);
}

#[test]
fn the_speed_that_a_client_prints_may_differ_on_a_slower_machine() {
    needs!("curl", "faketime");
    needs_tier!("namespaces");
    let desk = Desk::new();
    // Clocks that run slow and fast stand for a quick machine and a slow one.
    desk.script("quick", "exec faketime -f '+0 x0.2' curl \"$@\"");
    desk.script("slow", "exec faketime -f '+0 x5' curl \"$@\"");
    let step = json!({"args": ["http://127.0.0.1:8080/"], "replies": [{"status": 200, "body": "eleven long"}]});
    desk.write("fetch.json", json!({"steps": [step]}).to_string());
    desk.run("try quick quick --name fetch --case fetch.json --suite s").ends(0).says("1 added");
    desk.run("check slow --suite s").ends(0);
}

#[test]
fn git_repositories_are_among_the_fixtures() {
    needs!("git");
    let desk = Desk::new();
    desk.script("old", "[ \"$1\" = --help ] && echo 'Usage: old  Counts the commits of a git repository.' || git rev-list --count HEAD 2>/dev/null");
    desk.run("record old --suite s --cases 30 --seed 1").ends(0);
    desk.sh(r#"grep -rqF '"stdout":"4\n"' s/cases"#).ends(0);
}

#[test]
fn a_server_that_never_listens_is_trouble() {
    needs_tier!("namespaces");
    Desk::new().run("compare false false --mode service").ends(2).says("did not listen");
}

#[test]
fn head_cookies_and_odd_paths_are_compared_as_http_means_them() {
    needs!("/usr/bin/python3", "python:pytest");
    needs_tier!("namespaces");
    let desk = Desk::new();
    let server = |name, right, wrong| desk.sample(name, "tests/programs/cookie_server.py", right, wrong);
    server("old", "", "");
    let requests = [("GET", "/in"), ("GET", "/shop/a<b>?`\""), ("HEAD", "/x"), ("GET", "/out"), ("GET", "/shop")];
    let steps = requests.map(|(method, path)| json!({"request": {"method": method, "path": path}}));
    desk.write("case.json", json!({"steps": steps}).to_string());
    let tried = desk.run("try old old --case case.json --suite s").ends(0);
    tried.says("/shop/a%3Cb%3E?`%22 id=1").says("Expires=in 60 min").says("/shop None");
    desk.run("export programbench --suite s --out .").ends(0);
    for (right, wrong, status) in [
        ("Path=/shop; HttpOnly", "httponly; path=/shop", 0),
        ("3600", "7200", 1),
        ("len(body)", "len(body) * (self.command != 'HEAD')", 1),
        ("if self.command != \"HEAD\"", "if True", 1),
    ] {
        server("executable", right, wrong);
        desk.run("check executable --suite s").ends(status);
        desk.sh("eval/run.sh").ends(status);
    }
}
