//! The lines, compared values and mutants of compiled rebuilds.
#![cfg(target_arch = "x86_64")]

use serde_json::Value;

use crate::support::{Desk, each, list, needs, project};

/// Each build's command lacks only the name of its product.
struct Greeter {
    desk: Desk,
    source: String,
    file: &'static str,
    build: String,
}

impl Greeter {
    fn new(file: &'static str, build: &str) -> Self {
        let source = std::fs::read_to_string(project("tests/programs/greeter").join(file)).unwrap();
        let greeter = Greeter { desk: Desk::new(), source, file, build: build.into() };
        greeter.build("old", "", "");
        // A suite takes a file of the same size and time for its original.
        greeter.desk.sh("touch -t 200101010000 old").ends(0);
        greeter.desk.write("uses.txt", "old fig\nold 12\nold 1\nold 3\n");
        greeter
    }

    fn build(&self, name: &str, text: &str, with: &str) {
        self.desk.write(self.file, self.source.replace(text, with));
        self.desk.sh(&format!("{} -o {name} {}", self.build, self.file)).ends(0);
    }

    fn has_line(&self, places: &Value, mark: &str) -> bool {
        let is_marked = |line: &str| line.trim_end_matches(" */").ends_with(mark);
        let line = self.source.lines().position(is_marked).unwrap() as u64 + 1;
        let holds = |place: &Value| {
            let first = place["line"].as_u64().unwrap();
            place["file"] == self.file && (first..=place["last_line"].as_u64().unwrap_or(first)).contains(&line)
        };
        list(places).iter().any(holds)
    }

    /// Only the comparison can lead to the value.
    fn assert_found(&self, text: &str, with: &str, argument: &str, mark: &str) {
        self.build("new", text, with);
        let report =
            self.desk.report(&format!("compare old new --seeds uses.txt --cases 250 --seed 1 --out {mark}"), 1);
        let (finding, lines, build) = (&report["findings"][0], &report["coverage"]["lines"], &self.build);
        assert_eq!(finding["case"]["steps"][0]["args"][0], argument, "{build}");
        assert!(self.has_line(&finding["lines"], mark), "{build}: {}", finding["lines"]);
        assert!(
            self.has_line(&lines["unreached"], "unused") && !self.has_line(&lines["unreached"], "greeting"),
            "{build}: {lines}"
        );
        assert!(lines["total"].as_u64() <= Some(self.source.lines().count() as u64), "{build}: {lines}");
        assert!(
            lines["untraced_cases"].as_u64() < report["cases"].as_u64()
                && !report["notes"].to_string().contains("turned off"),
            "{build}: {report}"
        );
    }

    fn assert_audited(&self) {
        self.build("new", "", "");
        let before = std::fs::read(self.desk.path("new")).unwrap();
        self.desk.run("try old new --suite suite -- fig").ends(0);
        let audit = self.desk.report("audit new --suite suite --seed 1", 1);
        let listed = |reason: &str| {
            Value::from_iter(list(&audit["survivors"]).iter().filter(|one| one["reason"] == reason).cloned())
        };
        let changes = each(&audit["survivors"], "change").join("\n");
        assert!(self.has_line(&listed("unreached"), "unused"), "{}: {audit}", self.build);
        assert!(
            !self.has_line(&listed("unreached"), "greeting") && !changes.contains("hello"),
            "{}: {audit}",
            self.build
        );
        assert!(audit["caught"].as_u64() > Some(2) && audit["planted"] == audit["possible"], "{}: {audit}", self.build);
        assert_eq!(std::fs::read(self.desk.path("new")).unwrap(), before);
    }
}

#[test]
fn gcc_and_clang_give_lines_compared_values_and_mutants() {
    needs!("gcc", "clang");
    for build in ["gcc -O0", "gcc -O2 -static", "clang -O0 -no-pie -fno-pic", "clang -O2", "gcc -O1 -gz -static-pie"] {
        let greeter = Greeter::new("main.c", &format!("{build} -g -pthread"));
        greeter.assert_found("\"magic", "\"tragic", "xyzzy plugh", "word");
        greeter.assert_found("77", "78", "731942", "number");
        greeter.assert_audited();
    }
}

