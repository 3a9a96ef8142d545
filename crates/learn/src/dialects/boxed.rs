//! Help drawn in boxes and tables, as Typer, rich-click and clap-help print it.

use model::text::pattern;

use super::Dialect;
use super::command_list::CommandList;
use super::option_list::OptionList;
use crate::option_line::OptionLine;

const SIDES: [char; 3] = ['│', '┃', '║'];
/// Names begin left of this column, even after an empty column for the short name.
const MAX_NAME_COLUMN: usize = 14;

pub struct Boxed;

impl Dialect for Boxed {
    fn recognises(&self, text: &str) -> bool {
        pattern!(r"(?m)^ *[│┃║][ *│┃║]*--?\w").is_match(text)
    }

    fn options(&self, text: &str) -> Vec<OptionLine> {
        OptionList.options(&unboxed(text))
    }

    fn subcommands(&self, text: &str) -> Vec<Vec<String>> {
        CommandList.subcommands(&unboxed(text))
    }
}

/// What the boxes hold, as plain lists under their titles.
fn unboxed(text: &str) -> String {
    let lines = text.lines().map(str::trim).filter_map(|line| {
        let title = pattern!(r"^[╭┌┏╔][─━═]+ (.+?) [─━═]").captures(line).map(|found| format!("{}:\n", &found[1]));
        title.or_else(|| Some(row(&line.strip_prefix(SIDES)?.replace(SIDES, "  "))))
    });
    lines.collect()
}

/// Each name and the value have a column of their own, and a star marks an option that is required.
fn row(row: &str) -> String {
    let mut cells = pattern!(r" {2,}").split(row.trim()).skip_while(|cell| *cell == "*").peekable();
    let is_names = |cell: &&str| pattern!(r"^--?\w[\w-]*([,/] ?--?\w[\w-]*)*$").is_match(cell);
    let names: Vec<&str> =
        std::iter::from_fn(|| cells.next_if(is_names)).flat_map(|cell| cell.split([',', '/'])).map(str::trim).collect();
    // A description that goes on may begin with the name of another option.
    let is_deep = row.starts_with(&" ".repeat(MAX_NAME_COLUMN));
    if names.is_empty() || is_deep {
        return format!("{}{row}\n", if is_deep { "\t" } else { " " });
    }
    let is_value = |cell: &&str| pattern!(r"^([A-Z_]+( RANGE.*)?|<.*>|\[\S+\|\S+\])$").is_match(cell);
    let value = cells.next_if(is_value).and_then(|value| value.trim_matches(['<', '>', '[', ']']).split(' ').next());
    let value = value.map(|value| format!(" <{value}>")).unwrap_or_default();
    // A switch and its opposite share a row. Each begins with its long name.
    let opposite = names.iter().skip(1).position(|name| name.starts_with("--") && names[0].starts_with("--"));
    let (own, opposite) = names.split_at(opposite.filter(|_| value.is_empty()).map_or(names.len(), |at| at + 1));
    format!("  {}\n  {}{value}  {}\n", opposite.join(", "), own.join(", "), cells.collect::<Vec<_>>().join("  "))
}

#[cfg(test)]
mod tests {
    use model::Takes;

    use crate::{Document, dialects, interface_from_docs};

    const PANELS: &str = "\
╭─ Options ──────────────────────────────────────────────╮
│ *  --width  -w              INTEGER    How wide, with  │
│                                        --fit           │
│    --fit                    [cut|pad]  How to fit      │
│    --force      --no-force             Overwrite       │
╰────────────────────────────────────────────────────────╯
╭─ Commands ─────────────────────────────────────────────╮
│ add      Adds one, or                                  │
│          several                                       │
│ remove   Removes one                                   │
╰────────────────────────────────────────────────────────╯";

    fn options(text: &str) -> Vec<(String, Takes, String)> {
        let root = interface_from_docs("x", &[Document::plain(text)]).commands.remove(0);
        root.options
            .iter()
            .map(|option| (option.names.join(" "), option.takes, option.value.listed.join(" ")))
            .collect()
    }

    #[test]
    fn panels_give_options_and_subcommands() {
        let expected = [
            ("--width -w", Takes::One, ""),
            ("--fit", Takes::One, "cut pad"),
            ("--no-force", Takes::Nothing, ""),
            ("--force", Takes::Nothing, ""),
        ];
        assert_eq!(options(PANELS), expected.map(|(names, takes, listed)| (names.into(), takes, listed.into())));
        assert_eq!(dialects::subcommands(PANELS), [["add"], ["remove"]]);
    }

    #[test]
    fn a_table_gives_options() {
        let table = "│short│ long  │value│description│\n├─────┼───────┤\n│ -s  │--sort │SORT │the order  │\n│     │--csv  │     │as CSV     │";
        assert_eq!(
            options(table),
            [("-s --sort".into(), Takes::One, "".into()), ("--csv".into(), Takes::Nothing, "".into())]
        );
    }
}
