//! Two options to a line, each with its description, as Info-ZIP and other terse programs print them.

use model::text::pattern;

use super::Dialect;
use super::option_list::OptionList;
use crate::option_line::OptionLine;

/// One such line may be a description that names another option.
const LEAST_ROWS: usize = 3;

pub struct SideBySide;

impl Dialect for SideBySide {
    fn recognises(&self, text: &str) -> bool {
        rows(text).count() >= LEAST_ROWS
    }

    fn options(&self, text: &str) -> Vec<OptionLine> {
        let entry = |[name, description]: [&str; 2]| format!("  {name}  {description}\n");
        let entries = rows(text).flat_map(|[one, its, other, rest]| [[one, its], [other, rest]].map(entry));
        OptionList.options(&entries.collect::<String>())
    }
}

fn rows(text: &str) -> impl Iterator<Item = [&str; 4]> {
    let row = pattern!(r#"(?m)^ *(-[\w@$?-]+) +([a-zA-Z("].* \S*\S) {2,}(-[\w@$?-]+) +([a-zA-Z("].*)$"#);
    row.captures_iter(text).map(|found| found.extract().1)
}

#[cfg(test)]
mod tests {
    use crate::{Document, interface_from_docs};

    fn names(text: &str) -> Vec<String> {
        let root = interface_from_docs("x", &[Document::plain(text)]).commands.remove(0);
        let mut names: Vec<String> = root.options.iter().flat_map(|option| option.names.clone()).collect();
        names.sort();
        names
    }

    #[test]
    fn both_columns_give_options() {
        let help = "  -a  all of them        -b  brief list\n  -c  count the rows     -dd dump twice\n  -e  exact (see -a)     -f  force it";
        assert_eq!(names(help), ["-a", "-b", "-c", "-dd", "-e", "-f"]);
    }

    #[test]
    fn a_description_that_names_an_option_is_no_column() {
        assert_eq!(names("  -a  all of them.  -z is implied\n  -b  brief list"), ["-a", "-b"]);
    }
}
