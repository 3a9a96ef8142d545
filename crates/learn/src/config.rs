//! Reads where a program looks for configuration files, and which keys they may have.

use model::text::pattern;
use model::{ConfigKey, Notation};

use super::help::{describe_value, extend_once, indent_of};
use super::{Document, kinds_for};

/// A block of keys begins this soon after the sentence that speaks of configuration.
const INTRODUCTION_LINES: usize = 6;
/// A longer line is a sentence.
const MAX_HEADING_BYTES: usize = 50;
const DESCRIPTION_LINES: usize = 4;

/// Relative to the work folder or the home folder.
pub fn files(program: &str, text: &str) -> Vec<String> {
    let mention = pattern!(concat!(
        r"(?:~|\$HOME|\$\{HOME\})/(\.[\w./-]*\w)",
        r"|\$\{?XDG_CONFIG_HOME\}?/([\w./-]*\w)",
        r"|(?:^|[\s`'(]|\./)(\.[a-z][\w-]*(?:rc|ignore|config)(?:\.[a-z]{3,4})?|\.?[a-z][\w-]*\.(?:toml|ya?ml|ini|conf|cfg)|\.[a-z][\w-]*\.json|config\.json)\b",
    ));
    let paths = |found: regex::Captures| match (found.get(2), found.get(1).or(found.get(3))) {
        (Some(inner), _) => vec![format!(".config/{}", inner.as_str())],
        // A name that says nothing of the program lies in a folder that does.
        (_, Some(name)) if name.as_str().starts_with("config.") => {
            vec![name.as_str().to_owned(), format!(".config/{program}/{}", name.as_str())]
        }
        (_, name) => Vec::from_iter(name.map(|name| name.as_str().to_owned())),
    };
    let all: Vec<String> = mention.captures_iter(text).flat_map(paths).filter(|path| !path.contains("..")).collect();
    let is_folder = |path: &&String| all.iter().any(|other| other.starts_with(&format!("{path}/")));
    all.iter().filter(|path| !is_folder(path)).cloned().collect()
}

/// Adds the keys of blocks that follow a mention of configuration, and of lists under a heading about it.
pub fn read_keys(document: &Document, keys: &mut Vec<ConfigKey>) {
    let speaks =
        pattern!(r"(?i)\bconfig(uration)? (file|option|key|setting)|settings file|\w(rc|\.toml|\.conf|\.cfg|\.ini)\b");
    let lines: Vec<&str> = document.text.lines().collect();
    let (mut is_under_heading, mut lines_left, mut offset) = (false, 0usize, 0);
    let (mut section, mut parent) = (String::new(), None::<(usize, &str)>);
    for (at, line) in lines.iter().enumerate() {
        let is_code = document.block_ranges.iter().any(|block| block.contains(&(offset + line.len() / 2)));
        offset += line.len() + 1;
        let (text, indent) = (line.trim(), indent_of(line));
        if text.is_empty() || text.starts_with(['#', ';']) {
            continue;
        }
        if indent == 0 && !is_code && text.len() < MAX_HEADING_BYTES && !text.ends_with(['.', ',']) {
            is_under_heading = pattern!(r"(?i)\bconfig|\bsettings\b|\brc file").is_match(text);
            section.clear();
        }
        parent.take_if(|(own, _)| indent <= *own);
        let is_near = (is_under_heading || lines_left > 0) && (indent > 0 || is_code);
        if let Some(found) = pattern!(r"^\[([\w.-]+)\]$").captures(text).filter(|_| is_near) {
            section = found[1].to_owned();
        } else if let Some(found) = pattern!(r#"^"?([a-z][\w-]*)"?:( \{)?$"#).captures(text).filter(|_| is_near) {
            parent = found.get(1).map(|name| (indent, name.as_str()));
        } else if let Some(key) = pair(text).filter(|_| is_near) {
            add(keys, ConfigKey { section: parent.map_or(&*section, |(_, name)| name).to_owned(), ..key });
        } else if let Some(key) = row(&lines[at..]).filter(|_| is_under_heading && indent > 0 && !is_code) {
            add(keys, ConfigKey { section: section.clone(), ..key });
        } else {
            lines_left = if speaks.is_match(text) { INTRODUCTION_LINES } else { lines_left.saturating_sub(1) };
        }
    }
}

