//! Splits output into words, and reduces messages to their fixed wording.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::Case;

const MAX_TEMPLATE_WORDS: usize = 14;
const BANNER_LINES: usize = 2;

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte >= 0x80
}

/// Runs of letters and digits, runs of spaces, and single other bytes. They add up to `text`.
pub fn tokens(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.chunk_by(|a, b| (is_word_byte(*a) && is_word_byte(*b)) || (*a == b' ' && *b == b' '))
}

pub fn is_word(token: &[u8]) -> bool {
    token.first().is_some_and(|byte| is_word_byte(*byte))
}

/// Where `word` stands in `text` other than inside a longer word or file name.
pub fn whole_words<'a>(text: &'a [u8], word: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    let joins = |byte: Option<&u8>| byte.is_some_and(|byte| is_word_byte(*byte) || *byte == b'_');
    // A colour code ends in a letter.
    let follows_colour =
        |before: &[u8]| before.trim_end_with(|letter| "0123456789;m".contains(letter)).ends_with(b"\x1b[");
    text.find_iter(word).filter(move |at| {
        (!joins(text[..*at].last()) || follows_colour(&text[..*at])) && !joins(text.get(at + word.len()))
    })
}

pub fn replace_word(text: &[u8], from: &str, to: &str) -> Vec<u8> {
    let (mut replaced, mut done) = (Vec::new(), 0);
    for at in whole_words(text, from.as_bytes()) {
        replaced.extend([&text[done..at], to.as_bytes()].concat());
        done = at + from.len();
    }
    [&replaced, &text[done..]].concat()
}

pub fn is_usage(text: &[u8]) -> bool {
    text.get(..6).is_some_and(|start| start.eq_ignore_ascii_case(b"usage:"))
}

/// The text is usage, perhaps under a banner.
pub fn opens_with_usage(text: &[u8]) -> bool {
    text.lines().take(BANNER_LINES + 1).any(is_usage)
}

/// The words that a case supplies, which a message may merely be repeating.
pub struct Echoes<'a> {
    words: HashSet<&'a [u8], foldhash::fast::FixedState>,
    has_line_break: bool,
}

impl<'a> Echoes<'a> {
    pub fn of(case: &'a Case) -> Self {
        let args = || case.steps.iter().flat_map(|step| step.args.iter().chain(step.env.values()));
        let data = case.data().chain(case.files.iter().map(|file| &file.path)).map(|text| text.as_slice());
        let texts = args().flat_map(|arg| values_in(arg)).chain(data);
        Echoes {
            words: texts.flat_map(|text| tokens(&text[..text.len().min(600)])).filter(|token| is_word(token)).collect(),
            has_line_break: args().any(|arg| arg.contains(&b'\n')),
        }
    }

    pub fn contains(&self, word: &[u8]) -> bool {
        self.words.contains(word)
    }

    /// The line without what it quotes, counts or repeats from the case.
    pub fn wording<'t>(&self, line: &'t [u8]) -> Vec<&'t str> {
        let fixed = |word: &&[u8]| word.len() > 1 && word.iter().all(u8::is_ascii_alphabetic) && !self.contains(word);
        let fields = outside_quotes(&line[..line.len().min(400)]).into_iter().flat_map(|part| part.fields());
        let words = fields.filter(|field| !field.starts_with(b"-")).flat_map(tokens).filter(fixed);
        words.filter_map(|word| word.to_str().ok()).take(MAX_TEMPLATE_WORDS).collect()
    }

    /// The wording of the line that says most about an error.
    pub fn template(&self, message: &[u8]) -> String {
        let line = headline(message);
        let words = self.wording(&line);
        if self.has_line_break && words.len() < 2 {
            // The message repeats an argument, and goes on after its line break.
            return self.wording(&headline(&message.replacen("\n", " ", 1))).join(" ");
        }
        words.join(" ")
    }

    /// The words that a template leaves out because the case has them too, perhaps by chance.
    pub fn repeated_in(&self, message: &[u8]) -> Vec<String> {
        let line = headline(message);
        tokens(&line).filter(|word| self.contains(word)).map(|word| word.to_str_lossy().into_owned()).collect()
    }
}

