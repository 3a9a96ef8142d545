//! Python's argparse, which lists subcommands as `{add,remove}`.

use model::text::pattern;

use super::Dialect;

pub struct Argparse;

impl Dialect for Argparse {
    fn recognises(&self, text: &str) -> bool {
        pattern!(r"(?m)^positional arguments:$").is_match(text)
    }

    /// The list may stand under a heading of the program's own.
    fn is_common(&self) -> bool {
        true
    }

    fn subcommands(&self, text: &str) -> Vec<Vec<String>> {
        let lists = pattern!(r"(?m)^\s*\{([a-z][\w,-]+)\}").captures_iter(text).map(|found| found.extract::<1>().1[0]);
        lists.flat_map(|list| list.split(',')).map(|name| vec![name.to_owned()]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_in_braces_are_subcommands() {
        assert_eq!(Argparse.subcommands("positional arguments:\n  {up,down}\n"), [["up"], ["down"]]);
    }
}