/// A line as a configuration file has it.
fn pair(text: &str) -> Option<ConfigKey> {
    let shape = pattern!(concat!(
        r#"^(set +)?("?)([a-z][\w.-]*)"?( *= *|: +| +)"#,
        r#"("[^"]*"|'[^']*'|\[.*\]|[^\s"']+?),?(?:\s+(?:#|;|//).*)?$"#,
    ));
    let found = shape.captures(text)?;
    let (name, written) = (&found[3], &found[5]);
    let notation = match found[4].trim() {
        _ if found.get(1).is_some() => Notation::Set,
        ":" if !found[2].is_empty() => Notation::Json,
        ":" => Notation::Yaml,
        "=" if pattern!(r#"^(["'\[]|true$|false$|-?[0-9.]+$)"#).is_match(written) => Notation::Toml,
        "=" => Notation::Ini,
        // Any two words would pass for a key and a value.
        _ => pattern!("^(on|off|yes|no|true|false|[0-9]+)$").is_match(written).then_some(Notation::Words)?,
    };
    let mut key = ConfigKey { name: name.to_owned(), notation: Some(notation), ..ConfigKey::default() };
    (key.value.kinds, key.value.hints) = (kinds_for(name, ""), vec![written.trim_matches(['"', '\'']).to_owned()]);
    Some(key)
}

/// A key in a list or a table, with its description beside or below it.
fn row(lines: &[&str]) -> Option<ConfigKey> {
    let found = pattern!(r"^\s+([a-z][\w.-]*\w)(?:$|:? {2,}(.*)| [-–(<](.*)|: (.*))").captures(lines[0])?;
    let is_below = |line: &&&str| indent_of(line) > indent_of(lines[0]);
    let below = lines[1..].iter().take_while(is_below).take(DESCRIPTION_LINES).map(|line| line.trim());
    let beside = found.iter().skip(2).flatten().map(|rest| rest.as_str());
    let description = Some(beside.chain(below).collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty())?;
    let mut key = ConfigKey { name: found[1].to_owned(), ..ConfigKey::default() };
    describe_value(&mut key.value, &description, "");
    extend_once(&mut key.value.kinds, kinds_for(&key.name, ""));
    Some(key)
}

fn add(keys: &mut Vec<ConfigKey>, key: ConfigKey) {
    let Some(known) = keys.iter_mut().find(|known| known.name == key.name) else { return keys.push(key) };
    // A whole line shows better than a list where the key stands.
    if known.notation.is_none() {
        (known.section, known.notation) = (key.section, key.notation);
    }
    extend_once(&mut known.value.hints, key.value.hints);
    extend_once(&mut known.value.listed, key.value.listed);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys_of(docs: &str) -> Vec<String> {
        let mut keys = Vec::new();
        read_keys(&Document::parse(docs), &mut keys);
        keys.iter().map(|key| format!("{}/{} {:?}", key.section, key.name, key.notation)).collect()
    }

    #[test]
    fn keys_are_read_from_blocks_and_tables_about_configuration_only() {
        let block =
            "# Use\n\n```\nx = 1\n```\n\nPut this into `~/.xrc`:\n\n```\nwidth = 3 # wide\n[ui]\nfit = left\n```\n";
        assert_eq!(keys_of(block), ["/width Some(Toml)", "ui/fit Some(Ini)"]);
        let nested = "# Configuration\n\n```yaml\nui:\n  fit: left\ndepth: 2\n```\n";
        assert_eq!(keys_of(nested), ["ui/fit Some(Yaml)", "/depth Some(Yaml)"]);
        let table = "# Configuration\n\n| Key | Meaning |\n|---|---|\n| `max_width` | How wide |\n\n# Other\n\n| A | B |\n|---|---|\n| `left` | No key |\n";
        assert_eq!(keys_of(table), ["/max_width None"]);
    }

    #[test]
    fn a_bare_name_is_also_looked_for_in_the_program_s_own_folder() {
        let docs = "It reads `config.toml` in ~/.config/x, then ./.xrc.";
        assert_eq!(files("x", docs), ["config.toml", ".config/x/config.toml", ".xrc"]);
    }
}
