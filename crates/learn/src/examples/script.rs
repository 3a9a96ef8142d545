//! Writes a document's commands as a script for a real shell. Docs are not trusted: of their commands only the program
//! and a few plain tools are kept, and those only on files of the script's own folder.

use std::collections::{BTreeMap, BTreeSet};

use exec::capture::{NUMBER_VARIABLE, RUNS_VARIABLE};
use model::Caveat;
use model::shell::{printf, quote};
use model::text::pattern;

use super::call::{Call, Data};
use super::syntax::{Command, Input, Part, Script, Word};
use super::transcript::CommandLine;
use crate::help::is_reserved_variable;

/// Words that may stand before a command without changing it.
const PREFIXES: [&str; 12] =
    ["sudo", "env", "time", "exec", "nohup", "if", "while", "do", "then", "else", "!", "export"];
const NETWORK_TOOLS: [&str; 9] = ["curl", "wget", "ssh", "nc", "http", "https", "xh", "ping", "dig"];
/// The first open no file. The others open only those that they are given, and start no program.
const SOURCES: [&str; 5] = ["echo", "printf", "seq", "yes", "tr"];
const FILTERS: [&str; 14] =
    ["cat", "head", "tail", "paste", "sort", "tac", "uniq", "cut", "rev", "wc", "base64", "gzip", "tee", "fold"];
/// What stands for a variable or a substitution whose value the docs do not tell.
const UNKNOWN_VALUE: &str = "1";
/// No patterns are expanded, and no command may fill the disk or run for long.
const OPENING: &str = "set -f; ulimit -f 4096; ulimit -t 1; exec > /dev/null 2>&1\n";

/// A call of the program on one of the document's lines.
pub struct Planned<'a> {
    pub line: &'a CommandLine,
    pub call: Call,
    /// Why its words are not quite those that the docs mean.
    pub doubt: Option<Caveat>,
    /// Only the shell can tell its words or its input.
    pub needs_shell: bool,
}

/// What a command prints, and the shell code that prints it.
type Stream = (Data, String);

pub struct Writer<'a> {
    program: &'a str,
    files: BTreeMap<String, Data>,
    folders: BTreeSet<String>,
    variables: BTreeSet<String>,
    has_exported: bool,
    doubt: Option<Caveat>,
    pub text: String,
    pub planned: Vec<Planned<'a>>,
}

fn literal(word: &Word) -> Option<Vec<u8>> {
    let part = |part: &Part| match part {
        Part::Bare(bare) => Some(bare.clone().into_bytes()),
        Part::Quoted(quoted) => Some(quoted.clone()),
        Part::Variable(name) if name == "PWD" || name == "HOME" => Some(b".".into()),
        _ => None,
    };
    Some(word.iter().map(part).collect::<Option<Vec<_>>>()?.concat())
}

fn text_of(word: &Word) -> Option<String> {
    String::from_utf8(literal(word)?).ok()
}

/// Whether a tool that is given this word stays in its folder, and does only its usual job.
fn is_harmless(word: &str) -> bool {
    !pattern!(r"^(?:/.|~|--.|-\w*[fF]$)|\.\.|^-.*/.|\x00").is_match(word)
}

fn known(data: Data) -> Stream {
    let code = if let Data::Exact(bytes) | Data::Shown(bytes) = &data { printf(bytes) } else { ":".into() };
    (data, code)
}

fn unknown(caveat: Caveat) -> Stream {
    known(Data::missing(caveat))
}

impl<'a> Writer<'a> {
    pub fn new(program: &'a str) -> Self {
        let (files, folders, variables, has_exported, doubt, planned) = Default::default();
        Writer { program, files, folders, variables, has_exported, doubt, text: OPENING.into(), planned }
    }

    pub fn show(&mut self, path: &str, content: &str) {
        let code = self.write(path, false, known(Data::Shown(content.into())));
        self.text += &(code + "\n");
    }

    pub fn follow(&mut self, line: &'a CommandLine) {
        let (_, code) = self.script(&line.script, line, false);
        self.text += &(code + "\n");
    }

