//! Lays out a manual page, in the man or the mdoc macros, like help text.

use foldhash::HashMap;
use model::text::pattern;

use crate::Document;

const MARGIN: usize = 4;
const BODY: usize = 8;
/// Nesting without end must not make the text grow with its square.
const MAX_SHIFT: usize = 64;

#[derive(Default)]
struct Page {
    document: Document,
    name: String,
    shift: usize,
    /// Under the tag of a list item.
    in_item: bool,
    wants_tag: bool,
    wants_heading: bool,
    in_synopsis: bool,
    line_is_open: bool,
    /// Set while lines are kept as they are: where they begin in the text, and those so far.
    block: Option<(usize, String)>,
    /// Characters that are printed as others. That is how a page begins a line with a dot.
    translations: HashMap<char, char>,
}

pub fn read(source: &str) -> Document {
    let mut page = Page::default();
    let mut is_defining = false;
    for line in source.lines() {
        let line = line.split("\\\"").next().unwrap_or_default();
        let Some(request) = line.strip_prefix(['.', '\'']).filter(|_| !is_defining) else {
            if !is_defining {
                page.write(line);
            }
            is_defining &= line != "..";
            continue;
        };
        let words = pattern!(r#""((?:[^"]|"")*)"?|((?:\\.|\S)+)"#).captures_iter(request);
        let words: Vec<&str> =
            words.filter_map(|found| found.get(1).or(found.get(2))).map(|word| word.as_str()).collect();
        match words.split_first() {
            Some((&("de" | "de1" | "ig"), _)) => is_defining = true,
            Some((name, args)) => page.obey(name, args),
            None => {}
        }
    }
    page.end_block();
    page.document
}

impl Page {
    fn obey(&mut self, request: &str, args: &[&str]) {
        match request {
            // The heading is on the next line.
            "SH" | "SS" if args.is_empty() => self.wants_heading = true,
            "SH" | "SS" | "Sh" | "Ss" => {
                self.end_block();
                self.paragraph(false);
                let heading = self.resolve(&args.join(" "), false);
                self.document.spans.extend(heading.split(", ").filter(|part| part.contains('(')).map(str::to_owned));
                (self.shift, self.in_synopsis) = (0, heading.eq_ignore_ascii_case("synopsis"));
                self.document.text += &format!("{heading}\n");
            }
            "TP" | "TQ" | "HP" => {
                self.paragraph(true);
                self.wants_tag = true;
            }
            "IP" | "It" => {
                self.paragraph(true);
                let tag = if request == "It" {
                    self.semantic(args)
                } else {
                    args.first().copied().unwrap_or_default().to_owned()
                };
                if !tag.is_empty() && tag != "\\(bu" {
                    self.wants_tag = true;
                    self.write(&tag);
                }
            }
            "PP" | "P" | "LP" | "El" => self.paragraph(false),
            "sp" | "Pp" => self.paragraph(self.in_item),
            "tr" if !args.concat().contains('\\') => {
                let letters: Vec<char> = args.concat().chars().collect();
                self.translations.extend(letters.chunks(2).map(|pair| (pair[0], *pair.get(1).unwrap_or(&' '))));
            }
            "br" => self.end_line(),
            "RS" | "RE" => {
                self.end_line();
                self.shift =
                    if request == "RS" { (self.shift + BODY).min(MAX_SHIFT) } else { self.shift.saturating_sub(BODY) };
            }
            "nf" | "EX" | "Bd" | "Vb" => {
                self.end_line();
                self.end_block();
                self.block = Some((self.document.text.len(), String::new()));
            }
            "fi" | "EE" | "Ed" | "Ve" => self.end_block(),
            "B" | "I" => self.write(&format!("\\f{request}{}\\fR", args.join(" "))),
            "BI" | "BR" | "IB" | "IR" | "RB" | "RI" => {
                let parts = args.iter().zip(request.chars().cycle()).map(|(arg, font)| format!("\\f{font}{arg}"));
                self.write(&(parts.collect::<String>() + "\\fR"));
            }
            "SY" | "Nm" if self.in_synopsis => {
                self.end_line();
                self.write(args.first().copied().unwrap_or(&self.name.clone()));
            }
            "Nm" if self.name.is_empty() => self.name = args.first().copied().unwrap_or_default().to_owned(),
            "OP" => self.write(&format!("[{}]", args.join(" "))),
            _ if is_semantic(request) => self.write(&self.semantic(&[&[request], args].concat())),
            _ => {}
        }
    }

    /// The text of a line of mdoc's macros.
    fn semantic(&self, words: &[&str]) -> String {
        let (mut text, mut closing, mut last, mut glued) = (String::new(), String::new(), "", true);
        for (word, before) in words.iter().zip([""].into_iter().chain(words.iter().copied())) {
            let piece = match (*word, last) {
                ("Op" | "Oo", _) => "[".to_owned(),
                ("Oc", _) => "]".to_owned(),
                ("Nm", _) => self.name.clone(),
                // `Fl Fl name` is a long option.
                ("Fl", "Fl") if before == "Fl" => "\\-".to_owned(),
                (name, _) if is_semantic(name) => String::new(),
                ("," | "." | "|" | "...", _) => (*word).to_owned(),
                (name, "Fl") => format!("\\-{name}"),
                (name, "Ar") => format!("\\fI{name}\\fR"),
                (name, "Cm" | "Ic" | "Li" | "Ev") => format!("\\fB{name}\\fR"),
                (other, _) => other.to_owned(),
            };
            closing += if *word == "Op" { "]" } else { "" };
            last = if is_semantic(word) { word } else { last };
            if !piece.is_empty() {
                text += if glued || matches!(*word, "," | "." | "Oc") { "" } else { " " };
                text += &piece;
                glued = piece == "[" || *word == "Fl";
            }
            glued |= *word == "Ns";
        }
        if words.last() == Some(&"Ar") {
            text += if glued { "\\fIfile\\fR ..." } else { " \\fIfile\\fR ..." };
        }
        text + &closing
    }

    fn end_block(&mut self) {
        if let Some((start, block)) = self.block.take() {
            self.document.block_ranges.push(start..self.document.text.len());
            self.document.blocks.push(block);
        }
    }

    fn end_line(&mut self) {
        if std::mem::take(&mut self.line_is_open) {
            self.document.text.push('\n');
        }
    }

    fn paragraph(&mut self, in_item: bool) {
        self.end_line();
        self.document.text.push('\n');
        (self.in_item, self.wants_tag) = (in_item, false);
    }

    fn write(&mut self, source: &str) {
        if std::mem::take(&mut self.wants_heading) {
            return self.obey("SS", &[source]);
        }
        let is_tag = std::mem::take(&mut self.wants_tag);
        let starts_with_option = !self.line_is_open && !self.in_item && pattern!(r"^(\\f.|\\&)*\\?-").is_match(source);
        let text = self.resolve(source, is_tag || starts_with_option || self.in_synopsis);
        let indent = MARGIN + self.shift + if self.in_item && !is_tag { BODY } else { 0 };
        self.document.text += &if self.line_is_open { " ".to_owned() } else { " ".repeat(indent) };
        self.document.text += &text;
        self.line_is_open = true;
        if let Some((_, block)) = &mut self.block {
            *block += &format!("{text}\n");
        }
        if is_tag || self.block.is_some() || text.is_empty() {
            self.end_line();
        }
    }

    /// Replaces escapes and notes bold text as code. With `marks_values`, italics become `<name>`.
    fn resolve(&mut self, source: &str, marks_values: bool) -> String {
        let escape = pattern!(r"\\(?:f(\[[^\]]*\]|\(..|.)|\*?\((..)|\*?\[([^\]]*)\]|s[-+]?\d+|\*.|(.))|[^\\]+");
        let mut runs = vec![('R', String::new())];
        for found in escape.captures_iter(source) {
            let piece = match (found.get(1), found.get(2).or(found.get(3)).or(found.get(4))) {
                (Some(font), _) => {
                    runs.push((
                        font.as_str().chars().find(|letter| "BIC".contains(*letter)).unwrap_or('R'),
                        String::new(),
                    ));
                    ""
                }
                (_, Some(name)) => glyph(name.as_str()),
                _ if found[0].starts_with('\\') => "",
                _ => &found[0],
            };
            let printed = |letter| self.translations.get(&letter).copied().unwrap_or(letter);
            runs.last_mut().into_iter().for_each(|(_, text)| text.extend(piece.chars().map(printed)));
        }
        let laid_out = runs.into_iter().map(|(font, text)| match font {
            'I' if marks_values && pattern!(r"^[A-Za-z][\w -]*$").is_match(&text) => {
                format!("<{}>{}", text.trim_end(), &text[text.trim_end().len()..])
            }
            'B' | 'C' if !text.trim().is_empty() => {
                self.document.spans.push(text.trim().to_owned());
                text
            }
            _ => text,
        });
        laid_out.collect()
    }
}

fn is_semantic(word: &str) -> bool {
    [
        "Op", "Oo", "Oc", "Fl", "Ar", "Cm", "Ic", "Li", "Ev", "Pa", "Ns", "Nm", "No", "Dq", "Sq", "Ql", "Pq", "Sy",
        "Em", "Xr", "Dv", "Xo", "Xc", "Dl",
    ]
    .contains(&word)
}

fn glyph(name: &str) -> &str {
    match name {
        "e" | "rs" | "\\" => "\\",
        "-" | "mi" | "hy" | "en" | "em" => "-",
        " " | "~" | "0" => " ",
        "aq" | "Aq" | "cq" | "oq" | "'" => "'",
        "dq" | "lq" | "rq" | "L\"" | "R\"" => "\"",
        "ga" | "`" => "`",
        "ha" => "^",
        "ti" => "~",
        "ba" | "bv" | "or" => "|",
        "." | ";" | "$" | "=" | "+" | "_" | "<" | ">" | "@" | "#" => name,
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use model::Takes;

    use crate::{Document, interface_from_docs};

    #[test]
    fn a_translated_character_is_read_as_it_is_printed() {
        let page = super::read(".nf\n.tr %.\n%mode on\n.tr %%\n%d\n.fi\n");
        assert_eq!(page.blocks, [".mode on\n%d\n"]);
    }

    #[test]
    fn man_and_mdoc_pages_give_the_same_interface() {
        let man = ".TH X 1\n.SH SYNOPSIS\n.B x\n[\\fB\\-q\\fR] \\fIfile\\fR\n.SH OPTIONS\n.TP\n.BI \\-w \" width\"\nHow wide. See\n.B \\-z\ntoo.\n";
        let mdoc = ".Dd May\n.Sh NAME\n.Nm x\n.Sh SYNOPSIS\n.Nm\n.Op Fl q\n.Ar file\n.Sh DESCRIPTION\n.Bl -tag\n.It Fl w Ar width\nHow wide.\n.El\n";
        for source in [man, mdoc] {
            let root = interface_from_docs("x", &[Document::parse(source)]).commands.remove(0);
            let options: Vec<_> = root.options.iter().map(|option| (option.name(), option.takes)).collect();
            assert_eq!(options, [("-w", Takes::One), ("-q", Takes::Nothing)]);
            assert_eq!(root.forms[0][0].value.name, "file");
        }
    }
}
