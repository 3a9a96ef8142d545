//! Each layer imports only from those below it, in the order of docs/architecture.md.

use std::collections::BTreeSet;
use std::fs::{read_dir, read_to_string};

use regex::Regex;

use crate::support::project;

/// The names at the crate's root that a module mentions. It lies `depth` modules below the root.
fn roots_named(source: &str, depth: usize) -> BTreeSet<String> {
    let not_code = Regex::new(r##"(?s)//[^\n]*|\br#".*?"#|\br"[^"]*"|'(\\.|["{}])'|"(\\.|[^"\\])*""##).unwrap();
    let code = not_code.replace_all(source, " ");
    let tokens: Vec<&str> = Regex::new(r"::|\w+|\S").unwrap().find_iter(&code).map(|token| token.as_str()).collect();
    // For each open brace, how deep its code lies, and how deep its paths begin if it groups imports.
    let mut open: Vec<(usize, Option<usize>)> = vec![(depth, None)];
    let (mut names, mut reached) = (BTreeSet::new(), None::<usize>);
    for (at, token) in tokens.iter().enumerate() {
        let (module, group) = *open.last().unwrap();
        reached = match *token {
            "::" | "self" => reached,
            "crate" => Some(0),
            "super" => Some(reached.unwrap_or(module).saturating_sub(1)),
            "{" => {
                open.push((module + usize::from(at >= 2 && tokens[at - 2] == "mod"), reached));
                reached
            }
            "}" => open.pop().and(None),
            "," => group,
            name => {
                names.extend((reached == Some(0) && name != ")").then(|| name.to_owned()));
                None
            }
        };
    }
    names
}

#[test]
fn every_way_to_name_another_layer_is_seen() {
    for (source, names) in [
        ("use crate::a::B; fn f() { crate::c::d() }", "a c"),
        ("use crate::{a, b::{C, d}, e::F};\nuse crate::{\n    g,\n};", "a b e g"),
        ("use super::x; use super::super::a; use super::{super::b, y}; use super::super::{c, d::E};", "a b c d"),
        ("mod tests { use super::super::x; use super::super::super::a; }", "a"),
        ("use crate::*; use crate::Report;", "* Report"),
        ("pub(crate) fn f() { g('\"', \"crate::x {\"); crate::a() } // crate::y", "a"),
    ] {
        assert_eq!(Vec::from_iter(roots_named(source, 2)).join(" "), names, "{source}");
    }
}

#[test]
fn layers_import_downward_in_the_order_of_the_architecture_page() {
    let page = read_to_string(project("docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with('|')).take_while(|line| line.starts_with('|'));
    let listed = Vec::from_iter(table.filter_map(|row| row.split('|').nth(2)?.split('`').nth(1)));
    let mut upward = Vec::new();
    // Cargo keeps the order between crates, and these two have several layers.
    for root in ["src", "crates/engine/src"].map(project) {
        let layers = Vec::from_iter(listed.iter().copied().filter(|name| root.join(name).is_dir()));
        assert_eq!(read_dir(&root).unwrap().flatten().filter(|entry| entry.path().is_dir()).count(), layers.len());
        for (at, layer) in layers.iter().enumerate() {
            for file in walkdir::WalkDir::new(root.join(layer)).into_iter().map(Result::unwrap) {
                if file.path().extension().is_some_and(|ending| ending == "rs") {
                    let depth = file.depth() + usize::from(file.file_name() != "mod.rs");
                    let mut names = roots_named(&read_to_string(file.path()).unwrap(), depth);
                    names.retain(|name| !layers[at..].contains(&name.as_str()));
                    upward.extend(names.iter().map(|name| format!("{} uses crate::{name}", file.path().display())));
                }
            }
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}
