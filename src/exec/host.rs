//! Keeps generated cases away from the host's files. Reading them would make cases depend on
//! the machine, and Landlock does not govern `chmod`.

use bstr::ByteSlice;

use crate::model::{Bytes, Case};
use crate::sandbox::CANONICAL_ROOT;

pub fn reaches_host(case: &Case) -> bool {
    let texts =
        case.steps.iter().filter(|step| step.is_command()).flat_map(|step| step.args.iter().chain(step.env.values()));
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
    use super::*;
    use crate::model::Step;

    #[test]
    fn only_paths_that_lead_to_the_host_are_refused() {
        let reaches = |arg: &str| reaches_host(&Case::single(Step::with_args([arg])));
        assert!(["/", "//", "/etc", "--to=/etc", "-o/etc", "if=/dev/null", "../../x"].into_iter().all(reaches));
        assert!(!["s/a/b/", "/no such/p", "d/a.txt", "http://127.0.0.1:8080/"].into_iter().any(reaches));
    }
}
