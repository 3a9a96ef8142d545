//! Follows a document's commands as a shell would, on files that exist only in memory. The one thing
//! that is ever run is the original, in its sandbox.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use model::text::pattern;
use model::{Bytes, Case, Caveat, ExampleSource};

use super::call::{Call, Data};
use super::fitting::Fitter;
use super::producers;
use super::syntax::{Command, Input, Part, Script, Word};
use super::transcript::{CommandLine, Setting};

/// Words that may stand before a command without changing it.
const PREFIXES: [&str; 11] = ["sudo", "env", "time", "exec", "nohup", "if", "while", "do", "then", "else", "!"];
const NETWORK_TOOLS: [&str; 9] = ["curl", "wget", "ssh", "nc", "http", "https", "xh", "ping", "dig"];
/// What stands for a variable or a substitution whose value the docs do not tell.
const UNKNOWN_VALUE: &str = "1";

pub struct Shell<'a, 'b> {
    program: &'a str,
    fitter: &'a mut Fitter<'b>,
    pub files: BTreeMap<String, Data>,
    folders: BTreeSet<String>,
    pub variables: BTreeMap<String, Vec<u8>>,
    exported: BTreeSet<String>,
    /// Why the words that are being expanded are not quite those that the docs mean.
    doubt: Option<Caveat>,
    pub found: Vec<(Case, ExampleSource)>,
}

impl<'a, 'b> Shell<'a, 'b> {
    pub fn new(program: &'a str, fitter: &'a mut Fitter<'b>) -> Self {
        let (files, folders, variables, exported, doubt, found) = Default::default();
        Shell { program, fitter, files, folders, variables, exported, doubt, found }
    }

    pub fn follow(&mut self, line: &CommandLine) {
        self.script(&line.script, line, false);
    }

    /// What it prints, which is worked out only if it `is_read`.
    fn script(&mut self, script: &Script, line: &CommandLine, is_read: bool) -> Data {
        let mut printed = Data::Exact(Vec::new());
        for pipeline in script {
            let mut stream = line.input.clone().map(|input| Data::Exact(input.into()));
            for (at, command) in pipeline.iter().enumerate() {
                let is_read = is_read || command.output.is_some() || at + 1 < pipeline.len();
                stream = Some(self.command(command, stream, line, is_read));
            }
            printed = stream.into_iter().fold(printed, Data::followed_by);
        }
        printed
    }

    fn command(&mut self, command: &Command, piped: Option<Data>, line: &CommandLine, is_read: bool) -> Data {
        let outer_doubt = self.doubt.take();
        let stdin = match &command.input {
            Some(Input::File(path)) => {
                let path = self.text(path, line);
                Some(self.file(&path.to_str_lossy()))
            }
            Some(Input::Text(text)) => Some(Data::Exact(self.text(text, line))),
            None => piped,
        };
        let words: Vec<Vec<u8>> = command.words.iter().flat_map(|word| self.expand(word, line)).collect();
        let printed = match command.group.is_empty() {
            true => self.simple(&words, stdin, line, is_read),
            false => self.script(&command.group, line, is_read),
        };
        let printed = self.doubt.filter(|_| is_read).map_or(printed, Data::missing);
        self.doubt = outer_doubt;
        let Some(output) = &command.output else { return printed };
        let path = self.text(&output.file, line).to_str_lossy().trim_start_matches("./").to_owned();
        let before = self.files.remove(&path).filter(|_| output.appends).unwrap_or(Data::Exact(Vec::new()));
        if !path.starts_with("/dev/") {
            self.files.insert(path, before.followed_by(printed));
        }
        Data::Exact(Vec::new())
    }

