//! Warm starts of Python rebuilds.

use crate::support::{Desk, each, needs};

#[test]
fn warm_and_cold_starts_give_the_same_findings() {
    needs!("/usr/bin/python3");
    let desk = Desk::new();
    desk.script("old", "exec tr a-z A-Z");
    desk.program("new", "#!/usr/bin/python3\nimport sys\nsys.stdout.buffer.write(sys.stdin.buffer.read().upper().replace(b'\\t', b' '))\n");
    let [warm, cold] =
        ["", "--no-warm-start"].map(|flag| desk.report(&format!("compare old new --cases 60 --seed 1 {flag}"), 1));
    assert_eq!(warm["findings"], cold["findings"]);
    assert!(!warm["notes"].to_string().contains("warm"));
}

#[test]
fn a_script_that_can_tell_a_warm_start_turns_it_off() {
    needs!("/usr/bin/python3");
    let desk = Desk::new();
    desk.script("old", "echo False");
    desk.program("new", "#!/usr/bin/python3\nimport sys\nprint('_socket' in sys.modules)\n");
    let report = desk.report("compare old new --cases 20 --seed 1", 0);
    assert!(
        each(&report["findings"], "id").is_empty()
            && report["notes"].to_string().contains("warm starts were turned off")
    );
    desk.run("record old --suite s --cases 10").ends(0);
    desk.run("check new --suite s").ends(0).says("warm starts were turned off");
    let as_original = desk.report("compare new old --cases 20 --seed 1", 0);
    assert!(!as_original["notes"].to_string().contains("warm"));
}
