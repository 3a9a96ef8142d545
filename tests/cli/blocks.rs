//! `--coverage blocks`.
#![cfg(target_arch = "x86_64")]

use crate::support::{Desk, list, needs};

const MAIN: &str = r#"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
void never_called(void) { puts("never"); }
void *in_thread(void *unused) { puts("thread"); return 0; }
void in_child(void) { _exit(7); }
int main(int argc, char **argv) {
    pthread_t thread;
    int status;
    if (argc > 1 && argv[1][0] == '-') return puts("Usage: x NUMBER") < 0;
    pthread_create(&thread, 0, in_thread, 0);
    pthread_join(thread, 0);
    if (fork() == 0) in_child();
    wait(&status);
    printf("%d\n", argc > 1 && atoi(argv[1]) == 731942 ? ANSWER : WEXITSTATUS(status));
}"#;

fn reached(report: &serde_json::Value, side: &str) -> u64 {
    let blocks = &report["coverage"]["blocks"][side];
    assert!(blocks["reached"].as_u64().unwrap() < blocks["total"].as_u64().unwrap(), "{blocks}");
    blocks["reached"].as_u64().unwrap()
}

#[test]
fn threads_and_forks_are_followed_in_every_kind_of_binary() {
    needs!("cc");
    let desk = Desk::new();
    for flags in ["-pie -fPIE", "-no-pie", "-static"] {
        desk.compile("old", MAIN, &format!("-pthread -DANSWER=1 {flags}"));
        let report = desk.report("compare old old --coverage blocks --cases 30 --seed 1", 0);
        assert!(reached(&report, "original") > 5 && reached(&report, "rebuilt") > 5, "{flags}");
        let unreached = list(&report["coverage"]["blocks"]["original"]["unreached_functions"]);
        assert!(!unreached.contains(&"in_thread".into()) && !unreached.contains(&"in_child".into()), "{flags}");
        assert!(flags == "-static" || unreached.contains(&"never_called".into()), "{flags}");
    }
}

#[test]
fn a_compared_constant_leads_to_a_bug_in_a_stripped_binary() {
    needs!("cc");
    let desk = Desk::new();
    desk.compile("old", MAIN, "-pthread -DANSWER=1 -s");
    desk.compile("new", MAIN, "-pthread -DANSWER=2 -s");
    let is_found = |seed: &u32| {
        let flags = format!("--coverage rebuilt-blocks --cases 900 --seed {seed} --out {seed} --format json");
        let report = desk.run(&format!("compare old new {flags}")).json();
        assert!(report["coverage"]["blocks"]["original"].is_null());
        report["findings"][0]["case"]["steps"][0]["args"][0] == "731942"
    };
    assert_eq!((1..=5).filter(is_found).take(3).count(), 3, "most seeds must find it");
}

#[test]
fn libraries_go_and_rust_are_measured() {
    needs!("jq", "gojq", "hexyl");
    for program in ["jq", "gojq", "hexyl"] {
        // With docs given, no time goes to the manual page.
        let desk = Desk::new();
        desk.write("short.md", "It reads its input.\n");
        let report = desk
            .report(&format!("compare {program} {program} --docs short.md --coverage blocks --cases 25 --seed 1"), 0);
        assert!(reached(&report, "original") > 1000, "{program}");
    }
}

#[test]
fn a_script_has_no_blocks() {
    let desk = Desk::new();
    desk.script("new", "cat");
    desk.run("compare cat new --coverage blocks").ends(2).says("not an ELF binary");
}