    fn script(&mut self, script: &Script, line: &'a CommandLine, is_read: bool) -> Stream {
        let (mut all, mut codes) = (Data::Made, vec![":".to_owned()]);
        for pipeline in script {
            let mut stream = line.input.clone().map(|input| known(Data::Exact(input.into())));
            for (at, command) in pipeline.iter().enumerate() {
                let names_program = |word: &Word| text_of(word).is_some_and(|text| text.ends_with(self.program));
                let reads = |later: &Command| later.output.is_some() || later.words.iter().any(names_program);
                let is_read = is_read || command.output.is_some() || pipeline[at + 1..].iter().any(reads);
                stream = Some(self.command(command, stream, line, is_read));
            }
            let (data, code) = stream.unwrap_or(known(Data::Made));
            all = if matches!(data, Data::Missing { .. }) { data } else { all };
            codes.push(code);
        }
        (all, format!("{{ {}; }}", codes.join("; ")))
    }

    fn command(&mut self, command: &Command, piped: Option<Stream>, line: &'a CommandLine, is_read: bool) -> Stream {
        let outer_doubt = self.doubt.take();
        let stdin = match &command.input {
            Some(Input::File(path)) => Some(self.read(&text_of(path).unwrap_or_default())),
            Some(Input::Text(text)) => Some(match literal(text) {
                Some(bytes) => known(Data::Exact(bytes)),
                None => (Data::Made, format!("printf %s {}", self.word(text, line))),
            }),
            None => piped,
        };
        let (data, code) = match command.group.is_empty() {
            true => self.simple(&command.words, stdin, line, is_read),
            false => self.script(&command.group, line, is_read),
        };
        let printed = (std::mem::replace(&mut self.doubt, outer_doubt).map_or(data, Data::missing), code);
        let Some(output) = &command.output else { return printed };
        (Data::Made, self.write(&text_of(&output.file).unwrap_or_default(), output.appends, printed))
    }

    fn read(&self, path: &str) -> Stream {
        match self.files.get(path.trim_start_matches("./")) {
            Some(Data::Made) => (Data::Made, format!("env cat < {}", quote(path))),
            Some(data) => known(data.clone()),
            None if path == "/dev/null" => known(Data::Exact(Vec::new())),
            None => known(Data::Missing { caveat: Caveat::InventedInput, path: path.to_owned() }),
        }
    }

    fn write(&mut self, path: &str, appends: bool, (data, code): Stream) -> String {
        let path = path.trim_start_matches("./");
        if path.is_empty() || !is_harmless(path) {
            return format!("{{ {code}; }} > /dev/null");
        }
        let before = self.files.remove(path).filter(|_| appends);
        let data = match (before, data) {
            (Some(missing @ Data::Missing { .. }), _) | (_, missing @ Data::Missing { .. }) => missing,
            (None, data) => data,
            (Some(_), _) => Data::Made,
        };
        self.files.insert(path.to_owned(), data);
        let folder =
            path.rsplit_once('/').map_or(String::new(), |(folder, _)| format!("env mkdir -p ./{}; ", quote(folder)));
        format!("{{ {folder}{{ {code}; }} {} {}; }}", if appends { ">>" } else { ">" }, quote(path))
    }

