//! Moves a case from the port that it names to the one that its run has, and its outcome back.

use model::text::byte_pattern;
use model::{Bytes, Case, FileEntry, Outcome, Reply};

/// Both have four digits. The number may touch a letter, as after the code for a colour or a colon.
fn renumber(text: &mut [u8], from: u16, to: u16) {
    let (from, to) = (from.to_string(), to.to_string());
    let numbers = byte_pattern!(r"(?-u)(?:%3[Aa])?([0-9]+)").captures_iter(text).filter_map(|found| found.get(1));
    for place in Vec::from_iter(numbers.filter(|it| it.as_bytes() == from.as_bytes()).map(|it| it.range())) {
        text[place].copy_from_slice(to.as_bytes());
    }
}

fn of_file(file: &mut FileEntry) -> [&mut Bytes; 3] {
    [&mut file.path, &mut file.content, &mut file.target]
}

/// A client finds its server's port in its arguments, its files and the replies.
pub fn move_case(case: &Case, port: u16) -> Case {
    let (mut case, change) = (case.clone(), |text: &mut Bytes| renumber(&mut text.0, Reply::PORT, port));
    case.files.iter_mut().flat_map(of_file).for_each(change);
    for step in &mut case.steps {
        step.args.iter_mut().chain([&mut step.stdin]).chain(step.env.values_mut()).for_each(change);
        for reply in &mut step.replies {
            change(&mut reply.body);
            for value in reply.headers.values_mut() {
                let mut moved = value.as_str().into();
                change(&mut moved);
                *value = moved.text().into_owned();
            }
        }
    }
    case
}

pub fn move_back(outcome: &mut Outcome, port: u16) {
    for step in &mut outcome.steps {
        let texts = [&mut step.stdout, &mut step.stderr, &mut step.times, &mut step.facts].into_iter();
        let texts = texts.chain(&mut step.screens.0).chain(step.files.iter_mut().flat_map(of_file));
        texts.for_each(|text| renumber(&mut text.0, port, Reply::PORT));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_number_moves() {
        let mut text = b"a:7001/ \x1b[1m7001 a%3A7001 17001 70012".to_vec();
        renumber(&mut text, 7001, 8080);
        assert_eq!(text, b"a:8080/ \x1b[1m8080 a%3A8080 17001 70012");
    }
}
