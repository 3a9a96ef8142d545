//! Operations that are words: they are learned, made to work, and their mutants are caught.

use crate::support::{Desk, list, needs, status_of};

/// A model-written program whose help gives neither the arguments of its operations nor an example.
const TALLY: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static int fail(const char *message, const char *word) { fprintf(stderr, "tally: %s '%s'\n", message, word); return 1; }
int main(int argc, char **argv) {
    if (argc > 1 && !strcmp(argv[1], "--help"))
        return puts("Usage: tally OPERATION...\n\nOperations:\n  total, least, most, whole, spread, broken\n\n"
                    "Written by:\n  ann, bob, eve") < 0;
    if (argc < 2) return fail("missing operation after", "tally");
    const char *op = argv[1];
    if (strlen(op) < 4 || !strstr("total least most whole spread broken", op)) return fail("invalid operation", op);
    if (argc != 3) return fail("missing field for", op);
    if (!strcmp(op, "broken")) return fail("cannot do", op);
    int field = atoi(argv[2]), count = 0;
    double total = 0, least = 0, most = 0;
    char line[256], *end;
    while (fgets(line, sizeof line, stdin)) {
        char *cell = strtok(line, "\t\n");
        for (int at = 1; cell && at < field; at++) cell = strtok(NULL, "\t\n");
        if (!cell || field < 1) return fail("a line of the input lacks field", argv[2]);
        double value = strtod(cell, &end);
        if (*end) return fail("invalid numeric value in the input:", cell);
        if (!strcmp(op, "whole")) printf("%d\n", (int)value);
        total += value;
        if (!count || value < least) least = value;
        if (!count++ || value > most) most = value;
    }
    if (count && strcmp(op, "whole"))
        printf("%g\n", !strcmp(op, "total") ? total : !strcmp(op, "least") ? least : !strcmp(op, "most") ? most : most - least);
}
"#;

#[test]
fn each_operation_works_in_a_short_recording_and_a_subtle_mutant_in_one_is_caught() {
    needs!("cc");
    let desk = Desk::new();
    desk.compile("old", TALLY, "");
    // Rounding down differs from cutting off only for a negative fraction.
    desk.compile("new", &TALLY.replace("(int)value", "(int)value - (value < (int)value)"), "");
    let expected = ["broken", "least", "most", "spread", "total", "whole"]
        .map(|word| format!(r#""`{word}`" "{}""#, if word == "broken" { "not_reached" } else { "reached" }));
    let is_caught = |seed: &u32| {
        let report = desk.report(&format!("record old --suite s{seed} --cases 150 --seed {seed}"), 0);
        let features = list(&report["coverage"]["features"]).iter().filter(|feature| feature["kind"] == "operation");
        let statuses = Vec::from_iter(features.map(|feature| format!("{} {}", feature["name"], feature["status"])));
        assert_eq!(statuses, expected);
        let checked = desk.run(&format!("check new --suite s{seed} --format json")).json();
        assert_eq!(status_of(&checked, "`total`"), "agrees");
        status_of(&checked, "`whole`") == "differs"
    };
    assert_eq!((1..=5).filter(is_caught).take(3).count(), 3, "most seeds must catch it");
}

#[test]
fn an_option_whose_value_only_draws_a_message_has_not_worked() {
    let desk = Desk::new();
    desk.script(
        "old",
        r#"case $1 in --help) printf '  --unit NAME  the unit\n  --mark TEXT  a mark\n'; exit;; esac
        while [ $# -gt 0 ]; do
            case $1 in --unit|--mark) ;; *) echo "old: unknown option $1" >&2; exit 2;; esac
            [ $# -gt 1 ] || { echo "old: option $1 requires an argument" >&2; exit 2; }
            [ $1 = --mark ] && echo "$2" || echo "old: ignoring unknown unit '$2'" >&2; shift 2
        done; echo 12"#,
    );
    let report = desk.report("record old --suite s --cases 80 --seed 1", 0);
    assert_eq!([status_of(&report, "--mark"), status_of(&report, "--unit")], ["reached", "not_reached"]);
}

#[test]
fn an_escape_is_tried_on_input_that_holds_its_character() {
    let desk = Desk::new();
    let report = desk.report("record tr --suite s --cases 300 --seed 1", 0);
    assert_eq!([r"`\a`", r"`\f`", r"`\v`"].map(|escape| status_of(&report, escape)), ["reached"; 3]);
}

#[test]
fn a_program_that_runs_a_known_language_gets_programs_in_it_and_no_other_does() {
    crate::support::needs!("busybox");
    for (body, runs_code) in [(r#"exec busybox awk "$@""#, true), (r#"echo "$@"; exec cat"#, false)] {
        for seed in 1..4 {
            let desk = Desk::new();
            desk.script("tool", &format!("[ \"$1\" = --help ] && exec echo 'Usage: tool PROGRAM [FILE]...'; {body}"));
            desk.run(&format!("compare ./tool ./tool --cases 120 --seed {seed} --jobs 1 --log --out o"))
                .gives_a_verdict();
            assert_eq!(desk.read("o/debug.log").contains("source name=\"programs\""), runs_code, "{body} {seed}");
        }
    }
}
