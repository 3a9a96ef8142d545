//! A command line, read as the program would read it.

use bstr::ByteSlice;
use model::{Bytes, Feature, Interface, Opt, Place, Takes};

use super::Spot;

/// The position of a command, and of one of its options.
pub type OptionId = (usize, usize);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    /// The innermost subcommand.
    pub command: usize,
    pub(crate) items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    /// The name of a subcommand.
    Word(Bytes),
    Flag(Flag),
    /// Also whatever is not a known option.
    Operand(Bytes),
    EndOfOptions,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Flag {
    pub id: OptionId,
    /// A lone dash for an option that is a number, such as `-5`.
    pub spelled: String,
    pub values: Vec<Bytes>,
    /// `--name=value` or `-xvalue`.
    pub attached: bool,
    /// Shares the dash of the option before it.
    pub bundled: bool,
}

impl Item {
    pub fn is_flag(&self) -> bool {
        matches!(self, Item::Flag(_))
    }

    pub fn is_operand(&self) -> bool {
        matches!(self, Item::Operand(_))
    }

    pub fn values(&self) -> &[Bytes] {
        match self {
            Item::Flag(flag) => &flag.values,
            Item::Operand(operand) => std::slice::from_ref(operand),
            Item::Word(_) | Item::EndOfOptions => &[],
        }
    }
}

impl Flag {
    /// As a line of its own.
    pub fn render(&self) -> Vec<Bytes> {
        Line { command: 0, items: vec![Item::Flag(self.clone())] }.render()
    }

    pub fn option<'a>(&self, interface: &'a Interface) -> &'a Opt {
        &interface.commands[self.id.0].options[self.id.1]
    }

    pub fn feature(&self, interface: &Interface) -> Feature {
        interface.commands[self.id.0].feature(self.option(interface))
    }

    /// The feature of its value, if that is one of the listed ones.
    pub fn listed_feature(&self, interface: &Interface) -> Option<Feature> {
        let value = self
            .option(interface)
            .value
            .listed
            .iter()
            .find(|listed| self.values.first().is_some_and(|value| value == listed.as_str()))?;
        Some(interface.commands[self.id.0].value_feature(self.option(interface), value))
    }

    pub fn is_abbreviated(&self, interface: &Interface) -> bool {
        self.spelled.starts_with("--") && !self.option(interface).is_spelled(&self.spelled)
    }

    /// In place of its first value, if it has one.
    pub fn set_value(&mut self, value: &str) {
        self.attached |= self.values.is_empty();
        self.values.splice(..self.values.len().min(1), [value.into()]);
    }

    pub fn is_short(&self) -> bool {
        self.spelled.len() == 2 && self.spelled.starts_with('-')
    }
}

impl Line {
    pub fn parse(args: &[Bytes], interface: &Interface) -> Line {
        let mut line = Line::default();
        let mut rest = args.iter();
        let mut has_operand = false;
        while let Some(arg) = rest.next() {
            if arg == "--" {
                line.items.push(Item::EndOfOptions);
                line.items.extend(rest.by_ref().cloned().map(Item::Operand));
            } else if let Some(mut flags) = read_flags(arg, line.command, interface) {
                if let Some(last) = flags.last_mut() {
                    let wanted = match last.option(interface).takes {
                        Takes::One => 1usize,
                        Takes::Two => 2,
                        Takes::Nothing | Takes::Optional => 0,
                    };
                    let missing = wanted.saturating_sub(last.values.len());
                    last.values.extend(rest.by_ref().take(missing).cloned());
                }
                line.items.extend(flags.into_iter().map(Item::Flag));
            } else if let Some(child) =
                arg.to_str().ok().filter(|_| !has_operand).and_then(|word| interface.child(line.command, word))
            {
                line.command = child;
                line.items.push(Item::Word(arg.clone()));
            } else {
                has_operand = true;
                line.items.push(Item::Operand(arg.clone()));
            }
        }
        line
    }

    pub fn render(&self) -> Vec<Bytes> {
        let mut args: Vec<Bytes> = Vec::new();
        let mut may_bundle = false;
        for item in &self.items {
            match item {
                Item::Word(word) | Item::Operand(word) => args.push(word.clone()),
                Item::EndOfOptions => args.push("--".into()),
                Item::Flag(flag) => {
                    let shared = args.pop_if(|_| may_bundle && flag.bundled && flag.is_short());
                    let mut arg = shared.map_or_else(
                        || flag.spelled.clone().into_bytes(),
                        |shared| [&shared, &flag.spelled.as_bytes()[1..]].concat(),
                    );
                    let mut values = flag.values.iter();
                    if flag.attached
                        && (flag.spelled.len() > 2 || flag.values.first().is_some_and(|value| !value.is_empty()))
                    {
                        let joint: &[u8] = if flag.spelled.len() > 2 { b"=" } else { b"" };
                        arg.extend(values.next().map(|value| [joint, value].concat()).unwrap_or_default());
                    }
                    args.push(arg.into());
                    args.extend(values.cloned());
                }
            }
            may_bundle = matches!(item, Item::Flag(flag) if flag.is_short() && flag.values.is_empty());
        }
        args
    }

