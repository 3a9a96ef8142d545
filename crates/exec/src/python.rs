//! Recognises a rebuild that is a Python script, or a shell wrapper that does nothing but start one.

use std::path::{Component, Path, PathBuf};

use model::text::{pattern, read_bytes};

use super::Program;

const MAX_WRAPPER_BYTES: u64 = 64 << 10;
/// Names that no shell and no interpreter gives a meaning, in upper or lower case.
const FOLDER_VARIABLES: [&str; 8] = ["DIR", "HERE", "ROOT", "BASE", "BASEDIR", "BASE_DIR", "SCRIPTDIR", "SCRIPT_DIR"];

#[derive(Debug)]
pub struct Script {
    /// The words that start Python, the first of them a path.
    pub interpreter: Vec<String>,
    pub path: PathBuf,
    /// A shell runs first, and may read, drop or change any variable.
    pub is_wrapped: bool,
}

impl Script {
    /// Opens the file, so it is never for the original.
    pub fn of(rebuilt: &Program) -> Option<Script> {
        let line = rebuilt.interpreter_line()?;
        let mut words: Vec<String> = line.split_whitespace().map(str::to_owned).collect();
        // The kernel passes all that follows the first word as one argument.
        if pattern!(r"^/\S*(/env +python3?[\d.]*|/python3?[\d.]*( +-[BESsuO]+)?)$").is_match(&line) {
            return Some(Script { interpreter: words, path: rebuilt.path.clone(), is_wrapped: false });
        }
        if !pattern!(r"^/\S*(/env +(ba|da)?sh|/(ba|da)?sh( +-[eu]+)?)$").is_match(&line) {
            return None;
        }
        let source = String::from_utf8(read_bytes(&rebuilt.path, MAX_WRAPPER_BYTES).ok()?).ok()?;
        let wrapper = Wrapper { path: &rebuilt.path, is_bash: words.iter().any(|word| word.ends_with("bash")) };
        let (python, path) = wrapper.call(&source)?;
        // Through the wrapper's own shell, which adds variables such as `PWD`.
        words.extend(["-c", r#"exec "$@""#, "sh", python].map(str::to_owned));
        path.is_file().then_some(Script { interpreter: words, path, is_wrapped: true })
    }
}

/// This reads no shell. It knows a few exact spellings, and a wrapper with any other text starts cold.
struct Wrapper<'a> {
    path: &'a Path,
    is_bash: bool,
}

impl Wrapper<'_> {
    /// The interpreter and its script.
    fn call<'s>(&self, source: &'s str) -> Option<(&'s str, PathBuf)> {
        let is_idle = |line: &&str| {
            matches!(*line, "" | "set -e" | "set -u" | "set -eu")
                || line.starts_with('#')
                || (self.is_bash && matches!(*line, "set -o pipefail" | "set -eo pipefail" | "set -euo pipefail"))
        };
        let lines = source.split('\n').map(|line| line.trim_matches([' ', '\t']));
        let (call, mut folders) = match Vec::from_iter(lines.filter(|line| !is_idle(line)))[..] {
            [call] => (call, Vec::new()),
            [assignment, call] => (call, self.assigned(assignment)?),
            _ => return None,
        };
        folders.extend(self.own_folders());
        folders.push((String::new(), "/".into()));
        let (python, rest) = call.strip_prefix("exec ").unwrap_or(call).split_once(' ')?;
        let script = rest.strip_suffix(r#" "$@""#)?;
        let file_in = |(spelling, folder): (String, PathBuf)| {
            let quoted = script.strip_prefix(&format!("\"{spelling}/")).and_then(|file| file.strip_suffix('"'));
            let bare = if spelling.is_empty() { "/".to_owned() } else { format!("\"{spelling}\"/") };
            let file = quoted.or(script.strip_prefix(&bare))?;
            pattern!(r"^[\w.][\w./+-]*\.py$").is_match(file).then(|| folder.join(file))
        };
        let path = folders.into_iter().find_map(file_in)?;
        pattern!(r"^(/[\w./+-]*/)?python3[\d.]*$").is_match(python).then_some((python, path))
    }

    /// The spellings of a variable that this line sets to the wrapper's folder.
    fn assigned(&self, line: &str) -> Option<Vec<(String, PathBuf)>> {
        let (name, value) = line.split_once('=')?;
        FOLDER_VARIABLES.iter().find(|known| known.eq_ignore_ascii_case(name))?;
        let is_value = |(spelling, _): &(String, PathBuf)| value == spelling || value == format!("\"{spelling}\"");
        let (_, folder) = self.own_folders().into_iter().find(is_value)?;
        Some([format!("${name}"), format!("${{{name}}}")].map(|spelling| (spelling, folder.clone())).into())
    }

    /// The expansions that give the wrapper's folder, each with what it gives.
    fn own_folders(&self) -> Vec<(String, PathBuf)> {
        let given = self.path.parent();
        // `cd` takes `..` by the text, and not through links.
        let entered = given.filter(|folder| folder.components().all(|part| part != Component::ParentDir));
        let real = self.path.canonicalize().ok();
        let real = real.as_deref().and_then(Path::parent);
        let forms = [
            (r#"${0%/*}"#, given),
            (r#"$(dirname "$0")"#, given),
            (r#"$(dirname -- "$0")"#, given),
            (r#"$(cd "$(dirname "$0")" && pwd)"#, entered),
            (r#"$(cd -- "$(dirname -- "$0")" && pwd)"#, entered),
            (r#"$(CDPATH= cd -- "$(dirname -- "$0")" && pwd)"#, entered),
            (r#"$(dirname "$(readlink -f "$0")")"#, real),
            (r#"$(dirname "$(realpath "$0")")"#, real),
        ];
        let own_names = ["$0", "${BASH_SOURCE[0]}"].into_iter().take(1 + usize::from(self.is_bash));
        let spelled = |own| forms.map(|(form, folder)| Some((form.replace("$0", own), folder?.to_owned())));
        own_names.flat_map(spelled).flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn script_of(source: &str) -> Option<String> {
        let wrapper = Wrapper { path: Path::new("/app/run"), is_bash: false };
        wrapper.call(source).map(|(_, path)| path.display().to_string())
    }

    #[test]
    fn a_wrapper_that_only_starts_a_script_names_that_script() {
        for (source, script) in [
            ("exec python3 /opt/x.py \"$@\"", "/opt/x.py"),
            ("# note\nset -eu\n/usr/bin/python3.11 \"$(dirname \"$0\")/src/x.py\" \"$@\"\n", "/app/src/x.py"),
            ("here=$(dirname \"$0\")\nexec python3 \"$here\"/x.py \"$@\"", "/app/x.py"),
            ("DIR=\"$(cd \"$(dirname \"$0\")\" && pwd)\"\nexec python3 \"${DIR}/../x.py\" \"$@\"", "/app/../x.py"),
        ] {
            assert_eq!(script_of(source).as_deref(), Some(script), "{source}");
        }
    }

    #[test]
    fn a_wrapper_that_may_do_anything_else_starts_cold() {
        let call = "exec python3 \"$DIR/x.py\" \"$@\"";
        for before in [
            "",
            "DIR=$(dirname \"$0\")/out",
            "DIR=$(dirname \"$(dirname \"$0\")\")",
            "DIR=$(dirname \"$0\") && umask 077",
            "DIR=$(dirname \"$0\")\nshift",
            "DIR=$(dirname \"$0\")\r",
            "DIR=$(dirname \"$1\")",
            "DIR=$(dirname \"${BASH_SOURCE[0]}\")",
            "ROOT=$(dirname \"$0\")",
            "set -o pipefail\nDIR=$(dirname \"$0\")",
        ] {
            assert_eq!(script_of(&format!("{before}\n{call}")), None, "{before}");
        }
        for source in [
            "HOME=$(dirname \"$0\")\nexec python3 \"$HOME/x.py\" \"$@\"",
            "exec python3 /x.py $@",
            "exec python3 /x.py -q \"$@\"",
            "exec /a;b/python3 /x.py \"$@\"",
            "python3 /x.py \"$@\"\nexit 0",
        ] {
            assert_eq!(script_of(source), None, "{source}");
        }
    }
}
