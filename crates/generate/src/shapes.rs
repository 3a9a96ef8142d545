//! Makes values in the shapes that the docs state for them.

use fastrand::Rng;
use learn::{Shape, kinds_for};
use model::text::pattern;
use model::{Bytes, Value};

use super::{Context, Grammar};

/// A side of a rectangle, and its offset, are at most this, so that it lies inside a small image.
const MAX_SIDE: i64 = 8;
/// Positions are mostly those of a short line or a narrow table, and sometimes percentages.
const STEPS: [i64; 6] = [1, 1, 1, 1, 1, 12];
const MAX_REPEATS: usize = 3;
/// Nested repetition stops here.
const MAX_PIECES: usize = 60;

#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    Valid,
    OnePartWrong,
}

/// A value in one of the shapes that the docs state. Nothing if they state none.
pub fn shaped(value: &Value, fit: Fit, grammar: &Grammar, context: Context, rng: &mut Rng) -> Option<Bytes> {
    let shape = Shape::parse(rng.choice(&value.shapes)?)?;
    Some(instance(&shape, fit, grammar, context, rng))
}

fn instance(shape: &Shape, fit: Fit, grammar: &Grammar, context: Context, rng: &mut Rng) -> Bytes {
    let step = STEPS[rng.usize(..STEPS.len())];
    let mut maker = Maker { grammar, context, rng, pieces: Vec::new(), position: 1, step };
    maker.add(shape, true);
    if fit == Fit::OnePartWrong {
        maker.spoil();
    }
    Bytes(maker.pieces.into_iter().flat_map(|(text, _)| text).collect())
}

struct Maker<'a> {
    grammar: &'a Grammar,
    context: Context<'a>,
    rng: &'a mut Rng,
    pieces: Vec<(Vec<u8>, &'a Shape)>,
    /// The last position, which the next one does not fall below, so that ranges rise.
    position: i64,
    step: i64,
}

impl<'a> Maker<'a> {
    fn add(&mut self, shape: &'a Shape, is_whole: bool) {
        let text = match shape {
            Shape::Literal(text) => text.clone().into_bytes(),
            Shape::Slot(name) => self.slot(name),
            // The ends are where checks go wrong.
            &Shape::Between(low, high) => {
                let inside = self.rng.i64(low..=high);
                let near = self.rng.i64(low..=high.min(low + MAX_SIDE));
                [low, high, inside, inside, near, near][self.rng.usize(..6)].to_string().into()
            }
            &Shape::Padded { low, high, digits } => format!("{:0digits$}", self.rng.i64(low..=high)).into(),
            Shape::Sequence(parts) => return parts.iter().for_each(|part| self.add(part, false)),
            Shape::Optional(inner) if is_whole || self.rng.bool() => return self.add(inner, false),
            Shape::Optional(_) => return,
            Shape::Either(choices) => {
                let choice = &choices[self.rng.usize(..choices.len())];
                return self.add(choice, is_whole);
            }
            Shape::Repeated { item, separator } => {
                self.add(item, is_whole);
                for _ in 1..self.rng.usize(1..=MAX_REPEATS) {
                    if self.pieces.len() < MAX_PIECES {
                        self.pieces.push((separator.clone().into(), shape));
                        self.add(item, is_whole);
                    }
                }
                return;
            }
        };
        self.pieces.push((text, shape));
    }

    fn slot(&mut self, name: &str) -> Vec<u8> {
        let is = |names: &regex::Regex| names.is_match(name.trim_end_matches(|letter: char| letter.is_ascii_digit()));
        let number = if is(pattern!("^(w|h|width|height|cols|rows|columns|lines)$")) {
            self.rng.i64(1..=MAX_SIDE)
        } else if is(pattern!("^([xy]|[xy]_?off(set)?|left|top|right|bottom|offset)$")) {
            self.rng.i64(0..=MAX_SIDE)
        } else if is(pattern!("^(c|step|incr?|len|length|count)$")) {
            self.rng.i64(1..=3)
        } else if is(pattern!("^(r|g|red|green|blue|alpha)$")) {
            self.rng.i64(0..=255)
        } else if is(pattern!(
            "^([a-z]|min|max|from|to|start|end|stop|begin|first|last|lo|hi|low|high|pos|num|int|field|line|col|row)$"
        )) {
            self.position += self.step * self.rng.i64(0..=2);
            self.position
        } else if is(pattern!("^(rr)?ggbb(aa)?$")) {
            return (0..name.len()).map(|_| self.rng.digit(16) as u8).collect();
        } else {
            return self.grammar.expand(&rule_for(name), self.context, self.rng);
        };
        number.to_string().into()
    }