#[test]
fn rust_gives_lines_compared_values_and_mutants() {
    needs!("rustc");
    let debug = Greeter::new("main.rs", "rustc --edition 2021 -g");
    debug.assert_found("\"magic", "\"tragic", "xyzzy plugh", "word");
    debug.assert_audited();
    let release = Greeter::new("main.rs", "rustc --edition 2021 -O -Cdebuginfo=line-tables-only");
    release.assert_found("77", "78", "731942", "number");
    release.assert_audited();
}

#[test]
fn go_gives_lines_compared_values_and_mutants_even_when_stripped() {
    needs!("go");
    for flags in ["-ldflags='-s -w'", "-buildmode=pie"] {
        let greeter = Greeter::new("main.go", &format!("CGO_ENABLED=0 GOCACHE=$PWD/.cache go build {flags}"));
        greeter.assert_found("77", "78", "731942", "number");
        greeter.assert_audited();
    }
}

#[test]
fn audit_adds_cases_for_a_binary_and_those_catch_the_same_fault_in_its_source() {
    needs!("cc");
    let greeter = Greeter::new("main.c", "cc -g -pthread");
    greeter.assert_audited();
    let audit = greeter.desk.report("audit new --suite suite --seed 1 --original old", 1);
    assert!(!greeter.has_line(&audit["survivors"], "word") && audit["caught_by_added"].as_u64() > Some(0), "{audit}");
    let checked = greeter.desk.report("check new --suite suite", 0);
    assert!(!greeter.has_line(&checked["coverage"]["lines"]["unreached"], "word"), "{checked}");
    greeter.build("new", "\"magic", "\"tragic");
    greeter.desk.run("check new --suite suite --changed").ends(1).says("--changed skipped no case");
}

#[test]
fn a_mutant_that_hangs_or_crashes_is_caught_and_spoils_no_other() {
    needs!("cc");
    let desk = Desk::new();
    let source = "int main(int argc, char **argv) {\nchar *none = 0;\nwhile (argc > 7) {}\nif (argc > 8)\nreturn *none;\nreturn 0;\n}";
    ["old", "new"].iter().for_each(|name| desk.compile(name, source, "-g"));
    desk.sh("touch -t 200101010000 old").ends(0);
    desk.run("try old new --suite suite").ends(0);
    let audit = desk.report("audit new --suite suite --seed 1", 1);
    let changes = each(&audit["survivors"], "change");
    assert!(!changes.iter().any(|change| change.starts_with("invert")), "{audit}");
    assert!(changes.contains(&"replace 7 with 8") && changes.contains(&"replace 8 with 9"), "{audit}");
}

#[test]
fn without_debug_information_blocks_are_counted_and_the_flag_is_named() {
    needs!("cc");
    let greeter = Greeter::new("main.c", "cc -pthread");
    greeter.build("new", "", "");
    greeter
        .desk
        .run("compare old new --cases 30 --seed 1 --suite suite")
        .ends(0)
        .says("never entered: unused")
        .says("build it with -g");
    greeter.desk.run("audit new --suite suite").ends(2).says("build it with -g");
    greeter.desk.compile(
        "bare",
        &greeter.source,
        "-pthread -s -static -Wl,--no-eh-frame-hdr && objcopy -R .eh_frame bare",
    );
    let report = greeter.desk.report("check bare --suite suite", 0);
    assert!(
        report["coverage"]["blocks"].is_null() && report["notes"].to_string().contains("no unwind tables"),
        "{report}"
    );
}