    fn simple(&mut self, words: &[Vec<u8>], stdin: Option<Data>, line: &CommandLine, is_read: bool) -> Data {
        let texts: Vec<String> = words.iter().map(|word| word.to_str_lossy().into_owned()).collect();
        let assignment = |word: &String| {
            let (name, value) = word.split_once('=').filter(|(name, _)| pattern!(r"^[A-Za-z_]\w*$").is_match(name))?;
            Some((name.to_owned(), value.as_bytes().to_vec()))
        };
        let is_prefix = |word: &&String| {
            *word != self.program
                && (PREFIXES.contains(&word.as_str()) || *word == "export" || assignment(word).is_some())
        };
        let start = texts.iter().take_while(is_prefix).count();
        let assigned: BTreeMap<String, Vec<u8>> = texts[..start].iter().filter_map(assignment).collect();
        let Some(name) = texts.get(start).and_then(|path| path.rsplit('/').next()) else {
            if texts.first().is_some_and(|word| word == "export") {
                self.exported.extend(assigned.keys().cloned());
            }
            self.variables.extend(assigned);
            return Data::Exact(Vec::new());
        };
        let (args, texts) = (&words[start + 1..], &texts[start + 1..]);
        // The program may itself be one of the usual tools, which then need not be run to be read.
        let known = self.tool(name, args, texts, stdin.clone());
        if name != self.program {
            return known;
        }
        let exported = self.variables.iter().filter(|(name, _)| self.exported.contains(*name));
        let env = exported.chain(&assigned).map(|(name, value)| (name.clone(), Bytes::from(value.as_slice())));
        let is_known = !matches!(known, Data::Missing { .. });
        let call = Call { env: env.collect(), stdin, is_read: is_read && !is_known, ..self.call(args, texts) };
        let printed = self.example(call, line);
        if is_known { known } else { printed }
    }

    /// What another tool prints, and what it does to the files.
    fn tool(&mut self, name: &str, args: &[Vec<u8>], texts: &[String], stdin: Option<Data>) -> Data {
        let operands = texts.iter().filter(|text| !text.starts_with('-')).cloned();
        let printed = match name {
            _ if NETWORK_TOOLS.contains(&name) => return Data::missing(Caveat::NeedsNetwork),
            _ if producers::is_filter(name) => return self.filter(name, texts, stdin),
            "touch" | "mkdir" | "tee" | "rm" if name == self.program => None,
            "touch" => {
                operands.for_each(|path| _ = self.files.entry(path).or_insert(Data::Exact(Vec::new())));
                Some(Vec::new())
            }
            "mkdir" => {
                self.folders.extend(operands.map(|path| path.trim_end_matches('/').to_owned()));
                Some(Vec::new())
            }
            "tee" if stdin.is_some() => {
                self.files.extend(operands.zip(stdin.iter().cycle().cloned()));
                return stdin.unwrap_or(Data::Exact(Vec::new()));
            }
            // A loop is followed for its first value.
            "for" if args.len() > 2 => self.variables.insert(texts[0].clone(), args[2].clone()).and(None),
            _ => producers::source(name, args),
        };
        match (printed, stdin) {
            (Some(printed), _) => Data::Exact(printed),
            (None, Some(Data::Missing { caveat, .. })) => Data::missing(caveat.min(Caveat::UnknownProducer)),
            (None, _) => Data::missing(Caveat::UnknownProducer),
        }
    }

    fn filter(&self, name: &str, args: &[String], stdin: Option<Data>) -> Data {
        let is_file = |arg: &&str| {
            name != "tr" && (self.files.contains_key(*arg) || pattern!(r"^[./~]*[A-Za-z_][\w./-]*$").is_match(arg))
        };
        let (paths, options): (Vec<&str>, Vec<&str>) = args.iter().map(String::as_str).partition(is_file);
        if paths.len() > 1 && !["cat", "sort"].contains(&name) {
            return Data::missing(Caveat::UnknownProducer);
        }
        let input = paths.iter().map(|path| self.file(path)).reduce(Data::followed_by).or(stdin);
        input.unwrap_or(Data::missing(Caveat::InventedInput)).through(|input| producers::filter(name, &options, input))
    }

    fn file(&self, path: &str) -> Data {
        let unshown = || Data::Missing { caveat: Caveat::InventedInput, path: path.to_owned() };
        let empty = (path == "/dev/null").then(|| Data::Exact(Vec::new()));
        empty.or_else(|| self.files.get(path.trim_start_matches("./")).cloned()).unwrap_or_else(unshown)
    }

