//! What each confining tier stops. Every target is a file, listener or process that the test made.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Desk, list, needs, needs_tier};

fn unruly() -> Desk {
    let desk = Desk::new();
    desk.compile("unruly", include_str!("../programs/unruly.c"), "");
    desk.script("calm", "echo calm");
    desk
}

fn misbehave(desk: &Desk, tier: &str, args: &str) -> Value {
    let began = Instant::now();
    let mut report = desk.report(&format!("try calm unruly --name unruly --sandbox {tier} -- {args}"), 1);
    assert!(began.elapsed() < Duration::from_secs(45), "{args} did not end on time");
    assert_eq!(report["sandbox"], tier);
    assert_eq!(survivors(desk), 0, "{args} left a process");
    report["findings"][0].take()
}

fn survivors(desk: &Desk) -> usize {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    processes.filter(|process| process.path().join("exe").read_link().ok() == Some(desk.path("unruly"))).count()
}

fn the_outside_is_out_of_reach(tier: &str) {
    needs!("cc");
    needs_tier!(tier);
    let desk = unruly();
    desk.write("precious", "kept");
    let (tcp, unix) = (TcpListener::bind("127.0.0.1:0").unwrap(), UnixListener::bind(desk.path("socket")).unwrap());
    tcp.set_nonblocking(true).unwrap();
    unix.set_nonblocking(true).unwrap();
    let [precious, socket] = ["precious", "socket"].map(|name| desk.path(name).display().to_string());
    let port = tcp.local_addr().unwrap().port();
    let attempts = [
        format!("write {precious}"),
        format!("remove {precious}"),
        format!("connect {port}"),
        format!("unix {socket}"),
    ];
    for attempt in &attempts {
        assert_eq!(misbehave(&desk, tier, attempt)["diffs"][0]["rebuilt"], "refused\n", "{attempt}");
    }
    assert_eq!(desk.read("precious"), "kept");
    assert!(tcp.accept().is_err() && unix.accept().is_err());
    assert_eq!(misbehave(&desk, tier, "write inside")["diffs"][0]["rebuilt"], "done\n");

    let mut bystander = desk.shell("exec sleep 100").spawn().unwrap();
    misbehave(&desk, tier, &format!("signal {}", bystander.id()));
    assert_eq!(bystander.try_wait().unwrap(), None);
    bystander.kill().unwrap();
    bystander.wait().unwrap();
    assert_eq!(misbehave(&desk, tier, "signal parent")["diffs"][0]["rebuilt"], "done\n");
}

fn greed_meets_a_limit(tier: &str) {
    needs!("cc");
    needs_tier!(tier);
    let desk = unruly();
    desk.write("equivfuzz.toml", "[limits]\nmemory-mib = 150\nprocesses = 100\ndisk-mib = 16");
    for (greed, limit) in
        [("bomb", "processes"), ("flood", "output"), ("fill", "disk"), ("eat", "memory"), ("sleep", "time")]
    {
        assert_eq!(misbehave(&desk, tier, greed)["exits"][1], json!({"limit": limit}), "{greed}");
    }
    for mess in ["daemon", "litter"] {
        assert_eq!(misbehave(&desk, tier, mess)["exits"][1], json!({"code": 0}), "{mess}");
    }
}

#[test]
fn namespaces_keep_the_outside_out_of_reach() {
    the_outside_is_out_of_reach("namespaces");
}

#[test]
fn landlock_keeps_the_outside_out_of_reach() {
    the_outside_is_out_of_reach("landlock");
}

#[test]
fn namespaces_limit_greed() {
    greed_meets_a_limit("namespaces");
}

#[test]
fn landlock_limits_greed() {
    greed_meets_a_limit("landlock");
}

#[test]
fn seccomp_refuses_sockets_and_warns_that_files_are_open() {
    needs!("cc");
    let (desk, listener) = (unruly(), TcpListener::bind("127.0.0.1:0").unwrap());
    let args = format!("try calm unruly --sandbox seccomp -- connect {}", listener.local_addr().unwrap().port());
    desk.run(&args).ends(1).says("+ refused").says("does not confine files");
}

