//! One use of a term: its word with arguments.

use fastrand::Rng;
use generate::{one_in, weighted};
use learn::ValueKind;
use model::text::pattern;
use model::{Place, Syntax, Term, TermKind};

use super::experience::Experience;

const MAX_CALL_ARGUMENTS: usize = 4;

#[derive(Clone, Default)]
pub struct Phrase {
    pub syntax: Syntax,
    pub arguments: Vec<Argument>,
}

#[derive(Clone)]
pub enum Argument {
    Value(&'static ValueKind, String),
    /// Another term or an option, with its own arguments.
    Nested(Vec<String>),
}

/// What an argument may be chosen from.
pub struct Supply<'a> {
    pub term: &'a Term,
    /// Its description and the last complaint about it, in lower case.
    pub hints: &'a str,
    /// Phrases that have worked, to nest.
    pub nested: &'a [Vec<String>],
    pub experience: &'a Experience,
}

/// Favours the kinds that `hints` speak of, and the usual ones, whose words are common and tell less.
fn any_kind(hints: &str, rng: &mut Rng) -> Option<&'static ValueKind> {
    let weight = |kind: &ValueKind, is_hinted: bool| match (kind.is_usual, is_hinted) {
        (true, true) => 10.0,
        (false, true) => 30.0,
        (true, false) => 3.0,
        (false, false) => 0.6,
    };
    weighted(ValueKind::all_for(hints).map(|(kind, is_hinted)| (kind, weight(kind, is_hinted))), rng)
}

/// The placeholder may stand for a phrase of its own.
fn may_nest(placeholder: &str) -> bool {
    pattern!(r"(?i)^(op|operation|action|test|expr|expression|statement|command)\d?$").is_match(placeholder)
}

