//! A throw-away folder in which to make programs and run equivfuzz.

use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::Value;

pub const EQUIVFUZZ: &str = env!("CARGO_BIN_EXE_equivfuzz");

/// Ends the test early unless each program, or `python:module`, is installed. In CI it fails instead.
macro_rules! needs {
    ($($program:expr),+) => {
        if let Some(missing) = [$($program),+].into_iter().find(|program| !$crate::support::is_installed(program)) {
            return $crate::support::skip(&format!("{missing} is not installed"));
        }
    };
}
pub(crate) use needs;

pub fn is_installed(program: &str) -> bool {
    let script = match program.strip_prefix("python:") {
        Some(module) => format!("python3 -c 'import {module}'"),
        None => format!("command -v {program}"),
    };
    Command::new("sh").args(["-c", &script]).output().unwrap().status.success()
}

pub fn skip(reason: &str) {
    assert!(std::env::var_os("CI").is_none(), "{reason}");
    // Written past the test harness, which hides what a passing test prints.
    _ = writeln!(std::io::stderr(), "SKIPPED {}: {reason}", std::thread::current().name().unwrap_or_default());
}

/// Ends the test early unless the tier works on this machine.
macro_rules! needs_tier {
    ($tier:expr) => {
        if !$crate::support::tier_works($tier) {
            return $crate::support::skip(&format!("the {} sandbox does not work here", $tier));
        }
    };
}
pub(crate) use needs_tier;

/// Ends the test early unless it may start containers and make networks.
macro_rules! needs_root {
    () => {
        if $crate::support::Desk::new().sh("[ $(id -u) = 0 ] && unshare --mount --net true").status != 0 {
            return $crate::support::skip("this needs root");
        }
    };
}
pub(crate) use needs_root;

/// A `doctor` that breaks down fails the test, and does not skip it.
pub fn tier_works(tier: &str) -> bool {
    static TIERS: LazyLock<Value> = LazyLock::new(|| Desk::new().run("doctor --format json").json()["tiers"].take());
    list(&TIERS).iter().find(|known| known["tier"] == tier).unwrap()["works"].as_bool().unwrap()
}

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed() < Duration::from_secs(90), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Ran {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        // As a shell tells it, so that a death by signal is above every status that a test allows.
        let status = output.status.code().unwrap_or_else(|| 128 + output.status.signal().unwrap());
        Ran { status, stdout, stderr }
    }

    #[track_caller]
    pub fn ends(self, status: i32) -> Ran {
        assert_eq!(self.status, status, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Ends with or without differences, but not in trouble or by a signal.
    #[track_caller]
    pub fn gives_a_verdict(self) -> Ran {
        assert!(matches!(self.status, 0 | 1), "{self:?}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON in {self:?}"))
    }
}

pub struct Desk(tempfile::TempDir);

impl Desk {
    pub fn new() -> Desk {
        Desk(tempfile::Builder::new().prefix("desk").tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Another process writes it: a descriptor of ours could leak into a fork, and make it "busy".
    pub fn program(&self, name: &str, source: &str) {
        self.write(&format!("{name}.source"), source);
        self.sh(&format!("rm -f '{name}' && cp '{name}.source' '{name}' && rm '{name}.source' && chmod 755 '{name}'"))
            .ends(0);
    }

    pub fn script(&self, name: &str, body: &str) {
        self.program(name, &format!("#!/bin/sh\n{body}\n"));
    }

    pub fn compile(&self, name: &str, source: &str, flags: &str) {
        self.write(&format!("{name}.c"), source);
        self.sh(&format!(
            "cc -w -I '{}' {name}.c -o {name} {flags} && rm {name}.c",
            project("targets/planted").display()
        ))
        .ends(0);
    }

    /// Builds a sample program, with one text replaced by another.
    pub fn sample(&self, name: &str, file: &str, line: &str, with: &str) {
        let source = fs::read_to_string(project(file)).unwrap();
        assert!(source.contains(line), "{file} has no {line:?}");
        let source = source.replace(line, with);
        if file.ends_with(".c") { self.compile(name, &source, "") } else { self.program(name, &source) }
    }

    /// Makes `old` and `new`, which has the bug of this name.
    pub fn plant(&self, bug: &str) {
        let bugs: toml::Table = fs::read_to_string(project("targets/planted/bugs.toml")).unwrap().parse().unwrap();
        let [file, line, with] = ["file", "line", "with"].map(|key| bugs[bug][key].as_str().unwrap());
        self.sample("old", &format!("targets/planted/{file}"), "", "");
        self.sample("new", &format!("targets/planted/{file}"), line, with);
    }

    /// A shell with the built equivfuzz on its `PATH`.
    pub fn shell(&self, script: &str) -> Command {
        let path = format!("{}:{}", Path::new(EQUIVFUZZ).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(self.0.path()).stdin(Stdio::null());
        command.env("PATH", path).env("PROJECT", project("")).env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn sh(&self, script: &str) -> Ran {
        Ran::of(&mut self.shell(script))
    }

    pub fn run(&self, args: &str) -> Ran {
        self.sh(&format!("equivfuzz {args}"))
    }

    #[track_caller]
    pub fn report(&self, args: &str, status: i32) -> Value {
        let (command, rest) = args.split_once(' ').unwrap_or((args, ""));
        self.run(&format!("{command} --format json {rest}")).ends(status).json()
    }

    /// A suite's cases, each with all of its files.
    pub fn cases(&self, suite: &str) -> Vec<Value> {
        let read = |path: String| serde_json::from_str::<Value>(&self.read(&format!("{suite}/{path}"))).unwrap();
        let whole = |path: &PathBuf| {
            let mut case = read(format!("cases/{}", path.display()))["case"].take();
            if let Some(pieces) = case.as_object_mut().unwrap().remove("trees") {
                let files = |piece: &Value| list(&read(format!("trees/{}.json", piece.as_str().unwrap()))).to_vec();
                case["files"] = list(&pieces).iter().flat_map(files).collect();
            }
            case
        };
        self.stored(&format!("{suite}/cases")).iter().map(whole).collect()
    }

    /// The JSON files under a folder, in order.
    pub fn stored(&self, folder: &str) -> Vec<PathBuf> {
        let root = self.path(folder);
        let entries = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().flatten();
        let files = entries.filter(|entry| entry.path().extension().is_some_and(|ending| ending == "json"));
        files.map(|entry| entry.path().strip_prefix(&root).unwrap().to_owned()).collect()
    }
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

/// One field of each item of a list.
#[track_caller]
pub fn each<'a>(items: &'a Value, field: &str) -> Vec<&'a str> {
    list(items).iter().map(|item| item[field].as_str().unwrap()).collect()
}

#[track_caller]
pub fn status_of<'a>(report: &'a Value, feature: &str) -> &'a str {
    let features = &report["coverage"]["features"];
    let found = list(features).iter().find(|known| known["name"] == feature);
    found.unwrap_or_else(|| panic!("no {feature} among {:?}", each(features, "name")))["status"].as_str().unwrap()
}