/// The parts of an argument that a program may take for a value.
fn values_in(arg: &[u8]) -> impl Iterator<Item = &[u8]> {
    let starts = match arg {
        // The name of a long option is also a word of the program's own.
        [b'-', b'-', long @ ..] => {
            let name = long.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte)).count();
            name + 2..name + 3
        }
        // A value may follow any of the first letters of a bundle.
        [b'-', ..] => 1..5,
        _ => 0..1,
    };
    starts.filter_map(|start| arg.get(start..))
}

/// The line that names an error: not the usage text before it or the stack around it.
pub fn headline(message: &[u8]) -> Vec<u8> {
    let plain = anstream::adapter::strip_bytes(&message[..message.len().min(16 << 10)]).into_vec();
    let lines = || plain.lines().filter(|line| line.iter().any(u8::is_ascii_alphabetic));

    let chosen = match lines().next() {
        Some(first) if first.starts_with(b"Traceback (most") => {
            lines().find(|line| !line.starts_with(b" ") && *line != first)
        }
        Some(first) if is_usage(first) => lines().find(|line| line.contains_str(": error:")).or(Some(first)),
        Some(first) if first.contains_str("warning: ") => {
            lines().find(|line| !line.contains_str("warning: ") && !line[0].is_ascii_whitespace()).or(Some(first))
        }
        first => first,
    };
    chosen.unwrap_or_default().trim().to_vec()
}

fn outside_quotes(line: &[u8]) -> Vec<&[u8]> {
    const QUOTES: [(&str, &str); 5] = [("‘", "’"), ("'", "'"), ("\"", "\""), ("`", "'"), ("`", "`")];
    let mut parts = Vec::new();
    let (mut start, mut at) = (0, 0);
    while at < line.len() {
        // An apostrophe inside a word opens nothing.
        let may_open = at == 0 || !line[at - 1].is_ascii_alphanumeric();
        let quoted = QUOTES.iter().filter(|_| may_open).find_map(|(open, close)| {
            let inside = line[at..].strip_prefix(open.as_bytes())?;
            // What is quoted may hold a line break, and so run on past this line.
            Some(open.len() + end_of_quote(inside, close).unwrap_or(inside.len()))
        });
        match quoted {
            Some(length) => {
                parts.push(&line[start..at]);
                at += length;
                start = at;
            }
            None => at += 1,
        }
    }
    parts.push(&line[start..]);
    parts
}

/// What is quoted may hold quotes itself, so a mark that ends a word is preferred.
fn end_of_quote(inside: &[u8], close: &str) -> Option<usize> {
    let ends = || inside.find_iter(close).map(|at| at + close.len());
    let ends_word =
        |end: &usize| inside[*end..].iter().find(|byte| !b":;,.!?)]".contains(byte)).is_none_or(|byte| *byte == b' ');
    ends().find(ends_word).or_else(|| ends().next())
}

/// A complaint without the usage text that follows it, which names everything.
pub fn before_usage(complaint: &[u8]) -> std::borrow::Cow<'_, str> {
    complaint.split_str("sage:").next().unwrap_or_default().to_str_lossy()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Step;

    #[test]
    fn a_template_drops_what_the_case_supplied() {
        let case = Case::single(Step::with_args(["pear.txt"]));
        let template = |message: &str| Echoes::of(&case).template(message.as_bytes());
        assert_eq!(template("cut: pear.txt: can't read line 12\n"), "cut can read line");
        assert_eq!(template(r"cut: ''\'')': can't read line 12"), "cut can read line");
        assert_eq!(template(r#"cut: bad ""'" for ('a') or 'b'c"#), "cut bad for or");
        assert_eq!(template("usage: x [-h]\nx: error: bad value ‘plum’\n"), "error bad value");
        assert_eq!(template("Traceback (most recent call last):\n  File \"x\"\nKeyError: 'k'\n"), "KeyError");
    }

    #[test]
    fn a_value_is_dropped_however_it_was_given() {
        for (arg, value) in
            [("-wide", "ide"), ("-cwide", "ide"), ("--w=ide", "ide"), ("-wi\nde", "i\nde"), ("--'ide", "ide")]
        {
            let case = Case::single(Step::with_args([arg]));
            let message = format!("fit: {value}: bad width\nTry again.\n");
            assert_eq!(Echoes::of(&case).template(message.as_bytes()), "fit bad width", "{arg}");
        }
    }
}
