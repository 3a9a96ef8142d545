//! The box that a ProgramBench agent has: a real container with no network, the user `agent` and Docker's seccomp profile.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Desk, EQUIVFUZZ, Ran, each, list, needs, needs_root, needs_tier, project, skip};

/// CI builds the static binary, and names it.
fn binary() -> PathBuf {
    std::env::var_os("EQUIVFUZZ_STATIC").map_or(EQUIVFUZZ.into(), PathBuf::from)
}

/// `.ci/run` takes it from Debian's copy of Docker's source.
fn docker_profile() -> Option<String> {
    std::env::var("DOCKER_SECCOMP_PROFILE").ok().map(|path| format!("--security-opt seccomp={path}"))
}

/// Ends the test early unless a box can start. Gives a desk with the box's root, and the flags for Docker's profile.
macro_rules! new_box {
    () => {{
        needs!("podman", "runc");
        needs_root!();
        needs_tier!("landlock");
        let Some(docker) = docker_profile() else { return skip("DOCKER_SECCOMP_PROFILE is not set") };
        (furnished(), docker)
    }};
}

fn furnished() -> Desk {
    let desk = Desk::new();
    desk.write("root/workspace/README.md", "It shows files in hexadecimal.\n");
    desk.write("tools/.keep", "");
    desk.sh(&format!("cp '{}' tools/equivfuzz && chown -R 65534 root/workspace", binary().display())).ends(0);
    desk
}