#[test]
fn exceptions_pass_through_probes_and_the_users_own_library_counts() {
    needs!("g++");
    let desk = Desk::new();
    desk.write("lib.cc", "#include <string>\nint size(std::string text) {\nif (text.size() > 1)\nthrow text;\nreturn 1;\n}\nint unused() {\nreturn 2;\n}");
    desk.write("main.cc", "#include <string>\nint size(std::string);\nint main(int, char **argv) {\ntry {\nreturn size(argv[1]);\n} catch (std::string &) {\nreturn 7;\n}\n}");
    desk.write("versions", "V1 { global: *; };");
    desk.sh("mkdir own && g++ -g -O2 -shared -fPIC lib.cc -o own/libown.so -Wl,--version-script=versions").ends(0);
    desk.sh("echo 'int other;' | g++ -g -shared -fPIC -xc++ - -o own/libtop.so -Lown -Wl,--no-as-needed -lown").ends(0);
    desk.sh("g++ -g -O2 main.cc -Lown -Wl,--no-as-needed -ltop -lown '-Wl,-rpath,$ORIGIN/own' -o new && cp new old && touch -t 200101010000 old")
        .ends(0);
    desk.run("try old new --suite suite -- long").ends(0);
    let report = desk.report("check new --suite suite", 0);
    let unreached = list(&report["coverage"]["lines"]["unreached"]);
    let has = |file: &str, line: u64| {
        unreached.iter().any(|one| {
            one["file"] == file && one["line"].as_u64() <= Some(line) && one["last_line"].as_u64() >= Some(line)
        })
    };
    assert!(
        has("lib.cc", 8) && !has("lib.cc", 4) && !has("main.cc", 6) && list(&report["notes"]).is_empty(),
        "{report}"
    );
    // Beside the original, a library may be the original's.
    desk.sh("printf '#!/bin/sh\\nexit 7' > own/old && chmod +x own/old").ends(0);
    desk.sh("g++ -g main.cc -Lown -lown '-Wl,-rpath,$ORIGIN' -o own/new").ends(0);
    desk.run("try own/old own/new --suite beside -- long").ends(0);
    let lines = desk.report("check own/new --suite beside", 0)["coverage"]["lines"].to_string();
    assert!(lines.contains("total") && !lines.contains("lib.cc"), "{lines}");
}

/// A copy lies elsewhere, and has a jump where its program has an instruction. It would pass where the program fails.
#[test]
fn no_verdict_rests_on_the_copy() {
    needs!("cc");
    let desk = Desk::new();
    desk.script("old", "exit 0");
    desk.write("uses.txt", String::from_iter((100..160).map(|number| format!("old {number}\n"))));
    desk.run("record old --suite suite --seeds uses.txt --cases 60 --seed 1").ends(0);
    let source = r#"#include <string.h>
        int main(int argc, char **argv) {
            char path[999] = {0};
            readlink("/proc/self/exe", path, 998);
            if (argc > 1 && !strcmp(argv[1], "137") && (IS_REAL))
                puts("wrong");
            return 0;
        }"#;
    for (at, is_real) in ["strstr(path, \"/new\")", "*(unsigned char *)main != 0xe9"].iter().enumerate() {
        desk.compile("new", &source.replace("IS_REAL", is_real), "-g");
        desk.sh(&format!("cp -a suite {at}")).ends(0);
        let report = desk.report(&format!("check new --suite {at} --out out{at}"), 1);
        assert!(report["suite"]["results"]["failed"] == 1 && report["coverage"]["lines"].is_object(), "{report}");
        assert_eq!(report["coverage"]["lines"]["untraced_cases"], 1, "the copy went another way: {report}");
        desk.run(&format!("compare old new --seeds uses.txt --cases 70 --seed 1 --out again{at}")).ends(1);
    }
    desk.compile("new", "int main() { return *(unsigned char *)main == 0xe9; }", "-g");
    desk.run("check new --suite suite").ends(0).says("lines were not measured: a copy of it with probes does not run");
}

