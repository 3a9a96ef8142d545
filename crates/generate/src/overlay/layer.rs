//! Changes commands, options and operands as an interface file says, and gathers its demands on every case.

use learn::{is_reserved_variable, kinds_for};
use model::text::{advice, nearest, pattern};
use model::{
    Case, Command, Demands, FileEntry, Given, Interface, Mistake, Operand, Opt, Overlay, SetUp, Slot, StatedInput,
    Step, Subcommand, Takes, Value, Words,
};

use super::super::formats;
use super::rules::Rules;
use super::slots;

struct Layer<'a> {
    interface: &'a mut Interface,
    rules: Rules,
    demands: Demands,
}

/// `name` is the program's, with which a set-up line may begin.
pub fn lay(overlay: &Overlay, name: &str, interface: &mut Interface) -> Result<Demands, Mistake> {
    let rules = Rules::new(&overlay.grammar).map_err(|mistake| mistake.under(&["grammar"]))?;
    let setup = overlay.setup.iter().map(|step| set_up(step, name)).collect::<Result<_, _>>();
    let demands = Demands { setup: setup.map_err(|message| Mistake::at(&["setup"], message))?, ..Demands::default() };
    let mut layer = Layer { interface, rules, demands };
    layer.surroundings(overlay)?;
    layer.input(overlay)?;
    let sections = overlay.sections();
    // An option may need one that a later section adds.
    for pass in [Layer::command, Layer::needs] {
        for (words, section) in &sections {
            let place = |mistake: Mistake| if words.is_empty() { mistake } else { mistake.under(&["commands", words]) };
            let at = layer.find_or_add(words);
            pass(&mut layer, at, section).map_err(place)?;
        }
    }
    layer.interface.vocabulary.rules.extend(layer.rules.all);
    Ok(layer.demands)
}

fn set_up(given: &SetUp, name: &str) -> Result<Step, String> {
    let step = match given {
        SetUp::Step(step) => step.clone(),
        SetUp::Line(line) if pattern!(r#"\A(?:[^'"\\]|'[^']*'|"[^"]*")*(?:[|;<>]|&&)"#).is_match(line) => {
            return Err(format!(
                "{line:?} is one run of the program, not a shell line; give its input as {{ args = [...], stdin = \"...\" }}"
            ));
        }
        SetUp::Line(line) => {
            let words = shlex::split(line).ok_or(format!("{line:?} has an open quote"))?;
            let is_named = words.first().is_some_and(|first| first.trim_start_matches("./") == name);
            Step::with_args(words.into_iter().skip(usize::from(is_named)))
        }
    };
    Case::single(step.clone()).validate().map(|()| step).map_err(|error| error.to_string())
}

