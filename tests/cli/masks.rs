//! A mask needs evidence and keeps its shape, and what a program sets is compared.

use crate::support::{Desk, needs};

/// Records `executable` on each word, and exports the suite.
fn recorded(program: &str, words: &[&str]) -> Desk {
    let desk = Desk::new();
    desk.script("executable", program);
    for (at, word) in words.iter().enumerate() {
        let case = serde_json::json!({"files": [{"path": "given", "content": "x"}], "steps": [{"args": [word]}]});
        desk.write(&format!("seeds/{at}.json"), case.to_string());
    }
    let command = format!("record executable --name tool --suite s --seeds seeds --cases {} --jobs 1", words.len());
    assert_eq!(desk.report(&command, 0)["suite"]["cases"], words.len());
    desk.run("export programbench --suite s --out .").ends(0);
    desk
}

/// Both `check` and the exported tests must fail just so many cases.
#[track_caller]
fn fails(desk: &Desk, program: &str, cases: usize) {
    fails_under("", desk, program, cases);
}

/// The kernel's timers need the true monotonic clock, and Python's `sleep` needs the faked one.
#[track_caller]
fn fails_under(launcher: &str, desk: &Desk, program: &str, cases: usize) {
    desk.script("executable", program);
    let status = i32::from(cases > 0);
    let report = desk
        .sh(&format!("DONT_FAKE_MONOTONIC=1 {launcher} equivfuzz check executable --suite s --jobs 1 --format json"))
        .ends(status)
        .json();
    assert_eq!((&report["judged"]["differed"], &report["judged"]["unjudged"]), (&cases.into(), &0.into()), "{report}");
    desk.sh(&format!("{launcher} eval/run.sh")).ends(status).says(&if cases > 0 {
        format!("{cases} failed")
    } else {
        "passed".into()
    });
}

#[test]
fn what_comes_from_the_clock_may_be_of_another_day_and_nothing_else_may() {
    needs!("faketime", "python:pytest");
    let now = desk_date("+%-d %-m %Y");
    let program = |date: &str, today: &str, counts: &str| {
        format!(
            r#"d() {{ {date} "$@"; }}
            echo "for $1"; case $1 in
            today) d -u +{today};; stamp) d -u;; weekday) d +%A;; year) echo "(c) $(d +%Y)";;
            due) d -d 'next week' +%F;; log) echo x > "run-$(d -u +%Y%m%d-%H%M%S).log";;
            counts) printf '%s items\n' {counts};;
            esac"#
        )
    };
    let desk = recorded(&program("date", "%F", &now), &["today", "stamp", "weekday", "year", "due", "log", "counts"]);
    let later = "NO_FAKE_STAT=1 faketime -f +620017m";
    fails_under(later, &desk, &program(&format!("{later} date"), "%F", &now), 0);
    // A field alone keeps only its form, and a date that ignores the zone may be that of a build.
    fails_under(later, &desk, &program("date", "%F", &now), 3);
    fails(&desk, &program("date", "%d-%m-%Y", &format!("1{now}")), 2);
}

#[test]
fn a_date_or_time_must_lie_as_far_from_the_present_as_the_originals() {
    needs!("python:pytest");
    let program = |[due, next, clock, expiry, file, month]: [&str; 6]| {
        format!(
            r#"echo "for $1"; case $1 in
            due) date -d '{due}' +%F;; next) date -d '{next}' '+%-d %b %Y';; clock) date -d '{clock}' '+now %T';;
            expiry) date -d '{expiry}' +%s;; file) touch -d '{file}' f;; month) date -d '{month}' +%F;;
            esac"#
        )
    };
    let right = program(["7 days", "tomorrow", "now", "1 hour", "1 hour", "1 month"]);
    let desk = recorded(&right, &["due", "next", "clock", "expiry", "file", "month"]);
    fails(&desk, &right, 0);
    fails(&desk, &program(["now", "yesterday", "5 minutes", "@1000000000", "-300 days", "1 week"]), 6);
    desk.run("report").says("should be now +7 days");
}