impl Supply<'_> {
    fn is_code(&self) -> bool {
        matches!(self.term.place, Place::Script | Place::Input) && self.term.kind != TermKind::Directive
    }

    fn value(&self, kind: &'static ValueKind, rng: &mut Rng) -> Argument {
        let may_refer =
            self.is_code() && (kind.is("field") || kind.is("function") || kind.is("collection") || one_in(4, rng));
        let references = if may_refer { self.experience.idioms.references.as_slice() } else { &[] };
        Argument::Value(
            kind,
            self.experience.pick_piece(&[kind.values(self.is_code()), references].concat(), rng).to_owned(),
        )
    }

    fn any_value(&self, rng: &mut Rng) -> Argument {
        any_kind(self.hints, rng).map_or(Argument::Nested(Vec::new()), |kind| self.value(kind, rng))
    }

    /// What the docs suggest for a placeholder. The plainest values differ by `position`.
    fn plain(&self, placeholder: &str, position: usize, rng: &mut Rng) -> Argument {
        let named = match placeholder {
            _ if self.term.word.starts_with('%') && self.term.kind == TermKind::Directive => {
                ValueKind::of_parameter("letter")
            }
            "x" | "y" if self.is_code() && !one_in(4, rng) => ValueKind::of_parameter("number"),
            "x" if self.is_code() => None,
            // An operation's parameter that has a name of its own trade is mostly a quantity.
            name => ValueKind::of_parameter(name)
                .or_else(|| ValueKind::of_parameter("number").filter(|_| !self.is_code() && rng.bool())),
        };
        match (named, rng.choice(self.nested).filter(|_| may_nest(placeholder))) {
            (_, Some(words)) => Argument::Nested(words.clone()),
            (Some(kind), _) => {
                let values = kind.values(self.is_code());
                let plainest = &values[position % values.len().min(2)];
                if self.experience.doubts(plainest) || (self.is_code() && kind.is("function")) {
                    self.value(kind, rng)
                } else {
                    Argument::Value(kind, plainest.clone())
                }
            }
            _ => self.any_value(rng),
        }
    }

    fn any(&self, placeholder: &str, rng: &mut Rng) -> Argument {
        match rng.choice(self.nested) {
            Some(words) if may_nest(placeholder) && rng.bool() => Argument::Nested(words.clone()),
            _ => match ValueKind::of_parameter(placeholder).filter(|_| rng.bool()) {
                Some(kind) => self.value(kind, rng),
                None => self.any_value(rng),
            },
        }
    }

    /// A documented form, or one that terms in this place often have. Complaints tell the number of arguments.
    pub fn any_syntax(&self, rng: &mut Rng) -> Syntax {
        let Term { word, forms, place, kind, .. } = self.term;
        let documented = forms.iter().map(|form| (form.clone(), 4.0));
        let is_bare = !forms[0].0.contains(' ');
        let usual: Vec<(Syntax, f64)> = match (place, kind) {
            (_, TermKind::Directive | TermKind::Operand) => Vec::new(),
            (Place::Value(_), _) => {
                [format!("<n>{word}"), format!("{word}<n>"), format!("{word}:<n>"), format!("{word}=<n>")]
                    .map(|form| (Syntax(form), 1.5))
                    .into()
            }
            (Place::Argument, _) => {
                let tails = [
                    ("<field>", "field|column|missing", 6.0),
                    ("<pair>", "pair", 30.0),
                    ("<list>", "list|fields", 15.0),
                    ("<arg>", "argument|operand|missing", 2.0),
                    ("<arg> <arg>", "argument|two|missing", 1.5),
                    ("<arg> <arg> <arg>", "three", 6.0),
                ];
                let weight = |words: &str, hinted: f64| {
                    if words.split('|').any(|word| self.hints.contains(word)) { hinted } else { 0.5 }
                };
                tails
                    .map(|(tail, words, hinted)| {
                        (Syntax(format!("{word} {tail}")), weight(words, hinted) * if is_bare { 1.0 } else { 0.2 })
                    })
                    .into()
            }
            (_, TermKind::Operator) => [
                format!("<x> {word} <y>"),
                format!("<field> {word} <y>"),
                format!("{word} <x>"),
                format!("<field>{word}"),
            ]
            .map(|form| (Syntax(form), 1.0))
            .into(),
            _ if word.len() == 1 && !forms[0].is_call() => {
                [" <text>", "<n>", "\n<text>"].map(|tail| (Syntax(format!("{word}{tail}")), 0.7)).into()
            }
            _ => {
                let asked = pattern!(r"(?:expected|takes|requires|needs|minimum\D*)\D{0,12}(\d)").captures(self.hints);
                let separator =
                    if forms.iter().any(|form| form.0.contains(';')) || self.hints.contains("/0") { ';' } else { ',' };
                let weight = |count: usize| match &asked {
                    Some(asked) if asked[1] == count.to_string() => 20.0,
                    _ => 1.0 / (1.0 + count.abs_diff(1) as f64),
                };
                let calls = (0..=MAX_CALL_ARGUMENTS).map(|count| (Syntax::call(word, count, separator), weight(count)));
                calls.chain([(Syntax(format!("{word} <x>")), 0.7), (Syntax(format!("<x> {word} <y>")), 0.3)]).collect()
            }
        };
        weighted(documented.chain(usual), rng).unwrap_or_else(|| forms[0].clone())
    }
}

impl Phrase {
    /// Text that needs no arguments.
    pub fn fixed(text: &str) -> Phrase {
        Phrase { syntax: Syntax(text.to_owned()), arguments: Vec::new() }
    }

    pub fn plain(syntax: Syntax, supply: &Supply, rng: &mut Rng) -> Phrase {
        let mut arguments: Vec<Argument> = Vec::new();
        for (position, name) in syntax.parameters().enumerate() {
            // A nested operation has brought its own field.
            let is_spare = matches!(arguments.last(), Some(Argument::Nested(_)))
                && ValueKind::of_parameter(name).is_some()
                && !may_nest(name);
            arguments.push(if is_spare { Argument::Nested(Vec::new()) } else { supply.plain(name, position, rng) });
        }
        Phrase { syntax, arguments }
    }

    /// The phrase of a sibling, for the supply's term. The docs know better where they give other arguments.
    pub fn carried(&self, sibling: &Term, supply: &Supply, rng: &mut Rng) -> Phrase {
        let term = supply.term;
        let respelled = self.syntax.respelled(&sibling.word, &term.word);
        let is_documented_alike = sibling.forms[0].respelled(&sibling.word, &term.word) == term.forms[0];
        let is_sample = self.arguments.is_empty() && self.syntax.0 != sibling.word;
        let is_undocumented = term.forms[0].0 == term.word && term.place == Place::Argument;
        if (is_documented_alike && !is_sample) || is_undocumented {
            return Phrase { syntax: respelled, arguments: self.arguments.clone() };
        }
        Phrase::plain(term.forms[0].clone(), supply, rng)
    }

