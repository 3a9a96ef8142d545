//! Tells the user's scripts from their sample inputs, and readies them for a shell: plain ones, cram's and trycmd's.

use std::collections::BTreeMap;
use std::path::Path;

use model::shell::quote;
use model::text::pattern;
use regex::Regex;

/// Each call finds the number of its line in this variable.
pub const LINE_VARIABLE: &str = "EQUIVFUZZ_LINE";
/// Begins what the script says of itself on stderr: a line's number, and then `runs` or `unread`.
pub const MARK: &str = "\n\u{1}equivfuzz ";
const TEST_ENDINGS: [&str; 2] = ["t", "trycmd"];
/// In other text, at least one line in this many must run the program.
const LINES_A_CALL: usize = 3;
/// Words with which a test file sets things up or looks at the result.
const USUAL_TOOLS: &str = "cat cd cp diff echo export grep head ls mkdir mv printf rm sed set sort tail test touch wc";
/// Gathers lines until the shell can read them as one command, and runs that. So a line that is no shell costs no other.
const DRIVER: &str = r#"
ef_is() { return "$1"; }
exec 9>&2; export TESTDIR="$PWD"; ef_first=1 ef_status=0
while [ $ef_first -le $ef_count ]; do
    ef_last=$ef_first ef_command= ef_state=unread
    while [ $ef_last -le $ef_count ] && [ $ef_last -lt $((ef_first + 1000)) ]; do
        eval "ef_command=\$ef_command\$ef_$ef_last"; ef_last=$((ef_last + 1))
        if command eval "ef_check() { :
$ef_command}" 2> /dev/null; then ef_state=runs; break; fi
    done
    command printf '\n\001equivfuzz %s %s\n' $ef_first $ef_state >&9
    export EQUIVFUZZ_LINE=$ef_first
    if [ $ef_state = unread ]; then ef_first=$((ef_first + 1)); continue; fi
    ef_first=$ef_last
    command eval "ef_is $ef_status && :; ${ef_command}ef_status=\$?" || :
done
command printf '\n\001equivfuzz 0 ends\n' >&9
"#;

pub struct SeedScript {
    /// What it calls the program, if none of the known names.
    pub other_name: Option<String>,
    /// From its `#!` line.
    interpreter: Option<Vec<String>>,
    /// Each line has the number that it has in the file.
    pub text: String,
}

