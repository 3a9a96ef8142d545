//! Tries any word of the help with any value. It needs no parsing, and so finds what parsing got wrong or left out.

use bstr::ByteSlice;
use fastrand::Rng;
use generate::{Context, Draft, Parents, Purpose, weighted};
use learn::{Item, Line};
use model::{Bytes, Case, Step, Value, quick_hash};

use crate::kinds::command::CommandGenerator;
use crate::kinds::command::values::Setting;

/// So many words are drawn and weighed.
const CANDIDATES: usize = 12;
/// Beside 1 for a word of prose.
const UNUSUAL_WORD: f64 = 6.0;
const SENTENCE_WORDS: std::ops::Range<usize> = 2..8;

#[derive(Clone, Copy, Hash, PartialEq)]
enum Use {
    Alone,
    BeforeValue,
    Joined(&'static str),
    /// Several words and numbers as one text, for a little language.
    Sentence,
    Input,
}

const USES: [(Use, f64); 6] = [
    (Use::Alone, 3.0),
    (Use::BeforeValue, 2.0),
    (Use::Joined("="), 0.7),
    (Use::Joined(""), 0.7),
    (Use::Sentence, 1.0),
    (Use::Input, 0.5),
];

fn any_word<'a>(generator: &'a CommandGenerator, draft: &mut Draft, rng: &mut Rng) -> Option<&'a str> {
    let words = Vec::from_iter((0..CANDIDATES).filter_map(|_| rng.choice(&generator.interface.words)));
    let weight =
        |word: &str| generator.values.bandit.weight(("word", word)) * if is_prose(word) { 1.0 } else { UNUSUAL_WORD };
    let word = weighted(words.into_iter().map(|word| (word.as_str(), weight(word))), rng)?;
    draft.chose(("word", word));
    Some(word)
}

fn sentence(generator: &CommandGenerator, first: &str, draft: &mut Draft, rng: &mut Rng) -> Vec<u8> {
    let mut words = vec![first.as_bytes().to_vec()];
    for _ in 1..rng.usize(SENTENCE_WORDS) {
        words.push(match rng.u8(..4) {
            0 => any_word(generator, draft, rng).unwrap_or_default().into(),
            1 => vec![rng.u8(b'!'..=b'~')],
            _ => generator.values.grammar.expand("operand", Context::default(), rng),
        });
    }
    rng.shuffle(&mut words);
    bstr::join(rng.choice([" ", " ", "", "\n"]).unwrap_or_default(), words).replace("\0", "")
}

fn is_prose(word: &str) -> bool {
    word.len() > 1 && word.chars().all(char::is_alphabetic)
}

/// Every other case goes to a word that is neither prose nor a known option, until each has had one of its own.
pub fn source(
    generator: &CommandGenerator,
) -> impl FnMut(&mut CommandGenerator, &dyn Parents, &mut Rng) -> Option<Draft> + use<> {
    let is_known = |word: &str| Line::parse(&[word.into()], &generator.interface).operands().next().is_none();
    let mut unknown =
        Vec::from_iter(generator.interface.words.iter().filter(|word| !is_prose(word) && !is_known(word)).cloned());
    unknown.sort_by_key(|word| word.starts_with(['-', '+']));
    move |generator, parents, rng| {
        let draft = match unknown.pop_if(|_| rng.bool()) {
            Some(word) => alone(generator, word, rng),
            None => any(generator, parents, rng)?,
        };
        Some(draft.with(Purpose::Guess))
    }
}

/// Before the other arguments of a case that works.
fn alone(generator: &CommandGenerator, word: String, rng: &mut Rng) -> Draft {
    let base = generator.experience.base(0, &generator.interface, rng).cloned();
    let mut draft = base.unwrap_or_else(|| Draft::of(Case::single(Step::default())));
    let at = draft.line.options_of(draft.line.command, &generator.interface).start;
    draft.edit(|line| line.insert(at, Item::Operand(word.into())));
    draft
}

fn any(generator: &CommandGenerator, parents: &dyn Parents, rng: &mut Rng) -> Option<Draft> {
    let values = &generator.values;
    let parent = parents.pick(rng).filter(|parent| parent.draft.case.is_on_pipes() && rng.bool());
    let mut draft = parent.map_or_else(|| Draft::of(Case::single(Step::default())), |parent| parent.draft);
    let (data, ending) = values.data(draft.line.command, &mut Draft::default(), rng);
    if draft.case.data().all(|data| data.is_empty()) {
        draft.case.last_step_mut().stdin = data.as_slice().into();
    }
    for _ in 0..rng.usize(1..=2) {
        let word = any_word(generator, &mut draft, rng)?;
        let value = |draft: &mut Draft, rng: &mut Rng| {
            let setting = Setting { data: &data, ending, seen: &[] };
            values.make(quick_hash(("word", word)), &Value::default(), &setting, draft, rng).pop().unwrap_or_default()
        };
        let args: Vec<Bytes> = match values.bandit.decide(("use", word.starts_with('-')), USES, &mut draft, rng)? {
            Use::Alone => vec![word.into()],
            Use::BeforeValue => vec![word.into(), value(&mut draft, rng)],
            Use::Joined(joint) => vec![[word.as_bytes(), joint.as_bytes(), &value(&mut draft, rng)].concat().into()],
            Use::Sentence => vec![sentence(generator, word, &mut draft, rng).into()],
            Use::Input => {
                let text = [sentence(generator, word, &mut draft, rng), b"\n".to_vec()].concat();
                draft.case.last_step_mut().stdin = text.into();
                Vec::new()
            }
        };
        let at = rng.usize(..=draft.line.items().len());
        draft.edit(|line| args.into_iter().rev().for_each(|arg| line.insert(at, Item::Operand(arg))));
    }
    Some(draft)
}
