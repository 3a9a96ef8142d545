//! Writes a configuration file, and puts it where a program may look for one.

use generate::paths;
use learn::{Flag, Line, OptionId};
use model::text::pattern;
use model::{Bytes, Case, ConfigKey, FileEntry, Interface, Notation, Takes};

/// Where the docs give no notation, in the order of trying.
const NOTATIONS: [Notation; 7] =
    [Notation::Toml, Notation::Ini, Notation::Yaml, Notation::Json, Notation::Options, Notation::Set, Notation::Words];
/// Many programs ignore a relative `XDG_CONFIG_HOME`, and a case does not know its own folder's path.
const WORK_FOLDER: &str = "/proc/self/cwd";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Work(String),
    Home(String),
    Xdg(String),
    Option(OptionId),
    Variable(String),
    /// The variable names a folder that holds a file of this name.
    FolderVariable(String, String),
}

/// One guess at how the program takes its configuration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Way {
    pub location: Location,
    pub notation: Notation,
}

impl Location {
    fn all(interface: &Interface) -> Vec<Location> {
        let names_config = pattern!(r"(?i)(^|[-_])(config|conf|cfg|settings|rc)([-_]?(file|path|dir|home))?$|RC$");
        let mut locations = Vec::new();
        for (at, command) in interface.commands.iter().enumerate() {
            let options = command.options.iter().enumerate();
            let fitting =
                options.filter(|(_, option)| option.takes == Takes::One && names_config.is_match(option.name()));
            locations.extend(fitting.map(|(index, _)| Location::Option((at, index))));
        }
        let files = || interface.config_files.iter().filter(|path| !path.ends_with("ignore"));
        for path in files() {
            match path.strip_prefix(".config/") {
                Some(inner) => locations.extend([Location::Home(path.clone()), Location::Xdg(inner.into())]),
                None if path.starts_with('.') => {
                    locations.extend([Location::Home(path.clone()), Location::Work(path.clone())])
                }
                None => locations.push(Location::Work(path.clone())),
            }
        }
        for name in interface.variables.iter().filter(|name| names_config.is_match(name) && !name.starts_with("XDG")) {
            let own = files().filter_map(|path| path.rsplit('/').next()).next().unwrap_or("config");
            locations.push(match name.ends_with("DIR") || name.ends_with("HOME") {
                true => Location::FolderVariable(name.clone(), own.into()),
                false => Location::Variable(name.clone()),
            });
        }
        locations
    }

    fn name(&self) -> &str {
        match self {
            Location::Work(name) | Location::Home(name) | Location::Xdg(name) | Location::FolderVariable(_, name) => {
                name
            }
            Location::Option(_) | Location::Variable(_) => "",
        }
    }
}

fn notation_of(name: &str) -> Option<Notation> {
    match name.rsplit_once('.')?.1 {
        "toml" => Some(Notation::Toml),
        "ini" => Some(Notation::Ini),
        "yaml" | "yml" => Some(Notation::Yaml),
        "json" => Some(Notation::Json),
        _ => None,
    }
}

fn ending(notation: Notation) -> &'static str {
    match notation {
        Notation::Toml => ".toml",
        Notation::Ini => ".ini",
        Notation::Yaml => ".yaml",
        Notation::Json => ".json",
        Notation::Options | Notation::Set | Notation::Words => "",
    }
}

impl Way {
    /// The likeliest first: every location in its likeliest notation, then in the next.
    pub fn all(interface: &Interface) -> Vec<Way> {
        let shown = |notation: &Notation| {
            let keys = interface.config_keys.iter().filter(|key| key.notation == Some(*notation)).count();
            keys + interface.config_files.iter().filter(|name| notation_of(name) == Some(*notation)).count()
        };
        let mut notations = NOTATIONS;
        notations.sort_by_key(|notation| std::cmp::Reverse(shown(notation)));
        let locations = Location::all(interface);
        let at_rank = |rank: usize| {
            locations.iter().filter_map(move |location| {
                let notation =
                    notation_of(location.name()).map_or(Some(notations[rank]), |own| (rank == 0).then_some(own));
                Some(Way { location: location.clone(), notation: notation? })
            })
        };
        (0..notations.len()).flat_map(at_rank).collect()
    }

