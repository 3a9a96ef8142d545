//! Parses one shell command line as docs print it, which may end in a remark and go on over lines.

use model::text::pattern;

use crate::escapes::unescape;

/// Bounds the recursion through brackets and substitutions.
const MAX_NESTING: usize = 8;

pub type Script = Vec<Pipeline>;
pub type Pipeline = Vec<Command>;
pub type Word = Vec<Part>;

#[derive(Debug, Default)]
pub struct Command {
    pub words: Vec<Word>,
    /// What stands in brackets or braces, in place of words.
    pub group: Script,
    pub input: Option<Input>,
    pub output: Option<Output>,
}

#[derive(Debug)]
pub enum Input {
    File(Word),
    /// A here-document or a here-string.
    Text(Word),
}

#[derive(Debug)]
pub struct Output {
    pub file: Word,
    pub appends: bool,
}

#[derive(Debug)]
pub enum Part {
    Bare(String),
    Quoted(Vec<u8>),
    Variable(String),
    /// `$(…)`, which is split into words unless it is quoted.
    Substitution {
        script: Script,
        is_quoted: bool,
    },
    /// `<(…)`.
    Pipe(Script),
}

/// The commands at the start of `text`, and how many bytes they take. Nothing if it is not shell.
pub fn parse(text: &str) -> Option<(Script, usize)> {
    let mut parser = Parser { rest: text, after_documents: None, nesting: 0 };
    let script = parser.script(None)?;
    Some((script, text.len() - parser.after_documents.unwrap_or(parser.rest).len()))
}