    fn simple(&mut self, words: &[Word], stdin: Option<Stream>, line: &'a CommandLine, is_read: bool) -> Stream {
        let assigned = |word: &Word| match word.first() {
            Some(Part::Bare(text)) => Some(pattern!(r"^([A-Za-z_][A-Za-z0-9_]*)=").captures(text)?[1].to_owned()),
            _ => None,
        };
        let is_prefix = |text: String| text != self.program && PREFIXES.contains(&text.as_str());
        let start =
            words.iter().take_while(|word| assigned(word).is_some() || text_of(word).is_some_and(is_prefix)).count();
        let (mut names, mut settings) = (Vec::new(), String::new());
        for (word, name) in words[..start].iter().filter_map(|word| Some((word, assigned(word)?))) {
            if !is_reserved_variable(&name) && !["IFS", "ENV", "GZIP"].contains(&name.as_str()) {
                // The name must stand outside the quotes.
                settings += &format!("{name}=$(v={}; printf %s \"${{v#*=}}\") ", self.word(word, line));
                names.push(name);
            }
        }
        let Some((name, args)) = words[start..].split_first() else {
            let exports = words.first().and_then(text_of).is_some_and(|word| word == "export") && !names.is_empty();
            self.has_exported |= exports;
            let export = if exports { format!("; export {}", names.join(" ")) } else { String::new() };
            self.variables.extend(names.into_iter().filter(|_| self.doubt.is_none()));
            return (Data::Made, format!("{{ :; {settings}{export}; }}").replace("{ :; ;", "{ :;"));
        };
        let name = text_of(name).unwrap_or_default();
        match name.rsplit('/').next().unwrap_or_default() {
            name if name == self.program => self.call(&settings, args, stdin, line, is_read),
            name => self.tool(name, args, stdin, line),
        }
    }

    fn tool(&mut self, name: &str, args: &[Word], stdin: Option<Stream>, line: &'a CommandLine) -> Stream {
        let texts: Option<Vec<String>> = args.iter().map(text_of).collect();
        let is_file =
            |text: &&String| pattern!(r"^[./~]*[A-Za-z_][\w./-]*$").is_match(text) || self.files.contains_key(*text);
        let paths =
            Vec::from_iter(texts.iter().flatten().filter(|_| !SOURCES.contains(&name)).filter(is_file).cloned());
        let is_harmless = texts
            .as_ref()
            .is_some_and(|texts| texts.iter().all(|text| is_harmless(text) || text.starts_with("-f") && name == "cut"));
        let mut inputs = Vec::from_iter(paths.iter().filter(|_| name != "tee").map(|path| self.read(path).0));
        match name {
            _ if NETWORK_TOOLS.contains(&name) => return unknown(Caveat::NeedsNetwork),
            // A loop is followed for its first value.
            "for" if args.len() > 2 && text_of(&args[0]).is_some_and(|name| pattern!("^[a-z]+$").is_match(&name)) => {
                let (variable, value) =
                    (text_of(&args[0]).unwrap_or_default(), self.words(&args[2..3], line).remove(0));
                self.variables.insert(variable.clone());
                return (Data::Made, format!("{variable}={value}"));
            }
            "mkdir" if is_harmless => {
                self.folders.extend(paths.iter().map(|path| path.trim_end_matches('/').to_owned()))
            }
            "touch" if is_harmless => {
                paths.iter().for_each(|path| _ = self.files.entry(path.clone()).or_insert(Data::Exact(Vec::new())))
            }
            "cat" if args.len() == 1 && paths.len() == 1 => return self.read(&paths[0]),
            _ => {}
        }
        if !SOURCES.contains(&name) && !FILTERS.contains(&name) {
            let before = stdin.and_then(|(data, _)| data.caveat());
            return unknown(before.unwrap_or(Caveat::UnknownProducer).min(Caveat::UnknownProducer));
        }
        let takes_stdin = inputs.is_empty() && (name == "tr" || FILTERS.contains(&name));
        let (data, before) = stdin.unwrap_or(unknown(Caveat::InventedInput));
        inputs.extend(takes_stdin.then_some(data));
        if let Some(missing) = inputs.into_iter().find(|data| data.caveat().is_some()) {
            return (missing, before);
        } else if !SOURCES.contains(&name) && !is_harmless {
            return (Data::missing(Caveat::UnknownProducer), before);
        }
        paths.into_iter().filter(|_| name == "tee").for_each(|path| _ = self.files.insert(path, Data::Made));
        (Data::Made, format!("{before} | env {name} {}", self.words(args, line).join(" ")))
    }