    /// Nothing if the option that names the file does not apply to the last step.
    pub fn place(&self, case: &mut Case, content: Bytes, interface: &Interface) -> Option<()> {
        let named = |whose: &str| format!("{}{whose}{}", ConfigKey::NAMED_FILE, ending(self.notation));
        let step = case.last_step_mut();
        let mut point = |variable: &str, value: String| _ = step.env.insert(variable.into(), value.into());
        let path = match &self.location {
            Location::Work(name) => name.clone(),
            Location::Home(name) => {
                point("HOME", ConfigKey::HOME.into());
                format!("{}/{name}", ConfigKey::HOME)
            }
            Location::Xdg(name) => {
                point("XDG_CONFIG_HOME", format!("{WORK_FOLDER}/{}", ConfigKey::XDG_HOME));
                format!("{}/{name}", ConfigKey::XDG_HOME)
            }
            Location::Variable(variable) => {
                point(variable, named("-2"));
                named("-2")
            }
            Location::FolderVariable(variable, name) => {
                let folder = format!("{}.d", ConfigKey::NAMED_FILE);
                point(variable, folder.clone());
                format!("{folder}/{name}")
            }
            Location::Option(id) => {
                let mut line = Line::parse(&step.args, interface);
                interface.lineage(line.command).find(|command| *command == id.0)?;
                let spelled = interface.commands[id.0].options[id.1].name().to_owned();
                let flag = Flag { id: *id, spelled, values: vec![named("").into()], attached: false, bundled: false };
                line.remove_flags(|other| other.id == *id);
                line.add_flag(flag, interface);
                step.args = line.render();
                named("")
            }
        };
        case.files.retain(|file| file.path != *path.as_str());
        paths::put(case, FileEntry::file(path, content));
        Some(())
    }

    /// A file with these pairs, all of them in `section`.
    pub fn write(&self, section: &str, pairs: &[(&str, &str)]) -> String {
        let is_bare = |value: &str| pattern!(r#"^(true|false|-?[0-9]+(\.[0-9]+)?|["\[{].*)$"#).is_match(value);
        let quoted = |value: &str| if is_bare(value) { value.to_owned() } else { serde_json::json!(value).to_string() };
        let indent = if section.is_empty() { "" } else { "  " };
        let line = |(name, value): &(&str, &str)| match self.notation {
            Notation::Toml => format!("{name} = {}", quoted(value)),
            Notation::Ini => format!("{name}={value}"),
            Notation::Yaml if pattern!(r"^\w[\w ./-]*$").is_match(value) => format!("{indent}{name}: {value}"),
            Notation::Yaml => format!("{indent}{name}: {}", quoted(value)),
            Notation::Json => format!("  \"{name}\": {}", quoted(value)),
            Notation::Options if *value == "true" => format!("--{name}"),
            Notation::Options => format!("--{name}={value}"),
            Notation::Set => format!("set {name} {value}"),
            Notation::Words => format!("{name} {value}"),
        };
        let lines: Vec<String> = pairs.iter().map(line).collect();
        match (self.notation, section) {
            (Notation::Json, "") => format!("{{\n{}\n}}\n", lines.join(",\n")),
            (Notation::Json, _) => format!("{{\"{section}\": {{\n{}\n}}}}\n", lines.join(",\n")),
            (Notation::Toml | Notation::Ini, _) if !section.is_empty() => {
                format!("[{section}]\n{}\n", lines.join("\n"))
            }
            (Notation::Yaml, _) if !section.is_empty() => format!("{section}:\n{}\n", lines.join("\n")),
            _ => format!("{}\n", lines.join("\n")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_parses_in_its_notation_and_shows_its_keys() {
        let pairs = [("width", "3"), ("fit", "a \"b\"")];
        let write = |notation| Way { location: Location::Work("x".into()), notation }.write("ui", &pairs);
        let expected = serde_json::json!({"ui": {"width": 3, "fit": "a \"b\""}});
        assert_eq!(toml::from_str::<serde_json::Value>(&write(Notation::Toml)).unwrap(), expected);
        assert_eq!(serde_json::from_str::<serde_json::Value>(&write(Notation::Json)).unwrap(), expected);
        for notation in NOTATIONS {
            assert_eq!(ConfigKey::all_in(write(notation).as_bytes()).count(), 2, "{notation:?}");
        }
    }
}