struct Parser<'a> {
    rest: &'a str,
    /// Where the text goes on after the here-documents of this line.
    after_documents: Option<&'a str>,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, form: &regex::Regex) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at(form.find(self.rest)?.end());
        self.rest = rest;
        Some(taken)
    }

    fn skip_blanks(&mut self) {
        self.take(pattern!(r"\A(?:[ \t]|\\ *\n)*(?:#.*)?"));
    }

    fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.rest = self.after_documents.take().unwrap_or(self.rest);
            self.skip_blanks();
        }
    }

    fn script(&mut self, closing: Option<&str>) -> Option<Script> {
        self.nesting = Some(self.nesting + 1).filter(|nesting| *nesting < MAX_NESTING)?;
        let mut script = Script::new();
        loop {
            if closing.is_some() {
                self.skip_lines()
            } else {
                self.skip_blanks()
            }
            let is_over = self.rest.is_empty() || self.rest.starts_with('\n');
            if closing.map_or(is_over, |closing| self.eat(closing)) {
                self.nesting -= 1;
                return Some(script);
            }
            let mut pipeline = vec![self.command()?];
            while !self.rest.starts_with("||") && (self.eat("|&") || self.eat("|")) {
                self.skip_lines();
                pipeline.push(self.command()?);
            }
            script.push(pipeline);
            if self.eat("&&") || self.eat("||") {
                self.skip_lines();
            } else {
                _ = self.eat(";") || self.eat("&");
            }
        }
    }

    fn command(&mut self) -> Option<Command> {
        let mut command = Command::default();
        let before = self.rest.len();
        if self.eat("(") {
            command.group = self.script(Some(")"))?;
        } else if self.eat("{ ") {
            command.group = self.script(Some("}"))?;
        }
        loop {
            // An arrow, a remark in brackets, or a second column with a sentence or another command.
            let remark =
                pattern!(r"\A(?: +(?:=>|-->|->|⇒|→|//) | +\(|(?:  +|\t+)(?:\$ |- |[A-Za-z][a-z]+ [a-z]+ [a-z])).*");
            if !command.words.is_empty() && self.nesting == 1 {
                self.take(remark);
            }
            self.skip_blanks();
            if let Some(operator) = self.take(pattern!(r"\A(?:<<<|<<-?|[12&]?>>?&?)")) {
                self.redirect(operator, &mut command)?;
            } else if !self.rest.starts_with("<(") && self.eat("<") {
                self.redirect("<", &mut command)?;
            } else if self.rest.is_empty() || self.rest.starts_with(['\n', '|', '&', ';', ')']) {
                return (self.rest.len() < before).then_some(command);
            } else {
                command.words.push(self.word()?);
            }
        }
    }

    fn redirect(&mut self, operator: &str, command: &mut Command) -> Option<()> {
        // `<file>` is a placeholder, so this is a synopsis.
        if operator == "<" && pattern!(r"\A[\w-][\w .:|/=,-]*[\w.]>|\A\w>").is_match(self.rest) {
            return None;
        }
        self.skip_blanks();
        let start = self.rest;
        let mut word = self.word()?;
        match operator {
            "<" => command.input = Some(Input::File(word)),
            "<<<" => {
                word.push(Part::Quoted(b"\n".into()));
                command.input = Some(Input::Text(word));
            }
            "<<" | "<<-" => {
                let delimiter = &start[..start.len() - self.rest.len()];
                command.input = Some(Input::Text(self.document(delimiter, operator == "<<-")?));
            }
            _ if operator.starts_with('2') || operator.ends_with('&') => {}
            _ => command.output = Some(Output { file: word, appends: operator.ends_with(">>") }),
        }
        Some(())
    }

    fn document(&mut self, delimiter: &str, strips_tabs: bool) -> Option<Word> {
        let bare = delimiter.replace(['\'', '"', '\\'], "");
        let mut rest = self.after_documents.or(self.rest.split_once('\n').map(|(_, below)| below))?;
        let mut body = String::new();
        loop {
            let (line, below) = rest.split_once('\n')?;
            rest = below;
            if line.trim() == bare {
                break;
            }
            body += &format!("{}\n", if strips_tabs { line.trim_start_matches('\t') } else { line });
        }
        self.after_documents = Some(rest);
        if bare != delimiter {
            return Some(vec![Part::Quoted(body.into())]);
        }
        Parser { rest: &body, after_documents: None, nesting: self.nesting }.interpolated(None)
    }

    fn word(&mut self) -> Option<Word> {
        let mut word = Word::new();
        if self.eat("<(") {
            return Some(vec![Part::Pipe(self.script(Some(")"))?)]);
        }
        loop {
            if let Some(bare) = self.take(pattern!(r#"\A[^\s|&;()<>'"\\$`]+"#)) {
                // An apostrophe in a sentence opens no quote.
                if pattern!(r"\A'(?:s|t|ll|re)\s|\A'\n").is_match(self.rest)
                    && !bare.starts_with('-')
                    && !bare.ends_with('=')
                {
                    return None;
                }
                word.push(Part::Bare(bare.to_owned()));
            } else if let Some(quoted) = self.take(pattern!(r"\A'[^']*'")) {
                word.push(Part::Quoted(quoted[1..quoted.len() - 1].into()));
            } else if let Some(quoted) = self.take(pattern!(r"(?s)\A\$'(?:[^'\\]|\\.)*'")) {
                word.push(Part::Quoted(unescape(&quoted.as_bytes()[2..quoted.len() - 1])));
            } else if self.eat("\"") {
                word.extend(self.interpolated(Some("\""))?);
            } else if let Some(escaped) = self.take(pattern!(r"(?s)\A\\.")) {
                word.extend((escaped != "\\\n").then(|| Part::Quoted(escaped[1..].into())));
            } else if self.rest.starts_with(['$', '`']) && !self.closes_backquote() {
                word.push(self.expansion(false)?);
            } else {
                return (!word.is_empty() && !self.rest.starts_with(['\'', '('])).then_some(word);
            }
        }
    }

    /// A backquote without a partner on its line.
    fn closes_backquote(&self) -> bool {
        self.rest.starts_with('`') && !pattern!(r"\A`[^`\n]*`").is_match(self.rest)
    }

    /// The inside of double quotes, or of a here-document.
    fn interpolated(&mut self, closing: Option<&str>) -> Option<Word> {
        let mut word = vec![Part::Quoted(Vec::new())];
        while !closing.map_or(self.rest.is_empty(), |closing| self.eat(closing)) {
            let escape = if closing.is_some() { pattern!(r#"\A\\["\\$`\n]"#) } else { pattern!(r"\A\\[\\$`\n]") };
            if let Some(escaped) = self.take(escape) {
                word.extend((escaped != "\\\n").then(|| Part::Quoted(escaped[1..].into())));
            } else if self.rest.starts_with(['$', '`']) && !self.closes_backquote() {
                word.push(self.expansion(true)?);
            } else {
                word.push(Part::Quoted(self.take(pattern!(r#"(?s)\A.[^"\\$`]*"#))?.into()));
            }
        }
        Some(word)
    }

    fn expansion(&mut self, is_quoted: bool) -> Option<Part> {
        if let Some(variable) = self.take(pattern!(r"\A\$(?:\{[^}\n]*\}|[A-Za-z_]\w*|[0-9@*]|\(\([^\n]*?\)\))")) {
            Some(Part::Variable(variable.trim_matches(['$', '{', '}']).to_owned()))
        } else if self.eat("$(") {
            Some(Part::Substitution { script: self.script(Some(")"))?, is_quoted })
        } else if let Some(quoted) = self.take(pattern!(r"\A`[^`\n]*`")) {
            let mut inner = Parser { rest: quoted.trim_matches('`'), after_documents: None, nesting: self.nesting };
            Some(Part::Substitution { script: inner.script(None)?, is_quoted })
        } else {
            self.eat("$").then(|| Part::Quoted(b"$".into()))
        }
    }
}
