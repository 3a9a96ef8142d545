//! What HTTP lets two replies differ in.

use std::borrow::Cow;
use std::collections::BTreeSet;

use bstr::ByteSlice;
use model::{Case, Outcome, Request};

/// `actual`, with the headers that mean the same spelled as in `expected`.
pub fn respelled<'a>(case: &Case, expected: &Outcome, actual: &'a Outcome) -> Cow<'a, Outcome> {
    let mut actual = Cow::Borrowed(actual);
    if case.last_step().request().is_some() {
        for (wanted, got) in expected.steps.iter().zip(&mut actual.to_mut().steps) {
            got.stdout.0 = respell(&wanted.stdout, &got.stdout);
        }
    }
    actual
}

/// Whether a request may never have been sent. Older suites hold silence for those.
pub fn may_be_unsent(case: &Case, expected: &Outcome) -> bool {
    let is_odd = |request: &Request| Request::sendable(&request.path) != request.path;
    let mut steps = case.steps.iter().zip(&expected.steps);
    steps.any(|(step, result)| result.stdout == *Request::SILENCE && step.request().is_some_and(is_odd))
}

fn headers(reply: &[u8]) -> Vec<&[u8]> {
    reply.lines_with_terminator().take_while(|line| *line != b"\n").collect()
}

fn respell(wanted: &[u8], got: &[u8]) -> Vec<u8> {
    let (theirs, own) = (headers(wanted), headers(got));
    let body = &got[own.iter().map(|line| line.len()).sum::<usize>()..];
    // The answer to HEAD may leave out the length of the body.
    let is_length = |line: &&[u8]| line.starts_with(b"content-length: ");
    let mut lines: Vec<Vec<u8>> = Vec::new();
    for line in own.iter().filter(|line| !is_length(line) || theirs.iter().any(is_length)) {
        lines.push(theirs.iter().find_map(|other| as_same_cookie(line, other)).unwrap_or(line.to_vec()));
    }
    if !own.iter().any(is_length) {
        lines.extend(theirs.into_iter().filter(is_length).map(<[u8]>::to_vec));
    }
    lines.sort();
    [lines.concat().as_slice(), body].concat()
}

/// `line` with the attributes of `other`, if both set one cookie in one way. Older suites hold a date for its end.
fn as_same_cookie(line: &[u8], other: &[u8]) -> Option<Vec<u8>> {
    let [(pair, own), (other_pair, theirs)] = [line.split_once_str(";")?, other.split_once_str(";")?];
    let has_date = theirs.contains_str(" GMT");
    let meaning = |attributes: &[u8]| -> BTreeSet<Vec<u8>> {
        let each = attributes.split_str(";").map(<[u8]>::trim).filter(|attribute| !attribute.is_empty());
        let one = |attribute: &[u8]| match attribute.to_ascii_lowercase() {
            lower if lower.starts_with(b"path=") => [b"path=", &attribute[5..]].concat(),
            lower if lower.starts_with(b"expires=") && has_date => b"expires".to_vec(),
            lower => lower,
        };
        each.map(one).collect()
    };
    let is_same = pair.starts_with(b"set-cookie: ")
        && pair.split_once_str("=")?.0 == other_pair.split_once_str("=")?.0
        && meaning(own) == meaning(theirs);
    is_same.then(|| [pair, b";", theirs].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agree(wanted: &str, got: &str) -> bool {
        respell(wanted.as_bytes(), got.as_bytes()) == wanted.as_bytes()
    }

    #[test]
    fn the_order_and_case_of_a_cookies_attributes_mean_nothing_and_their_values_do() {
        let wanted = "set-cookie: id=1; Path=/a; HttpOnly; SameSite=Lax\n\nbody";
        assert!(agree(wanted, "set-cookie: id=1;samesite=lax; httponly; path=/a\n\nbody"));
        for wrong in ["id=2; Path=/a; HttpOnly; SameSite=Lax", "id=1; Path=/A; HttpOnly; SameSite=Lax", "id=1; Path=/a"]
        {
            assert!(!agree(wanted, &format!("set-cookie: {wrong}\n\nbody")), "{wrong}");
        }
        assert!(agree(
            "set-cookie: a=1; Expires=Fri, 01 Jan 2027 00:00:00 GMT\n\n",
            "set-cookie: a=1; expires=in 1h\n\n"
        ));
        assert!(!agree("set-cookie: a=1; expires=in 2h\n\n", "set-cookie: a=1; expires=in 1h\n\n"));
    }

    #[test]
    fn a_length_counts_only_if_both_give_one() {
        let (with, without) = ("content-length: 5\ncontent-type: a\n\n", "content-type: a\n\n");
        assert!(agree(with, without) && agree(without, with));
        assert!(!agree(with, "content-length: 0\ncontent-type: a\n\n"));
    }
}