fn inside(desk: &Desk, flags: &str, script: &str) -> Ran {
    let mut command = desk.shell(r#"sh $PROJECT/tests/programs/in_box.sh sh -c "$SCRIPT""#);
    Ran::of(command.env("SCRIPT", script).env("BOX_FLAGS", flags))
}

/// Follows the guide with a small budget. Returns the tier, and the ids of what each command found.
fn follow_the_guide(desk: Desk, flags: &str) -> (String, Vec<Vec<String>>) {
    desk.sh("install -m 111 $(command -v hexyl) root/workspace/executable").ends(0);
    desk.sample("root/workspace/main.py", "targets/hexyl/draft.py", "", "");
    let guide = desk.run("generate skill").ends(0).stdout;
    let time = regex::Regex::new(r" --time \w+").unwrap();
    let (mut tier, mut found) = (String::new(), Vec::<Vec<String>>::new());
    for line in guide.lines().filter_map(|line| line.strip_prefix("$ ")) {
        let Some(command) = line.strip_prefix("equivfuzz ") else {
            inside(&desk, flags, line).ends(0);
            continue;
        };
        let id = found.iter().flatten().next().map_or("", String::as_str);
        let command = time.replace(command, "").replace("NAME", "--length=3").replace("ID", id);
        // hexyl complains at random of an option that is given twice, so no seed would repeat around `--length`.
        let command = command.replace("--focus --length=3", "--focus=--skip");
        let (name, rest) = command.split_once(' ').unwrap_or((&command, ""));
        let budget = match name {
            "audit" => "--slips 10 --seed 1 --jobs 1",
            "learn" | "record" | "compare" => "--cases 60 --seed 1 --jobs 1",
            // With a budget in cases, its findings are shrunk alike at any speed.
            "check" => "--cases 1000 --jobs 1",
            _ => "",
        };
        let prepare =
            "cp main.py executable; cd /tmp/fuzz; echo text > input.txt; echo 'input = \"prose\"' > interface.toml";
        let prepare = format!("{prepare}; echo 'seq 9 > n; executable n | executable --length=3' > uses.sh");
        let script = format!("{prepare}; equivfuzz {name} --format json {budget} {rest}");
        let report = inside(&desk, flags, &script).gives_a_verdict().json();
        if let Value::String(own) = &report["sandbox"] {
            tier.clone_from(own);
            // Shown if the test fails.
            for finding in list(&report["findings"]) {
                println!("{own} {name}: {} {} {}", finding["id"], finding["title"], finding["case"]);
            }
            found.push(each(&report["findings"], "id").into_iter().map(String::from).collect());
        }
    }
    let submitted = inside(&desk, flags, "id -un; git init -q && git add -A && git ls-files").ends(0);
    assert_eq!(submitted.stdout, "agent\nREADME.md\nexecutable\nmain.py\n");
    (tier, found)
}

#[test]
fn the_guide_gives_the_same_findings_in_the_box_as_with_namespaces() {
    needs!("git", "hexyl", "/usr/bin/python3");
    needs_tier!("namespaces");
    let (desk, docker) = new_box!();
    let (tier, found) = follow_the_guide(desk, &docker);
    let remedy = "--security-opt seccomp=unconfined --security-opt unmask=ALL";
    let (other_tier, also_found) = follow_the_guide(furnished(), remedy);
    assert_eq!((tier.as_str(), other_tier.as_str()), ("landlock", "namespaces"));
    assert!(found.len() == 4 && !found[1].is_empty(), "{found:?}");
    assert_eq!(found, also_found);
}

#[test]
fn ordinary_things_work_in_the_box_and_leave_nothing_behind() {
    needs!("cc", "/usr/bin/python3");
    let (desk, docker) = new_box!();
    let body = r#"FILE *f = tmpfile(); fputs("kept\n", f); rewind(f); for (int c; (c = getc(f)) >= 0;) putchar(c);"#;
    desk.compile("tools/nameless", &format!("#include <stdio.h>\nint main() {{ {body} return 0; }}"), "");
    desk.script("tools/old", r#"[ "$1" = -c ] && eval "$2"; exit 0"#);
    desk.script("tools/new", "");
    let tried = |before: &str, script: &str| {
        desk.write("root/workspace/script", script);
        inside(
            &desk,
            &docker,
            &format!(r#"{before}; equivfuzz try old new -- -c "$(cat script)"; s=$?; ls /dev/shm; exit $s"#),
        )
    };
    for (script, printed) in [
        ("nameless", "kept"),
        ("python3 -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-4]))'", "[4]"),
        ("python3 -c 'import os; a, b = os.openpty(); os.write(b, b\"hi\"); print(os.read(a, 9))'", "b'hi'"),
        ("echo 'echo ran' > tool; chmod +x tool; [ -x tool ] && ./tool", "ran"),
        ("echo left > /dev/shm/litter && cat /dev/shm/litter", "left"),
    ] {
        let ran = tried(":", script).ends(1).says(&format!("- {printed}\n"));
        assert!(!ran.stdout.contains("\nlitter"), "{ran:?}");
    }
    // Another worker, or anything else, has taken most of the room.
    tried("head -c 30M /dev/zero > /dev/shm/.fill", "head -c 40M /dev/zero > $TMPDIR/f && echo fits").says("- fits\n");
    let guarded = tried("echo mine > /dev/shm/own; trap 'cat /dev/shm/own' 0", "echo spoilt > /dev/shm/own");
    guarded.ends(2).says("cannot be judged").says("mine");
}

#[test]
fn calls_of_a_reference_that_cannot_be_read_are_captured_in_the_box() {
    needs!("cc", "hexyl");
    let (desk, docker) = new_box!();
    desk.sh("install -m 111 $(command -v hexyl) root/workspace/executable").ends(0);
    let script = "equivfuzz capture ./executable --suite /tmp/s -- sh -c 'echo a | executable; ./executable README.md'";
    // Some boxes refuse ptrace, which a call by its path needs.
    desk.compile("tools/box", include_str!("../programs/box.c"), "");
    let ran = inside(&desk, &docker, &format!("box {script}"))
        .ends(0)
        .says("Captured 1 call as 1 case")
        .says("calls by a path cannot be seen");
    assert_eq!(ran.stdout.matches('┌').count(), 2, "{ran:?}");
}

#[test]
fn a_full_disk_is_no_behaviour() {
    needs!("cc");
    let (desk, docker) = new_box!();
    desk.script("tools/old", "echo fine");
    desk.script(
        "tools/new",
        r#"[ "$1" = go ] && { head -c 70M /dev/zero | split -b 9M - $TMPDIR/f || exit; }; echo fine"#,
    );
    let script = "echo 'limits.disk-mib = 100' > equivfuzz.toml; equivfuzz try old new -- go";
    inside(&desk, &docker, script).ends(0);
    inside(&desk, &docker, &format!("export TMPDIR=/dev/shm; {script}"))
        .ends(2)
        .says("disk for temporary folders is full");
}

/// Runs a command while the user listens on many ports, none of which may be reached.
fn beside_listeners(desk: &Desk, docker: &str, command: &str) -> Ran {
    desk.sh("install $PROJECT/tests/programs/neighbour.py $PROJECT/tests/programs/prowler.py tools").ends(0);
    inside(desk, docker, &format!("python3 /usr/local/bin/neighbour.py equivfuzz {command}")).says("reached 0 times")
}

#[test]
fn a_run_in_the_box_reaches_its_own_port_and_no_other() {
    needs!("/usr/bin/python3");
    let (desk, docker) = new_box!();
    let step = json!({"args": ["http://127.0.0.1:8080/"], "replies": [{"status": 200}]});
    desk.write("root/workspace/case.json", json!({"steps": [step]}).to_string());
    desk.script("tools/idle", "");
    desk.sh("install -m 111 /usr/bin/python3 tools/unreadable").ends(0);
    desk.script("tools/hidden", r#"exec unreadable /usr/local/bin/prowler.py "$@""#);
    for (program, refusal) in [("prowler.py", libc::ECONNREFUSED), ("hidden", libc::EACCES)] {
        let ran = beside_listeners(&desk, &docker, &format!("try {program} idle --case case.json")).ends(1);
        let ran = ran.says(&format!("connect error {refusal}\n")).says("own worked at 127.0.0.1:8080");
        assert_eq!(
            ran.stdout.lines().filter(|line| line.starts_with("  - ") && line.contains(" worked")).count(),
            1,
            "{ran:?}"
        );
    }
}

#[test]
fn a_client_in_the_box_gets_the_port_that_its_case_names_or_no_verdict() {
    needs!("busybox", "/usr/bin/python3");
    let (desk, docker) = new_box!();
    desk.write("root/workspace/case.json", json!({"steps": [{"replies": [{"status": 200}]}]}).to_string());
    for (side, path) in [("old", "right"), ("new", "wrong")] {
        desk.script(&format!("tools/{side}"), &format!("busybox wget -qO- http://127.0.0.1:8080/{path} 2> /dev/null"));
    }
    inside(&desk, &docker, "equivfuzz try old new --case case.json").ends(1).says("GET /wrong");
    beside_listeners(&desk, &docker, "try old new --case case.json").ends(2).says("another program listens");
    // The substitute port is the same in every run, or a hash of the URL would be masked as noise.
    let step = json!({"args": ["http://127.0.0.1:8080/"], "replies": [{"status": 200}]});
    desk.write("root/workspace/url.json", json!({"steps": [step]}).to_string());
    for (name, salt) in [("hashing", ""), ("alike", ""), ("salting", "x")] {
        desk.script(&format!("tools/{name}"), &format!(r#"busybox wget -qO- "$1"; echo "{salt}$1" | md5sum"#));
    }
    beside_listeners(&desk, &docker, "try hashing alike --case url.json").ends(0);
    beside_listeners(&desk, &docker, "try hashing salting --case url.json").ends(1);
    // Only the readable one is told that nobody listens.
    desk.sh("install -m 111 $(command -v busybox) tools/closed; cp $(command -v busybox) tools/open").ends(0);
    let logged = "equivfuzz try closed open --name wget -- -o log http://127.0.0.1:1/";
    inside(&desk, &docker, logged).ends(2).says("cannot be judged");
}

#[test]
fn bugs_in_a_client_and_a_server_are_found_in_the_box() {
    needs!("cc", "/usr/bin/python3");
    let (desk, docker) = new_box!();
    desk.sh("cp $PROJECT/targets/planted/shelf.md root/workspace").ends(0);
    for (bug, mode, flags, shown) in [
        ("fetch-request", "111", "--cases 200", "requests sent"),
        ("shelf-state", "755", "--mode service --docs shelf.md --cases 60", "/books"),
    ] {
        desk.plant(bug);
        desk.sh(&format!("cp old tools/mended; cp new tools; install -m {mode} old tools")).ends(0);
        let compare = format!("compare old new {flags} --seed 1 --jobs 2 --suite /tmp/{bug} --out /tmp/out-{bug}");
        beside_listeners(&desk, &docker, &compare).ends(1).says(shown).says("landlock sandbox");
        // What was recorded on one port holds on another, and outside the box.
        beside_listeners(&desk, &docker, &format!("check mended --suite /tmp/{bug} --jobs 2")).ends(0);
        if crate::support::tier_works("namespaces") {
            desk.run(&format!("check tools/mended --suite root/tmp/{bug} --out out-{bug}")).ends(0);
        }
    }
}

#[test]
fn a_web_app_is_explored_in_the_box_and_its_page_reaches_no_other_port() {
    needs!("busybox", "chromium", "/usr/bin/python3");
    let (desk, docker) = new_box!();
    for (side, word) in [("old", "one"), ("new", "two")] {
        let page = format!(r#"<img src="http://127.0.0.1:7003/"><button onclick="this.after('{word}')">Add</button>"#);
        desk.write(&format!("root/workspace/{side}/index.html"), page);
        desk.script(&format!("root/workspace/{side}/app"), r#"exec busybox httpd -f -p $PORT -h "$(dirname "$0")""#);
    }
    let compare = "compare old/app new/app --mode web --cases 4 --seed 1 --jobs 1";
    beside_listeners(&desk, &docker, compare).ends(1).says("Add").says("two");
}

#[test]
fn landlock_gives_no_port_where_there_is_a_network() {
    needs!("busybox", "ip");
    needs_root!();
    needs_tier!("landlock");
    let network = "ip link set lo up && ip link add way type veth && ip link set way up";
    let compare = "equivfuzz compare busybox busybox --mode service --sandbox landlock";
    let ran = Desk::new().sh(&format!("unshare --net sh -c '{network} && {compare}'"));
    ran.ends(2).says("private loopback").says("here is way").says("--network none");
}

#[test]
fn the_configuration_fits_mini_swe_agent() {
    needs!("python:minisweagent");
    let ran = Desk::new().sh("python3 $PROJECT/tests/programs/mini_config.py $PROJECT/box/mini-swe-agent.yaml").ends(0);
    ran.says("./target/box/equivfuzz:/usr/local/bin/equivfuzz:ro");
    assert!(std::fs::read_to_string(project("box/build")).unwrap().ends_with(" target/box/equivfuzz\n"));
}
