//! Writes the parts of a case as POSIX shell that holds no control character but the line break.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::{Case, FileKind, StdinKind, StdoutKind, Step};

/// False for what a terminal would act on, or show as nothing.
pub fn is_printable(letter: char) -> bool {
    let invisible = matches!(letter, '\u{a0}' | '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202f}'
        | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{fffd}'..='\u{ffff}');
    !letter.is_control() && !invisible
}

/// A `printf` command that writes exactly `bytes`.
pub fn printf(bytes: &[u8]) -> String {
    let mut format = String::new();
    let octal = |format: &mut String, bytes: &[u8]| bytes.iter().for_each(|byte| _ = write!(format, "\\{byte:03o}"));
    for chunk in bytes.utf8_chunks() {
        for letter in chunk.valid().chars() {
            match letter {
                '\n' => format.push_str("\\n"),
                '\t' => format.push_str("\\t"),
                '\r' => format.push_str("\\r"),
                '\\' => format.push_str("\\\\"),
                '%' => format.push_str("%%"),
                '\'' => format.push_str("'\\''"),
                _ if is_printable(letter) => format.push(letter),
                _ => octal(&mut format, letter.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        octal(&mut format, chunk.invalid());
    }
    let end_of_options = if format.starts_with('-') { "-- " } else { "" };
    format!("printf {end_of_options}'{format}'")
}

/// One shell word that expands to exactly `bytes`, which hold no NUL.
pub fn quote(bytes: impl AsRef<[u8]>) -> String {
    let bytes = bytes.as_ref();
    let bare = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_./,:+@%=".contains(byte);
    if !bytes.is_empty() && bytes[0] != b'=' && bytes.iter().all(bare) {
        return String::from_utf8_lossy(bytes).into_owned();
    }
    // Command substitution drops trailing line breaks, so those are written as they are.
    let breaks = bytes.iter().rev().take_while(|byte| **byte == b'\n').count();
    let body = &bytes[..bytes.len() - breaks];
    let breaks = "\n".repeat(breaks);
    match std::str::from_utf8(body) {
        Ok(text) if text.chars().all(is_printable) => format!("'{}{breaks}'", text.replace('\'', "'\\''")),
        _ => format!("\"$({}){breaks}\"", printf(body)),
    }
}

fn path_word(path: &[u8]) -> String {
    if path.starts_with(b"-") { quote([b"./", path].concat()) } else { quote(path) }
}

/// Commands that make the case's files in the current folder.
pub fn make_files(case: &Case) -> Vec<String> {
    let mut folders: BTreeSet<&[u8]> = case.files.iter().flat_map(|file| file.parents()).collect();
    folders.extend(case.files.iter().filter(|file| file.kind == FileKind::Dir).map(|file| file.path.as_slice()));
    let mut commands = Vec::new();
    if !folders.is_empty() {
        commands.push(format!("mkdir {}", folders.into_iter().map(path_word).collect::<Vec<_>>().join(" ")));
    }
    for file in &case.files {
        let path = path_word(&file.path);
        match file.kind {
            FileKind::File if file.hole > 0 => {
                commands.push(format!("truncate -s {} {path}; {} >> {path}", file.hole, printf(&file.content)))
            }
            FileKind::Fifo => commands
                .push(format!("mkfifo {path}; ({} | timeout 9 tee {path} > /dev/null 2>&1 &)", printf(&file.content))),
            FileKind::File => commands.push(format!("{} > {path}", printf(&file.content))),
            FileKind::Symlink => commands.push(format!("ln -s -- {} {path}", quote(&file.target))),
            _ => {}
        }
    }
    let links = case.files.iter().filter(|file| file.kind == FileKind::Hardlink);
    commands.extend(links.map(|link| format!("ln {} {}", path_word(&link.target), path_word(&link.path))));
    let mut with_modes: Vec<_> = case.files.iter().filter(|file| file.has_mode()).collect();
    with_modes.sort_by(|a, b| b.path.cmp(&a.path));
    commands.extend(with_modes.iter().map(|file| format!("chmod {:o} {}", file.permissions(), path_word(&file.path))));
    commands
}

/// Sets every time in the current folder to the one that runs start with.
pub const BACKDATE: &str = "find . -depth -exec touch -h -d @946684800 {} +";

/// Commands that give the case's files the times that it states.
pub fn set_times(case: &Case) -> impl Iterator<Item = String> {
    let own = case.files.iter().filter(|file| file.kind != FileKind::Hardlink);
    own.filter_map(|file| Some(format!("touch -h -d {} {}", file.time?.0, path_word(&file.path))))
}

/// The step as a pipeline. `environment` comes before its variables and `program` before its
/// arguments. With an environment, stdin is a pipe even when empty, unless it is a terminal,
/// and a file as stdin lies in `$d` and stays open as 3.
pub fn pipeline(step: &Step, environment: Option<&str>, program: &str) -> String {
    let (around, input, mut words) = (step.surroundings, printf(&step.stdin), Vec::new());
    let (before, after) = match around.stdin {
        Some(StdinKind::File) if environment.is_some() => {
            (format!(r#"{input} > "$d/stdin"; exec 3< "$d/stdin"; "#), "<&3 3<&-")
        }
        Some(StdinKind::File) => (format!(r#"i=$(mktemp); {input} > "$i"; "#), r#"< "$i""#),
        Some(StdinKind::Closed) => (String::new(), "<&-"),
        None => {
            words.extend(match around.signal {
                Some(_) => Some(format!("{{ {input}; sleep 1; }} |")),
                None => (!step.stdin.is_empty() || (environment.is_some() && step.terminal().is_none()))
                    .then(|| format!("{input} |")),
            });
            Default::default()
        }
    };
    let timer = around.signal.map(|number| format!("timeout --preserve-status -s {number} 0.5"));
    let variables = step.env.iter().map(|(name, value)| format!("{}={}", quote(name), quote(value)));
    words.extend(match environment {
        Some(environment) => Vec::from_iter(timer.into_iter().chain([environment.to_owned()]).chain(variables)),
        None => variables.chain(timer).collect(),
    });
    words.push(program.to_owned());
    words.extend(step.args.iter().map(quote));
    words.extend((!after.is_empty()).then(|| after.to_owned()));
    words.extend(around.stdout.map(|kind| if kind == StdoutKind::Full { "> /dev/full" } else { ">&-" }.to_owned()));
    let line = words.join(" ");
    before + &around.umask.map_or(line.clone(), |mask| format!("(umask {:03o}; {line})", mask.0))
}