    fn call(
        &mut self,
        settings: &str,
        args: &[Word],
        stdin: Option<Stream>,
        line: &'a CommandLine,
        is_read: bool,
    ) -> Stream {
        let words = self.words(args, line);
        let expanded = Vec::from_iter(args.iter().flat_map(|word| {
            self.matches(word)
                .map_or(vec![literal(word)], |paths| paths.into_iter().map(|path| Some(path.into())).collect())
        }));
        let (is_literal, (stdin, before)) = (expanded.iter().all(Option::is_some), stdin.unzip());
        let args = expanded.into_iter().flatten().map(Into::into).collect();
        let mut call =
            Call { args, stdin, is_read, files: self.files.clone(), folders: self.folders.clone(), ..Call::default() };
        if is_literal {
            call.keep_what_is_named();
        }
        // Only a call with all its input can tell what a later one is given.
        let runs = is_read && is_literal && self.doubt.is_none() && call.is_whole();
        let has_settings = !settings.is_empty() || self.has_exported;
        let needs_shell = !is_literal || has_settings || call.inputs().any(|data| matches!(data, Data::Made));
        let marks = format!(
            "{NUMBER_VARIABLE}={} {}",
            self.planned.len(),
            if runs { format!("{RUNS_VARIABLE}=1") } else { String::new() }
        );
        self.planned.push(Planned { line, call, doubt: self.doubt, needs_shell });
        let code =
            format!("{} | {settings}{marks} {} {}", before.unwrap_or(":".into()), quote(self.program), words.join(" "));
        let data = if runs { Data::Made } else { Data::missing(Caveat::UnknownProducer) };
        (data, if runs || needs_shell { code } else { ":".into() })
    }

    fn words(&mut self, words: &[Word], line: &'a CommandLine) -> Vec<String> {
        let mut all = Vec::new();
        for word in words {
            match (self.matches(word), word.as_slice()) {
                (Some(paths), _) => all.extend(paths.iter().map(quote)),
                // Alone and without quotes, these are split into words.
                (_, [Part::Variable(_) | Part::Substitution { is_quoted: false, .. }]) => {
                    all.push(format!("$(printf %s {})", self.word(word, line)))
                }
                _ => all.push(self.word(word, line)),
            }
        }
        all
    }

    fn word(&mut self, word: &Word, line: &'a CommandLine) -> String {
        let mut code = String::new();
        for part in word {
            let value = match part {
                Part::Bare(bare) => Ok(quote(bare)),
                Part::Quoted(quoted) => Ok(quote(Vec::from_iter(quoted.iter().copied().filter(|byte| *byte != 0)))),
                Part::Variable(name) if name == "PWD" || name == "HOME" => Ok(".".into()),
                Part::Variable(name) if self.variables.contains(name) => Ok(format!("\"${name}\"")),
                Part::Variable(_) => Err(Caveat::UnknownProducer),
                Part::Substitution { script, .. } => {
                    let (data, code) = self.script(script, line, true);
                    data.caveat().map_or(Ok(format!("\"$({code})\"")), Err)
                }
                Part::Pipe(script) => {
                    let (path, printed) = (format!("piped{}", self.files.len()), self.script(script, line, true));
                    Ok(format!("\"$({}){path}\"", self.write(&path, false, printed)))
                }
            };
            code += &value.unwrap_or_else(|caveat| {
                self.doubt = Some(self.doubt.map_or(caveat, |doubt| doubt.min(caveat)));
                UNKNOWN_VALUE.into()
            });
        }
        code
    }

    /// The files that a pattern with one star stands for. If the docs show none, it gets two.
    fn matches(&mut self, word: &Word) -> Option<Vec<String>> {
        let [Part::Bare(glob)] = word.as_slice() else { return None };
        pattern!(r"^(?:[\w.][\w/.-]*)?\*(\.\w+)?$").is_match(glob).then_some(())?;
        let (start, end) = glob.trim_start_matches("./").split_once('*')?;
        let fits = |path: &&String| path.strip_prefix(start).is_some_and(|rest| rest.ends_with(end));
        if !self.files.keys().any(|path| fits(&path)) {
            for path in ["a", "b"].map(|stem| format!("{start}{stem}{end}")) {
                self.files.insert(path.clone(), self.read(&path).0);
            }
        }
        Some(self.files.keys().filter(fits).cloned().collect())
    }
}