    /// Makes one part wrong, and leaves the rest as it is.
    fn spoil(&mut self) {
        let Some(at) = self.rng.choice(0..self.pieces.len()) else { return };
        let (text, shape) = self.pieces[at].clone();
        let is_sign = |shape: &Shape| matches!(shape, Shape::Literal(_) | Shape::Repeated { .. });
        let other =
            (0..self.pieces.len()).find(|other| self.pieces[*other].0 != text && !is_sign(self.pieces[*other].1));
        self.pieces[at].0 = match (shape, self.rng.u8(..4), other) {
            (_, 0, _) => Vec::new(),
            (&Shape::Between(low, _) | &Shape::Padded { low, .. }, 1, _) => (low - 1).to_string().into(),
            (&Shape::Between(_, high) | &Shape::Padded { high, .. }, 2, _) => (high + 1).to_string().into(),
            // A range that falls.
            (Shape::Slot(_), 1, Some(other)) => std::mem::replace(&mut self.pieces[other].0, text),
            (_, 1, _) if is_sign(shape) => text.repeat(2),
            _ => self.grammar.expand(if is_sign(shape) { "punctuation" } else { "unfit" }, self.context, self.rng),
        };
    }
}

/// The rule for a part that is not a position. It is a plain one, so that the signs around it stand out.
fn rule_for(name: &str) -> String {
    if pattern!("^(key|name|k|var|fields?)$").is_match(name) {
        return "data-key".into();
    }
    let kinds = kinds_for(name, "");
    let rule = match kinds.first().map(String::as_str) {
        Some("number" | "size" | "any-number" | "list" | "key" | "duration") => "small",
        Some(
            rule @ ("regex" | "glob" | "colour" | "date" | "date-format" | "printf" | "mode" | "delimiter" | "url"),
        ) => rule,
        Some(_) => "data-word",
        None => "word-or-small",
    };
    rule.to_owned()
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use learn::{Document, interface_from_docs};
    use model::Vocabulary;
    use proptest::prelude::*;

    use super::*;

    /// Many values for the first option of this help.
    fn values(help: &str, fit: Fit) -> Vec<String> {
        let value = interface_from_docs("x", &[Document::plain(help)]).commands.remove(0).options.remove(0).value;
        let (grammar, rng) = (Grammar::new(&Vocabulary::default(), &[]), &mut Rng::with_seed(1));
        let made = (0..200).filter_map(|_| shaped(&value, fit, &grammar, Context::default(), rng));
        made.map(|made| made.text().into_owned()).collect()
    }

    #[test]
    fn values_have_the_shape_of_the_placeholder_or_of_the_description() {
        // Every value fits the first pattern, and some fit the second.
        for (help, all, some) in [
            ("-crop WxH+X+Y  cut", r"[1-8]x[1-8]\+[0-8]\+[0-8]", r"\+0"),
            ("--crop X,Y+WxH  cut", r"\d,\d\+\dx\d", "8"),
            ("--size=<w>x<h>[@<n>]  how big", r"\dx\d(@\d+)?", "@"),
            ("--size SIZE  given as WIDTHxHEIGHT.", r"\dx\d", "1x"),
            ("-k N[,M]  fields", r"\d+(,\d+)?", ","),
            ("-n, --lines=[+]NUM  where", r"\+?\d+", r"\+"),
            ("--quality min-max how good it is", r"\d+-\d+", r"\d\d"),
            ("-D KEY=VALUE[,...]  set", r"\w+=[^,]+(,\w+=[^,]+)*", ",.*,"),
            ("--tune=k=#[,d=#]  how", r"k=\d(,d=\d)?", ",d"),
            ("--by=[+|-]N[,[+|-]N[,...]]  order", r"[-+]?\d+(,[-+]?\d+)*", ",.*,"),
            ("--do op:N|all  what", r"op:\d+|all", "all"),
            ("--limit N[KMG]  most", r"\d+[KMG]?", "G"),
            ("-t STAMP  use [[CC]YY]MMDDhhmm[.ss] instead", r"((20)?\d\d)?[01]\d[0-2]\d[0-2]\d[0-5]\d(\.\d\d)?", r"\."),
            ("--level N  effort (2-19)", "[2-9]|1[0-9]", "19"),
            ("--max SIZE  may have the suffix K or MiB", r"\d+(K|MiB)?", "MiB"),
            ("--as TEXT  with {name} or %s", r"(.+:)?(\{name\}|%s)( (.+:)?(\{name\}|%s))*", r"\} %"),
            ("--on WHAT  comma-separated, one of: ab, cd.", "(ab|cd)(,(ab|cd))*", "ab,cd"),
            (
                "-k KEYDEF  a key\n\nKEYDEF is F[.C][OPTS][,F[.C][OPTS]], where\nOPTS is one of the letters [bnr].",
                r"\d+(\.\d)?[bnr]?(,\d+(\.\d)?[bnr]?)?",
                r"\.\dn,",
            ),
            (
                "-f LIST  which\n\nEach LIST is made up of ranges separated by commas.\nEach is one of:\n\n  N  one\n  N-M  some\n  -M  first\n",
                r"(\d+|\d*-\d+)(,(\d+|\d*-\d+))*",
                "-.*,",
            ),
        ] {
            let values = values(&format!("  {help}\n"), Fit::Valid);
            let [all, some] = [&format!("^(?:{all})$"), some].map(|form| regex::Regex::new(form).unwrap());
            assert_eq!(values.iter().find(|value| !all.is_match(value)), None, "{help}");
            assert!(values.iter().any(|value| some.is_match(value)), "{help}: {values:?}");
        }
    }

    #[test]
    fn a_plain_name_has_no_shape() {
        for help in [
            "-o FILE-NAME  and/or I/O",
            "-o out.txt  see https://a.org/b",
            "-c auto|never  when",
            "--in=FILE|URL|-  what",
            "-n <NUM>  one of K,M,G",
        ] {
            assert_eq!(values(&format!("  {help}\n"), Fit::Valid), [""; 0], "{help}");
        }
    }

    #[test]
    fn ranges_rise_unless_a_part_is_wrong() {
        let falls = |value: &String| {
            let ends = value.split_once('-').and_then(|(from, to)| Some((from.parse::<u64>().ok()?, to.parse().ok()?)));
            ends.map(|(from, to)| from > to)
        };
        assert!(values("  -r FROM-TO  which\n", Fit::Valid).iter().all(|value| falls(value) == Some(false)));
        let wrong: Vec<_> = values("  -r FROM-TO  which\n", Fit::OnePartWrong).iter().map(falls).collect();
        assert!(wrong.contains(&Some(true)) && wrong.contains(&None));
        let wrong = values("  --level N  effort (2-19)\n", Fit::OnePartWrong);
        assert!(wrong.contains(&"1".into()) && wrong.contains(&"20".into()));
    }

    proptest! {
        #[test]
        fn any_shape_gives_a_short_instance(text in r"(\[|\]|\(|\)|\||\.\.\.|,|'|<|>|N|x|é|YY|<1\.\.2>){0,16}", seed: u64) {
            let (grammar, rng) = (Grammar::new(&Vocabulary::default(), &[]), &mut Rng::with_seed(seed));
            for shape in Shape::parse(&text).iter() {
                prop_assert!(instance(shape, Fit::OnePartWrong, &grammar, Context::default(), rng).len() < 10_000);
            }
        }
    }
}