/// Finds a command's first word, if that is one of `names`. Its path is the first group.
fn calls_of(names: &str) -> Regex {
    let before =
        r#"(?:^|[|;&({`!]|\b(?:do|then|else|if|while|time|exec|env|xargs)\s)\s*(?:\w+=(?:'[^']*'|"[^"]*"|\S*)[ \t]+)*"#;
    Regex::new(&format!(r#"(?m)(?:{before}|\b\w+=)"?((?:[\w.${{}}"/-]*/)?(?:{names}))"?(?:\s|$|[;|&)<>`])"#))
        .expect("a valid pattern")
}

fn any_of(names: &[String]) -> String {
    Vec::from_iter(names.iter().map(|name| regex::escape(name))).join("|")
}

impl SeedScript {
    /// Nothing for text that is not about the program, which goes by one of `names`.
    pub fn read(path: &Path, text: &str, names: &[String]) -> Option<Self> {
        let ends_with =
            |endings: &[&str]| path.extension().is_some_and(|ending| endings.iter().any(|own| ending == *own));
        let interpreter = text.strip_prefix("#!").and_then(|rest| rest.lines().next());
        let interpreter = interpreter
            .map(|line| Vec::from_iter(line.split_whitespace().map(String::from)))
            .filter(|it| !it.is_empty());
        let has_prompts = interpreter.is_none() && pattern!(r"(?m)^ *\$ \S").is_match(text);
        let is_test = has_prompts && ends_with(&TEST_ENDINGS);
        if !is_test && !names.iter().any(|name| text.contains(name)) {
            return None;
        }
        let text = if has_prompts { prompted(text) } else { text.replace("\r\n", "\n") };
        let (commands, ours) = (commands_in(&text), calls_of(&any_of(names)));
        let calls = commands.iter().filter(|line| ours.is_match(line)).count();
        let is_declared = has_prompts || interpreter.is_some() || ends_with(&["sh", "bash"]);
        let other_name = (is_test && calls == 0).then(|| commonest_stranger(&commands)).flatten();
        let script = SeedScript { other_name, interpreter, text: text.clone() };
        // In another language, the name is a string among others.
        let is_named = !script.is_shell()
            && names.iter().any(|name| ['"', '\'', '/'].iter().any(|mark| text.contains(&format!("{mark}{name}"))));
        (is_test || is_named || (calls > 0 && (is_declared || calls * LINES_A_CALL >= commands.len())))
            .then_some(script)
    }

    fn is_shell(&self) -> bool {
        self.interpreter
            .as_ref()
            .is_none_or(|words| words.iter().any(|word| pattern!(r"(^|/)(ba|da)?sh$").is_match(word)))
    }

    /// Without a `#!` line, `sh`. Many write for bash without saying so.
    pub fn interpreter(&self) -> Vec<String> {
        let for_bash = pattern!(
            r"<<<|[<>]\(|(^|[\s=])-?\w*\$'|\[\[ |\becho -[nE]*e|\{\w+\.\.\w+\}|\bprintf '[^']*\\[xu]|&>|\w=\("
        );
        let has_bash = || for_bash.is_match(&self.text) && exec::Program::on_path("bash").is_some();
        self.interpreter.clone().unwrap_or_else(|| vec![if has_bash() { "bash" } else { "/bin/sh" }.into()])
    }

    /// The paths below its folder by which it calls the program. It must call no other, so those become its name.
    pub fn take_paths(&mut self, names: &[String]) -> Vec<String> {
        let mut paths = Vec::from_iter(names.iter().filter(|name| self.text.contains(&format!("./{name}"))).cloned());
        let (text, commands) = (&self.text, Vec::from_iter(commands_in(&self.text).into_iter().map(str::as_ptr)));
        // In quotes or in a here-document, a path is data.
        let is_data = |at: usize| {
            let line = &text[text[..at].rfind('\n').map_or(0, |end| end + 1)..at];
            let code = line.rsplit("$(").next().unwrap_or(line).trim_end_matches('"');
            !commands.contains(&line.as_ptr()) || ['\'', '"'].iter().any(|quote| code.matches(*quote).count() % 2 == 1)
        };
        let by_name = |found: &regex::Captures| {
            let (whole, path) = (&found[0], &found[1]);
            if found.get(1).is_some_and(|path| is_data(path.start())) {
                return whole.to_owned();
            }
            if pattern!(r"^(?:\./)?\w[\w.-]*(?:/\w[\w.-]*)*$").is_match(path) {
                paths.extend(path.contains('/').then(|| path.trim_start_matches("./").to_owned()));
                return whole.to_owned();
            }
            let quotes = "\"".repeat(path.matches('"').count() % 2);
            whole.replacen(path, &(quotes + path.rsplit('/').next().unwrap_or(path)), 1)
        };
        self.text = calls_of(&any_of(names)).replace_all(&self.text, by_name).into_owned();
        paths.sort();
        paths.dedup();
        paths
    }

    /// What its interpreter is given.
    pub fn source(&self) -> String {
        if !self.is_shell() {
            return self.text.clone();
        }
        let lines =
            self.text.lines().enumerate().map(|(at, line)| format!("ef_{}={}\n", at + 1, quote(format!("{line}\n"))));
        format!("{}ef_count={}{DRIVER}", String::from_iter(lines), self.text.lines().count())
    }
}

/// Its lines but for comments, here-documents and continuations.
fn commands_in(text: &str) -> Vec<&str> {
    let (mut commands, mut lines) = (Vec::new(), text.lines());
    while let Some(line) = lines.next() {
        commands.extend((!line.trim().is_empty() && !line.trim_start().starts_with('#')).then_some(line));
        if let Some(found) = pattern!(r#"[^<]<<-? ?['"\\]?([A-Za-z_]\w*)"#).captures(line) {
            lines.find(|line| line.trim() == &found[1]);
        }
    }
    commands.retain(|line| !pattern!(r#"^\s+(-|'|"[^$])|^\s*(done|fi|esac|[{}])\s*$"#).is_match(line));
    commands
}

/// Tests call the program by its real name, whatever its file is called here.
fn commonest_stranger(commands: &[&str]) -> Option<String> {
    let (mut counts, any) = (BTreeMap::<&str, usize>::new(), calls_of(r"[a-z][\w.-]*"));
    for found in commands.iter().flat_map(|line| any.captures_iter(line)) {
        let name = found.get(1)?.as_str().rsplit('/').next()?;
        *counts.entry(name).or_default() += usize::from(!USUAL_TOOLS.split(' ').any(|tool| tool == name));
    }
    counts.into_iter().filter(|(_, count)| *count > 0).max_by_key(|(_, count)| *count).map(|(name, _)| name.into())
}

/// The lines after a `$`, each with those after a `>` below it. The rest is prose and expected output.
fn prompted(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    let mut command: Option<&str> = None;
    for line in text.lines().map(str::trim_start) {
        let more = line.strip_prefix("> ").or((line == ">").then_some("")).filter(|_| command.is_some());
        // trycmd goes on to the next line without a backslash.
        let is_shell = |first: &str| pattern!(r#"<<|[\\|&{]$|['"]|\b(do|then)\b"#).is_match(first);
        if let Some(last) = lines.last_mut().filter(|_| more.is_some() && !command.is_some_and(is_shell)) {
            last.push_str(" \\");
        }
        command = line.strip_prefix("$ ").or(command.filter(|_| more.is_some()));
        lines.push(more.or(command).unwrap_or_default().into());
    }
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(file: &str, text: &str) -> Option<SeedScript> {
        SeedScript::read(Path::new(file), text, &["tool".into()])
    }

    #[test]
    fn cram_and_trycmd_files_are_read_under_the_name_that_they_use_and_keep_their_numbers() {
        let cram = read("a.t", "Set up:\n\n  $ cat > f <<E\n  > b\n  > E\n  $ real f\n  out\n  [1]\n").unwrap();
        assert_eq!((cram.other_name.as_deref(), &*cram.text), (Some("real"), "\n\ncat > f <<E\nb\nE\nreal f\n\n\n"));
        assert_eq!(read("a.trycmd", "$ real --a\n> --b\n? 2\n").unwrap().text, "real --a \\\n--b\n\n");
    }

    #[test]
    fn text_that_only_mentions_the_program_stays_a_sample() {
        for text in ["name,size\nthe tool,2\n", "pear\nfig\ntool\nplum\n", "#!/bin/sh\n# tool\necho tool\n"] {
            assert!(read("a.txt", text).is_none(), "{text}");
        }
        assert!(read("a.txt", "cat > f <<E\na\nb\nc\nd\nE\nfor a in 1; do A='b c' ./tool $a; done\n").is_some());
    }

    #[test]
    fn a_path_to_the_program_is_laid_or_becomes_its_name_and_an_argument_stays() {
        let mut script =
            read("a.sh", "T=target/tool\n/usr/bin/tool /a/tool\n\"$TESTDIR\"/../tool x | ./tool\n").unwrap();
        assert_eq!(script.take_paths(&["tool".into()]), ["target/tool", "tool"]);
        let text = "echo 'a; /opt/tool b' | tool\ncat <<E\n/usr/bin/tool x\nE\n";
        let mut with_data = read("a.sh", text).unwrap();
        assert!(with_data.take_paths(&["tool".into()]).is_empty() && with_data.text == text);
        assert_eq!(script.text, "T=target/tool\ntool /a/tool\n\"\"tool x | ./tool\n");
    }
}
