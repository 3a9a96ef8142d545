//! Writes a shell command that shows a difference without equivfuzz.

use std::os::unix::ffi::OsStrExt;

use exec::{Program, Subjects};
use model::shell::{self, quote};
use model::{Case, Channel, General, Kind, Sign, StdinKind};

use super::tmux;
use crate::oracle::Mismatch;

const ENVIRONMENT: &str = r#"env -i PATH="$PATH" LC_ALL=C.UTF-8 TZ=UTC HOME="$d/home" TMPDIR="$d/tmp""#;
const LIST_FILES: &str =
    r#"find . ../home -mindepth 1 -printf '%y %m %p %l\n' | sort; find . ../home -type f -exec cksum {} + | sort"#;

const LIST_TIMES: &str = r"TZ=UTC find . ../home -mindepth 1 -printf '%T+ %p\n' | sort -k2";
const LIST_FACTS: &str = r"find . ../home -type f -printf '%p has %n links and %k KiB\n' | sort";

#[derive(Clone, Default)]
pub struct Reproducer {
    pub subjects: Subjects,
}

impl Reproducer {
    pub fn command(&self, case: &Case, mismatch: &Mismatch) -> String {
        let paths = self.subjects.programs().map(|program| quote(program.path.as_os_str().as_bytes()));
        let paths = paths.collect::<Vec<_>>().join(" ");
        let name = quote(&self.subjects.name);
        let prefix = self.subjects.original.as_ref().map(|program| program.prefix.as_slice()).unwrap_or_default();
        let needs_driver = case.steps.iter().any(|step| {
            !step.is_command() || step.terminal().is_some_and(|it| !tmux::can_play(it)) || !step.replies.is_empty()
        });
        if needs_driver || !prefix.is_empty() {
            let json = shell::printf(&serde_json::to_vec(case).unwrap_or_default());
            let through = if prefix.is_empty() {
                String::new()
            } else {
                format!(" --original-prefix {}", quote(prefix.iter().map(quote).collect::<Vec<_>>().join(" ")))
            };
            let original = if self.subjects.original.is_none() { "\"$ORIGINAL\" " } else { "" };
            return format!("{json} | equivfuzz try {original}{paths} --name {name}{through} --case -");
        }
        let is_named = |program: &Program| program.file_name() == self.subjects.name;
        // `env` would take such a path for a variable.
        let has_equals = |program: &Program| program.path.as_os_str().as_bytes().contains(&b'=');
        // A program that is found through PATH gets its bare name as `argv[0]`.
        let start = match self.subjects.programs().all(|program| is_named(program) && !has_equals(program))
            && !case.steps.iter().any(|step| step.env.contains_key("PATH"))
        {
            true if mismatch.difference.channels == [Channel::Stdout] => "\"$p\"".to_owned(),
            _ => format!(r#"bash -c 'exec -a "$0" "$@"' {name} "$p""#),
        };
        let limit = if mismatch.symptom.kind == Kind::Hang { "timeout 5 " } else { "" };
        // The same text may only have gone to the other stream.
        let parts_streams =
            [Channel::Stdout, Channel::Stderr].iter().all(|it| mismatch.difference.channels.contains(it));
        let mut commands =
            vec![r#"d=$(mktemp -d) && mkdir "$d/work" "$d/home" "$d/tmp" && cd "$d/work" || exit"#.to_owned()];
        commands.extend(shell::make_files(case));
        if !case.files.is_empty() {
            commands.push(shell::BACKDATE.to_owned());
            commands.extend(shell::set_times(case));
        }
        for step in &case.steps {
            if let Some(terminal) = step.terminal() {
                commands.push(tmux::play(step, terminal, ENVIRONMENT, &start));
                continue;
            }
            let line = shell::pipeline(step, Some(&format!("{limit}{ENVIRONMENT}")), &start);
            commands.push(match parts_streams {
                true => format!(r#"{{ {line}; }} 2> "$d/stderr"; echo "[exit $?, stderr follows]"; cat "$d/stderr""#),
                false => format!(r#"{line}; echo "[exit $?]""#),
            });
            if step.surroundings.stdin == Some(StdinKind::File) && mismatch.symptom.sign.is(General::FileFacts) {
                commands.push(r#"echo "[$(wc -c <&3) bytes of stdin are left]""#.to_owned());
            }
        }
        if mismatch.difference.channels.contains(&Channel::Files) {
            let listing = match mismatch.symptom.sign {
                Sign::General(General::FileTimes) => LIST_TIMES,
                Sign::General(General::FileFacts) => LIST_FACTS,
                _ => LIST_FILES,
            };
            commands.push(listing.to_owned());
        }
        format!("for p in {paths}; do echo \"== $p\"; ({}) 2>&1 | head -c 2000000; done", commands.join("; "))
    }
}