    /// Another documented form. Where the docs left the arguments out, those that worked are kept.
    pub fn extended(&self, form: &Syntax, supply: &Supply, rng: &mut Rng) -> Phrase {
        let mut phrase = Phrase::plain(form.clone(), supply, rng);
        let tail = self.syntax.0.strip_prefix(&supply.term.word).filter(|tail| tail.starts_with(' '));
        if let Some(tail) = tail.filter(|_| !form.0.contains(' ')) {
            phrase.syntax.0 += tail;
            phrase.arguments.extend(self.arguments.iter().cloned());
        }
        phrase
    }

    /// Its arguments only point into the input, so the input makes the result.
    pub fn has_only_fields(&self) -> bool {
        self.syntax.parameters().all(|name| pattern!("^(field|fld|pair|list)$").is_match(name))
    }

    /// With the kind of argument that the supply's hints name: in place of the last one, or as the first.
    pub fn obeying(&self, supply: &Supply) -> Vec<Phrase> {
        let lacks_argument = !self.syntax.0.contains(' ')
            && supply.term.place == Place::Argument
            && supply.term.kind == TermKind::Operation;
        let with = |kind: &'static ValueKind| {
            let mut phrase = self.clone();
            match lacks_argument {
                true => phrase.syntax.0 += if kind.is("field") { " <field>" } else { " <arg>" },
                false => drop(phrase.arguments.pop()?),
            }
            phrase.arguments.push(Argument::Value(kind, kind.values(supply.is_code())[0].clone()));
            Some(phrase)
        };
        // The usual kinds are named by chance too.
        let asked =
            ValueKind::all_for(supply.hints).filter(|(kind, is_asked)| *is_asked && (lacks_argument || !kind.is_usual));
        let mut asked = Vec::from_iter(asked.map(|(kind, _)| kind));
        asked.reverse();
        asked.sort_by_key(|kind| kind.is_usual);
        asked.into_iter().take(2).filter_map(with).collect()
    }

    pub fn change_argument(&mut self, supply: &Supply, rng: &mut Rng) -> Option<()> {
        let at = rng.choice(0..self.arguments.len())?;
        let new = supply.any(self.syntax.parameters().nth(at)?, rng);
        // Arguments are often all of one kind.
        if let (Argument::Value(kind, _), true) = (&new, one_in(3, rng)) {
            self.arguments.iter_mut().for_each(|argument| *argument = supply.value(kind, rng));
        }
        self.arguments[at] = new;
        Some(())
    }

    /// Other values of the same kinds, sometimes equal ones.
    pub fn vary_values(&mut self, supply: &Supply, rng: &mut Rng) {
        for argument in &mut self.arguments {
            match argument {
                Argument::Value(kind, _) if !one_in(4, rng) => *argument = supply.value(kind, rng),
                Argument::Nested(words) if !words.is_empty() => {
                    *words = rng.choice(supply.nested).unwrap_or(words).clone()
                }
                _ => {}
            }
        }
        if let ([first, second], true) = (self.arguments.as_mut_slice(), one_in(5, rng)) {
            *second = first.clone();
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Value(_, value) => Some(value.as_str()),
            Argument::Nested(_) => None,
        })
    }

    pub fn words(&self) -> Vec<String> {
        let mut arguments = self.arguments.iter();
        let mut words = Vec::new();
        for part in self.syntax.0.split(' ').map(|part| Syntax(part.to_owned())) {
            let is_whole = part.parameters().next().is_some_and(|name| name.len() + 2 == part.0.len());
            if let (true, Some(Argument::Nested(nested))) = (is_whole, arguments.as_slice().first()) {
                words.extend(nested.iter().cloned());
                arguments.next();
                continue;
            }
            words.extend(part.words(|name| match arguments.next() {
                Some(Argument::Value(_, value)) => value.clone(),
                Some(Argument::Nested(nested)) => nested.join(" "),
                None => format!("<{name}>"),
            }));
        }
        words
    }
}