#[test]
fn a_draw_stays_among_the_originals_and_a_zero_within_the_run() {
    needs!("python:pytest");
    let program = |coin: &str, die: &str, job: &str| {
        format!(r#"case $1 in coin) echo "fell {coin}";; die) echo "roll {die}";; job) {job};; esac"#)
    };
    let right = program("$(shuf -n1 -e up down left right)", "$(shuf -n1 -i 1-6)", "echo done in 0ms");
    let desk = recorded(&right, &["coin", "die", "job"]);
    fails(
        &desk,
        &program("$(shuf -n1 -e right left down up)", "$(shuf -n1 -i 1-6)", "sleep 0.1; echo done in 90ms"),
        0,
    );
    fails(&desk, &program("over", "99999", "echo done in 60000ms"), 3);
}

#[test]
fn the_exported_tests_know_a_scripts_own_name_from_the_same_word() {
    needs!("python:pytest");
    let program = |ok: &str, usage: &str| {
        format!(
            r#"case $1 in
            both) echo "usage: ${{0##*/}} FILE"; echo "FILE must be executable";; ok) echo "{ok}: ok";; usage) printf "{usage}";;
            esac"#
        )
    };
    let right = program("tool", "usage: tool FILE [N]");
    let desk = recorded(&right, &["both", "ok", "usage"]);
    fails(&desk, &right, 0);
    fails(&desk, &program("executable", r"usage:\n\nexecutable    FILE\n[N]"), 2);
}

#[test]
fn a_month_is_masked_and_its_calendar_is_not_stored() {
    needs!("/usr/bin/python3");
    let desk = Desk::new();
    let body = "t = time.localtime()\nprint(calendar.month(*t[:2]) if sys.argv[1:] else time.strftime('for %B'))";
    ["old", "new"]
        .into_iter()
        .for_each(|name| desk.program(name, &format!("#!/usr/bin/python3\nimport calendar, sys, time\n{body}")));
    desk.run("try ./old ./new --suite s -- all").ends(2).says("cannot join the suite");
    desk.run("try ./old ./new --suite s").ends(0);
    for (month, status) in [("March", 0), ("October", 0), ("Oct", 1)] {
        desk.script("new", &format!("echo for {month}"));
        // In May the name does not show whether it is cut short.
        let status = if desk_date("+%b") == "May" { 0 } else { status };
        desk.run("check ./new --suite s").ends(status);
    }
}

fn desk_date(format: &str) -> String {
    Desk::new().sh(&format!("date -u '{format}'")).ends(0).stdout.trim().to_owned()
}

#[test]
fn noise_keeps_its_shape_and_a_time_is_noise_only_if_it_was_measured() {
    needs!("python:pytest");
    let program = |pid: &str, name: &str, pause: &str, sum: &str| {
        format!(
            r#"case $1 in
            pid) echo "pid {pid}";; name) echo "id {name}";; sum) echo "finished in {sum}ms";;
            pause) a=$(date +%s%N); sleep {pause}; echo "took 0.$((($(date +%s%N) - a) / 100000000 % 10))s";;
            esac"#
        )
    };
    let name = "$(od -An -N8 -tx1 /dev/urandom | tr -d ' ')";
    let desk = recorded(&program("$$", name, "0.1", "2"), &["pid", "name", "sum", "pause"]);
    fails(&desk, &program("7$$", name, "0.4", "2"), 0);
    fails(&desk, &program("unknown", "undefined", "0.1", "3"), 3);
}

#[test]
fn the_times_that_a_program_gives_to_files_are_compared() {
    needs!("python:pytest");
    let program = |day: &str, keep: &str, touch: &str| {
        format!(
            r#"case $1 in
            set) touch -d {day} given;; copy) cp {keep} given copy;; touch) {touch} given; echo done;;
            write) mkdir d; echo y > d/new; echo y >> given;; old) touch -d '3 days ago' old;;
            esac"#
        )
    };
    let right = program("1999-05-06", "-p", "touch");
    let desk = recorded(&right, &["set", "copy", "touch", "write", "old"]);
    fails(&desk, &right, 0);
    fails(&desk, &program("1999-05-07", "", "true"), 3);
    desk.run("report").says("leaves files with other times");
    // As a release stored them.
    desk.sh(r#"sed -i -E 's/,"times":"[^"]*"//; s/,"masks":.*\]\}\}\]//; s/,"edition":[0-9]+//' s/cases/*/*.json"#)
        .ends(0);
    desk.run("check executable --suite s").ends(0);
}

#[test]
fn a_time_from_now_is_compared_while_both_programs_run() {
    let desk = Desk::new();
    desk.script("old", "touch -d '1 hour ago' f");
    desk.script("new", "touch -d '2 days ago' f");
    desk.run("try ./old ./old").ends(0);
    desk.run("try ./old ./new").ends(1);
}