    pub fn items(&self) -> &[Item] {
        &self.items
    }

    pub fn positions(&self, is_wanted: impl Fn(&Item) -> bool) -> Vec<usize> {
        (0..self.items.len()).filter(|at| is_wanted(&self.items[*at])).collect()
    }

    pub fn value(&self, (at, position): Spot) -> Option<&Bytes> {
        self.items.get(at)?.values().get(position)
    }

    /// The option of this line's command that is spelled so, unless it only informs.
    pub fn option_spelled(&self, name: &str, interface: &Interface) -> Option<OptionId> {
        interface.lineage(self.command).find_map(|at| {
            let mut options = interface.commands[at].options.iter();
            Some((at, options.position(|option| option.is_spelled(name) && !option.is_informative())?))
        })
    }

    /// The option that is this feature, if this line's command has it.
    pub fn find_option(&self, feature: &Feature, interface: &Interface) -> Option<OptionId> {
        interface.lineage(self.command).find_map(|at| {
            let command = &interface.commands[at];
            Some((at, command.options.iter().position(|option| command.feature(option) == *feature)?))
        })
    }

    pub fn flags(&self) -> impl Iterator<Item = &Flag> {
        self.items.iter().filter_map(|item| if let Item::Flag(flag) = item { Some(flag) } else { None })
    }

    pub fn operands(&self) -> impl Iterator<Item = &Bytes> {
        self.items.iter().filter_map(|item| if let Item::Operand(operand) = item { Some(operand) } else { None })
    }

    /// The feature of an option or subcommand such as `--help`, which makes the rest of the line idle.
    pub fn informative(&self, interface: &Interface) -> Option<Feature> {
        let command = &interface.commands[self.command];
        let option = self.flags().find(|flag| flag.option(interface).is_informative());
        option.map(|flag| flag.feature(interface)).or_else(|| command.verb().filter(|_| command.is_informative()))
    }
}

fn read_flags(arg: &[u8], command: usize, interface: &Interface) -> Option<Vec<Flag>> {
    if arg.len() < 2 || !b"-+".contains(&arg[0]) {
        return None;
    }
    // A predicate such as `-eq` is no bundle of letters.
    if interface.terms.iter().any(|term| term.place == Place::Argument && term.word.as_bytes() == arg) {
        return None;
    }
    let options = || {
        interface.lineage(command).flat_map(|at| {
            interface.commands[at].options.iter().enumerate().map(move |(index, option)| ((at, index), option))
        })
    };
    let exactly = |spelling: &str| options().find(|(_, option)| option.is_spelled(spelling));
    let flag = |id, spelled: &str, value: Option<&[u8]>, bundled| Flag {
        id,
        spelled: spelled.to_owned(),
        values: value.into_iter().map(Bytes::from).collect(),
        attached: value.is_some(),
        bundled,
    };
    let (name, value) = arg
        .split_once_str("=")
        .filter(|(name, _)| name.len() > 2)
        .map_or((arg, None), |(name, value)| (name, Some(value)));
    if let Ok(name) = name.to_str() {
        let mut longer = options().filter(|(_, option)| {
            name.len() > 2 && name.starts_with("--") && option.names.iter().any(|full| full.starts_with(name))
        });
        let abbreviated = || longer.next().filter(|_| longer.next().is_none());
        if let Some((id, _)) = exactly(name).or_else(abbreviated) {
            return Some(vec![flag(id, name, value, false)]);
        }
    }
    if arg[0] != b'-' || arg[1] == b'-' {
        return None;
    }
    if let Some((id, _)) = exactly("-#").filter(|_| arg[1..].iter().all(u8::is_ascii_digit)) {
        return Some(vec![flag(id, "-", Some(&arg[1..]), false)]);
    }
    let mut flags = Vec::new();
    for at in 1..arg.len() {
        let spelled = format!("-{}", char::from(arg[at]));
        let (id, option) = exactly(&spelled)?;
        let value = Some(&arg[at + 1..]).filter(|rest| option.takes != Takes::Nothing && !rest.is_empty());
        flags.push(flag(id, &spelled, value, at > 1));
        if value.is_some() {
            break;
        }
    }
    Some(flags)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{Document, interface_from_docs};

    proptest! {
        #[test]
        fn a_line_renders_as_it_was_read(args in prop::collection::vec("(-|--|--wi|--width|--all)?[aw=5é]{0,3}", 0..5)) {
            let help = Document::plain("  -a, --all  all\n  -w, --width=N  width\n  -NUM  lines\n");
            let interface = interface_from_docs("x", &[help]);
            let args: Vec<Bytes> = args.into_iter().map(Bytes::from).collect();
            prop_assert_eq!(Line::parse(&args, &interface).render(), args);
        }
    }
}
