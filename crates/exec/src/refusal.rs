//! Notices a failure that is the sandbox's or the machine's doing. Two programs that are refused alike have not agreed.

use std::path::Path;

use bstr::ByteSlice;
use model::text::{byte_pattern, pattern};
use model::{Bytes, Case, FileEntry, Outcome};
use nix::unistd::{AccessFlags, access};
use regex::Regex;
use sandbox::{CANONICAL_ROOT, Tier, View};

/// So that a flood of complaints is not looked into for long.
const MAX_COMPLAINTS: usize = 8;
const MAX_LOG_BYTES: usize = 16 << 10;
/// A path ends at one of these, or holds it.
const PATH_ENDS: [char; 12] = [' ', ':', '\'', '"', '`', '’', '”', ',', ';', ')', ']', '\r'];

pub enum Refusal {
    /// It names a file of the host that is kept from it.
    Read { said: String, path: String },
    /// Only the sandbox answers so, or it names a place that only namespaces can give a run.
    Call { said: String },
    /// A "Permission denied" that may be Landlock's, or the program's own fault.
    Unclear,
}

/// The first lines in which a program says what matches.
fn complaints(case: &Case, outcome: &Outcome, about: &Regex) -> Vec<String> {
    let said = case.steps.iter().zip(&outcome.steps).flat_map(|(step, result)| {
        let is_on_stdout = step.terminal().is_some() || result.stderr.is_empty();
        let said = if is_on_stdout && !result.exit.is_success() { &result.stdout } else { &result.stderr }.text();
        let lines = about.is_match(&said).then(|| said.lines()).into_iter().flatten();
        lines.filter(|line| about.is_match(line)).take(MAX_COMPLAINTS).map(str::to_owned).collect::<Vec<_>>()
    });
    said.collect()
}

fn about_files() -> &'static Regex {
    pattern!(concat!(
        r"(?i)permission denied|no such file|not found|not exist|\bE(ACCES|NOENT)\b",
        r"|(can.?t|can ?not|could ?n.?t|unable to|failed to) (open|read|find|access|load|stat)"
    ))
}

/// Whether some line says that a file could not be had.
pub fn complains_of_file(text: &Bytes) -> bool {
    !text.is_empty() && about_files().is_match(&text.text())
}

