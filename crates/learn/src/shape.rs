//! The notation in which docs show how a value is built, such as `WxH+X+Y` or `F[.C][,F[.C]]`.

use std::iter::Peekable;
use std::vec::IntoIter;

use model::text::pattern;

/// Bounds the recursion, and the size of an instance.
const MAX_NESTING: usize = 5;
const MAX_BYTES: usize = 2000;

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Literal(String),
    /// A part that stands for a value, by its name in lower case.
    Slot(String),
    /// `<1..9>`.
    Between(i64, i64),
    /// A field of a date or a time, such as `YYYY`: a number with leading zeros.
    Padded {
        low: i64,
        high: i64,
        digits: usize,
    },
    Sequence(Vec<Shape>),
    Optional(Box<Shape>),
    Either(Vec<Shape>),
    /// One or more.
    Repeated {
        item: Box<Shape>,
        separator: String,
    },
}

/// How a shape tells its placeholders from what is meant as it stands.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// `<width>x<height>`
    Angles,
    /// `WxH`, `op:N`
    Capitals,
    /// `min-max`
    Small,
    /// `YYYY-MM-DD`
    Date,
}

struct Parser<'a> {
    tokens: Peekable<IntoIter<&'a str>>,
    style: Style,
    /// After the hours, `MM` means minutes.
    is_time: bool,
}

/// Names that stand for a value even in small letters, and even where a dash could be a hyphen.
fn is_usual_slot(word: &str) -> bool {
    pattern!(concat!(
        r"(?i)^(?:[a-z]|min|max|from|to|start|end|stop|begin|first|last|lo|hi|low|high|width|height|",
        r"num|pos|int|cols?|rows?)\d?$",
    ))
    .is_match(word)
}

impl Shape {
    /// Nothing for a plain placeholder such as `FILE`, a list of plain choices, or text that is no shape.
    pub fn parse(text: &str) -> Option<Shape> {
        let unquoted = pattern!(r"'[^']+'").replace_all(text, "");
        let outside_angles = pattern!(r"<[^<>]*[^<> ]>").replace_all(&unquoted, "");
        let style =
            if pattern!(r"^(?:[^A-Za-z]*(?:CC|YY|MM|DD|HH|SS|yy|mm|dd|hh|ss)[TZ]?){2,}[^A-Za-z]*$").is_match(text) {
                Style::Date
            } else if unquoted != outside_angles {
                Style::Angles
            } else if pattern!(r"[A-Z](?:[^a-z]|x[A-Z]|$)|=#").is_match(&unquoted) {
                Style::Capitals
            } else {
                Style::Small
            };
        // `FILE-NAME` and `out.txt` are names.
        let is_name = pattern!(r"^\w+(?:[-./]\w+)+$").is_match(text)
            && style != Style::Date
            && !text
                .split(['-', '.', '/'])
                .all(|word| is_usual_slot(word) || pattern!(r"^[A-Z]x[A-Z]$").is_match(word));
        if text.len() > MAX_BYTES || is_name || outside_angles.contains(char::is_whitespace) {
            return None;
        }
        let token = match style {
            Style::Date => pattern!(r"(?i)yyyy|[a-z]{2}|."),
            Style::Capitals => pattern!(r"'[^']+'|\.\.\.|[A-Z][a-z]{2,}|[A-Z][A-Z_]*\d?|[a-z]+|\d+|."),
            _ => pattern!(r"'[^']+'|<[^<>]+>|\.\.\.|[A-Za-z][A-Za-z_]*\d?|\d+|."),
        };
        let text = text.replace('…', "...");
        let tokens: Vec<&str> = token.find_iter(&text).map(|token| token.as_str()).collect();
        let mut parser = Parser { tokens: tokens.into_iter().peekable(), style, is_time: false };
        let shape = parser.choices(None, 0)?;
        (shape.varies() && !shape.is_plain()).then_some(shape)
    }

    /// `FILE` or `FILE|URL|-`, for which the names tell more than the shape.
    fn is_plain(&self) -> bool {
        match self {
            Shape::Either(choices) => choices.iter().all(Shape::is_plain),
            _ => matches!(self, Shape::Slot(_) | Shape::Literal(_)),
        }
    }

    fn varies(&self) -> bool {
        match self {
            Shape::Literal(_) => false,
            Shape::Sequence(parts) | Shape::Either(parts) => parts.iter().any(Shape::varies),
            Shape::Optional(inner) => inner.varies(),
            _ => true,
        }
    }

    fn sequence(mut parts: Vec<Shape>) -> Shape {
        if parts.len() == 1 { parts.remove(0) } else { Shape::Sequence(parts) }
    }
}

