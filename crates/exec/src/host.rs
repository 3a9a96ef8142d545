//! Keeps generated cases away from the host's files. Reading them would make cases depend on
//! the machine.

use bstr::ByteSlice;
use model::{Bytes, Case, Interface, Place};
use sandbox::CANONICAL_ROOT;

pub fn reaches_host(case: &Case, interface: &Interface) -> bool {
    let divides = interface.term("/").is_some_and(|term| term.place == Place::Argument && term.is_checked);
    let is_number = |arg: Option<&Bytes>| arg.is_some_and(|arg| arg.text().parse::<f64>().is_ok());
    let texts = case.steps.iter().filter(|step| step.is_command()).flat_map(|step| {
        // To a program that calculates with its operands, a slash between two numbers is no folder.
        let is_operator = move |at: usize| {
            divides
                && step.args[at] == *"/"
                && at > 0
                && [at - 1, at + 1].iter().all(|at| is_number(step.args.get(*at)))
        };
        step.args
            .iter()
            .enumerate()
            .filter(move |(at, _)| !is_operator(*at))
            .map(|(_, arg)| arg)
            .chain(step.env.values())
    });
    texts.chain(case.files.iter().map(|file| &file.target)).any(|text| {
        // A path may be the value of an option: `-o/etc`, `--to=/etc`, `@/etc`.
        let glued = text.find_byte(b'/').filter(|at| *at == 0 || text[0] == b'-' || b"=@:".contains(&text[at - 1]));
        let path = glued.map(|at| Bytes::from(&text[at..]));
        text.contains_str("../")
            || text.contains_str(CANONICAL_ROOT)
            || path.is_some_and(|path| path.starts_with(b"/*") || path.as_path().symlink_metadata().is_ok())
    })
}

#[cfg(test)]
mod tests {
    use model::{Step, Term};

    use super::*;

    #[test]
    fn a_slash_is_let_through_only_as_a_documented_operator_between_numbers() {
        let slash = Term { word: "/".into(), is_checked: true, ..Term::default() };
        let calculator = Interface { terms: vec![slash], ..Interface::blank() };
        let reaches = |args: [&str; 3], interface| reaches_host(&Case::single(Step::with_args(args)), interface);
        assert!(!reaches(["6", "/", "2"], &calculator));
        assert!(reaches(["a", "/", "2"], &calculator) && reaches(["6", "/", "2"], &Interface::blank()));
    }

    #[test]
    fn only_paths_that_lead_to_the_host_are_refused() {
        let reaches = |arg: &str| reaches_host(&Case::single(Step::with_args([arg])), &Interface::blank());
        assert!(["/", "//", "/etc", "--to=/etc", "-o/etc", "if=/dev/null", "../../x"].into_iter().all(reaches));
        assert!(!["s/a/b/", "/no such/p", "d/a.txt", "http://127.0.0.1:8080/"].into_iter().any(reaches));
    }
}
