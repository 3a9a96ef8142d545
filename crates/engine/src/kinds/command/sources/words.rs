//! Tries any word of the help with any value. It needs no parsing, and so finds what parsing got wrong or left out.

use bstr::ByteSlice;
use fastrand::Rng;
use generate::{Context, Draft, Parents, weighted};
use learn::Item;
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
    let is_prose = |word: &str| word.len() > 1 && word.chars().all(char::is_alphabetic);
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

pub fn next(generator: &mut CommandGenerator, parents: &dyn Parents, rng: &mut Rng) -> Option<Draft> {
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