impl Parser<'_> {
    /// Reads up to the closing bracket.
    fn choices(&mut self, closing: Option<&str>, nesting: usize) -> Option<Shape> {
        let mut choices = Vec::new();
        let mut parts: Vec<Shape> = Vec::new();
        loop {
            match self.tokens.next() {
                token if token == closing => break,
                Some("|") => choices.push(Shape::sequence(std::mem::take(&mut parts))),
                Some("...") => repeat(&mut parts)?,
                Some("[") if nesting < MAX_NESTING => match self.repetition() {
                    // `A=B[,...]` repeats all that came before, and `[,B[,...]]` all after its own comma.
                    Some(separator) => {
                        let own = usize::from(parts.first() == Some(&Shape::Literal(separator.clone())));
                        let item = Shape::sequence(parts.split_off(own)).into();
                        parts.push(Shape::Repeated { item, separator });
                    }
                    None => parts.push(Shape::Optional(self.choices(Some("]"), nesting + 1)?.into())),
                },
                Some("{") if nesting < MAX_NESTING => parts.push(self.choices(Some("}"), nesting + 1)?),
                Some("(") if nesting < MAX_NESTING => parts.push(self.choices(Some(")"), nesting + 1)?),
                None | Some("[" | "]" | "{" | "}" | "(" | ")" | "<" | ">") => return None,
                Some(token) => {
                    let is_choice = parts.is_empty() && (!choices.is_empty() || self.tokens.peek() == Some(&"|"));
                    parts.push(self.piece(token, closing == Some("]"), is_choice));
                }
            }
        }
        if choices.is_empty() {
            return Some(Shape::sequence(parts));
        }
        choices.push(Shape::sequence(parts));
        Some(Shape::Either(choices))
    }

    /// The separator of `[,...]`, after its opening bracket.
    fn repetition(&mut self) -> Option<String> {
        let mut ahead = self.tokens.clone();
        let separator = ahead.next()?;
        (ahead.next()? == "..." && ahead.next()? == "]" && !separator.contains(char::is_alphanumeric)).then(|| {
            self.tokens = ahead;
            separator.trim_matches('\'').to_owned()
        })
    }

    fn piece(&mut self, token: &str, is_optional: bool, is_choice: bool) -> Shape {
        let literal = |text: &str| Shape::Literal(text.to_owned());
        let slot = |name: &str| Shape::Slot(name.to_lowercase());
        let is_word = token.starts_with(|letter: char| letter.is_ascii_alphabetic());
        if let Some(found) = pattern!(r"^<(-?\d{1,15})\.\.(-?\d{1,15})>$").captures(token) {
            let [one, other] = [1, 2].map(|group| found[group].parse().unwrap_or(0));
            return Shape::Between(one.min(other), one.max(other));
        }
        match self.style {
            _ if token.len() > 2 && token.starts_with('\'') => literal(&token[1..token.len() - 1]),
            _ if token.len() > 2 && token.starts_with('<') => {
                let name = &token[1..token.len() - 1];
                Shape::parse(name).unwrap_or_else(|| slot(name))
            }
            Style::Date => self.date_field(token).unwrap_or_else(|| literal(token)),
            // `N[KMG]` offers units.
            _ if is_optional && pattern!(r"^(?i)[bkmgtp]{3,}$").is_match(token) => {
                Shape::Either(token.chars().map(|unit| literal(&unit.to_string())).collect())
            }
            _ if pattern!(r"^(?i)[kmgt]i?b?$").is_match(token) && is_choice => literal(token),
            Style::Capitals if token == "#" => slot("count"),
            Style::Capitals if token.starts_with(|letter: char| letter.is_ascii_uppercase()) => slot(token),
            Style::Angles if is_usual_slot(token) && !token.contains(char::is_lowercase) => slot(token),
            // In `level=n` only the right side varies, unlike in `key=value`.
            Style::Small if self.tokens.peek() == Some(&"=") && !pattern!("key|name|var|^k$").is_match(token) => {
                literal(token)
            }
            Style::Small if is_word => match pattern!(r"^(?i)(w|width|cols)x(h|height|rows)$").captures(token) {
                Some(found) => Shape::Sequence(vec![slot(&found[1]), literal("x"), slot(&found[2])]),
                None if is_choice && (token.len() == 1 || !is_usual_slot(token)) => literal(token),
                None => slot(token),
            },
            _ => literal(token),
        }
    }

    fn date_field(&mut self, token: &str) -> Option<Shape> {
        let (low, high) = match token.to_lowercase().as_str() {
            "yyyy" => (1999, 2021),
            "cc" => (20, 20),
            "yy" => (0, 21),
            "mm" if !self.is_time => (1, 12),
            "dd" => (1, 28),
            "hh" => (0, 23),
            "mm" | "ss" => (0, 59),
            _ => return None,
        };
        self.is_time |= token.eq_ignore_ascii_case("hh");
        Some(Shape::Padded { low, high, digits: token.len() })
    }
}

/// An ellipsis repeats the part before it, with the separator that stands between them.
fn repeat(parts: &mut Vec<Shape>) -> Option<()> {
    let separator = match parts.pop_if(|last| matches!(last, Shape::Literal(_))) {
        Some(Shape::Literal(separator)) => separator,
        _ => String::new(),
    };
    // `[,N...]` repeats its separator too.
    let (item, separator) = match (parts.pop()?, parts.as_slice()) {
        (item, [Shape::Literal(leading)]) if separator.is_empty() => (item, leading.clone()),
        (item, _) => (item, separator),
    };
    let is_repeated = matches!(item, Shape::Repeated { .. });
    parts.push(if is_repeated { item } else { Shape::Repeated { item: item.into(), separator } });
    Some(())
}