/// Each way to read an absolute path out of a line, the longest of a start first.
fn paths_in(line: &str) -> impl Iterator<Item = &str> {
    let starts = pattern!(r#"(?:^|[\s'"`‘“(\[=:])(/[^/\s])"#).captures_iter(line).filter_map(|found| found.get(1));
    starts.take(MAX_COMPLAINTS).flat_map(move |start| {
        let rest = line[start.start()..].trim_end_matches('.');
        let ends: Vec<usize> = rest.match_indices(PATH_ENDS).take(MAX_COMPLAINTS).map(|(at, _)| at).collect();
        [rest.len()].into_iter().chain(ends.into_iter().rev()).map(move |end| &rest[..end])
    })
}

/// A complaint, and the file that it names, which the user can read and the program cannot.
pub fn hidden_file(view: &View, case: &Case, outcome: &Outcome) -> Option<(String, String)> {
    let is_hidden = |path: &&str| {
        let path = Path::new(path);
        path.metadata().is_ok_and(|found| found.is_file() || (found.is_dir() && !view.leads_through(path)))
            && ![CANONICAL_ROOT, "/proc", "/dev"].iter().any(|own| path.starts_with(own))
            && path != Path::new("/tmp")
            && !view.shows(path)
            && access(path, AccessFlags::R_OK).is_ok()
    };
    let said = complaints(case, outcome, about_files());
    // A terminal breaks a long line, perhaps within the path.
    let screens =
        case.steps.iter().zip(&outcome.steps).filter(|(step, _)| !said.is_empty() && step.terminal().is_some());
    let rejoined = Vec::from_iter(screens.flat_map(|(_, result)| {
        let text = result.stdout.text();
        let lines = Vec::from_iter([""; 2].into_iter().chain(text.lines()).chain([""; 2]));
        let around = lines.windows(5).filter(|lines| about_files().is_match(lines[2]));
        Vec::from_iter(
            around
                .take(MAX_COMPLAINTS)
                .flat_map(|lines| [lines[..3].concat(), lines[2..].concat(), lines[2..4].concat()]),
        )
    }));
    said.into_iter().chain(rejoined).find_map(|said| {
        let path = paths_in(&said).find(is_hidden)?.to_owned();
        Some((said, path))
    })
}

/// Asks the machine where it can: only a complaint that names no hidden file is judged by its words.
pub fn of(tier: Tier, view: Option<&View>, case: &Case, outcome: &Outcome) -> Option<Refusal> {
    if let Some((said, path)) = view.and_then(|view| hidden_file(view, case, outcome)) {
        return Some(Refusal::Read { said, path });
    }
    (tier != Tier::Namespaces).then_some(())?;
    let said = denial(case, outcome).or_else(|| denied_connection(case, outcome))?;
    let is_shared = |path: &str| {
        let path = Path::new(path);
        ["/tmp", "/dev/shm", "/dev/pts"].iter().any(|shared| path.starts_with(shared))
            && !path.starts_with(CANONICAL_ROOT)
            && view.is_none_or(|view| !view.shows(path))
    };
    // Cut in the wrong place, the path of a shown file would look like one that is not.
    let names_shown = || view.is_some_and(|view| paths_in(&said).any(|path| view.shows(Path::new(path))));
    let is_by_modes = pattern!(r"(?i)permission denied|\bEACCES\b").is_match(&said);
    let is_sandboxs = !is_by_modes || (paths_in(&said).any(is_shared) && !names_shown());
    Some(if is_sandboxs { Refusal::Call { said } } else { Refusal::Unclear })
}

/// A client often says so in its log, or as its result.
fn denied_connection(case: &Case, outcome: &Outcome) -> Option<String> {
    let denied = byte_pattern!(
        r"(?is-u)\b(connect|dial|socket|bind|listen).{0,160}?(permission denied|operation not permitted|\bE(ACCES|PERM)\b)"
    );
    let of_steps =
        outcome.steps.iter().flat_map(|step| step.files.iter().map(|file| &file.content).chain([&step.stdout]));
    let said = of_steps.filter(|text| text.len() < MAX_LOG_BYTES).find_map(|text| denied.find(text))?.as_bytes();
    // Help may explain such a message, and a filter may pass one on.
    let has_address = texts(case).any(|text| byte_pattern!(r"(?-u)://|\w:[0-9]|localhost|127\.0").is_match(text));
    (has_address && !texts(case).any(|text| denied.is_match(text))).then(|| said.to_str_lossy().replace('\n', " "))
}

fn texts(case: &Case) -> impl Iterator<Item = &Bytes> {
    let of_steps = case.steps.iter().flat_map(|step| step.args.iter().chain([&step.stdin]).chain(step.env.values()));
    of_steps.chain(case.files.iter().flat_map(|file| [&file.content, &file.target]))
}

pub fn is_named(case: &Case, path: &str) -> bool {
    texts(case).any(|text| text.contains_str(path))
}

/// A complaint about a file that cannot be one of the case's.
pub fn misses_own_file(case: &Case, outcome: &Outcome) -> Option<String> {
    let args = || case.steps.iter().flat_map(|step| &step.args);
    // Any other word may have been taken for the name of a file.
    let is_harmless = |arg: &Bytes| pattern!(r"^--?\w[\w-]*$").is_match(&arg.text()) || case.file(arg).is_some();
    let missing = match args().all(is_harmless) {
        true => pattern!(r"Permission denied|: not found|No module named|No such file or directory"),
        false => pattern!(r"Permission denied|No module named"),
    };
    let names_arg = |said: &String| args().any(|arg| arg.len() > 1 && said.as_bytes().contains_str(arg));
    complaints(case, outcome, missing).into_iter().find(|said| !names_arg(said))
}

fn files<'a>(case: &'a Case, outcome: &'a Outcome) -> impl Iterator<Item = &'a FileEntry> {
    case.files.iter().chain(outcome.steps.iter().flat_map(|step| &step.files))
}

/// A complaint about permission which the case's own files do not explain. Landlock's first version
/// refuses every move to another folder as one to another device.
pub fn denial(case: &Case, outcome: &Outcome) -> Option<String> {
    let denied = pattern!(
        r"(?i)permission denied|operation not permitted|\bE(ACCES|PERM|XDEV)\b|out of pty devices|cross-device link"
    );
    let is_explained = || {
        case.files.iter().any(|file| file.mode.is_some() && !is_program(file))
            || files(case, outcome).any(|file| file.permissions() & 0o600 != 0o600)
    };
    complaints(case, outcome, denied).into_iter().next().filter(|_| !is_explained())
}

fn is_program(file: &FileEntry) -> bool {
    !file.content.is_empty() && file.permissions() & 0o700 == 0o700
}

/// Whether it would matter that nothing can be run from the folder. Not every program says so.
pub fn has_program(case: &Case, outcome: &Outcome) -> bool {
    files(case, outcome).any(is_program)
}

/// A build with a sanitizer traces itself to look for leaks as it ends, and the sandbox allows no tracing.
pub fn stops_leak_check(outcome: &Outcome) -> bool {
    let failed = outcome.steps.iter().filter(|step| !step.exit.is_success());
    let mut said = failed.flat_map(|step| [&step.stderr, &step.stdout]);
    said.any(|text| text.contains_str("==LeakSanitizer has encountered a fatal error"))
}

/// A complaint about a full disk which the case did not ask for.
pub fn lacks_room(case: &Case, outcome: &Outcome) -> bool {
    let asks = |text: &[u8]| text.contains_str("/dev/full") || text.contains_str("o space left");
    let full = pattern!(r"(?i)no space left on device|\bENOSPC\b|disk (is full|quota exceeded)");
    !complaints(case, outcome, full).is_empty() && !texts(case).any(|text| asks(text))
}
