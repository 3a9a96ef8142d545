//! Where the user listens on the port that a case names, moves the case to another, and its outcome back.

use model::text::byte_pattern;
use model::{Bytes, Case, FileEntry, Outcome, Reply};
use regex::bytes::Regex;

/// Both have four digits. The first group of `numbers` finds where one may stand.
fn renumber(text: &mut [u8], numbers: &Regex, from: u16, to: u16) {
    let (from, to) = (from.to_string(), to.to_string());
    let numbers = numbers.captures_iter(text).filter_map(|found| found.get(1));
    for place in Vec::from_iter(numbers.filter(|it| it.as_bytes() == from.as_bytes()).map(|it| it.range())) {
        text[place].copy_from_slice(to.as_bytes());
    }
}

/// After a host's name or the word "port", or alone, as an argument may be.
fn ports() -> &'static Regex {
    byte_pattern!(r#"(?i-u)(?:[\w\]]:|%3A|port"?[ =:]*|^:?)([0-9]+)"#)
}

/// A number may touch a letter, as after the code for a colour or a colon.
fn numbers() -> &'static Regex {
    byte_pattern!(r"(?-u)(?:%3[Aa])?([0-9]+)")
}

fn of_file(file: &mut FileEntry) -> [&mut Bytes; 3] {
    [&mut file.path, &mut file.content, &mut file.target]
}

/// A client finds its server's port in its arguments, its files and the replies.
pub fn move_case(case: &Case, port: u16) -> Case {
    let (mut case, change) = (case.clone(), |text: &mut Bytes| renumber(&mut text.0, ports(), Reply::PORT, port));
    case.files.iter_mut().flat_map(of_file).for_each(change);
    for step in &mut case.steps {
        step.args.iter_mut().chain([&mut step.stdin]).chain(step.env.values_mut()).for_each(change);
    }
    for reply in case.steps.iter_mut().flat_map(|step| &mut step.replies) {
        change(&mut reply.body);
        for value in reply.headers.values_mut() {
            let mut moved = value.as_str().into();
            change(&mut moved);
            *value = moved.text().into_owned();
        }
    }
    case
}

pub fn move_back(outcome: &mut Outcome, port: u16) {
    for step in &mut outcome.steps {
        let texts = [&mut step.stdout, &mut step.stderr, &mut step.times, &mut step.facts].into_iter();
        let texts = texts.chain(&mut step.screens.0).chain(step.files.iter_mut().flat_map(of_file));
        texts.for_each(|text| renumber(&mut text.0, numbers(), port, Reply::PORT));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_number_moves() {
        let mut text = b"a:7001/ \x1b[1m7001 a%3A7001 17001 70012".to_vec();
        renumber(&mut text, numbers(), 7001, 8080);
        assert_eq!(text, b"a:8080/ \x1b[1m8080 a%3A8080 17001 70012");
    }

    #[test]
    fn in_a_case_only_a_port_moves() {
        let mut text = br#"http://a:8080/ --port=8080 {"port": 8080, "total": 8080} total 8080"#.to_vec();
        renumber(&mut text, ports(), 8080, 7001);
        assert_eq!(text, br#"http://a:7001/ --port=7001 {"port": 7001, "total": 8080} total 8080"#);
    }
}