impl Layer<'_> {
    fn surroundings(&mut self, overlay: &Overlay) -> Result<(), Mistake> {
        if let Some(Words(names)) = &overlay.variables {
            let is_unusable = |name: &&String| !pattern!(r"^\w+$").is_match(name) || is_reserved_variable(name);
            if let Some(name) = names.iter().find(is_unusable) {
                let message = format!("`{name}` is not a plain name, or is a variable that the sandbox sets");
                return Err(Mistake::at(&["variables"], message));
            }
            self.interface.variables.clone_from(names);
        }
        if let Some(Words(paths)) = &overlay.config_files {
            let paths: Vec<String> = paths.iter().map(|path| path.trim_start_matches("~/").to_owned()).collect();
            for path in paths.iter().filter(|path| !self.interface.config_files.contains(path)) {
                let file = FileEntry::file(path.as_str(), "");
                file.validate().map_err(|error| Mistake::at(&["config-files"], error.to_string()))?;
            }
            self.interface.config_files = paths;
        }
        Ok(())
    }

    fn input(&mut self, overlay: &Overlay) -> Result<(), Mistake> {
        let mut input = StatedInput::default();
        let mut own = Vec::new();
        for name in &overlay.input.0 {
            match (overlay.grammar.contains_key(name), formats::by_name(&name.to_lowercase())) {
                (false, Some(format)) => input.formats.push(format.name()),
                (true, _) => own.extend(self.rules.find(name).map(|rule| format!("<{rule}>"))),
                (false, None) => {
                    let known: Vec<&str> = overlay.grammar.keys().map(String::as_str).chain(formats::names()).collect();
                    let message = format!("unknown format or rule `{name}`; {}", advice(name, "format", &known));
                    return Err(Mistake::at(&["input"], message));
                }
            }
        }
        if !own.is_empty() {
            self.rules.all.insert(StatedInput::RULE.into(), own);
            input.formats.push(StatedInput::RULE);
        }
        input.ending = overlay.ending.as_ref().map(|ending| format!(".{}", ending.trim_start_matches('.')));
        if input.ending.as_ref().is_some_and(|ending| !pattern!(r"^[\w.+-]{2,40}$").is_match(ending)) {
            return Err(Mistake::at(&["ending"], "an ending is a few letters, such as \".csv\""));
        }
        self.interface.input = input;
        Ok(())
    }

    fn find_or_add(&mut self, words: &str) -> usize {
        words.split_whitespace().fold(0, |parent, word| {
            self.interface.child(parent, word).unwrap_or_else(|| {
                let commands = &self.interface.commands;
                let path = [&commands[parent].path[..], &[word.to_owned()]].concat();
                let known: Vec<String> = commands.iter().map(|command| command.path.join(" ")).collect();
                self.note_new(&path.join(" "), &known);
                self.interface.commands.push(Command { path, ..Command::default() });
                self.interface.unconfirmed.retain(|listed| listed.word != words);
                self.interface.commands.len() - 1
            })
        })
    }

    /// A name that was not learned is how the user adds one, but may be a typo.
    fn note_new(&mut self, name: &str, known: &[String]) {
        let near = nearest(name, known).filter(|near| name.len() > 3 && strsim::osa_distance(name, near) <= 2);
        let note = |near| format!("the interface file adds `{name}`, which was not learned; did you mean `{near}`?");
        self.interface.notes.extend(near.map(note));
    }

    fn command(&mut self, at: usize, section: &Subcommand) -> Result<(), Mistake> {
        let command = &mut self.interface.commands[at];
        match section.given {
            Some(Given::Always) => return Err(Mistake::at(&["given"], "to test only this subcommand, use --focus")),
            Some(Given::Never) => self.demands.never.extend(command.verb()),
            None => {}
        }
        if let Some(Words(aliases)) = &section.aliases {
            command.aliases.clone_from(aliases);
        }
        if let Some(Words(lines)) = section.usage.as_ref().filter(|lines| lines.0 != command.usage()) {
            let forms = lines.iter().map(|line| form(line, command)).collect::<Result<_, _>>();
            command.forms = forms.map_err(|message| Mistake::at(&["usage"], message))?;
            command.is_stated = !lines.is_empty();
        }
        for (name, slot) in &section.operands {
            self.operand(at, name, slot).map_err(|mistake| mistake.under(&["operands", name]))?;
        }
        for (key, slot) in &section.options {
            self.option(at, key, slot).map_err(|mistake| mistake.under(&["options", key]))?;
        }
        Ok(())
    }

    fn operand(&mut self, at: usize, name: &str, slot: &Slot) -> Result<(), Mistake> {
        if slot.takes.is_some() || slot.given.is_some() || slot.needs.is_some() {
            return Err(Mistake::at(&[], "`takes`, `given` and `needs` are for options; change `usage` instead"));
        }
        let forms = &mut self.interface.commands[at].forms;
        let known: Vec<String> = forms.iter().flatten().map(Operand::name).collect();
        if !known.iter().any(|other| other.eq_ignore_ascii_case(name)) {
            let advice = if known.is_empty() { "name it in `usage`".into() } else { advice(name, "operand", &known) };
            return Err(Mistake::at(&[], format!("unknown operand `{name}`; {advice}")));
        }
        let mut own = forms.iter_mut().flatten().filter(|operand| operand.name().eq_ignore_ascii_case(name));
        own.try_for_each(|operand| slots::lay(slot, &mut operand.value, &mut self.rules).map(drop))
    }

    /// The command that has an option of this spelling for the one at `at`, and the option's position.
    fn owner(&self, at: usize, spelling: &str) -> Option<(usize, usize)> {
        let options = |at: usize| self.interface.commands[at].options.iter();
        self.interface.lineage(at).find_map(|at| Some((at, options(at).position(|one| one.is_spelled(spelling))?)))
    }

    fn spellings(&self, at: usize) -> Vec<String> {
        let options = self.interface.lineage(at).flat_map(|at| &self.interface.commands[at].options);
        options.flat_map(|option| option.names.clone()).collect()
    }

    fn option(&mut self, at: usize, key: &str, slot: &Slot) -> Result<(), Mistake> {
        let names: Vec<&str> = Overlay::spellings(key).collect();
        let is_spelling = |name: &&str| pattern!("^[-+][!-<>-~]+$").is_match(name) || self.owner(at, name).is_some();
        if names.is_empty() || !names.iter().all(is_spelling) {
            let known = self.spellings(at);
            let near = nearest(&format!("--{}", key.trim_start_matches('-')), &known).unwrap_or("-w, --width");
            return Err(Mistake::at(&[], format!("an option is named by its spellings alone, such as \"{near}\"")));
        }
        let inherited = names.iter().find_map(|name| self.owner(at, name));
        if inherited.is_none() {
            self.note_new(names[names.len() - 1], &self.spellings(at));
        }
        // What is said of an option under one subcommand must not hold for the others, so that gets a copy.
        let index = inherited.filter(|(owner, _)| *owner == at).map(|(_, index)| index).unwrap_or_else(|| {
            let copy = inherited.map(|(owner, index)| self.interface.commands[owner].options[index].clone());
            let options = &mut self.interface.commands[at].options;
            let value = Value { kinds: kinds_for(key, ""), ..Value::default() };
            options.push(copy.unwrap_or(Opt { value, ..Opt::default() }));
            options.len() - 1
        });
        let new: Vec<&str> = names.iter().copied().filter(|name| self.owner(at, name).is_none()).collect();
        let command = &mut self.interface.commands[at];
        let option = &mut command.options[index];
        option.names.extend(new.into_iter().map(str::to_owned));
        let has_value = slots::lay(slot, &mut option.value, &mut self.rules)?;
        let implied = if has_value && option.takes == Takes::Nothing { Takes::One } else { option.takes };
        option.takes = slot.takes.unwrap_or(implied);
        if option.takes == Takes::Nothing {
            if option.value.is_stated {
                return Err(Mistake::at(&["takes"], "an option that takes nothing has no values"));
            }
            option.value.listed.clear();
        }
        let (feature, listed) = (command.feature(&command.options[index]), slot.values.clone().unwrap_or_default().0);
        match slot.given {
            Some(Given::Always) => self.demands.always.push((feature, listed)),
            Some(Given::Never) => self.demands.never.push(feature),
            None => {}
        }
        Ok(())
    }

    fn needs(&mut self, at: usize, section: &Subcommand) -> Result<(), Mistake> {
        for (key, slot) in &section.options {
            let feature = |spelling: &str| {
                let (owner, index) = self.owner(at, spelling)?;
                let command = &self.interface.commands[owner];
                Some(command.feature(&command.options[index]))
            };
            let mut needs = Vec::new();
            for name in slot.needs.iter().flat_map(|needs| &needs.0) {
                let problem = match feature(name) {
                    None => format!("unknown option `{name}`; {}", advice(name, "option", &self.spellings(at))),
                    Some(needed) if self.demands.never.contains(&needed) => format!("`{name}` is never given"),
                    Some(needed) => {
                        needs.extend(Overlay::spellings(key).find_map(feature).map(|own| (own, needed)));
                        continue;
                    }
                };
                return Err(Mistake::at(&["options", key, "needs"], problem));
            }
            self.demands.needs.extend(needs);
        }
        Ok(())
    }
}

/// An operand keeps what was learned under its name.
fn form(line: &str, command: &Command) -> Result<Vec<Operand>, String> {
    let operand = |word: &str| {
        let name = word.trim_matches(['[', ']', '<', '>', '.']);
        if name.is_empty() || name.starts_with('-') || name.eq_ignore_ascii_case("options") {
            return Err(format!("`usage` holds only operands, such as \"PATTERN [FILE]...\", and `{word}` is none"));
        }
        let learned = command.forms.iter().flatten().find(|operand| operand.name().eq_ignore_ascii_case(name));
        let guessed = || Value { name: name.to_owned(), kinds: kinds_for(name, ""), ..Value::default() };
        let value = learned.map_or_else(guessed, |operand| operand.value.clone());
        Ok(Operand { value, optional: word.starts_with('['), repeats: word.contains("...") })
    };
    line.replace(" ...", "...").split_whitespace().map(operand).collect()
}