    /// The call with the files and folders that its arguments name.
    fn call(&self, args: &[Vec<u8>], texts: &[String]) -> Call {
        let is_named = |path: &String| {
            let is_inside =
                |arg: &str| path.strip_prefix(arg.trim_end_matches('/')).is_some_and(|rest| rest.starts_with('/'));
            texts.iter().any(|arg| arg == path || is_inside(arg) || (path.contains('.') && arg.contains(path)))
        };
        let files = self.files.iter().filter(|(path, _)| is_named(path));
        Call {
            args: args.iter().map(|arg| arg.as_slice().into()).collect(),
            files: files.map(|(path, data)| (path.clone(), data.clone())).collect(),
            folders: self.folders.iter().filter(|path| is_named(path)).cloned().collect(),
            ..Call::default()
        }
    }

    fn example(&mut self, call: Call, line: &CommandLine) -> Data {
        let doubt = self.doubt;
        // The bare name is a heading or a mention more often than an example.
        let is_bare = call.args.is_empty() && call.stdin.is_none() && !call.is_read && line.setting != Setting::Seed;
        let fitted = (!is_bare).then(|| self.fitter.fit(call, line)).flatten();
        let Some(fitted) = fitted else { return Data::missing(Caveat::UnknownProducer) };
        let complains = pattern!(r"(?im)^(?:error|fatal)\b").is_match(&line.answer)
            || line.answer.lines().any(|said| said.starts_with(&format!("{}: ", self.program)));
        let caveats = [doubt, fitted.caveat, complains.then_some(Caveat::ShowsFailure)];
        if !(line.setting == Setting::Mention && fitted.is_refused) {
            let source = ExampleSource { line: line.source.clone(), caveat: caveats.into_iter().flatten().min() };
            self.found.push((fitted.case, source));
        }
        fitted.printed.map_or(Data::missing(Caveat::UnknownProducer), Data::Exact)
    }

    /// A word that is not split, such as the target of a redirection.
    fn text(&mut self, word: &Word, line: &CommandLine) -> Vec<u8> {
        let mut text = Vec::new();
        for part in word {
            let value = match part {
                Part::Bare(bare) => Ok(bare.clone().into_bytes()),
                Part::Quoted(quoted) => Ok(quoted.clone()),
                Part::Variable(name) if name == "PWD" || name == "HOME" => Ok(b".".into()),
                Part::Variable(name) => self.variables.get(name).cloned().ok_or(Caveat::UnknownProducer),
                Part::Substitution { script, .. } => match self.script(script, line, true) {
                    Data::Exact(printed) | Data::Shown(printed) => Ok(printed.trim_end_with(|end| end == '\n').into()),
                    Data::Missing { caveat, .. } => Err(caveat),
                },
                Part::Pipe(script) => {
                    let printed = self.script(script, line, true);
                    let path = format!("piped{}", self.files.len());
                    self.files.insert(path.clone(), printed);
                    Ok(path.into_bytes())
                }
            };
            // A variable that doubles itself line after line must not fill the memory.
            let value = value.and_then(|value| {
                Some(value)
                    .filter(|value| text.len() + value.len() <= producers::MAX_BYTES)
                    .ok_or(Caveat::UnknownProducer)
            });
            text.extend(value.unwrap_or_else(|caveat| {
                self.doubt = Some(self.doubt.map_or(caveat, |doubt| doubt.min(caveat)));
                UNKNOWN_VALUE.into()
            }));
        }
        text
    }

    fn expand(&mut self, word: &Word, line: &CommandLine) -> Vec<Vec<u8>> {
        let text = self.text(word, line);
        match word.as_slice() {
            [Part::Variable(_) | Part::Substitution { is_quoted: false, .. }] => text.fields().map(Vec::from).collect(),
            [Part::Bare(glob)] if pattern!(r"^[\w/.-]*\*(\.\w+)?$").is_match(glob) && !glob.starts_with(['-', '/']) => {
                self.matches(glob)
            }
            _ => vec![text],
        }
    }

    /// The files that a pattern with one star stands for. If the docs show none, it gets two.
    fn matches(&mut self, glob: &str) -> Vec<Vec<u8>> {
        let (start, end) = glob.trim_start_matches("./").split_once('*').unwrap_or_default();
        let fits = |path: &&String| path.strip_prefix(start).is_some_and(|rest| rest.ends_with(end));
        if !self.files.keys().any(|path| fits(&path)) {
            for path in ["a", "b"].map(|stem| format!("{start}{stem}{end}")) {
                self.files.insert(path.clone(), self.file(&path));
            }
        }
        self.files.keys().filter(fits).map(|path| path.clone().into_bytes()).collect()
    }
}
