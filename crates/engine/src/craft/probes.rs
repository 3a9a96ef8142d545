//! A copy of the source in which each statement says that it was reached.
//!
//! Servers and commands set a byte in a shared file. A page tells page_reader.js.

use std::path::Path;

use bstr::ByteSlice;
use model::Tree;

use super::Project;
use super::script::{Language, Script, is_block};

/// For Node's `--require`. It lies beside the file of hits.
pub const NODE_HOOK: &str = r#"const fs = require("fs"), file = fs.openSync(__dirname + "/hits", "r+"), met = new Set();
globalThis.__equivfuzzHit = (probe) => met.has(probe) || (met.add(probe), fs.writeSync(file, "\x01", probe));
"#;

/// `hits` has a byte for each statement.
pub fn with_probes(source: &Project, hits: &Path) -> Tree {
    let mut tree = source.tree.clone();
    for (path, file) in source.files.iter().filter(|(_, file)| !file.statements.is_empty()) {
        tree.write(path, &probed(&file.script, file.statements.start, hits));
    }
    tree
}

fn python_prelude(hits: &Path) -> String {
    let path: String = hits.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\x{byte:02x}")).collect();
    format!(
        "exec(r'''import builtins, mmap\nif not hasattr(builtins, '_equivfuzz'):\n \
        with open(b'{path}', 'r+b') as file: builtins._equivfuzz = mmap.mmap(file.fileno(), 0)''', {{}}); "
    )
}

fn probed(script: &Script, first: usize, hits: &Path) -> Vec<u8> {
    let mut insertions: Vec<(usize, bool, String)> = Vec::new();
    for (node, number) in script.statements().zip(first..) {
        let probe = if script.language == Language::Python {
            let prelude = if number == first { python_prelude(hits) } else { String::new() };
            let indent = script.indent_at(node.start_byte());
            let gap = indent.map_or("; ".into(), |indent| format!("\n{}", indent.to_str_lossy()));
            format!("{prelude}_equivfuzz[{number}] = 1{gap}")
        } else {
            let is_bare = !node.parent().is_some_and(is_block);
            insertions.extend(is_bare.then(|| (node.end_byte(), false, "}".into())));
            format!("{}globalThis.__equivfuzzHit && __equivfuzzHit({number}); ", if is_bare { "{" } else { "" })
        };
        insertions.push((node.start_byte(), true, probe));
    }
    // A brace closes before the next statement's probe.
    insertions.sort();
    super::script::edited(&script.text, insertions.into_iter().map(|(at, _, text)| (at..at, text.into())).collect())
}
