//! Tells whether a program knows a word, by how it answers a made-up one in the same place.

use bstr::ByteSlice;
use model::text::pattern;
use model::words::{Echoes, headline};
use model::{Case, StepOutcome};

/// A word of the same length and shape, so that only its meaning differs. Each `number` gives another.
pub fn made_up(word: &str, number: usize, is_known: impl Fn(&str) -> bool) -> String {
    let has_letters = word.contains(char::is_alphanumeric);
    let is_directive = word.len() > 1 && word.starts_with(['%', '\\']);
    let first_letter = word.chars().position(char::is_alphanumeric);
    let is_replaced = |at: usize, letter: char| match is_directive {
        true => at == first_letter.unwrap_or(1),
        false => letter.is_alphanumeric() || !has_letters,
    };
    let count = word.chars().enumerate().filter(|(at, letter)| is_replaced(*at, *letter)).count();
    // The letters that languages use least come first.
    let letters = match count {
        1 if is_directive || word.contains(char::is_uppercase) => "JQKVYZWUjkvyq",
        1 => "jkyzuwmghJQKVY",
        _ => "zqxjzxqj",
    };
    let spell = |start: usize| -> String {
        let mut letters = letters.chars().cycle().skip(start);
        let next = |(at, own): (usize, char)| if is_replaced(at, own) { letters.next().unwrap_or(own) } else { own };
        word.chars().enumerate().map(next).collect()
    };
    (0..letters.len())
        .map(spell)
        .filter(|other| other != word && !is_known(other))
        .nth(number)
        .unwrap_or_else(|| spell(number))
}

/// Whether two runs differ only in that each repeats its own word.
pub fn are_alike(words: [&str; 2], cases: [&Case; 2], results: [&StepOutcome; 2]) -> bool {
    let wording = |side: usize, message: &[u8]| {
        let mut template = Echoes::of(cases[side]).template(message);
        // One side may hold by chance a word that the message has anyway.
        let other = Echoes::of(cases[1 - side]);
        template = template.split(' ').filter(|word| !other.contains(word.as_bytes())).collect::<Vec<_>>().join(" ");
        template
    };
    let [one, other] = results;
    let complains_on_stdout = if one.stderr.is_empty() { !one.exit.is_success() } else { is_complaint(&one.stdout) };
    let prints_alike = echoes_alike(words, &one.stdout, &other.stdout)
        || (complains_on_stdout && is_complaint(&other.stdout) && wording(0, &one.stdout) == wording(1, &other.stdout));
    let writes_alike = one.files.len() == other.files.len()
        && one.files.iter().zip(&other.files).all(|(one, other)| echoes_alike(words, &one.content, &other.content));
    one.exit == other.exit && prints_alike && writes_alike && wording(0, &one.stderr) == wording(1, &other.stderr)
}

fn echoes_alike([word, other_word]: [&str; 2], mut text: &[u8], mut other: &[u8]) -> bool {
    loop {
        (text, other) = match (text.strip_prefix(word.as_bytes()), other.strip_prefix(other_word.as_bytes())) {
            (Some(rest), Some(other_rest)) if !word.is_empty() => (rest, other_rest),
            _ if text.is_empty() || text.first() != other.first() => return text == other,
            _ => (&text[1..], &other[1..]),
        };
    }
}

pub fn is_refusal(result: &StepOutcome) -> bool {
    let has_message = !result.stderr.is_empty();
    is_complaint(&result.stderr) || (has_message && (!result.exit.is_success() || is_complaint(&result.stdout)))
}

/// Some programs say what is wrong, and end with status 0 all the same.
pub fn is_complaint(message: &[u8]) -> bool {
    pattern!(concat!(
        r"(?i)\b(error|warning|invalid|illegal|unknown|unrecogni[sz]ed|unimplemented|unsupported|undefined|unexpected",
        r"|bad|cannot|can't|could ?n[o']t|failed|ignor(ed|ing)|missing|expected|must|no such|not (a|an|found|defined|valid)",
        r"|too (few|many|large|small)|out of range)\b"
    ))
    .is_match(&headline(message).to_str_lossy())
}

#[cfg(test)]
mod tests {
    use model::Step;

    use super::*;

    #[test]
    fn a_made_up_word_keeps_the_shape_and_is_not_known() {
        let made = ["sum", "-eq", "%a", "%%", "<=", "size="].map(|word| made_up(word, 0, |other| other == "%J"));
        assert_eq!(made, ["zqx", "-zq", "%Q", "%Q", "zq", "zqxj="]);
    }

    #[test]
    fn repeating_a_word_is_not_knowing_it() {
        let cases = ["sum", "zqx"].map(|word| Case::single(Step::with_args([word])));
        let alike = |printed: [&str; 2]| {
            let results = printed.map(|text| StepOutcome { stdout: text.into(), ..StepOutcome::default() });
            are_alike(["sum", "zqx"], cases.each_ref(), results.each_ref())
        };
        assert!(alike(["sum: sum\n", "sum: zqx\n"]));
        assert!(!alike(["6\n", "zqx\n"]));
    }
}