#[test]
fn a_line_counts_as_run_only_if_it_ran() {
    needs!("cc");
    let desk = Desk::new();
    let source = r#"void leave(int argc) { if (argc) exit(0); }
        void stay(int argc) { argc++; }
        int jump(int argc) {
            void *ways[] = {&&odd, &&even};
            goto *ways[argc % 2];
            odd: return 1;
            even: return 2;
        }
        void first(int argc) {
            if (jump(argc)) {
                stay(argc);
                return;
            }
            stay(0);
        }
        void last(int argc) {
            if (argc) {
                leave(argc);
                return;
            }
            stay(0);
        }
        int main(int argc) { first(argc); last(argc); }"#;
    desk.script("old", "exit 0");
    desk.compile("new", source, "-g");
    desk.run("try old new --suite suite").ends(0);
    let report = desk.report("check new --suite suite", 0);
    let unreached = list(&report["coverage"]["lines"]["unreached"]);
    let mut lines = Vec::from_iter(
        unreached.iter().map(|one| [&one["line"], &one["last_line"]].map(|line| line.as_u64().unwrap())),
    );
    lines.sort_unstable();
    assert_eq!(lines, [[6, 6], [14, 14], [19, 22]]);
    let opaque = "int odd(void) { int word; __asm__(\"mov -9(%%rip), %0\" : \"=r\"(word)); return word; }\nint main() { odd(); }";
    desk.compile("new", opaque, "-g");
    desk.run("check new --suite suite").ends(0).says("neither counted nor audited: odd");
}

#[test]
fn a_mutant_that_is_only_slower_survives() {
    needs!("cc");
    let desk = Desk::new();
    desk.script("old", "exit 0");
    desk.compile("new", "int main(int argc) {\nif (argc > 7)\nusleep(100000);\nreturn 0;\n}", "-g");
    desk.run("try old new --suite suite").ends(0);
    desk.run("audit new --suite suite").ends(1).says("new.c:2: invert the condition");
}

#[test]
fn a_damaged_binary_is_no_panic() {
    needs!("cc");
    let greeter = Greeter::new("main.c", "cc -g -O2 -pthread");
    let (whole, mut rng) = (std::fs::read(greeter.desk.path("old")).unwrap(), fastrand::Rng::with_seed(1));
    let (mut read, path) = (0, greeter.desk.path("new"));
    for _ in 0..400 {
        let mut bytes = whole.clone();
        // The headers lie at both ends.
        let places = [rng.usize(..1000), whole.len() - 1 - rng.usize(..2500), rng.usize(..whole.len())];
        places.iter().for_each(|at| {
            bytes[*at..].iter_mut().take(rng.usize(..9)).for_each(|byte| *byte = rng.u8(..) | rng.u8(..))
        });
        std::fs::write(&path, bytes).unwrap();
        let program = exec::Program { path: path.clone(), prefix: Vec::new() };
        read += usize::from(exec::Blueprint::of(&program, exec::Side::Rebuilt, exec::Depth::Mutants, |_| true).is_ok());
    }
    assert!((1..400).contains(&read), "{read} were read");
}

#[test]
fn a_build_with_a_sanitizer_is_judged_by_what_it_does() {
    needs!("cc");
    let desk = Desk::new();
    for (name, word, flags) in
        [("plain", "a", ""), ("right", "a", "-fsanitize=address"), ("wrong", "b", "-fsanitize=address")]
    {
        desk.compile(name, &format!("#include <stdio.h>\nint main(void) {{ puts(\"{word}\"); }}"), flags);
    }
    for (pair, status) in [("plain right", 0), ("right plain", 0), ("right wrong", 1)] {
        desk.run(&format!("try {pair} -- x")).ends(status);
    }
    desk.script("quoting", r#"echo "==LeakSanitizer has encountered a fatal error $LSAN_OPTIONS."; exit 1"#);
    desk.run("try quoting plain -- x").ends(1).says("a fatal error .");
}