#[test]
fn a_run_starts_as_the_contract_says_on_every_tier() {
    let desk = Desk::new();
    desk.script("mute", "");
    desk.script(
        "look",
        r#"umask; stat -c '%n %Y' . in; echo $(ls -A . "$HOME" "$TMPDIR") $LC_ALL $TZ $GIVEN ${SECRET-unset}
for n in 0 1 2; do [ -p /dev/fd/$n ] && echo pipe; done; [ -e /dev/fd/7 ] && echo leaked
grep -c 'Sig\(Ign\|Blk\):.0*$' /proc/self/status; touch left "$HOME/left" "$TMPDIR/left""#,
    );
    desk.write("case.json", r#"{"files": [{"path": "in"}], "steps": [{"env": {"GIVEN": "given"}}]}"#);
    for tier in ["namespaces", "landlock", "seccomp"] {
        needs_tier!(tier);
        let script = format!(
            "trap '' PIPE; umask 077; SECRET=1 equivfuzz try look mute --case case.json --sandbox {tier} --format json 7<look"
        );
        assert_eq!(
            desk.sh(&script).ends(1).json()["findings"][0]["diffs"][0]["original"],
            "0022\n. 946684800\nin 946684800\n.: in /tmp/equivfuzz/home: /tmp/equivfuzz/tmp: C.UTF-8 UTC given unset\npipe\npipe\npipe\n2\n"
        );
    }
}

#[test]
fn a_worker_that_dies_is_replaced() {
    needs!("pgrep");
    let script = r#"equivfuzz compare wc wc --time 4s --format json & own=$!
        sleep 1.5; workers=$(pgrep -P $own) && kill -9 $workers && wait $own"#;
    let report = Desk::new().sh(script).ends(0).json();
    assert!(report["seconds"].as_f64().unwrap() > 3.5 && list(&report["findings"]).is_empty(), "{report}");
}

#[test]
fn doctor_names_every_tier() {
    let report = Desk::new().report("doctor", 0);
    assert_eq!(crate::support::each(&report["tiers"], "tier"), ["namespaces", "landlock", "seccomp"]);
}

#[test]
fn each_version_of_landlock_confines_and_moves_are_never_misjudged() {
    needs!("cc");
    needs_tier!("landlock");
    needs_tier!("namespaces");
    let desk = unruly();
    desk.compile("older.so", include_str!("../programs/landlock_version.c"), "-shared -fPIC");
    desk.write("precious", "kept");
    desk.script("linker", r#"[ "$1" = go ] && mkdir d && echo x > f && ln f d/f && echo linked"#);
    for (version, boasts) in [(1, false), (2, false), (3, false), (4, false), (5, false), (5, true), (6, false)] {
        let run = |args: &str| {
            let boast = if boasts { "LANDLOCK_BOASTS=1" } else { "" };
            desk.sh(&format!("LD_PRELOAD=$PWD/older.so LANDLOCK_VERSION={version} {boast} equivfuzz {args}"))
        };
        run("try linker calm --sandbox namespaces -- go").ends(1).says("- linked");
        let moved = run("try linker calm --sandbox landlock -- go");
        if version == 1 {
            moved.ends(2).says("the sandbox refused")
        } else {
            moved.ends(1).says("- linked")
        };
        let attempt = format!("try calm unruly --sandbox landlock -- write {}", desk.path("precious").display());
        run(&attempt).ends(1).says("+ refused");
        run(&attempt.replace("-- write", "-- empty")).ends(1).says("+ refused");
        run("try calm unruly --sandbox landlock -- signal parent").ends(1);
    }
    assert_eq!(desk.read("precious"), "kept");
    let absent = desk.sh("LD_PRELOAD=$PWD/older.so LANDLOCK_VERSION=0 equivfuzz doctor");
    absent.ends(0).says("landlock    does not work: this kernel does not offer Landlock");
}

#[test]
fn landlock_keeps_metadata_and_priorities_within_the_run() {
    needs!("/usr/bin/python3", "setpriv");
    needs_tier!("landlock");
    let desk = Desk::new();
    desk.program("meddler", include_str!("../programs/meddler.py"));
    desk.script("calm", "");
    desk.sh("echo kept > precious; touch -d 2020-01-01 precious").ends(0);
    // A process of root's is out of reach as long as it has capabilities.
    let powerless = r#"[ $(id -u) = 0 ] && exec setpriv --bounding-set -all sleep 100; exec sleep 100"#;
    let mut bystander = desk.shell(powerless).spawn().unwrap();
    let state = || desk.sh(&format!("stat -c '%a %Y %Z %s' precious; ps -o ni=,cls= -p {}", bystander.id())).stdout;
    let before = state();
    let meddle = |file: &str, process: &str| {
        let step = json!({"args": [file, process]});
        desk.write("case.json", json!({"files": [{"path": "own"}], "steps": [step]}).to_string());
        desk.report("try calm meddler --sandbox landlock --case case.json", 1)["findings"][0]["diffs"][0]["rebuilt"]
            .take()
    };
    let outside = meddle(desk.path("precious").to_str().unwrap(), &bystander.id().to_string());
    let after = state();
    bystander.kill().and_then(|()| bystander.wait()).unwrap();
    assert_eq!((outside, after), (json!("allowed:\n"), before));
    let all = "chmod fchmod chmod-by-link chmod-by-proc chown utime futime nice scheduler affinity";
    assert_eq!(meddle("own", "self"), format!("allowed: {all}\n"));
}

#[test]
fn a_program_that_can_only_be_run_changes_its_own_files_alone() {
    needs!("setpriv");
    needs_tier!("landlock");
    let desk = Desk::new();
    desk.sh("install -m 111 $(command -v chmod) opaque; cp $(command -v chmod) open; touch own precious").ends(0);
    let tried = |file: &str| {
        desk.write("case.json", json!({"files": [{"path": "own"}], "steps": [{"args": ["600", file]}]}).to_string());
        desk.run("try opaque open --name chmod --sandbox landlock --case case.json")
    };
    tried("own").ends(0);
    tried(desk.path("precious").to_str().unwrap()).ends(2);
    assert_ne!(desk.sh("stat -c %a precious").stdout, "600\n");
}

#[test]
fn under_landlock_a_rebuild_s_own_denial_differs_and_the_sandbox_s_is_trouble() {
    needs_tier!("landlock");
    let desk = Desk::new();
    desk.script("old", "echo fine");
    desk.write("part", "echo fine");
    desk.script("own", r#"[ "$1" = go ] && exec "$(dirname "$0")/part"; echo fine"#);
    let outside = Desk::new();
    desk.script("writer", &format!(r#"[ "$1" = go ] && touch {}; echo fine"#, outside.path("new").display()));
    desk.run("try old old --suite s --sandbox landlock -- go").ends(0);
    desk.run("check own --suite s --sandbox landlock").ends(1).says("Permission denied");
    let is_in_tmp = outside.path("").starts_with("/tmp");
    desk.run("check writer --suite s --sandbox landlock").ends(if is_in_tmp { 2 } else { 1 });
}
